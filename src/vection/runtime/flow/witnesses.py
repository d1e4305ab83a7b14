"""Deciding from the frames whether the camera stood still, moved, or cannot be known.

A *witness* is a small block with enough texture to show how it moved. Blank surfaces have no say, since
their flow is only the network's guess. Nor does the majority always win: a car has more texture than the
plain ground that it drives on. The background is what reaches across the view.
"""

from enum import Enum, auto

import cv2
import numpy as np

from vection.runtime.flow.cells import Cells, fits_far_better

_BLOCK_CELLS = 4
"""The side of a block. A block is a witness if most of its cells are."""
_MIN_CONTRAST_LEVELS = 8
"""Less contrast than this may be noise."""
MIN_CONFIDENCE = 0.5
"""Flow with less confidence says nothing about the camera."""
_STILL_PX = 0.25
"""A witness with less flow has stood still, if the frames agree."""
_STILL_ERROR_FRACTION = 0.1
"""The frames agree if they differ there by less than this fraction of the contrast."""
_STEADY_PX = 1
"""A witness with less flow has at most trembled, as everything does when a camera is on a pole."""
_STEADY_ERROR_FRACTION = 0.25
"""The fraction of the contrast by which such a tremble may change the frames."""
_CHANCE_WITNESSES = 3
"""This many blocks may look still by chance, on an object that fills the view."""
_MIN_BACKGROUND_WIDTH = 0.6
"""Moving witnesses are the background only if they occur in this fraction of the columns."""
_MIN_BACKGROUND_AREA = 0.05
"""The fraction of all blocks that they must also be, so that a few specks do not count."""
_MIN_STEADY_REACH = 0.3
"""Witnesses that trembled must enclose this fraction of the view, or they may be one slow object."""


class CameraState(Enum):
    """Whether the camera was steady or moving between two frames, or whether that is unknown."""

    STEADY = auto()
    MOVING = auto()
    UNKNOWN = auto()


def judge_camera(cells: Cells, eligible: np.ndarray, before: CameraState) -> tuple[CameraState, np.ndarray]:
    """Decide what the camera did between two frames.

    Args:
        cells: the pair's measurements.
        eligible: [rows, columns] bool, false on what is already known to be an object.
        before: the verdict on the previous pair.

    Returns:
        The verdict, and a bool mask of the blocks that at most trembled.
    """
    textured = eligible & (cells.contrast > _MIN_CONTRAST_LEVELS)
    change = cv2.divide(cells.still_error, cells.contrast, dtype=cv2.CV_32F)
    slow = cells.speed < _STILL_PX
    # A large object's flow may overrun a narrow strip of background, although the frames prove it still.
    overrun = fits_far_better(cells.still_error, cells.flow_error)
    still = _blocks(textured & (slow | overrun) & (change < _STILL_ERROR_FRACTION))
    steady = _blocks(textured & (cells.speed < _STEADY_PX) & (change < _STEADY_ERROR_FRACTION))
    confident = cells.confidence > MIN_CONFIDENCE
    moved = _blocks(textured & confident & ~slow & (cells.flow_error < cells.still_error))
    fast = moved & ~steady

    if still.sum() > max(moved.sum(), _CHANCE_WITNESSES):
        return CameraState.STEADY, still | steady
    spans_view = moved.any(0).mean() > _MIN_BACKGROUND_WIDTH and moved.mean() > _MIN_BACKGROUND_AREA
    if spans_view or (before is CameraState.MOVING and _reach(fast) > _reach(steady)):
        return CameraState.MOVING, steady
    stays_steady = before is CameraState.STEADY and steady.sum() > max(fast.sum(), _CHANCE_WITNESSES)
    if stays_steady or _reach(steady) > max(_MIN_STEADY_REACH, _reach(fast)):
        return CameraState.STEADY, steady
    return CameraState.UNKNOWN, steady


def steady_cells(blocks: np.ndarray, cells: Cells) -> np.ndarray:
    """Return the flat index of the grid cell at the centre of each marked block, if its flow is slow."""
    shape = cells.speed.shape
    centres = (np.argwhere(blocks) + 0.5) * shape / blocks.shape
    indices = np.ravel_multi_index(tuple(centres.astype(int).T), shape)
    return indices[cells.speed.ravel()[indices] < _STEADY_PX]


def _blocks(mask: np.ndarray) -> np.ndarray:
    """Shrink a bool mask to square blocks, each of which is true if most of its elements are."""
    columns, rows = (max(1, side // _BLOCK_CELLS) for side in mask.shape[::-1])
    whole = mask[: rows * _BLOCK_CELLS, : columns * _BLOCK_CELLS]
    return cv2.resize(whole * np.uint8(255), (columns, rows), interpolation=cv2.INTER_AREA) > 127


def _reach(blocks: np.ndarray) -> float:
    """Return the fraction of a bool mask's area that the convex hull of its true elements covers."""
    points = cv2.findNonZero(blocks.view(np.uint8))
    return 0 if points is None else cv2.contourArea(cv2.convexHull(points)) / blocks.size
