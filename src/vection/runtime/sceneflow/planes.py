"""Resize and combine the images and maps of stereo matching, in the ways that OpenCV does quickest."""

import math

import cv2
import numpy as np


def scaled_size(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    """Return the (width, height) of an image of this shape after scaling: at least one pixel each way."""
    height, width = shape[:2]
    return max(1, round(width * scale)), max(1, round(height * scale))


def shrunk(view: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Shrink a view to (width, height) by averaging.

    OpenCV halves a view ten times as fast as it averages by any other factor. So the view is interpolated
    to a size from which halving leads to the one wanted.
    """
    width, height = size
    halvings = max(0, math.floor(math.log2(view.shape[1] / width)))
    view = cv2.resize(view, (width << halvings, height << halvings))
    for _ in range(halvings):
        view = cv2.resize(view, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return view


def resized(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize a map to (width, height) by taking the nearest value, which does not blend two surfaces."""
    return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)


def resized_mask(mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize a boolean mask to (width, height)."""
    return resized(mask.view(np.uint8), size).view(bool)


def where(mask: np.ndarray, chosen: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Take `chosen` where a mask is true and `other` elsewhere, several times as fast as `np.where`.

    All three are [height, width], and the last two have the same type.
    """
    return cv2.copyTo(chosen, mask.view(np.uint8), other.copy())
