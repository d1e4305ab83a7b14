"""Corners that both views of a pair show. They tell how the views lie, before anything is assumed of that."""

import cv2
import numpy as np

from vection.formats.images import shrink
from vection.geometry.image.classical import grey

SIDE = 800
"""Larger views are looked at with this longer side."""
ENOUGH = 16
"""Fewer matches are no evidence."""
SWAPPED = "the left and right views look swapped: things must lie further left in the right view"
_PATCH = np.arange(-8, 9, 2)
_NONE = np.empty((2, 0, 2))


def matched_corners(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """[2, matches, 2]: each corner's (x, y) in the left RGB view and in the right one. Empty if few match.

    Any corner may match any other, so neither a near object nor a tilted camera is out of reach.
    """
    small = [shrink(grey(view), SIDE) for view in (left, right)]
    corners = [cv2.goodFeaturesToTrack(view, 800, 0.005, 5) for view in small]
    if any(found is None or len(found) < ENOUGH for found in corners):
        return _NONE
    ours, theirs = (found.reshape(-1, 2) for found in corners)
    distances = 1 - _patches(small[0], ours) @ _patches(small[1], theirs).T
    partners, (best, second) = distances.argmin(1), np.partition(distances, 1)[:, :2].T
    # What repeats, as a chessboard's corners do, has a runner-up that is as good.
    clear = (
        (distances.argmin(0)[partners] == np.arange(len(ours))) & (best < 0.2) & (best < second / 2 - 0.01)
    )
    if clear.sum() < ENOUGH:
        return _NONE
    start, guess = ours[clear], theirs[partners[clear]]
    detail = [cv2.addWeighted(view, 1, cv2.blur(view, (15, 15)), -1, 128) for view in small]  # Unlit.
    end, tracked, _ = cv2.calcOpticalFlowPyrLK(
        detail[0], detail[1], start, guess.copy(), None, None, (11, 11), 0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    kept = (tracked.ravel() > 0) & (np.abs(end - guess).max(1) < 3)
    gain = np.divide(left.shape[1::-1], small[0].shape[::-1])
    return (np.stack([start, end])[:, kept] + 0.5) * gain - 0.5 if kept.sum() >= ENOUGH else _NONE


def look_swapped(disparities: np.ndarray) -> bool:
    """Whether matches are mostly beyond infinity, where `disparities` would be 0."""
    beyond, within = int(np.sum(disparities < -1)), int(np.sum(disparities > 1))
    return beyond > max(3 * within, len(disparities) / 3)


def _patches(view: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """[corners, 81], whose dot products are normalised correlations."""
    padded = np.pad(cv2.GaussianBlur(view.astype(np.float32), (0, 0), 1.2), _PATCH[-1], "edge")
    x, y = corners.T.astype(int)[..., None, None] + _PATCH[-1]
    patches = padded[y + _PATCH[:, None], x + _PATCH].reshape(len(corners), -1)
    patches -= patches.mean(1, keepdims=True)
    return patches / (np.linalg.norm(patches, axis=1, keepdims=True) + 1e-6)
