"""Remove unreliable matches from a disparity map, and fill the holes (NaN) that this leaves."""

import cv2
import numpy as np

from vection.geometry.image.warping import sample_right
from vection.runtime.sceneflow.planes import where

MAX_LEFT_RIGHT_DIFFERENCE_PX = 1
"""By how much the two views' whole disparities may differ at a match. Rounding alone explains 1."""
MIN_PATCH_PIXELS = 49
"""A patch of disparity no larger than one 7×7 census window may come from a single chance match."""
MAX_PATCH_STEP_PX = 2
"""Neighbours whose disparities differ by up to this much belong to one patch, as on a slanted surface."""


def left_right_checked(left: np.ndarray, right: np.ndarray, speckle_fraction: float) -> np.ndarray:
    """Keep the left view's disparities where the right view's lead back, and are not speckles.

    Args:
        left: [height, width] float32, whole disparities at the left view's pixels; NaN where nothing matched.
        right: the same at the right view's pixels.
        speckle_fraction: as for `despeckled`.
    """
    known = cv2.patchNaNs(left.copy(), 0)
    in_view = known <= np.arange(left.shape[1], dtype=np.float32)
    back = sample_right(right, known, whole=True)
    consistent = in_view & (np.abs(back - left) <= MAX_LEFT_RIGHT_DIFFERENCE_PX)
    return despeckled(left, consistent, speckle_fraction)


def despeckled(disparity: np.ndarray, mask: np.ndarray, speckle_fraction: float) -> np.ndarray:
    """Keep the whole disparities in `mask`, except for patches so small that chance would explain them.

    Args:
        disparity: [height, width] float32, in whole pixels.
        mask: [height, width] bool.
        speckle_fraction: the fraction of the view up to which a patch is removed.

    Returns:
        [height, width] float32, NaN where nothing is kept.
    """
    hole = -1
    kept = where(mask, disparity, np.full_like(disparity, hole)).astype(np.int16)
    largest_speckle = max(MIN_PATCH_PIXELS, round(speckle_fraction * kept.size))
    kept, _ = cv2.filterSpeckles(kept, hole, largest_speckle, MAX_PATCH_STEP_PX)
    return where(kept >= 0, disparity, np.full_like(disparity, np.nan))


def fill_from_background(disparity: np.ndarray) -> np.ndarray:
    """Give each hole the smaller of the nearest disparities to its left and right, as KITTI's server does."""
    # A border of infinity keeps each hole within its row, and is never the smaller of two neighbours.
    padded = np.pad(disparity, [(0, 0), (1, 1)], constant_values=np.inf)
    values = padded.ravel()
    holes = np.isnan(values)
    before, last = np.flatnonzero(holes[1:] != holes[:-1]).reshape(-1, 2).T
    background = np.nan_to_num(np.minimum(values[before], values[last + 1]), posinf=0)
    values[holes] = background.repeat(last - before)
    return values.reshape(padded.shape)[:, 1:-1]


def occluded(disparity: np.ndarray) -> np.ndarray:
    """Find the pixels that a nearer surface hides from the right view, given a dense disparity."""
    columns = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    # A pixel is hidden if one further right in the left view lands over half a pixel further left.
    leftmost_to_come = np.minimum.accumulate(columns[:, ::-1], 1)[:, ::-1]
    return leftmost_to_come < columns - 0.5
