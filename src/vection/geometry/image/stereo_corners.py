"""Match corners between the two views of a pair, without assuming that they are rectified or in order."""

import cv2
import numpy as np

from vection.formats.images import shrink
from vection.geometry.image.classical import grey

MAX_SIDE_PX = 800
"""Larger views are shrunk to this longer side, which is enough to measure half a row."""
MIN_MATCHES = 16
"""Fewer matches than this are no evidence of how the views lie."""
MAX_CORNERS = 800
"""How many corners are taken from each view. Matching takes time as the square of this."""
MIN_CORNER_QUALITY = 0.005
"""A corner must have this fraction of the strongest one's response. It is low, to cover dim parts too."""
MIN_CORNER_DISTANCE_PX = 5
"""Corners are at least this far apart, so that none is its neighbour's runner-up."""
PATCH_BLUR_PX = 1.2
"""The standard deviation of the blur before patches are sampled at every second pixel."""
MAX_PATCH_DISTANCE = 0.2
"""Two patches match only if 1 minus their correlation is under this."""
MAX_RUNNER_UP_RATIO = 0.5
"""The best distance must be under this fraction of the second best: Lowe's ratio test."""
RUNNER_UP_MARGIN = 0.01
"""It must also be under that by this much, since near 0 the ratio of two distances is noise."""
LIGHTING_WINDOW_PX = 15
"""The mean over a square of this side is removed before tracking, since the cameras' exposures differ."""
TRACKING_WINDOW_PX = 11
"""The side of the window in which Lucas-Kanade refines a match to a fraction of a pixel."""
MAX_REFINEMENT_PX = 3
"""A match that tracking moves further than this was not the same corner."""
MIN_DISPARITY_PX = 1
"""A disparity counts as positive or negative only beyond this, since distant points scatter around 0."""
SWAPPED_MAJORITY = 3
"""Views look swapped if negative disparities outnumber positive ones by this factor."""
MIN_SWAPPED_FRACTION = 1 / 3
"""The negative ones must also be this fraction of all matches."""

SWAPPED = "the left and right views look swapped: things must lie further left in the right view"

_PATCH_OFFSETS = np.arange(-8, 9, 2)
"""Where a patch is sampled along each axis, in pixels from its corner."""
_NO_MATCHES = np.empty((2, 0, 2))


def matched_corners(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Find corners that both of two RGB views show.

    Any corner may match any other, so neither a near object nor a tilted camera is out of reach.

    Returns:
        [2, matches, 2]: each corner's (x, y) in the left view and in the right one. It has no matches if too
        few were found to be trusted.
    """
    small = [shrink(grey(view), MAX_SIDE_PX) for view in (left, right)]
    corners = [
        cv2.goodFeaturesToTrack(view, MAX_CORNERS, MIN_CORNER_QUALITY, MIN_CORNER_DISTANCE_PX)
        for view in small
    ]
    if any(found is None or len(found) < MIN_MATCHES for found in corners):
        return _NO_MATCHES
    start, guess = _unambiguous_matches(small, corners[0].reshape(-1, 2), corners[1].reshape(-1, 2))
    if len(start) < MIN_MATCHES:
        return _NO_MATCHES
    matches = _refined(small, start, guess)
    if matches.shape[1] < MIN_MATCHES:
        return _NO_MATCHES
    gain = np.divide(left.shape[1::-1], small[0].shape[::-1])
    return (matches + 0.5) * gain - 0.5


def look_swapped(disparities: np.ndarray) -> bool:
    """Tell whether the disparities of matched corners are mostly negative, as when the views are swapped."""
    negative = int(np.sum(disparities < -MIN_DISPARITY_PX))
    positive = int(np.sum(disparities > MIN_DISPARITY_PX))
    return negative > max(SWAPPED_MAJORITY * positive, MIN_SWAPPED_FRACTION * len(disparities))


def _unambiguous_matches(
    views: list[np.ndarray], left_corners: np.ndarray, right_corners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Match corners between two grey views, and return the positions of the clear, mutual best matches."""
    distances = 1 - _patches(views[0], left_corners) @ _patches(views[1], right_corners).T
    partners = distances.argmin(1)
    chosen = np.arange(len(left_corners)), partners
    best = distances[chosen]
    mutual = best == distances.min(0)[partners]  # Two corners that tie exactly for a partner both pass.
    distances[chosen] = np.inf  # With the best blanked out, the least that remains is the runner-up.
    runner_up = distances.min(1)
    # A pattern that repeats, as a chessboard's corners do, has a runner-up that is as good.
    distinct = best < MAX_RUNNER_UP_RATIO * runner_up - RUNNER_UP_MARGIN
    clear = mutual & distinct & (best < MAX_PATCH_DISTANCE)
    return left_corners[clear], right_corners[partners[clear]]


def _refined(views: list[np.ndarray], start: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Refine corner matches by Lucas-Kanade, and return [2, matches, 2] for those that barely shift."""
    lighting = (LIGHTING_WINDOW_PX, LIGHTING_WINDOW_PX)
    left, right = (cv2.addWeighted(view, 1, cv2.blur(view, lighting), -1, 128) for view in views)
    window = (TRACKING_WINDOW_PX, TRACKING_WINDOW_PX)
    end, tracked, _ = cv2.calcOpticalFlowPyrLK(
        left, right, start, guess.copy(), winSize=window, maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    kept = (tracked.ravel() > 0) & (np.abs(end - guess).max(1) < MAX_REFINEMENT_PX)
    return np.stack([start, end])[:, kept]


def _patches(view: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Describe each corner by 81 grey values around it, normalised so that dot products are correlations."""
    reach = _PATCH_OFFSETS[-1]
    padded = np.pad(cv2.GaussianBlur(view.astype(np.float32), (0, 0), PATCH_BLUR_PX), reach, "edge")
    x, y = corners.T.astype(int)[..., None, None] + reach
    patches = padded[y + _PATCH_OFFSETS[:, None], x + _PATCH_OFFSETS].reshape(len(corners), -1)
    patches -= patches.mean(1, keepdims=True)
    return patches / (np.linalg.norm(patches, axis=1, keepdims=True) + 1e-6)
