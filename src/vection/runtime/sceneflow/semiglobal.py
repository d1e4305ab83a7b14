"""Semi-global matching (Hirschmüller 2008) on census and colour costs, with a hint from a network.

A volume is [height, levels, width] uint8: each pixel's cost for each whole disparity, or other label.
The costs and penalties below are chosen so that their sums fit in that byte.
"""

from itertools import product

import cv2
import numpy as np

from vection.geometry.image.classical import grey

MAX_LEVELS = 256
"""The most disparities that are searched, since a disparity is held in one byte."""
STEP_PENALTY = 40
"""Hirschmüller's P1: the cost of neighbours that are one level apart, as on a slanted surface."""
JUMP_PENALTY = 160
"""Hirschmüller's P2: the cost of neighbours that are further apart, where the image shows no edge."""
EDGE_GREY = 8
"""A jump costs half as much across an edge of this many grey levels, since surfaces end at edges."""
MAX_JUMP_DISCOUNT = 8
"""No edge makes a jump cheaper by more than this factor, unless a step is cheaper still."""
CENSUS_BIT_COST = 1.75
"""The cost of one differing census bit. All 24 and the most for colour add up to 50."""
MAX_COLOUR_COST = 8
"""The most that a difference in colour costs, at 1 per grey level. It is low, as colour varies with light."""
MAX_HINT_COST = 4
"""The most that leaving the hint costs, at 1 per level. It is low, so that it decides only near-ties."""
OUT_OF_VIEW_COST = 17
"""The cost of a match beyond the right view's edge: worse than a true match, and better than chance."""
COST_WINDOW_PX = 3
"""The side of the square over which costs are averaged. A larger one would fatten near objects more."""
SMOOTHING_SIGMA_PX = 0.5
"""The blur that is applied before the census transform, so that noise flips fewer bits."""
CENSUS_REACH_PX = 3
"""How far the census window extends from its pixel. It is 7×7."""

_CENSUS_NEIGHBOURS = [(y, x) for y, x in product(range(2 * CENSUS_REACH_PX + 1), repeat=2) if (y + x) % 2]
"""Every second pixel of the window, as on a chessboard. Those 24 fill three bytes."""
_BIT_COUNTS = np.array([octet.bit_count() for octet in range(256)], np.uint8)
_SATURATED = 0xFF00
"""A total cost of 255 in the high byte, which is where sums stop. Such a level did not match."""


def census(view: np.ndarray) -> np.ndarray:
    """Compute a grey view's census transform (Zabih and Woodfill 1994).

    Returns:
        [3, height, width] uint8, with a bit set for each neighbour that is darker than the pixel.
    """
    height, width = view.shape
    padded = np.pad(view, CENSUS_REACH_PX, "edge")
    octets = np.zeros((3, height, width), np.uint8)
    for bit, (y, x) in enumerate(_CENSUS_NEIGHBOURS):
        octet = octets[bit // 8]
        octet += octet  # This shifts left by one bit, which NumPy's own shift does more slowly.
        octet += (padded[y : y + height, x : x + width] < view).view(np.uint8)
    return octets


def hamming(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Count the bits in which two census transforms differ, as [height, width] uint8."""
    low, middle, high = first ^ second
    # Counting bits is the slow part. A full adder leaves two bytes to count in place of three.
    odd = low ^ middle
    ones = odd ^ high
    twos = low & middle | odd & high
    return cv2.LUT(ones, _BIT_COUNTS) + cv2.LUT(twos, 2 * _BIT_COUNTS)


def brightness(view: np.ndarray) -> np.ndarray:
    """Convert an RGB view to slightly smoothed float32 grey, which keeps texture under one grey level."""
    mean = cv2.transform(view.astype(np.float32), np.full((1, 3), 1 / 3))
    return cv2.GaussianBlur(mean, (3, 3), SMOOTHING_SIGMA_PX)


def match(
    left: np.ndarray, right: np.ndarray, levels: int, hint: np.ndarray, trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the best whole disparity for each pixel of the left view, and for each of the right one.

    Args:
        left: [height, width, 3] uint8.
        right: [height, width, 3] uint8.
        levels: how many disparities to search, from 0.
        hint: [height, width], the left view's likely disparity.
        trust: [height, width], the hint's weight from 0 to 1.

    Returns:
        [height, width] float32 for each view. It is NaN where nothing matches.
    """
    totals = aggregate(_costs(left, right, levels, hint, trust), grey(left))
    width = left.shape[1]
    best = np.full((2, *hint.shape), 0xFFFF, np.uint16)
    best_left, best_right = best
    for level in range(levels):
        # With the level in the low byte, a running minimum is an argmin, at a fraction of NumPy's time.
        ranked = totals[:, level] * np.uint16(256) + np.uint16(level)
        np.minimum(best_left, ranked, out=best_left)
        np.minimum(best_right[:, : width - level], ranked[:, level:], out=best_right[:, : width - level])
    from_left, from_right = np.where(best < _SATURATED, best & 0xFF, np.float32(np.nan))
    return from_left, from_right


def _costs(
    left: np.ndarray, right: np.ndarray, levels: int, hint: np.ndarray, trust: np.ndarray
) -> np.ndarray:
    """Build the cost volume: census distance, colour difference, and distance from the hint."""
    height, width = hint.shape
    left_census = census(brightness(left))
    right_census = census(brightness(right))
    hinted_level = np.rint(hint).clip(0, MAX_LEVELS - 1).astype(np.uint8)
    hint_limit = np.rint(MAX_HINT_COST * trust).clip(0, MAX_LEVELS - 1).astype(np.uint8)
    colour_limit = np.full_like(hinted_level, MAX_COLOUR_COST)

    volume = np.empty((height, levels, width), np.uint8)
    appearance = np.empty_like(hinted_level)
    for level in range(levels):
        colour = grey(cv2.absdiff(left[:, level:], right[:, : width - level]))
        colour = cv2.min(colour, colour_limit[:, level:])
        bits = hamming(left_census[..., level:], right_census[..., : width - level])
        appearance[:, :level] = OUT_OF_VIEW_COST
        cv2.addWeighted(bits, CENSUS_BIT_COST, colour, 1, 0, appearance[:, level:])
        departure = np.minimum(cv2.absdiff(hinted_level, np.full_like(hinted_level, level)), hint_limit)
        np.add(cv2.blur(appearance, (COST_WINDOW_PX, COST_WINDOW_PX)), departure, out=volume[:, level])
    return volume


def aggregate(
    costs: np.ndarray, guide: np.ndarray, step: int = STEP_PENALTY, jump: int = JUMP_PENALTY
) -> np.ndarray:
    """Sum the cheapest paths to each cell of a volume from above, below, left and right. Sums stop at 255.

    Args:
        costs: a volume. Its largest value, `step` and `jump` must not add up to more than 255.
        guide: [height, width] grey levels, across whose edges a jump is cheaper.
        step: the penalty for neighbours that are one level apart.
        jump: the penalty for neighbours that are further apart.
    """
    along_rows = _sweep(_transposed(costs), cv2.transpose(guide), step, jump)
    return _sweep(costs, guide, step, jump, _transposed(along_rows))


def _transposed(volume: np.ndarray) -> np.ndarray:
    """Swap a volume's rows and columns. Level by level, OpenCV is much quicker at that than NumPy."""
    turned = np.empty(volume.shape[::-1], np.uint8)
    for level in range(volume.shape[1]):
        cv2.transpose(volume[:, level], turned[:, level])
    return turned


def _sweep(
    costs: np.ndarray, guide: np.ndarray, step: int, jump: int, totals: np.ndarray | None = None
) -> np.ndarray:
    """Add the costs of the paths down and up the columns to `totals`, a whole row at a time."""
    contrast = np.abs(np.diff(guide.astype(np.float32), axis=0, prepend=0, append=0))
    cheapest_jump = min(step, jump / MAX_JUMP_DISCOUNT)
    jump_penalties = np.maximum(jump / (1 + contrast / EDGE_GREY), cheapest_jump).astype(np.uint8)
    step_penalty = np.uint8(step)
    if totals is None:
        totals = np.zeros(costs.shape, np.uint8)
    stepped = np.empty_like(costs[0])
    for direction in (1, -1):
        path = np.zeros_like(stepped)
        # These views are made once, since this loop's time is mostly the overhead of its calls.
        lower_levels, higher_levels = path[:-1], path[1:]
        step_up, step_down = stepped[:-1], stepped[1:]
        rows = zip(costs[::direction], totals[::direction], jump_penalties[::direction], strict=False)
        for cost, total, jump_penalty in rows:
            np.add(path, step_penalty, out=stepped)
            np.minimum(higher_levels, step_up, out=higher_levels)
            np.minimum(lower_levels, step_down, out=lower_levels)
            np.minimum(path, jump_penalty, out=path)  # A jump starts from the best level, whose cost is 0.
            path += cost
            path -= np.minimum.reduce(path)
            cv2.add(total, path, total)
    return totals
