"""Checking that a pair is rectified, and correcting a right view that is a few rows off."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.geometry.image.stereo_corners import SIDE, SWAPPED, look_swapped, matched_corners

NEGLIGIBLE, SCATTERED = 0.5, 1
"""Pixels, at the size at which corners are matched: an offset that is left alone; and the median that may
remain after the correction."""
MAX_SHARE, MAX_ROWS = 0.05, 8
"""An offset is corrected up to this share of the height, or this many rows if that is more."""


@dataclass(frozen=True)
class Pair:
    """Two RGB views in which a point keeps its row.

    Attributes:
        seen: [2, height, width] uint8, 0 where a view is only padding.
        nearest: the greatest disparity that several corners have.
        corrected: the most rows by which the right view was moved.
        shift: the columns by which it was moved left, so that no disparity is negative.
    """

    left: np.ndarray
    right: np.ndarray
    seen: np.ndarray
    nearest: float = 0
    corrected: float = 0
    shift: int = 0

    @classmethod
    def whole(cls, left: np.ndarray, right: np.ndarray) -> "Pair":
        return cls(left, right, np.ones((2, *left.shape[:2]), np.uint8))

    def sees(self, disparity: np.ndarray) -> np.ndarray:
        """[height, width]: whether a left pixel and its match were both recorded."""
        columns = np.rint(np.arange(disparity.shape[1]) - disparity).astype(np.intp)
        there = np.take_along_axis(self.seen[1], columns.clip(0, disparity.shape[1] - 1), 1)
        return (self.seen[0] > 0) & (there > 0) & (columns >= 0)


def aligned(pair: Pair, offset: float = 0) -> Pair:
    """Measure how the views lie, and refuse what has no right answer. `offset` is a calibration's."""
    ours, theirs = matched_corners(pair.left, pair.right)
    if not len(ours):
        return pair
    height, width = pair.left.shape[:2]
    pixel, middle = max(1, max(height, width) / SIDE), np.array([width - 1, height - 1]) / 2
    terms = np.column_stack([(theirs - middle) / width, np.ones(len(ours))])
    drops = theirs[:, 1] - ours[:, 1]
    plane = _fitted(terms, drops, pixel)
    misses = np.abs(drops - terms @ plane)
    if np.median(misses) > SCATTERED * pixel or np.median(np.abs(drops)) > max(MAX_SHARE * height, MAX_ROWS):
        raise VectionError(
            f"the views' rows do not line up: a point lies about {np.median(np.abs(drops)):.1f} rows apart, "
            "and no small shift or turn corrects that. Give this rig's calibration, with its lenses; "
            "and check that the views are its left and right ones, of one moment."
        )
    right, seen, good = pair.right, pair.seen, misses < SCATTERED * pixel
    disparities, most = (ours - theirs)[good, 0], float(np.abs(terms[good] @ plane).max())
    if look_swapped(disparities + offset):
        raise VectionError(
            f"{SWAPPED}. Exchange them; or if the cameras turn inwards, give their calibration."
        )
    furthest, nearest = np.sort(disparities)[[2, -3]].tolist()
    shift = math.ceil(offset) if offset >= 1 > furthest else 0  # Cameras that turn inwards.
    if most < NEGLIGIBLE * pixel:
        plane, most = 0 * plane, 0
    if not (most or shift):
        return Pair(pair.left, right, seen, nearest)
    # A drop that grows along the rows is a roll, which moves columns too.
    roll, stretch = plane[:2] / width
    turn = np.array([[1, roll], [-roll, 1 - stretch]])
    move = np.column_stack([turn, middle - turn @ middle - (shift, plane[2])])
    right = cv2.warpAffine(right, move, (width, height), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    seen = np.stack([seen[0], cv2.warpAffine(seen[1], move, (width, height), None, cv2.INTER_NEAREST)])
    return Pair(pair.left, right, seen, nearest + shift, most, shift)


def _fitted(terms: np.ndarray, values: np.ndarray, noise: float) -> np.ndarray:
    """Least squares with Cauchy's weights. A slope that the points do not decide stays near 0."""
    fit, prior = np.array([0, 0, np.median(values)]), np.diag([0.01, 0.01, 0])
    for _ in range(12):
        misses = np.abs(values - terms @ fit)
        weighted = terms.T / (1 + (misses / (2 * np.median(misses) + noise / 10)) ** 2)
        fit = np.linalg.solve(weighted @ terms + prior, weighted @ values)
    return fit
