"""Fitting the camera's motion, and working out the flow that it can cause in a scene that stands still.

Places are (x, y) along the last axis, in pixels, as float32. Matches are `starts` in the first frame and
`ends` in the second, [1, N, 2] each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from vection.geometry.image.warping import pixels, speed

MIN_MATCHES = 16
"""The fewest matches to which a camera's motion is fitted."""

_TOLERANCE_PX = 0.5
"""The distance by which a confident match may miss the camera's motion."""
_NEAR_MISS_PX = 3 * _TOLERANCE_PX
"""A match that misses the homography by less than this may show the beginning of parallax."""
_MIN_NEAR_MISS_RATIO = 1.1
"""With parallax, the near misses and the hits together are at least this many times the hits."""
_MAX_PLANAR_FRACTION = 0.82
"""If a homography explains more of the matches than this, parallax is not looked for."""
_MIN_PARALLAX_FRACTION = 0.18
"""The fraction of the matches that only the fundamental matrix must explain, for it to be used."""
_MIN_PARALLAX_EXTENT = 0.4
"""The fraction of the matches' area over which those must be spread."""
_HOMOGRAPHY_ITERATIONS = 100
"""RANSAC's limit. It is enough when a third of the matches are background."""
_FUNDAMENTAL_ITERATIONS = 200
"""RANSAC's limit for the fundamental matrix, which needs larger samples."""
_RANSAC_CONFIDENCE = 0.99
"""RANSAC stops once it is this likely to have found the best model."""
_REFITS = 3
"""How often the fundamental matrix is fitted again, to all of the matches that agree with it."""
_ROTATION_ERROR_FRACTION = 0.5
"""The fraction of the rotation's flow by which it may be wrong, since the focal length is a guess."""

_BLOCK_PX = 8
"""The side of the blocks that `refine_homography` weighs."""
_SMOOTHING_PX = 1.2
"""The deviation of the Gaussian that makes brightness nearly linear over the distance to be corrected."""
_MIN_BACKGROUND_FRACTION = 0.9
"""The fraction of a block that must be background, for the block to be used."""
_OUTLIER_RATIO = 4
"""A block counts for half when its squared error is this many times the median."""
_SQUARED_SLIP_PX2 = 0.1
"""The squared misalignment that a block may have as well, so that strong texture is not an outlier."""
_NOISE_VARIANCE = 0.1
"""In squared grey levels: the noise that even a perfect image has from rounding."""
_DAMPING = 1e-3
"""Leaves alone what the texture does not decide."""
_STEADY_PRECISION = 10
"""In 1 / px²: the prior for a steady camera, which trembles by about a third of a pixel."""
_PARAMETERS = 8
"""Of a homography. Fitting noise lowers the squared error by about one variance for each."""


@dataclass(frozen=True)
class CameraMotion:
    """The motion of a camera between two frames, as far as the matches reveal it.

    Attributes:
        homography: the one that fits the most matches.
        fundamental: the fundamental matrix, if there is parallax.
        rotation: the homography of what is infinitely far, if the epipole is in view, as from a car.
        epipole: (x, y) in the second frame.
        forward: 1 if the camera moves towards the epipole, and -1 if away from it.
    """

    homography: np.ndarray
    fundamental: np.ndarray | None = None
    rotation: np.ndarray | None = None
    epipole: tuple[float, float] = (0, 0)
    forward: float = 1

    def nearest(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return the places nearest to `ends` that the camera's motion could take static points to.

        The points are at `starts` in the first frame, and may lie at any depth.
        """
        if self.fundamental is None:
            return cv2.perspectiveTransform(starts, self.homography)
        # Each epipolar line is a x + b y + c = 0.
        a, b, c = cv2.split(cv2.transform(starts, self.fundamental))
        off_line = (a * ends[..., 0] + b * ends[..., 1] + c) / (a * a + b * b + 1e-20)
        on_line = ends - cv2.merge([a * off_line, b * off_line])
        if self.rotation is None:
            return on_line
        # When the camera drives forward, nothing that stands still comes closer to the epipole.
        at_infinity = cv2.perspectiveTransform(starts, self.rotation)
        from_epipole = self.forward * np.column_stack([np.eye(2), np.negative(self.epipole)])
        outward = cv2.transform(at_infinity, from_epipole)
        radius = speed(outward) + 1e-6
        x, y = cv2.split(outward * (at_infinity - on_line))
        inward = (x + y) / radius
        rotation_error = _ROTATION_ERROR_FRACTION * speed(at_infinity - starts)
        excess = np.maximum(inward - _TOLERANCE_PX - rotation_error, 0) / radius
        return on_line + cv2.merge([excess, excess]) * outward

    def misses(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return how far each point match is, in pixels, from what the camera's motion can explain."""
        return speed(self.nearest(starts, ends) - ends)


def fit_camera(
    best: Sequence[np.ndarray], even: Sequence[np.ndarray], size: tuple[int, int]
) -> CameraMotion | None:
    """Fit a homography to matches, and also a fundamental matrix if they show parallax.

    Args:
        best: the starts and ends of the most reliable matches.
        even: those of other matches, which are spread evenly over the view.
        size: the frames' (height, width).

    Returns:
        The camera's motion, or None if not even a homography can be fitted.
    """
    starts, ends = best
    homography = _fit_homography(starts[:, ::2], ends[:, ::2])
    if homography is None:
        return None
    flat = CameraMotion(homography)
    misses = flat.misses(starts, ends)
    planar = misses < _TOLERANCE_PX
    # Objects that slide over a flat background fit a fundamental matrix too. But parallax grows gradually
    # from nothing, and is all over the view.
    grows_gradually = (misses < _NEAR_MISS_PX).sum() >= _MIN_NEAR_MISS_RATIO * planar.sum()
    if planar.mean() > _MAX_PLANAR_FRACTION or not grows_gradually:
        return flat
    deep = _add_parallax(flat, *even)
    if deep is None:
        return flat
    rigid = deep.misses(starts, ends) < _TOLERANCE_PX
    parallax = rigid & ~planar
    if parallax.mean() < _MIN_PARALLAX_FRACTION:
        return flat
    if _extent(starts[parallax]) < _MIN_PARALLAX_EXTENT * _extent(starts[0]):
        return flat
    return _add_rotation(deep, starts[rigid][None], ends[rigid][None], size)


def _fit_homography(starts: np.ndarray, ends: np.ndarray) -> np.ndarray | None:
    """Return the homography that fits the most matches, or None if they are degenerate."""
    try:
        homography, _ = cv2.findHomography(
            starts, ends, cv2.USAC_DEFAULT, _TOLERANCE_PX, maxIters=_HOMOGRAPHY_ITERATIONS
        )
    except cv2.error:  # On degenerate matches, USAC may fail an assertion in place of giving None.
        return None
    return homography


def _add_parallax(flat: CameraMotion, starts: np.ndarray, ends: np.ndarray) -> CameraMotion | None:
    """Add a fundamental matrix, fitted to point matches, to a camera motion that has only a homography.

    The result is None if no such matrix fits.

    It uses plain RANSAC and then refits. USAC is no better here, and takes half as long as the flow.
    """
    fundamental, _ = cv2.findFundamentalMat(
        starts, ends, cv2.FM_RANSAC, _TOLERANCE_PX / 2, _RANSAC_CONFIDENCE, _FUNDAMENTAL_ITERATIONS
    )
    for _refit in range(_REFITS):
        if fundamental is None:
            return None
        agree = replace(flat, fundamental=fundamental).misses(starts, ends) < _TOLERANCE_PX
        if agree.sum() < MIN_MATCHES:
            return None
        fundamental, _ = cv2.findFundamentalMat(starts[agree], ends[agree], cv2.FM_8POINT)
    if fundamental is None:
        return None
    return replace(flat, fundamental=fundamental / np.abs(fundamental).max())


def _extent(points: np.ndarray) -> float:
    """Return a number in proportion to the area over which [N, 2] points are spread."""
    return np.sqrt(abs(np.linalg.det(np.cov(points.T))))


def _add_rotation(
    camera: CameraMotion, starts: np.ndarray, ends: np.ndarray, size: tuple[int, int]
) -> CameraMotion:
    """Add the camera's rotation and direction of travel, if its epipole is in the (height, width) view.

    The lens is taken to be an ordinary one, whose focal length is the frame's longer side.
    """
    assert camera.fundamental is not None
    *scaled_epipole, scale = np.linalg.svd(camera.fundamental)[0][:, 2]
    middle = np.array(size[::-1]) / 2
    if not (np.abs(scaled_epipole - scale * middle) < abs(scale) * middle).all():
        return camera
    epipole = np.divide(scaled_epipole, scale)
    intrinsics = np.array([[max(size), 0, middle[0]], [0, max(size), middle[1]], [0, 0, 1]])
    candidates = cv2.decomposeEssentialMat(intrinsics.T @ camera.fundamental @ intrinsics)[:2]
    # Of the two rotations that fit, the smaller has the larger trace.
    rotation = intrinsics @ max(candidates, key=np.trace) @ np.linalg.inv(intrinsics)
    at_infinity = cv2.perspectiveTransform(starts, rotation)
    forward = np.sign(np.sum((ends - at_infinity) * (at_infinity - epipole)))
    return replace(camera, rotation=rotation, epipole=tuple(epipole), forward=forward)


def refine_homography(
    homography: np.ndarray, greys: Sequence[np.ndarray], background: np.ndarray, steady: bool = False
) -> np.ndarray:
    """Improve a homography by one Gauss–Newton step on the brightness of the frames themselves.

    A fit to the flow is off by a tenth of a pixel, which would add up along a clip.

    Args:
        homography: from the first frame to the second, right to within about a pixel.
        greys: both frames in grey, equally exposed.
        background: a bool mask of any size, which says where to compare them.
        steady: whether `homography` is probably exact, and is to change only as far as the frames prove.
    """
    first, second = (cv2.GaussianBlur(image.astype(np.float32), (7, 7), _SMOOTHING_PX) for image in greys)
    size = first.shape[::-1]
    columns, rows = (max(1, side // _BLOCK_PX) for side in size)

    def block_means(values: np.ndarray) -> np.ndarray:
        whole = values[: rows * _BLOCK_PX, : columns * _BLOCK_PX]
        return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA).ravel()

    centres = pixels(rows, columns).reshape(1, -1, 2) * _BLOCK_PX + (_BLOCK_PX - 1) / 2
    in_both_frames = np.vstack([centres, cv2.perspectiveTransform(centres, homography)])
    usable = ((in_both_frames > _BLOCK_PX) & (in_both_frames < np.subtract(size, _BLOCK_PX + 1))).all((0, 2))
    if background.shape == (rows, columns):
        usable &= background.ravel()
    else:
        usable &= block_means(cv2.resize(background.astype(np.float32), size)) > _MIN_BACKGROUND_FRACTION
    if usable.sum() < MIN_MATCHES:
        return homography

    if not np.array_equal(homography, np.eye(3)):
        second = cv2.warpPerspective(second, homography, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    dt = first - second
    dx, dy = (cv2.Sobel(first, -1, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))
    factors = ((dx, dx), (dx, dy), (dy, dy), (dx, dt), (dy, dt), (dt, dt))
    products = [block_means(one * other)[usable] for one, other in factors]
    unit = max(size)
    step = _gauss_newton_step(centres[0, usable] / unit, products, steady) / unit
    scale = np.diag([unit, unit, 1])
    return homography @ scale @ (np.eye(3) + np.append(step, 0).reshape(3, 3)) @ np.linalg.inv(scale)


def _gauss_newton_step(centres: np.ndarray, products: Sequence[np.ndarray], steady: bool) -> np.ndarray:
    """Return the change in a homography's eight parameters that best explains the frames' difference.

    Args:
        centres: [N, 2], the blocks' (x, y) as fractions of the frame's longer side.
        products: [N] each: the blocks' mean products of derivatives, xx, xy, yy, xt, yt and tt.
        steady: as for `refine_homography`.
    """
    xx, xy, yy, xt, yt, tt = products
    x, y = centres.T
    ones = np.ones(len(x))
    zeros = np.zeros(len(x))
    # How far each parameter moves each block to the right, and down.
    right = np.array([x, y, ones, zeros, zeros, zeros, -x * x, -x * y])
    down = np.array([zeros, zeros, zeros, x, y, ones, -x * y, -y * y])
    expected = _OUTLIER_RATIO * np.median(tt) + _SQUARED_SLIP_PX2 * (xx + yy) + _NOISE_VARIANCE
    weights = 1 / (1 + tt / expected)
    u, v = right * weights, down * weights
    hessian = (u * xx + v * xy) @ right.T + (u * xy + v * yy) @ down.T
    gradient = u @ xt + v @ yt
    if not steady:
        return np.linalg.solve(hessian + _DAMPING * np.eye(_PARAMETERS), gradient)
    variance = np.average(tt, weights=weights) + _NOISE_VARIANCE
    step = np.linalg.solve(hessian + _STEADY_PRECISION * variance * np.eye(_PARAMETERS), gradient)
    is_significant = step @ gradient > _PARAMETERS * variance
    return step if is_significant else np.zeros(_PARAMETERS)
