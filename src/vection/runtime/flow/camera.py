"""The camera's motion, and the flow that it can cause in a scene that stands still.

Places are (x, y) along the last axis, float32. Matches are [1, N, 2] `starts` and `ends`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from vection.geometry.image.warping import pixels, speed

FEWEST = 16
"""Matches to fit a camera to."""
_TOLERANCE = 0.5
"""Pixels by which a sure match may miss the camera's motion."""
_CELL = 8
"""Pixels a side, of the squares that `refined` weighs."""


@dataclass(frozen=True)
class Camera:
    """
    Attributes:
        homography: that which fits the most matches.
        fundamental: the fundamental matrix, if there is parallax.
        turn: the homography of what is infinitely far, if the epipole is in view, as from a car.
        epipole: in the second frame.
        forward: 1 if the camera moves towards it, and -1 if away.
    """

    homography: np.ndarray
    fundamental: np.ndarray | None = None
    turn: np.ndarray | None = None
    epipole: tuple[float, float] = (0, 0)
    forward: float = 1

    def nearest(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The places nearest to `ends` that still points at `starts` could reach."""
        if self.fundamental is None:
            return cv2.perspectiveTransform(starts, self.homography)
        a, b, c = cv2.split(cv2.transform(starts, self.fundamental))
        off = (a * ends[..., 0] + b * ends[..., 1] + c) / (a * a + b * b + 1e-20)
        on_line = ends - cv2.merge([a * off, b * off])
        if self.turn is None:
            return on_line
        # Driving forward, nothing still comes closer to the epipole. The turn is only roughly known.
        far = cv2.perspectiveTransform(starts, self.turn)
        outward = cv2.transform(far, self.forward * np.column_stack([np.eye(2), np.negative(self.epipole)]))
        reach, (x, y) = speed(outward) + 1e-6, cv2.split(outward * (far - on_line))
        excess = np.maximum((x + y) / reach - _TOLERANCE - speed(far - starts) / 2, 0) / reach
        return on_line + cv2.merge([excess, excess]) * outward

    def misses(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return speed(self.nearest(starts, ends) - ends)


def fit_camera(
    best: Sequence[np.ndarray], even: Sequence[np.ndarray], size: tuple[int, int]
) -> Camera | None:
    """From the `best` matches, and others that are spread evenly over frames of (height, width) `size`."""
    starts, ends = best
    if (homography := _homography(starts[:, ::2], ends[:, ::2])) is None:
        return None
    flat = Camera(homography)
    misses = flat.misses(starts, ends)
    planar, close = misses < _TOLERANCE, misses < 3 * _TOLERANCE
    # Objects that slide over a flat background fit a fundamental matrix too. But parallax grows gradually
    # from nothing, and is all over the view.
    if planar.mean() > 0.82 or close.sum() < 1.1 * planar.sum():
        return flat
    if (deep := _with_parallax(flat, *even)) is None:
        return flat
    rigid = deep.misses(starts, ends) < _TOLERANCE
    if (rigid & ~planar).mean() < 0.18 or _extent(starts[rigid & ~planar]) < 0.4 * _extent(starts[0]):
        return flat
    return _with_turn(deep, starts[rigid][None], ends[rigid][None], size)


def _homography(starts: np.ndarray, ends: np.ndarray) -> np.ndarray | None:
    try:
        return cv2.findHomography(starts, ends, cv2.USAC_DEFAULT, _TOLERANCE, maxIters=100)[0]
    except cv2.error:  # On degenerate matches, USAC may fail an assertion in place of giving None.
        return None


def _with_parallax(flat: Camera, starts: np.ndarray, ends: np.ndarray) -> Camera | None:
    """Plain RANSAC, and then fits to all that agree. USAC is no better, and takes half of the flow's time."""
    fundamental = cv2.findFundamentalMat(starts, ends, cv2.FM_RANSAC, _TOLERANCE / 2, 0.99, 200)[0]
    for _ in range(3):
        if fundamental is None:
            return None
        agree = replace(flat, fundamental=fundamental).misses(starts, ends) < _TOLERANCE
        if agree.sum() < FEWEST:
            return None
        fundamental = cv2.findFundamentalMat(starts[agree], ends[agree], cv2.FM_8POINT)[0]
    return None if fundamental is None else replace(flat, fundamental=fundamental / np.abs(fundamental).max())


def _extent(points: np.ndarray) -> float:
    """In proportion to the area that [N, 2] points cover."""
    return np.sqrt(abs(np.linalg.det(np.cov(points.T))))


def _with_turn(camera: Camera, starts: np.ndarray, ends: np.ndarray, size: tuple[int, int]) -> Camera:
    """The lens is taken to be an ordinary one, whose focal length is the frame's longer side."""
    assert camera.fundamental is not None
    (*epipole, scale), middle = np.linalg.svd(camera.fundamental)[0][:, 2], np.array(size[::-1]) / 2
    if not (np.abs(epipole - scale * middle) < abs(scale) * middle).all():
        return camera
    lens = np.array([[max(size), 0, middle[0]], [0, max(size), middle[1]], [0, 0, 1]])
    rotation = max(cv2.decomposeEssentialMat(lens.T @ camera.fundamental @ lens)[:2], key=np.trace)
    turn, centre = lens @ rotation @ np.linalg.inv(lens), np.divide(epipole, scale)
    far = cv2.perspectiveTransform(starts, turn)
    return replace(
        camera, turn=turn, epipole=tuple(centre), forward=np.sign(np.sum((ends - far) * (far - centre)))
    )


def refined(homography: np.ndarray, greys: Sequence[np.ndarray], background: np.ndarray) -> np.ndarray:
    """A Gauss–Newton step on the two grey frames themselves, where a bool mask of any size is `background`.

    A fit to the flow is off by a tenth of a pixel, which would add up along a clip.
    """
    first, second = (cv2.GaussianBlur(image.astype(np.float32), (7, 7), 1.2) for image in greys)
    size, unit = first.shape[::-1], max(first.shape)
    cells = [max(1, side // _CELL) for side in size]
    whole = np.s_[: cells[1] * _CELL, : cells[0] * _CELL]

    def pooled(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values[whole], cells, interpolation=cv2.INTER_AREA).ravel()

    dx, dy = (cv2.Sobel(first, -1, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))
    xx, xy, yy = map(pooled, (dx * dx, dx * dy, dy * dy))
    centres = pixels(*cells[::-1]).reshape(1, -1, 2) * _CELL + (_CELL - 1) / 2
    both = np.vstack([centres, cv2.perspectiveTransform(centres, homography)])
    usable = ((both > _CELL) & (both < np.subtract(size, _CELL + 1))).all((0, 2))
    usable &= pooled(cv2.resize(background.astype(np.float32), size)) > 0.9
    if usable.sum() < FEWEST:
        return homography
    (x, y), one, nil = centres[0].T / unit, np.ones(len(xx)), np.zeros(len(xx))
    across = np.array([x, y, one, nil, nil, nil, -x * x, -x * y])
    down = np.array([nil, nil, nil, x, y, one, -x * y, -y * y])
    scale = np.diag([unit, unit, 1])
    left = first - cv2.warpPerspective(
        second, homography, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    xt, yt, tt = map(pooled, (dx * left, dy * left, left * left))
    weights = usable / (1 + tt / (4 * np.median(tt[usable]) + 0.1 * (xx + yy) + 0.1))
    u, v = across * weights, down * weights
    normal = (u * xx + v * xy) @ across.T + (u * xy + v * yy) @ down.T
    # The damping leaves alone what the texture does not decide.
    step = np.linalg.solve(normal + 1e-3 * np.eye(8), u @ xt + v @ yt) / unit
    return homography @ scale @ (np.eye(3) + np.append(step, 0).reshape(3, 3)) @ np.linalg.inv(scale)
