"""Check that a pair is rectified, and correct a right view that is a few rows off."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.geometry.image.stereo_corners import MAX_SIDE_PX, SWAPPED, look_swapped, matched_corners
from vection.geometry.image.warping import sample_right

NEGLIGIBLE_OFFSET_PX = 0.5
"""A row offset under this, at the size at which corners are matched, is left alone: resampling would blur."""
MAX_SCATTER_PX = 1
"""If corners typically miss the fitted correction by more than this, at that size, the views are refused."""
MAX_OFFSET_FRACTION = 0.05
"""An offset is corrected up to this fraction of the height. A larger one needs a calibration."""
MAX_OFFSET_ROWS = 8
"""In a small view, it is corrected up to this many rows if that is more."""
STRAY_CORNERS = 2
"""This many of the corners with the least disparity are ignored, since they may be false matches."""
FIT_STEPS = 12
"""How often the robust fit renews its weights."""
SLOPE_PRIOR = 0.01
"""The weight, in corners, that pulls a slope to 0 if the corners are too close together to decide it."""


@dataclass(frozen=True)
class Pair:
    """Two RGB views in which a point has the same row.

    Attributes:
        left: [height, width, 3] uint8.
        right: [height, width, 3] uint8.
        seen: [2, height, width] uint8, 0 where a view is only padding.
        corrected: the most rows by which the right view was moved.
        shift: the columns by which it was moved left, so that no disparity is negative.
    """

    left: np.ndarray
    right: np.ndarray
    seen: np.ndarray
    corrected: float = 0
    shift: int = 0

    @classmethod
    def whole(cls, left: np.ndarray, right: np.ndarray) -> "Pair":
        """Make a stereo pair from two images, with every pixel marked as recorded and none as padding."""
        return cls(left, right, np.ones((2, *left.shape[:2]), np.uint8))

    def sees(self, disparity: np.ndarray) -> np.ndarray:
        """Find the left pixels that were recorded, and whose match at `disparity` was recorded too."""
        match_seen = sample_right(self.seen[1], disparity, whole=True)
        in_view = disparity <= np.arange(disparity.shape[1], dtype=np.float32) + 0.5
        return (self.seen[0] > 0) & (match_seen > 0) & in_view


def aligned(pair: Pair, offset: float = 0) -> Pair:
    """Line up a pair's rows by its matched corners, and refuse views that are swapped or not rectified.

    Args:
        pair: the views. If they share too few corners, they are returned as they are.
        offset: the calibration's, in pixels. If it is positive, the cameras turn inwards.
    """
    in_left, in_right = matched_corners(pair.left, pair.right)
    if not len(in_left):
        return pair
    height, width = pair.left.shape[:2]
    corner_pixel = max(1, max(height, width) / MAX_SIDE_PX)

    # The row offset is modelled as a plane over the right view: a roll, a stretch and a shift.
    terms = np.column_stack([(in_right - _middle(pair)) / width, np.ones(len(in_left))])
    row_offsets = in_right[:, 1] - in_left[:, 1]
    plane = _robust_fit(terms, row_offsets, corner_pixel)
    misses = np.abs(row_offsets - terms @ plane)
    typical_offset = np.median(np.abs(row_offsets))
    too_far = typical_offset > max(MAX_OFFSET_FRACTION * height, MAX_OFFSET_ROWS)
    if too_far or np.median(misses) > MAX_SCATTER_PX * corner_pixel:
        raise VectionError(
            f"the views' rows do not line up: a point lies about {typical_offset:.1f} rows apart, "
            "and no small shift or turn corrects that. Give this rig's calibration, with its lenses; "
            "and check that the views are its left and right ones, of one moment."
        )

    inliers = misses < MAX_SCATTER_PX * corner_pixel
    disparities = (in_left - in_right)[inliers, 0]
    if look_swapped(disparities + offset):
        raise VectionError(
            f"{SWAPPED}. Exchange them; or if the cameras turn inwards, give their calibration."
        )
    furthest = np.sort(disparities)[STRAY_CORNERS]
    # Cameras that turn inwards see distant points at negative disparities, which matching does not search.
    shift = math.ceil(offset) if offset >= 1 and furthest < 1 else 0

    corrected = float(np.abs(terms[inliers] @ plane).max())
    if corrected < NEGLIGIBLE_OFFSET_PX * corner_pixel:
        plane = np.zeros(3)
        corrected = 0
    if not (corrected or shift):
        return pair
    right, seen = _move_right_view(pair, plane, shift)
    return Pair(pair.left, right, seen, corrected, shift)


def _middle(pair: Pair) -> np.ndarray:
    """Return the (x, y) of the centre of a stereo pair's images, in pixels."""
    height, width = pair.left.shape[:2]
    return np.array([width - 1, height - 1]) / 2


def _move_right_view(pair: Pair, plane: np.ndarray, shift: int) -> tuple[np.ndarray, np.ndarray]:
    """Undo a plane of row offsets in the right view, and move that `shift` columns to the left.

    Returns:
        The new right view, and the pair's new `seen`.
    """
    height, width = pair.left.shape[:2]
    middle = _middle(pair)
    # An offset that grows along the rows is a roll, which moves columns too.
    roll, stretch = plane[:2] / width
    turn = np.array([[1, roll], [-roll, 1 - stretch]])
    move = np.column_stack([turn, middle - turn @ middle - (shift, plane[2])])
    right = cv2.warpAffine(pair.right, move, (width, height), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    right_seen = cv2.warpAffine(pair.seen[1], move, (width, height), None, cv2.INTER_NEAREST)
    return right, np.stack([pair.seen[0], right_seen])


def _robust_fit(terms: np.ndarray, values: np.ndarray, noise: float) -> np.ndarray:
    """Fit two slopes and a constant to `values`, by least squares with Cauchy's weights.

    Args:
        terms: [count, 3], the last of which is 1.
        values: [count].
        noise: the size of a pixel of measurement, in the unit of `values`.
    """
    fit = np.array([0, 0, np.median(values)])
    prior = np.diag([SLOPE_PRIOR, SLOPE_PRIOR, 0])
    for _ in range(FIT_STEPS):
        misses = np.abs(values - terms @ fit)
        # A miss of twice the typical size has half the weight. The small addition keeps that above 0.
        half_weight_miss = 2 * np.median(misses) + noise / 10
        weighted = terms.T / (1 + (misses / half_weight_miss) ** 2)
        fit = np.linalg.solve(weighted @ terms + prior, weighted @ values)
    return fit
