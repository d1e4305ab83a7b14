"""Scene flow without learning."""

import cv2
import numpy as np

from vection.core.tasks import SCENEFLOW, Arrays, Predict
from vection.data.manifest import Manifest
from vection.geometry.image.classical import dis, grey
from vection.geometry.image.warping import pixels
from vection.runtime.sceneflow.stereo import fill_from_background

BLOCK = 5
CONSTANT_FROM = 200


def sgbm(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """OpenCV's semi-global matching. The range is 192 px at KITTI's width."""
    reach = 16 * max(3, round(left.shape[1] / 6.5 / 16))
    matcher = cv2.StereoSGBM.create(
        0, reach, BLOCK, 8 * BLOCK**2, 32 * BLOCK**2, 1, 63, 10, 100, 2, cv2.STEREO_SGBM_MODE_SGBM
    )
    # Without padding it would give nothing for the first `reach` columns.
    padded = [np.pad(grey(view), [(0, 0), (reach + BLOCK, 0)], "edge") for view in (left, right)]
    sixteenths = matcher.compute(padded[0], padded[1])[:, reach + BLOCK :]
    return fill_from_background(np.where(sixteenths < 0, np.nan, sixteenths / np.float32(16)))


def classical(sample: Arrays) -> Arrays:
    """SGBM at both times, joined by DIS flow."""
    flow = dis({"frame1": sample["left1"], "frame2": sample["left2"]})["flow"]
    x, y = cv2.split(flow + pixels(*flow.shape[:2]))
    later = sgbm(sample["left2"], sample["right2"])
    height, width = later.shape
    second = later[y.round().clip(0, height - 1).astype(int), x.round().clip(0, width - 1).astype(int)]
    return {"disparity1": sgbm(sample["left1"], sample["right1"]), "disparity2": second, "flow": flow}


def constant(trained_on: Manifest) -> Predict:
    """The medians of the training truth: the constants with the least absolute error."""
    chosen = trained_on.spread(CONSTANT_FROM)
    found: dict[str, list[np.ndarray]] = {name: [] for name in SCENEFLOW.outputs}
    for sample in map(chosen.load, range(len(chosen))):
        for name in found.keys() & sample.keys():
            values = np.atleast_3d(sample[name])[::4, ::4]
            found[name].append(values[np.isfinite(values).all(-1)])
    medians = {n: np.median(np.concatenate(x), 0) if any(map(len, x)) else 0 for n, x in found.items()}

    def predict(sample: Arrays) -> Arrays:
        size = sample["left1"].shape[:2]
        shapes = {name: (*size, 2) if name == "flow" else size for name in SCENEFLOW.outputs}
        return {name: np.full(shape, medians[name], np.float32) for name, shape in shapes.items()}

    return predict
