"""Explain scene flow as a few rigid motions: the still world's, and one for each object that moves by itself.

A rigid motion says where hidden pixels go, and how disparity changes, better than matching can.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.points import lifting
from vection.runtime.sceneflow.comparing import census_distance_along
from vection.runtime.sceneflow.matches import Matches
from vection.runtime.sceneflow.rigid import OUTLIER_SIGMAS, match_noise, moved
from vection.runtime.sceneflow.semiglobal import aggregate

GUESSED_FOCAL_FRACTION = 0.7
"""The focal length that is assumed, as a fraction of the longer side: a view of about 70°."""
MIN_OBJECT_FRACTION = 1 / 2000
"""The least fraction of the view that counts as a moving object. Smaller patches are mostly false matches."""
MAX_OBJECTS = 16
"""How many of the largest objects get a rigid motion of their own. Each costs a fit."""
CLEARLY_BETTER_BITS = 2
"""The census distance by which one match must beat another for the difference to count."""
STILL_SIGMAS = 2
"""A match within this many standard deviations of a still point's is evidence that the pixel is still."""
DISPARITY_NOISE_FACTOR = 2
"""The first disparity's error as a multiple of a good match's. It is larger near the edges of objects."""

STILL_EVIDENCE = -8
"""The evidence for motion, in the units of `aggregate`'s costs, of a pixel that moves with the world. It
about balances the most that an odd match can give."""
EVIDENCE_PER_BIT = 3
"""The evidence of an odd match, for each census bit by which it beats a still point's."""
CHANCE_GAIN_BITS = 1
"""Flow that is fitted to the frames wins by about this many bits even where nothing moves."""
ODD_GAIN_RANGE_BITS = (-2, 4)
"""The gain of an odd match is limited to this range, so that no single pixel decides its surroundings."""
MAX_LOSS_BITS = 4
"""An unconfirmed pixel counts as still by up to this many bits, if a still point's match looks better."""
STILL_PRIOR = 1
"""An unconfirmed pixel leans this far towards being still, as most of the world is."""
BORDER_PENALTY = 96
"""The cost of a border between still and moving within one surface: eight pixels' strongest evidence."""
BARRED_COST = 63
"""The cost of a label that must never win. With two border penalties, it just fits in a byte."""
EDGE_GREY_PER_SIGMA = 8
"""Disparity guides the borders as if one standard deviation were this many grey levels: one edge's worth."""


class Explanation(NamedTuple):
    """Scene flow after its correction by rigid motions.

    Attributes:
        end: [height, width, 3], each pixel's (x, y, disparity) at the second moment.
        still: [height, width], the pixels that move with the world.
        moving: [height, width], those that move by themselves. If the world's motion is unknown, a pixel is
            neither.
    """

    end: np.ndarray
    still: np.ndarray
    moving: np.ndarray


def explain(matches: Matches, frame1: np.ndarray, frame2: np.ndarray) -> Explanation:
    """Find what moves by itself between two left views, and correct their matches by rigid motions.

    It needs no calibration: the world's motion is fitted as a projective map, which absorbs a wrong one.
    """
    start = matches.start
    size = matches.valid.shape
    lift = lifting(Calibration(focal=GUESSED_FOCAL_FRACTION * max(size), baseline=1), *size)
    world = matches.fit(matches.valid, lift, projective=True)
    if world is None:
        return Explanation(matches.end, np.zeros(size, bool), np.zeros(size, bool))

    def distance_to(end: np.ndarray) -> np.ndarray:
        """Measure the census distance between each pixel and its place `end` in the second frame."""
        return census_distance_along(frame1, frame2, (end - start)[..., :2])

    measured_distance = distance_to(matches.end)
    expected = moved(start, world, lift)
    expected_if_nearer = moved(start + np.array([0, 0, 1], np.float32), world, lift)
    surprise = _surprise(matches, expected, expected_if_nearer)
    gain = np.nan_to_num(distance_to(expected) - measured_distance)
    objects = _numbered_objects(_segment(matches, surprise, gain))
    moving = objects > 0

    _move_objects_rigidly(expected, matches, objects, lift)
    gain = np.nan_to_num(distance_to(expected) - measured_distance)
    return Explanation(_corrected(matches, expected, moving, surprise, gain), ~moving, moving)


def _surprise(matches: Matches, expected: np.ndarray, expected_if_nearer: np.ndarray) -> np.ndarray:
    """Measure how far each pixel's scene flow is from that of a static point, in standard deviations.

    This is a Mahalanobis distance.

    One pixel of error in the first disparity would move `expected` to `expected_if_nearer`, so a miss in that
    direction counts less.
    """
    miss = matches.end - expected
    slack = expected_if_nearer - expected
    variance = match_noise(matches.end - matches.start, matches.noise) ** 2
    disparity_variance = (DISPARITY_NOISE_FACTOR * matches.noise) ** 2
    excused = _dot(miss, slack) ** 2 / (variance / disparity_variance + _dot(slack, slack))
    return np.sqrt(np.maximum(_dot(miss, miss) - excused, 0) / variance)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute dot products along the last axis."""
    return np.einsum("...i,...i", first, second)


def _segment(matches: Matches, surprise: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Decide which pixels move by themselves. Evidence spreads along surfaces, to pixels that have none.

    Args:
        matches: the measured matches.
        surprise: [height, width], their distance from a still point's, in standard deviations.
        gain: [height, width], the census bits by which they match better than a still point's would.
    """
    usual = matches.tracked & (surprise < STILL_SIGMAS)
    odd = matches.valid & (surprise > OUTLIER_SIGMAS)
    odd_evidence = EVIDENCE_PER_BIT * (gain - CHANCE_GAIN_BITS).clip(*ODD_GAIN_RANGE_BITS)
    other_evidence = gain.clip(-MAX_LOSS_BITS, 0) - STILL_PRIOR
    evidence = np.select([usual, odd], [STILL_EVIDENCE, odd_evidence], other_evidence)

    # A barred label lies between the two, so that a change between them is a jump, which edges make cheaper.
    still_cost = evidence.clip(0)
    moving_cost = (-evidence).clip(0)
    costs = np.stack([still_cost, np.full_like(evidence, BARRED_COST), moving_cost], 1).astype(np.uint8)
    guide = matches.start[..., 2] * (EDGE_GREY_PER_SIGMA / matches.noise)
    totals = aggregate(costs, guide, step=BORDER_PENALTY, jump=BORDER_PENALTY)
    return totals[:, 2] < totals[:, 0]


def _numbered_objects(moving: np.ndarray) -> np.ndarray:
    """Number the connected parts of a mask from 1, the largest first. The rest, and tiny parts, are 0."""
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(moving.view(np.uint8), connectivity=4)
    areas = statistics[1:, cv2.CC_STAT_AREA]
    ranks = np.argsort(np.argsort(-areas)) + 1
    numbers = np.where(areas >= round(MIN_OBJECT_FRACTION * moving.size), ranks, 0)
    return np.concatenate([[0], numbers])[parts]


def _move_objects_rigidly(
    expected: np.ndarray, matches: Matches, objects: np.ndarray, lift: np.ndarray
) -> None:
    """Fit a rigid motion to each moving object, and write where that takes its pixels into `expected`.

    An object that no motion fits keeps its measured places.
    """
    for number in range(1, min(objects.max(), MAX_OBJECTS) + 1):
        mask = objects == number
        motion = matches.fit(mask, lift)
        expected[mask] = matches.end[mask] if motion is None else moved(matches.start[mask], motion, lift)


def _corrected(
    matches: Matches, expected: np.ndarray, moving: np.ndarray, surprise: np.ndarray, gain: np.ndarray
) -> np.ndarray:
    """Choose, for each pixel, between its measured place and the one `expected` from its rigid motion.

    A moving object need not be rigid, so there a confirmed match has the benefit of the doubt.
    """
    plausible = matches.tracked & (moving | (surprise < OUTLIER_SIGMAS)) & (gain > -CLEARLY_BETTER_BITS)
    keep_flow = plausible | (gain > CLEARLY_BETTER_BITS)
    disparity_differs = np.abs(matches.end - expected)[..., 2] > OUTLIER_SIGMAS * matches.noise
    keep_disparity = moving & matches.valid & disparity_differs
    return np.where(np.dstack([keep_flow, keep_flow, keep_disparity]), matches.end, expected)
