"""Semi-global matching (Hirschmüller 2008) on census and colour costs, with a hint from a network.

A volume is [height, levels, width] uint8: each pixel's cost for each whole disparity, or other label.
"""

from itertools import product

import cv2
import numpy as np

from vection.geometry.image.classical import grey

MAX_LEVELS = 256
STEP, JUMP = 40, 160
"""The penalties P1 and P2: for neighbours one level apart, and for those further apart."""
EDGE = 8
"""Grey levels. A jump costs half as much across such an edge."""
BIT, MAX_COLOUR = 1.75, 8
"""The cost of a census bit; and the most that a difference in colour costs, at 1 a grey level."""
MAX_PULL = 4
"""The most that it costs to leave the hint, at 1 a level."""

_REACH = 3
_NEIGHBOURS = [(y, x) for y, x in product(range(2 * _REACH + 1), repeat=2) if (y + x) % 2]  # 24 of 7×7.
_ONES = np.array([octet.bit_count() for octet in range(256)], np.uint8)
_UNSEEN = 17  # For a match beyond the right view's edge: worse than a true one, better than chance.


def census(view: np.ndarray) -> np.ndarray:
    """[3, height, width] uint8, with a bit for each neighbour that is darker (Zabih and Woodfill 1994)."""
    (height, width), padded = view.shape, np.pad(view, _REACH, "edge")
    octets = np.zeros((3, height, width), np.uint8)
    for bit, (y, x) in enumerate(_NEIGHBOURS):
        octet = octets[bit // 8]
        octet += octet  # A shift, which NumPy is slower at.
        octet += (padded[y : y + height, x : x + width] < view).view(np.uint8)
    return octets


def hamming(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[height, width] uint8: in how many of their 24 bits two census transforms differ."""
    low, middle, high = first ^ second
    odd = low ^ middle  # A full adder leaves two octets to count, which is the slow part.
    return cv2.LUT(odd ^ high, _ONES) + cv2.LUT(low & middle | odd & high, 2 * _ONES)


def brightness(view: np.ndarray) -> np.ndarray:
    """Grey as float32, smoothed a little. A wall's texture may be under one grey level, and survives that."""
    return cv2.GaussianBlur(cv2.transform(view.astype(np.float32), np.full((1, 3), 1 / 3)), (3, 3), 0.5)


def match(
    left: np.ndarray, right: np.ndarray, levels: int, hint: np.ndarray, trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whole disparities below `levels`, for each pixel of the left RGB view and of the right one.

    Args:
        hint, trust: [height, width]: the left view's likely disparity, and its weight from 0 to 1.

    Returns:
        [height, width] float32 each. NaN where nothing matches.
    """
    totals = aggregate(_costs(left, right, levels, hint, trust), grey(left))
    width = left.shape[1]
    best = np.full((2, *hint.shape), 0xFFFF, np.uint16)
    for level in range(levels):
        # With the level in the low byte, a running minimum is an argmin, at a fraction of NumPy's time.
        ranked = totals[:, level] * np.uint16(256) + np.uint16(level)
        np.minimum(best[0], ranked, out=best[0])
        np.minimum(best[1, :, : width - level], ranked[:, level:], out=best[1, :, : width - level])
    from_left, from_right = np.where(best < 0xFF00, best & 0xFF, np.float32(np.nan))
    return from_left, from_right


def _costs(
    left: np.ndarray, right: np.ndarray, levels: int, hint: np.ndarray, trust: np.ndarray
) -> np.ndarray:
    (height, width), ours, theirs = hint.shape, census(brightness(left)), census(brightness(right))
    hinted, pull = (np.rint(x).clip(0, MAX_LEVELS - 1).astype(np.uint8) for x in (hint, MAX_PULL * trust))
    volume, unlike = np.empty((height, levels, width), np.uint8), np.empty_like(hinted)
    most = np.full_like(hinted, MAX_COLOUR)
    for level in range(levels):
        colour = cv2.min(grey(cv2.absdiff(left[:, level:], right[:, : width - level])), most[:, level:])
        bits = hamming(ours[..., level:], theirs[..., : width - level])
        unlike[:, :level] = _UNSEEN
        cv2.addWeighted(bits, BIT, colour, 1, 0, unlike[:, level:])
        departure = np.minimum(cv2.absdiff(hinted, np.full_like(hinted, level)), pull)
        np.add(cv2.blur(unlike, (3, 3)), departure, out=volume[:, level])
    return volume


def aggregate(costs: np.ndarray, guide: np.ndarray, step: int = STEP, jump: int = JUMP) -> np.ndarray:
    """Sum the cheapest paths to each cell from above, below, left and right. Sums stop at 255.

    Args:
        costs: a volume. Its largest value, `step` and `jump` must not add up to more than 255.
        guide: [height, width] grey levels, across whose edges a jump is cheaper.
    """
    across = _sweep(_transposed(costs), cv2.transpose(guide), step, jump)
    return _sweep(costs, guide, step, jump, _transposed(across))


def _transposed(volume: np.ndarray) -> np.ndarray:
    turned = np.empty(volume.shape[::-1], np.uint8)
    for level in range(volume.shape[1]):
        cv2.transpose(volume[:, level], turned[:, level])
    return turned


def _sweep(
    costs: np.ndarray, guide: np.ndarray, step: int, jump: int, totals: np.ndarray | None = None
) -> np.ndarray:
    """Add the paths down and up to `totals`, a whole row at a time."""
    contrast = np.abs(np.diff(guide.astype(np.float32), axis=0, prepend=0, append=0))
    jumps = np.maximum(jump / (1 + contrast / EDGE), min(step, jump / 8)).astype(np.uint8)
    totals = np.zeros(costs.shape, np.uint8) if totals is None else totals
    stepped, penalty = np.empty_like(costs[0]), np.uint8(step)
    for direction in (1, -1):
        path = np.zeros_like(stepped)
        above, below, from_above, from_below = path[:-1], path[1:], stepped[:-1], stepped[1:]
        for cost, total, leap in zip(
            costs[::direction], totals[::direction], jumps[::direction], strict=False
        ):
            np.add(path, penalty, out=stepped)
            np.minimum(below, from_above, out=below)
            np.minimum(above, from_below, out=above)
            np.minimum(path, leap, out=path)
            path += cost
            path -= np.minimum.reduce(path)
            cv2.add(total, path, total)
    return totals
