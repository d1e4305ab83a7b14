"""Fit the rigid motion that explains most of the stereo matches between two moments.

A place is (x, y, disparity) in pixels. Errors are measured there, where they are of even size, rather
than in metres, where they grow with the square of depth. A motion is a 4×4 matrix on (x, y, z, 1).
"""

from typing import NamedTuple

import cv2
import numpy as np

MIN_MATCHES = 30
"""Fewer matches than this can agree on a motion by chance."""
MIN_INLIER_FRACTION = 1 / 5
"""A motion that explains a smaller fraction of the matches is not accepted, for the same reason."""
OUTLIER_SIGMAS = 3
"""A match that misses by this many standard deviations is an outlier."""
NOISE_PER_PX = 0.03
"""The error of a match grows by this many pixels for each pixel that it moves."""

SAMPLES = 2000
"""How many matches a fit uses. With six unknowns, more would add time and little precision."""
HYPOTHESES = 128
"""How many triples RANSAC tries. If a third of the matches are inliers, one is clean in 99% of fits."""
SCORING_SAMPLES = SAMPLES // 4
"""How many matches rank the hypotheses, which is the costliest step."""
HYPOTHESIS_STEPS = 5
"""The Gauss-Newton steps that fit each triple, starting from no motion."""
RIGID_STEPS = 8
"""The steps that refine the best hypothesis on all samples."""
PROJECTIVE_STEPS = 6
"""The further steps in which all 16 entries of the matrix may change, if the calibration is a guess."""
TIGHTENING_STEPS = 6
"""The further steps in which the outlier limit follows the errors that remain, if it is not."""
MAX_TIGHTENING = 0.5
"""The least factor by which one step multiplies that limit, so that inliers are not lost at once."""
MIN_EIGENVALUE_FRACTION = 1e-9
"""Directions in which the matches constrain the motion by less than this fraction are left unchanged."""
MIN_DEPTH_RATIO = 0.1
"""A point keeps at least this fraction of its depth, so that it never passes through the camera."""

GRID_CELLS = 8
"""Samples are spread evenly over a grid with this many cells along each side of the view."""
POOL_SAMPLES = 10 * SAMPLES
"""How many matches are sorted into that grid before the samples are drawn."""
MAX_CELL_BOOST = 8
"""A match in a sparse cell is at most this many times as likely to be drawn, since strays are often wrong."""

_ENTRIES = np.eye(16).reshape(4, 4, 4, 4)
"""`_ENTRIES[row, column]` is the 4×4 matrix that has a 1 there, and 0 elsewhere."""
_ROTATIONS = [_ENTRIES[i, j] - _ENTRIES[j, i] for i, j in ((0, 1), (0, 2), (1, 2))]
_RIGID = np.stack([*_ROTATIONS, *_ENTRIES[:3, 3]])
"""The six directions in which a rigid motion can change: three rotations and three translations."""
_PROJECTIVE = _ENTRIES.reshape(16, 4, 4)
"""The sixteen directions in which any 4×4 matrix can change."""


class _Samples(NamedTuple):
    """The matches that a motion is fitted to.

    Attributes:
        points: [..., count, 4], homogeneous coordinates in space before the motion.
        end: [..., count, 3], the measured places after it.
        project: [4, 4], from space to (x, y, disparity, 1).
    """

    points: np.ndarray
    end: np.ndarray
    project: np.ndarray

    def take(self, index: np.ndarray | slice) -> "_Samples":
        """Return the subset of these point matches that `index` selects."""
        return _Samples(self.points[index], self.end[index], self.project)

    def misfit(self, motion: np.ndarray, limit: np.ndarray) -> np.ndarray:
        """Return each match's squared error under `motion`, relative to its `limit`; 1 for an outlier."""
        miss = self.end - _divided(self.points @ (self.project @ motion).swapaxes(-2, -1))
        return np.minimum(np.square(miss) @ np.ones(3) / limit**2, 1)


def fit_motion(
    start: np.ndarray, end: np.ndarray, lift: np.ndarray, noise: float, projective: bool = False
) -> np.ndarray | None:
    """Fit a motion to matches: RANSAC on three at a time, then Gauss-Newton with Tukey's weights.

    Args:
        start: [matches, 3], each point's place before the motion.
        end: [matches, 3], its place afterwards.
        lift: [4, 4], from (x, y, disparity, 1) to homogeneous coordinates in space.
        noise: the error, in pixels, of a good match that hardly moves.
        projective: whether to end with any 4×4 matrix, which makes up for a `lift` that is only a guess.

    Returns:
        The motion of the points relative to the camera; None if too few matches agree on one.
    """
    if len(start) < MIN_MATCHES:
        return None
    rng = np.random.default_rng(0)
    chosen = _spread(start, rng)
    samples = _Samples(
        _homogeneous(start[chosen]) @ lift.T, end[chosen].astype(np.float64), np.linalg.inv(lift)
    )
    limit = OUTLIER_SIGMAS * match_noise(samples.end - start[chosen], noise)

    motion = _best_hypothesis(samples, limit, rng)
    for _ in range(RIGID_STEPS):
        motion = _robust_step(motion, samples, limit, _RIGID)
    if projective:
        for _ in range(PROJECTIVE_STEPS):
            motion = _robust_step(motion, samples, limit, _PROJECTIVE)

    inliers = samples.misfit(motion, limit) < 1
    if np.count_nonzero(inliers) < max(MIN_MATCHES, MIN_INLIER_FRACTION * len(chosen)):
        return None
    return motion if projective else _tightened(motion, samples, limit, inliers)


def match_noise(displacement: np.ndarray, noise: float) -> np.ndarray:
    """Return the error to expect, in pixels, of matches with these [..., 3] displacements."""
    return noise + NOISE_PER_PX * np.hypot(displacement[..., 0], displacement[..., 1])


def moved(places: np.ndarray, motion: np.ndarray, lift: np.ndarray) -> np.ndarray:
    """Return where `motion` takes [..., 3] places. `lift` is as for `fit_motion`."""
    matrix = np.linalg.inv(lift) @ motion @ lift
    *planes, depth_ratio = cv2.split(cv2.transform(places.reshape(len(places), -1, 3), matrix))
    depth_ratio = np.maximum(depth_ratio, MIN_DEPTH_RATIO)
    return cv2.merge([plane / depth_ratio for plane in planes]).reshape(places.shape)


def _spread(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw indices of places evenly over the view, so that no small, textured object outvotes the world."""
    pool = rng.choice(len(places), min(POOL_SAMPLES, len(places)), replace=False)
    pixels = places[pool, :2] - places[pool, :2].min(0)
    cells = (pixels * GRID_CELLS / (pixels.max(0) + 1)).astype(int) @ (1, GRID_CELLS)
    counts = np.bincount(cells)[cells]
    chances = 1 / np.maximum(counts, counts.max() / MAX_CELL_BOOST)
    return rng.choice(pool, min(SAMPLES, len(pool)), p=chances / chances.sum())


def _best_hypothesis(samples: _Samples, limit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Run RANSAC: fit a rigid motion to many random triples of matches, and return the best one."""
    triples = rng.integers(len(samples.points), size=(HYPOTHESES, 3))
    motions = np.tile(np.eye(4), (HYPOTHESES, 1, 1))
    for _ in range(HYPOTHESIS_STEPS):
        motions = _gauss_newton_step(motions, samples.take(triples), np.ones(triples.shape), _RIGID)
    scoring = slice(SCORING_SAMPLES)
    # The errors are summed unsquared, so that fitting one object closely beats fitting two loosely.
    errors = np.sqrt(samples.take(scoring).misfit(motions, limit[scoring]))
    return motions[errors.sum(-1).argmin()]


def _tightened(motion: np.ndarray, samples: _Samples, limit: np.ndarray, inliers: np.ndarray) -> np.ndarray:
    """Refine a rigid motion while narrowing the outlier limit, where the matches are better than expected."""
    for _ in range(TIGHTENING_STEPS):
        typical_error = np.sqrt(np.median(samples.misfit(motion, limit)[inliers]))
        limit = limit * min(1, max(MAX_TIGHTENING, OUTLIER_SIGMAS * typical_error))
        motion = _robust_step(motion, samples, limit, _RIGID)
    return motion


def _robust_step(
    motion: np.ndarray, samples: _Samples, limit: np.ndarray, generators: np.ndarray
) -> np.ndarray:
    """Take one Gauss-Newton step with Tukey's weights, which fall to 0 at each match's outlier `limit`."""
    return _gauss_newton_step(motion, samples, (1 - samples.misfit(motion, limit)) / limit, generators)


def _gauss_newton_step(
    motion: np.ndarray, samples: _Samples, weights: np.ndarray, generators: np.ndarray
) -> np.ndarray:
    """Improve a motion by one step of weighted least squares. Any leading axes are separate problems.

    Args:
        motion: [..., 4, 4].
        samples: the matches of each problem.
        weights: [..., count], by which each match's error is multiplied.
        generators: [directions, 4, 4], the directions in which the motion may change.
    """
    problems = motion.shape[:-2]
    points = samples.points @ motion.swapaxes(-2, -1)
    projected = points @ samples.project.T
    predicted = _divided(projected)

    # How each homogeneous projection changes along each generator; then the quotient rule.
    change = points @ (samples.project @ generators).reshape(-1, 4).T
    change = change.reshape(*points.shape[:-1], -1, 4)
    jacobian = change[..., :3] - predicted[..., None, :] * change[..., 3:]
    jacobian *= (weights[..., None] / _depth_ratio(projected))[..., None]
    jacobian = jacobian.swapaxes(-2, -1).reshape(*problems, -1, len(generators))
    residual = ((samples.end - predicted) * weights[..., None]).reshape(*problems, -1, 1)

    # The pseudo-inverse leaves alone what the matches do not decide, as when all are far away or coplanar.
    transposed = jacobian.swapaxes(-2, -1)
    inverse = np.linalg.pinv(transposed @ jacobian, MIN_EIGENVALUE_FRACTION, hermitian=True)
    step = inverse @ (transposed @ residual)

    # Cayley's map turns the step into a matrix that is exactly rigid if the generators are.
    half_step = np.tensordot(step[..., 0], generators, 1) / 2
    return np.linalg.solve(np.eye(4) - half_step, np.eye(4) + half_step) @ motion


def _homogeneous(places: np.ndarray) -> np.ndarray:
    """Append a 1 to each of [count, 3] places."""
    return np.column_stack([places, np.ones(len(places))])


def _divided(projected: np.ndarray) -> np.ndarray:
    """Convert [..., 4] homogeneous projections to [..., 3] places."""
    return projected[..., :3] / _depth_ratio(projected)


def _depth_ratio(projected: np.ndarray) -> np.ndarray:
    """Return each point's depth after a motion divided by its depth before, as [..., 1]."""
    return np.maximum(projected[..., 3:], MIN_DEPTH_RATIO)
