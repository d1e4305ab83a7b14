"""The baselines of stereo and scene flow, which learn nothing: OpenCV's matchers, and a constant."""

import cv2
import numpy as np

from vection.core.tasks import SCENEFLOW, Arrays, Predict
from vection.data.manifest import Manifest
from vection.geometry.image.classical import dis, grey
from vection.geometry.image.warping import scene_flow_from
from vection.runtime.sceneflow.holes import fill_from_background

BLOCK_PX = 5
"""The side of SGBM's matching window. Its penalties follow from that, as OpenCV's manual suggests."""
WIDTHS_PER_RANGE = 6.5
"""SGBM searches the view's width divided by this, which is the usual 192 px at KITTI's width."""
CONSTANT_SAMPLES = 200
"""How many training samples the constant baseline is computed from."""
CONSTANT_STRIDE_PX = 4
"""Only every so many rows and columns of each are used, to save memory."""


def sgbm(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Estimate a dense disparity with OpenCV's semi-global matching, filling holes from the background."""
    search_range = 16 * max(3, round(left.shape[1] / WIDTHS_PER_RANGE / 16))  # It must be a multiple of 16.
    matcher = cv2.StereoSGBM.create(
        minDisparity=0,
        numDisparities=search_range,
        blockSize=BLOCK_PX,
        P1=8 * BLOCK_PX**2,
        P2=32 * BLOCK_PX**2,
        disp12MaxDiff=1,
        preFilterCap=63,
        uniquenessRatio=10,
        speckleWindowSize=100,
        speckleRange=2,
        mode=cv2.STEREO_SGBM_MODE_SGBM,
    )
    # Without padding, SGBM gives nothing for the first `search_range` columns.
    padding = search_range + BLOCK_PX
    padded_left, padded_right = (np.pad(grey(view), [(0, 0), (padding, 0)], "edge") for view in (left, right))
    sixteenths = matcher.compute(padded_left, padded_right)[:, padding:]
    return fill_from_background(np.where(sixteenths < 0, np.nan, sixteenths / np.float32(16)))


def classical(sample: Arrays) -> Arrays:
    """Predict scene flow with SGBM on each stereo pair, joined by DIS flow between the left views."""
    flow = dis({"frame1": sample["left1"], "frame2": sample["left2"]})["flow"]
    first = sgbm(sample["left1"], sample["right1"])
    second = sgbm(sample["left2"], sample["right2"])
    return scene_flow_from(first, second, flow)


def constant(trained_on: Manifest) -> Predict:
    """Make a predictor that always answers the medians of the training truth.

    Of all constants, those have the least absolute error.
    """
    chosen = trained_on.spread(CONSTANT_SAMPLES)
    known: dict[str, list[np.ndarray]] = {name: [] for name in SCENEFLOW.outputs}
    for sample in map(chosen.load, range(len(chosen))):
        for name in known.keys() & sample.keys():
            values = np.atleast_3d(sample[name])[::CONSTANT_STRIDE_PX, ::CONSTANT_STRIDE_PX]
            known[name].append(values[np.isfinite(values).all(-1)])
    medians = {
        name: np.median(np.concatenate(parts), 0) if any(map(len, parts)) else 0
        for name, parts in known.items()
    }

    def predict(sample: Arrays) -> Arrays:
        """Predict the training set's median flow and disparities at every pixel of a sample."""
        size = sample["left1"].shape[:2]
        shapes = {name: (*size, 2) if name == "flow" else size for name in SCENEFLOW.outputs}
        return {name: np.full(shape, medians[name], np.float32) for name, shape in shapes.items()}

    return predict
