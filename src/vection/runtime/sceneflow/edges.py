"""Matching windows fatten what is near. This moves a disparity's edges back onto the picture's."""

import cv2
import numpy as np

from vection.geometry.image.warping import spiral

REACH, VOTERS = 12, 24
"""How far away a pixel's neighbours are, in pixels, and how many."""
TINT = 8
"""Grey levels. A neighbour whose colour differs by this much has 1/e of a vote."""

_ACROSS, _DOWN = np.rint(spiral(VOTERS, REACH, 0.75))
_VOTES = np.rint(255 * np.exp(-np.arange(256) / TINT)).astype(np.uint8)
_AT_ONCE = 2**14  # Pixels. OpenCV's remap takes fewer than 2**15 rows.


def snapped(disparity: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Near a jump, each pixel takes the weighted median of the neighbours that have its colour.

    Args:
        disparity: [height, width] float32, from 0 to 256.
        view: [height, width, 3] uint8.
    """
    jumps = cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > 2
    result, places = disparity.copy(), np.argwhere(jumps)
    for start in range(0, len(places), _AT_ONCE):
        rows, columns = places[start : start + _AT_ONCE].T
        x, y = np.float32(columns[:, None] + _ACROSS), np.float32(rows[:, None] + _DOWN)
        colours, theirs = (
            cv2.remap(image, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
            for image in (view, disparity)
        )
        unlike = cv2.transform(cv2.absdiff(colours, colours[:, :1].repeat(VOTERS, 1)), np.full((1, 3), 1 / 3))
        # With the vote in the low byte, one sort orders both.
        ranked = np.sort((16 * theirs).astype(np.int32) << 8 | cv2.LUT(unlike, _VOTES))
        votes = (ranked & 0xFF).cumsum(1, np.int32)
        median = (ranked[np.arange(len(rows)), (2 * votes >= votes[:, -1:]).argmax(1)] >> 8) / 16
        # Along a slope, its own value is the finer one.
        result[rows, columns] = np.where(np.abs(median - theirs[:, 0]) > 1, median, theirs[:, 0])
    return result
