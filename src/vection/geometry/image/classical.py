"""Flow without learning."""

import cv2
import numpy as np

from vection.core.tasks import Arrays

_SMALLEST = 32  # OpenCV's DIS fails on smaller images.
_ASPECT = 8
_LONGEST_STRIP, _OVERLAP = 2048, 128  # Pixels. A longer strip is matched in overlapping pieces.


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def zero(sample: Arrays) -> Arrays:
    return {"flow": np.zeros((*sample["frame1"].shape[:2], 2), np.float32)}


def dis(sample: Arrays, preset: int = cv2.DISOPTICAL_FLOW_PRESET_MEDIUM) -> Arrays:
    """OpenCV's dense inverse search, on grey images."""
    return {"flow": _dis(np.stack([grey(sample["frame1"]), grey(sample["frame2"])]), preset)}


def _dis(pair: np.ndarray, preset: int) -> np.ndarray:
    """`pair` is [2, height, width]."""
    height, width = pair.shape[1:]
    if height > max(_LONGEST_STRIP, _ASPECT * width):
        return _dis(pair.swapaxes(1, 2), preset).swapaxes(0, 1)[..., ::-1]
    if width > max(_LONGEST_STRIP, _ASPECT * height):  # Padding would take memory as the width squared.
        half = width // 2
        left, right = _dis(pair[..., : half + _OVERLAP], preset), _dis(pair[..., half - _OVERLAP :], preset)
        return np.hstack([left[:, :half], right[:, _OVERLAP:]])
    # It chooses its pyramid by the longer side, and crashes if the shorter one then runs out.
    least = max(_SMALLEST, max(height, width) // _ASPECT)
    padding = [(0, 0), (0, max(0, least - height)), (0, max(0, least - width))]
    first, second = np.ascontiguousarray(np.pad(pair, padding, "edge"))
    return cv2.DISOpticalFlow.create(preset).calc(first, second, None)[:height, :width]
