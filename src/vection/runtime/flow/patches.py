"""Small grey patches around points, and finding them again in another frame. All work on N at once."""

from typing import NamedTuple

import cv2
import numpy as np

from vection.geometry.image.warping import in_frame, sample

RADIUS = 7
SIDE = 2 * RADIUS + 1
OFFSETS = np.indices((SIDE, SIDE), np.float32)[::-1].reshape(2, -1) - RADIUS
"""[2, SIDE²]: the (x, y) of a patch's pixels, from its centre."""
NOISE = 2.0
"""Grey levels by which two views of one surface may differ, however flat it is."""

_WINDOW, _CENTRE = (np.exp(-np.square(OFFSETS).sum(0) / (2 * spread**2)) for spread in (5, 2.5))
_ITERATIONS = 3
_STIFFNESS = np.array([4, 200, 200] * 2, np.float32)
"""The cost of leaving the guess, by a pixel or by a unit of shape. It decides where a patch is flat."""
_BASIS = np.vstack([np.ones(SIDE**2, np.float32), OFFSETS])


class Match(NamedTuple):
    """
    Attributes:
        pose: [N, 2, 3]: times an offset's (1, x, y), where that pixel of the patch lies in the frame.
        mismatch: [N], near its centre: 0 if it looks the same there, and about 1 if unrelated.
    """

    pose: np.ndarray
    mismatch: np.ndarray


def grey_and_slopes(frame: np.ndarray) -> np.ndarray:
    """[height, width, 3] float32: an RGB frame's smoothed brightness, and its slope along x and y."""
    grey = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 0.8)
    return cv2.merge([grey, *(cv2.Sobel(grey, -1, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))])


def upright(points: np.ndarray) -> np.ndarray:
    """The poses of patches that are neither turned nor stretched."""
    return np.dstack([points, np.broadcast_to(np.eye(2), (len(points), 2, 2))]).astype(np.float32)


def cut(image: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """[N, SIDE², channels]: `image`'s patches, NaN outside it."""
    x, y = (pose @ _BASIS).transpose(1, 0, 2)
    patches = sample(image, x, y) if len(pose) else np.empty((*x.shape, image.shape[2]), np.float32)
    patches[~in_frame(image, x, y)] = np.nan
    return patches


def align(image: np.ndarray, patches: np.ndarray, guess: np.ndarray, support: np.ndarray) -> Match:
    """Affine Lucas–Kanade from a `guess` of each pose, robust to what covers part of a patch.

    Args:
        image: from `grey_and_slopes`.
        patches: [N, SIDE²] of brightness.
        support: [N, SIDE²], 0 to 1: how far each pixel is thought to move with the centre.
    """
    pose, weights = guess, support * _WINDOW
    for _ in range(_ITERATIONS):
        seen = cut(image, pose)
        error = seen[..., 0] - patches
        known = np.isfinite(error)
        error, slopes = np.where(known, error, 0), np.nan_to_num(seen[..., 1:])
        error -= _mean(error, weights * known)  # The light may have changed.
        usual = NOISE + _mean(np.abs(error), weights * known)
        weights = support * _WINDOW * known / np.square(1 + np.square(error / usual) / 4)
        jacobian = (slopes.transpose(0, 2, 1)[:, :, None] * _BASIS).reshape(-1, 6, SIDE**2)
        jacobian -= _mean(jacobian, weights[:, None])
        weighted = jacobian * (weights / usual**2)[:, None]
        hessian = weighted @ jacobian.transpose(0, 2, 1) + np.diag(_STIFFNESS)
        gradient = weighted @ error[..., None] + (_STIFFNESS * (pose - guess).reshape(-1, 6))[..., None]
        pose = pose - np.linalg.solve(hessian, gradient).reshape(-1, 2, 3)
    return Match(pose, _mismatch(patches, cut(image, pose)[..., 0], support * _CENTRE))


def search(image: np.ndarray, patch: np.ndarray, guess: np.ndarray, reach: int) -> np.ndarray:
    """The pose, within `reach` of `guess` and of its shape, at which one patch correlates best."""
    x, y = np.indices((SIDE + 2 * reach,) * 2, np.float32)[::-1] - RADIUS - reach
    around = sample(image, *np.tensordot(guess, [np.ones_like(x), x, y], 1))[..., 0]
    wanted = np.nan_to_num(patch, nan=np.nanmean(patch)).reshape(SIDE, SIDE)
    best = cv2.minMaxLoc(cv2.matchTemplate(around, wanted, cv2.TM_CCOEFF_NORMED))[3]
    return np.column_stack([guess @ (1, best[0] - reach, best[1] - reach), guess[:, 1:]])


def _mismatch(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weights = weights * np.isfinite(first + second)
    first, second = np.nan_to_num(first), np.nan_to_num(second)
    brighter = _mean(second - first, weights)
    first, second = first - _mean(first, weights), second - _mean(second, weights)
    difference = _mean(np.square(second - first), weights) + np.square(brighter / 8)
    return (difference / (_mean(first**2 + second**2, weights) + (3 * NOISE) ** 2))[:, 0]


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values * weights).sum(-1, keepdims=True) / (weights.sum(-1, keepdims=True) + 1e-6)
