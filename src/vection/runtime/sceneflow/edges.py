"""Move the edges of a disparity map onto those of the image, since matching windows fatten near objects."""

import cv2
import numpy as np

from vection.geometry.image.warping import spiral

MIN_JUMP_PX = 2
"""A step in disparity over this is an edge between surfaces. A slanted surface has smaller ones."""
JUMP_WINDOW_PX = 5
"""Pixels in a square of this side around such a step are corrected. Fattening reaches about that far."""
VOTERS = 24
"""How many neighbours vote on a pixel's disparity. More cost time in proportion."""
VOTER_REACH_PX = 12
"""How far away the furthest voter is, so that most voters lie outside the fattened rim."""
VOTER_SPREAD = 0.75
"""The power by which the voters' distances grow. It is over 0.5, so that near pixels count more."""
VOTE_COLOUR_GREY = 8
"""A neighbour whose colour differs by this many grey levels has 1/e of a vote."""
MIN_CHANGE_PX = 1
"""A pixel keeps its disparity if the vote is this close, since on a slope its own value is the finer one."""

_OFFSETS_X, _OFFSETS_Y = np.rint(spiral(VOTERS, VOTER_REACH_PX, VOTER_SPREAD))
"""Where the voters are. The first is the pixel itself."""
_VOTE_BY_DIFFERENCE = np.rint(255 * np.exp(-np.arange(256) / VOTE_COLOUR_GREY)).astype(np.uint8)
_STEPS_PER_PX = 16
"""Disparities are sorted as integers, in this many steps per pixel."""
_BATCH_PIXELS = 2**14
"""How many pixels are corrected at once. OpenCV's remap takes fewer than 2**15 rows."""


def snap_to_colour_edges(disparity: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Give each pixel near a jump in disparity the weighted median of the neighbours that have its colour.

    Args:
        disparity: [height, width] float32, from 0 to 256.
        view: [height, width, 3] uint8.
    """
    window = np.ones((JUMP_WINDOW_PX, JUMP_WINDOW_PX), np.uint8)
    places = np.argwhere(cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, window) > MIN_JUMP_PX)
    result = disparity.copy()
    for start in range(0, len(places), _BATCH_PIXELS):
        rows, columns = places[start : start + _BATCH_PIXELS].T
        colours = _at_voters(view, rows, columns)
        disparities = _at_voters(disparity, rows, columns)
        channel_differences = cv2.absdiff(colours, colours[:, :1].repeat(VOTERS, 1))
        differences = cv2.transform(channel_differences, np.full((1, 3), 1 / 3))
        median = _weighted_median(disparities, cv2.LUT(differences, _VOTE_BY_DIFFERENCE))
        own = disparities[:, 0]
        result[rows, columns] = np.where(np.abs(median - own) > MIN_CHANGE_PX, median, own)
    return result


def _at_voters(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Read an image at the voters of each given pixel, as [pixels, VOTERS] with any channels."""
    x = np.float32(columns[:, None] + _OFFSETS_X)
    y = np.float32(rows[:, None] + _OFFSETS_Y)
    return cv2.remap(image, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


def _weighted_median(disparities: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Return the median of each row of `disparities`, weighted by the uint8 `votes` of the same shape."""
    # With the vote in the low byte, one sort orders both.
    ranked = np.sort((_STEPS_PER_PX * disparities).astype(np.int32) << 8 | votes)
    running_votes = (ranked & 0xFF).cumsum(1, np.int32)
    middle = (2 * running_votes >= running_votes[:, -1:]).argmax(1)
    return (ranked[np.arange(len(ranked)), middle] >> 8) / _STEPS_PER_PX
