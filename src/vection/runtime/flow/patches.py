"""Cutting small grey patches around points, and finding them again in another frame.

A patch's *pose* is a [2, 3] affine map: multiplied by (1, x, y), for an offset from the patch's centre, it
gives that pixel's place in the frame. Its first column is therefore the point itself. All functions but
`search` work on N patches at once.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vection.geometry.image.warping import in_frame, sample

RADIUS = 7
"""Pixels from a patch's centre to its side."""
SIDE = 2 * RADIUS + 1
OFFSETS = np.indices((SIDE, SIDE), np.float32)[::-1].reshape(2, -1) - RADIUS
"""[2, SIDE²]: the (x, y) of a patch's pixels, from its centre."""
NOISE_LEVELS = 2.0
"""Grey levels by which two views of one surface may differ, however flat it is."""

_SMOOTHING_PX = 0.8
"""The deviation of the Gaussian that keeps sensor noise out of the gradients."""
_ALIGNMENT_SIGMA_PX = 5
"""The deviation of the Gaussian window that weighs a patch's pixels while it is aligned."""
_JUDGING_SIGMA_PX = 2.5
"""The same while the result is judged. It is narrower, since only the point itself must be visible."""
_ITERATIONS = 3
"""Of Lucas–Kanade. The flow has already brought the patch to within about a pixel."""
_SHIFT_COST = 4
"""The cost of leaving the guessed place by a pixel. It decides the result where a patch is flat."""
_SHAPE_COST = 200
"""The cost of leaving the guessed shape by one unit of scale or shear."""
_OUTLIER_VARIANCES = 4
"""A pixel's weight falls to a quarter when its squared error is this many times the usual one."""
_BRIGHTNESS_DISCOUNT = 8
"""A change in a patch's mean brightness counts this many times less than a change in its pattern."""
_MIN_CONTRAST_LEVELS = 3 * NOISE_LEVELS
"""Is added to the patches' contrast, so that noise does not make two flat patches differ."""

_ALIGNMENT_WINDOW = np.exp(-np.square(OFFSETS).sum(0) / (2 * _ALIGNMENT_SIGMA_PX**2))
_JUDGING_WINDOW = np.exp(-np.square(OFFSETS).sum(0) / (2 * _JUDGING_SIGMA_PX**2))
_POSE_COSTS = np.array([_SHIFT_COST, _SHAPE_COST, _SHAPE_COST] * 2, np.float32)
_BASIS = np.vstack([np.ones(SIDE**2, np.float32), OFFSETS])
"""[3, SIDE²]: each pixel's (1, x, y)."""


class Match(NamedTuple):
    """Where patches were found, and how well they fit there.

    Attributes:
        pose: [N, 2, 3].
        distance: [N], as `_patch_distance`: 0 if the patch looks the same there, and about 1 if unrelated.
    """

    pose: np.ndarray
    distance: np.ndarray


def grey_and_gradients(frame: np.ndarray) -> np.ndarray:
    """Return [height, width, 3] float32: an RGB frame's smoothed brightness, and its x and y derivatives."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.GaussianBlur(grey, (0, 0), _SMOOTHING_PX)
    dx, dy = (cv2.Sobel(grey, -1, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))
    return cv2.merge([grey, dx, dy])


def upright(points: np.ndarray) -> np.ndarray:
    """Return the poses of patches at [N, 2] points that are neither rotated nor stretched."""
    return np.dstack([points, np.broadcast_to(np.eye(2), (len(points), 2, 2))]).astype(np.float32)


def cut(image: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Sample an image's patches at N poses, as [N, SIDE², channels]. Pixels outside the image are NaN."""
    x, y = (pose @ _BASIS).transpose(1, 0, 2)
    patches = sample(image, x, y) if len(pose) else np.empty((*x.shape, image.shape[2]), np.float32)
    patches[~in_frame(image, x, y)] = np.nan
    return patches


def align(image: np.ndarray, patches: np.ndarray, guess: np.ndarray, support: np.ndarray) -> Match:
    """Find patches in an image by affine Lucas–Kanade, which is robust to what covers part of a patch.

    Args:
        image: from `grey_and_gradients`.
        patches: [N, SIDE²] of brightness.
        guess: [N, 2, 3], the poses to start from.
        support: [N, SIDE²], from 0 to 1: how likely each pixel is to move with the centre.
    """
    pose = guess
    weights = support * _ALIGNMENT_WINDOW
    for _ in range(_ITERATIONS):
        seen = cut(image, pose)
        error = seen[..., 0] - patches
        known = np.isfinite(error)
        error = np.where(known, error, 0)
        error -= _mean(error, weights * known)  # The light may have changed.
        usual_error = NOISE_LEVELS + _mean(np.abs(error), weights * known)
        outlier_penalty = np.square(1 + np.square(error / usual_error) / _OUTLIER_VARIANCES)
        weights = support * _ALIGNMENT_WINDOW * known / outlier_penalty

        gradients = np.nan_to_num(seen[..., 1:])
        jacobian = (gradients.transpose(0, 2, 1)[:, :, None] * _BASIS).reshape(-1, 6, SIDE**2)
        jacobian -= _mean(jacobian, weights[:, None])
        weighted = jacobian * (weights / usual_error**2)[:, None]
        hessian = weighted @ jacobian.transpose(0, 2, 1) + np.diag(_POSE_COSTS)
        pull_to_guess = _POSE_COSTS * (pose - guess).reshape(-1, 6)
        gradient = weighted @ error[..., None] + pull_to_guess[..., None]
        pose = pose - np.linalg.solve(hessian, gradient).reshape(-1, 2, 3)
    return Match(pose, _patch_distance(patches, cut(image, pose)[..., 0], support * _JUDGING_WINDOW))


def search(image: np.ndarray, patch: np.ndarray, guess: np.ndarray, reach: int) -> np.ndarray:
    """Return the pose at which one patch correlates best, within `reach` pixels of the pose `guess`."""
    x, y = np.indices((SIDE + 2 * reach,) * 2, np.float32)[::-1] - RADIUS - reach
    around = sample(image, *np.tensordot(guess, [np.ones_like(x), x, y], 1))[..., 0]
    wanted = np.nan_to_num(patch, nan=np.nanmean(patch)).reshape(SIDE, SIDE)
    *_, (best_x, best_y) = cv2.minMaxLoc(cv2.matchTemplate(around, wanted, cv2.TM_CCOEFF_NORMED))
    return np.column_stack([guess @ (1, best_x - reach, best_y - reach), guess[:, 1:]])


def _patch_distance(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return [N]: the zero-mean squared difference of two sets of patches, relative to their variance."""
    weights = weights * np.isfinite(first + second)
    first, second = np.nan_to_num(first), np.nan_to_num(second)
    brightening = _mean(second - first, weights)
    first, second = first - _mean(first, weights), second - _mean(second, weights)
    difference = _mean(np.square(second - first), weights) + np.square(brightening / _BRIGHTNESS_DISCOUNT)
    variance = _mean(first**2 + second**2, weights) + _MIN_CONTRAST_LEVELS**2
    return (difference / variance)[:, 0]


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean along the last axis, which is kept with a length of one."""
    return (values * weights).sum(-1, keepdims=True) / (weights.sum(-1, keepdims=True) + 1e-6)
