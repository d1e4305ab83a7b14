"""Remove unreliable matches from a disparity map, and fill the holes (NaN) that this leaves."""

import cv2
import numpy as np

from vection.geometry.image.warping import pixels

MAX_LEFT_RIGHT_DIFFERENCE_PX = 1
"""By how much the two views' whole disparities may differ at a match. Rounding alone explains 1."""
MIN_PATCH_PIXELS = 49
"""A patch of disparity no larger than one 7×7 census window may come from a single chance match."""
MAX_PATCH_STEP_PX = 2
"""Neighbours whose disparities differ by up to this much belong to one patch, as on a slanted surface."""


def left_right_checked(left: np.ndarray, right: np.ndarray, speckle_fraction: float) -> np.ndarray:
    """Keep the left view's disparities where the right view's lead back, and are not speckles.

    Args:
        left: [height, width], whole disparities at the left view's pixels; NaN where nothing matched.
        right: the same at the right view's pixels.
        speckle_fraction: as for `despeckled`.
    """
    columns = np.arange(left.shape[1]) - np.nan_to_num(left).astype(np.intp)
    back = np.take_along_axis(right, columns.clip(0), 1)
    consistent = (columns >= 0) & (np.abs(back - left) <= MAX_LEFT_RIGHT_DIFFERENCE_PX)
    return despeckled(left, consistent, speckle_fraction)


def despeckled(disparity: np.ndarray, mask: np.ndarray, speckle_fraction: float) -> np.ndarray:
    """Keep the whole disparities in `mask`, except for patches so small that chance would explain them.

    Args:
        disparity: [height, width], in whole pixels.
        mask: [height, width] bool.
        speckle_fraction: the fraction of the view up to which a patch is removed.

    Returns:
        [height, width] float32, NaN where nothing is kept.
    """
    hole = -1
    kept = np.where(mask, disparity, hole).astype(np.int16)
    largest_speckle = max(MIN_PATCH_PIXELS, round(speckle_fraction * kept.size))
    kept, _ = cv2.filterSpeckles(kept, hole, largest_speckle, MAX_PATCH_STEP_PX)
    return np.where(kept >= 0, kept, np.float32(np.nan))


def fill_from_background(disparity: np.ndarray) -> np.ndarray:
    """Give each hole the smaller of the nearest disparities to its left and right, as KITTI's server does."""
    from_left = _fill_from_left(disparity)
    from_right = _fill_from_left(disparity[:, ::-1])[:, ::-1]
    return np.nan_to_num(np.fmin(from_left, from_right))


def occluded(disparity: np.ndarray) -> np.ndarray:
    """Find the pixels that a nearer surface hides from the right view, given a dense disparity."""
    columns = pixels(*disparity.shape)[..., 0] - disparity
    # A pixel is hidden if one further right in the left view lands over half a pixel further left.
    leftmost_to_come = np.minimum.accumulate(columns[:, ::-1], 1)[:, ::-1]
    return leftmost_to_come < columns - 0.5


def _fill_from_left(disparity: np.ndarray) -> np.ndarray:
    """Give each hole the nearest disparity to its left, if there is one."""
    known_columns = np.where(np.isnan(disparity), 0, np.arange(disparity.shape[1]))
    return np.take_along_axis(disparity, np.maximum.accumulate(known_columns, 1), 1)
