"""Flow without learning."""

import cv2
import numpy as np

from vection.tasks import Arrays

_SMALLEST = 32  # OpenCV's DIS fails on smaller images.


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def zero(sample: Arrays) -> Arrays:
    return {"flow": np.zeros((*sample["frame1"].shape[:2], 2), np.float32)}


def dis(sample: Arrays, preset: int = cv2.DISOPTICAL_FLOW_PRESET_MEDIUM) -> Arrays:
    """OpenCV's dense inverse search, on grey images."""
    height, width = sample["frame1"].shape[:2]
    # It chooses its pyramid by the longer side, and crashes if the shorter one then runs out.
    least = max(_SMALLEST, max(height, width) // 8)
    padding = [(0, max(0, least - height)), (0, max(0, least - width))]
    first, second = (np.pad(grey(sample[name]), padding, "edge") for name in ("frame1", "frame2"))
    flow = cv2.DISOpticalFlow.create(preset).calc(first, second, None)
    return {"flow": flow[:height, :width]}
