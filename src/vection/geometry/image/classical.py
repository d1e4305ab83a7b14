"""Optical flow without learning: OpenCV's DIS, and no motion at all. Both serve as baselines."""

import cv2
import numpy as np

from vection.core.tasks import Arrays

MIN_SIDE_PX = 32
"""Smaller images are padded to this, since OpenCV's DIS fails on them."""
MAX_ASPECT = 8
"""Narrower images are padded too. DIS chooses its pyramid by the longer side, and crashes if the shorter
one runs out."""
MAX_PADDED_SIDE_PX = 2048
"""A narrow image that is longer than this is matched in pieces, as padding would take too much memory."""
OVERLAP_PX = 128
"""How far those pieces reach into each other, so that motion across the seam is found."""


def grey(image: np.ndarray) -> np.ndarray:
    """Convert a [height, width, 3] RGB image to [height, width] grey of the same type."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def zero(sample: Arrays) -> Arrays:
    """Predict that nothing moves: a `flow` of zeros at the size of the sample's `frame1`."""
    return {"flow": np.zeros((*sample["frame1"].shape[:2], 2), np.float32)}


def dis(sample: Arrays, preset: int = cv2.DISOPTICAL_FLOW_PRESET_MEDIUM) -> Arrays:
    """Predict the `flow` from `frame1` to `frame2` with OpenCV's dense inverse search, on grey images."""
    return {"flow": _dis(np.stack([grey(sample["frame1"]), grey(sample["frame2"])]), preset)}


def _dis(pair: np.ndarray, preset: int) -> np.ndarray:
    """Run DIS optical flow on [2, height, width] grey frames, padding or splitting awkward shapes."""
    height, width = pair.shape[1:]
    if height > max(MAX_PADDED_SIDE_PX, MAX_ASPECT * width):
        return _dis(pair.swapaxes(1, 2), preset).swapaxes(0, 1)[..., ::-1]
    if width > max(MAX_PADDED_SIDE_PX, MAX_ASPECT * height):
        half = width // 2
        left = _dis(pair[..., : half + OVERLAP_PX], preset)
        right = _dis(pair[..., half - OVERLAP_PX :], preset)
        return np.hstack([left[:, :half], right[:, OVERLAP_PX:]])
    least_side = max(MIN_SIDE_PX, max(height, width) // MAX_ASPECT)
    padding = [(0, 0), (0, max(0, least_side - height)), (0, max(0, least_side - width))]
    first, second = np.ascontiguousarray(np.pad(pair, padding, "edge"))
    return cv2.DISOpticalFlow.create(preset).calc(first, second, None)[:height, :width]
