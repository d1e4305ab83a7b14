"""Scene flow as a few rigid motions: the still world's, and one for each thing that moves by itself.

A rigid motion says where hidden pixels go, and how disparity changes, better than matching can.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.points import lifting
from vection.runtime.sceneflow.matches import Matches, mismatch
from vection.runtime.sceneflow.rigid import match_noise, moved
from vection.runtime.sceneflow.semiglobal import aggregate

SMALLEST = 1 / 2000
"""The least share of the view that counts as a moving thing."""
MAX_THINGS = 16
"""How many of the largest get a motion of their own."""
_CLEARLY = 2  # Census bits by which one match must beat another.


class Explanation(NamedTuple):
    """
    Attributes:
        end: [height, width, 3], each pixel's (x, y, disparity) at the second moment.
        still, moving: [height, width]. A pixel is neither if the world's motion is unknown.
    """

    end: np.ndarray
    still: np.ndarray
    moving: np.ndarray


def explain(matches: Matches, frame1: np.ndarray, frame2: np.ndarray) -> Explanation:
    """Correct the matches between two left views. It needs no calibration."""
    start, end, size = matches.start, matches.end, matches.valid.shape
    lift = lifting(Calibration(focal=0.7 * max(size), baseline=1), *size)  # A view of about 70°.
    world = matches.fit(matches.valid, lift, projective=True)
    if world is None:
        return Explanation(end, np.zeros(size, bool), np.zeros(size, bool))
    measured = mismatch(frame1, frame2, (end - start)[..., :2])

    def gain_over(other: np.ndarray) -> np.ndarray:
        return np.nan_to_num(mismatch(frame1, frame2, (other - start)[..., :2]) - measured)

    expected = moved(start, world, lift)
    surprise = _surprise(matches, expected, moved(start + np.array([0, 0, 1], np.float32), world, lift))
    things = _things(_segment(matches, surprise, gain_over(expected)), round(SMALLEST * surprise.size))
    moving = things > 0
    for number in range(1, min(things.max(), MAX_THINGS) + 1):
        thing = things == number
        own = matches.fit(thing, lift)
        expected[thing] = end[thing] if own is None else moved(start[thing], own, lift)

    # What moves need not be rigid, so there a confirmed match has the benefit of the doubt.
    gain = gain_over(expected)
    keep_flow = (gain > _CLEARLY) | matches.tracked & (moving | (surprise < 3)) & (gain > -_CLEARLY)
    keep_disparity = moving & matches.valid & (np.abs(end - expected)[..., 2] > 3 * matches.noise)
    corrected = np.where(np.dstack([keep_flow, keep_flow, keep_disparity]), end, expected)
    return Explanation(corrected, ~moving, moving)


def _surprise(matches: Matches, expected: np.ndarray, if_nearer: np.ndarray) -> np.ndarray:
    """How many standard deviations each match is from that of a still point: a Mahalanobis distance.

    A pixel of error in the first disparity would move `expected` to `if_nearer`, so that way counts less.
    """
    miss, slack = matches.end - expected, if_nearer - expected
    variance = match_noise(matches.end - matches.start, matches.noise) ** 2
    excused = _dot(miss, slack) ** 2 / (variance / (2 * matches.noise) ** 2 + _dot(slack, slack))
    return np.sqrt(np.maximum(_dot(miss, miss) - excused, 0) / variance)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", first, second)


def _segment(matches: Matches, surprise: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Which pixels move. Their evidence spreads along surfaces, to those that have none.

    Args:
        gain: [height, width], census bits by which the flow matches better than a still point's would.
    """
    odd, usual = matches.valid & (surprise > 3), matches.tracked & (surprise < 2)
    evidence = np.select([usual, odd], [-8, 3 * (gain - 1).clip(-2, 4)], np.minimum(gain, 0).clip(-4) - 1)
    # The middle label is barred, so that a change between the others is a jump, which edges make cheaper.
    costs = np.stack([evidence.clip(0), np.full_like(evidence, 63), (-evidence).clip(0)], 1).astype(np.uint8)
    totals = aggregate(costs, matches.start[..., 2] * (8 / matches.noise), step=96, jump=96)
    return totals[:, 2] < totals[:, 0]


def _things(moving: np.ndarray, smallest: int) -> np.ndarray:
    """[height, width]: the connected parts of a mask, numbered from 1 by falling size. Specks are 0."""
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(moving.view(np.uint8), connectivity=4)
    areas = statistics[1:, cv2.CC_STAT_AREA]
    ranks = np.where(areas >= smallest, np.argsort(np.argsort(-areas)) + 1, 0)
    return np.concatenate([[0], ranks])[parts]
