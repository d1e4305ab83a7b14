"""Semi-global matching (Hirschmüller 2008) on census and colour costs, with a hint from a network.

A volume is [height, levels, width] uint8: each pixel's cost for each whole disparity, or other label.
The costs and penalties below are chosen so that their sums fit in that byte.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vection.geometry.image.classical import grey
from vection.runtime.sceneflow.two_cores import on_two_cores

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
WIDE_VIEW_PX = 512
"""From this width on, the rows of one cost window share their horizontal paths. Those are much alike, and the
vertical paths still tell each row from the next. A smaller view has too little detail to spare."""

_CENSUS_NEIGHBOURS = [(y, x) for y, x in product(range(2 * CENSUS_REACH_PX + 1), repeat=2) if (y + x) % 2]
"""Every second pixel of the window, as on a chessboard. Those 24 fill three bytes."""
_QUARTERS = np.uint8(4)
"""A pixel's cost is added up in quarters, so that it needs no floating point."""
_CENSUS_BIT_QUARTERS = np.uint8(_QUARTERS * CENSUS_BIT_COST)
_BAND_PIXELS = 2**18
"""Costs are computed for this many pixels at a time, whose planes then stay in the CPU's cache."""
_BAND_CELLS = 2**20
"""For the same reason, the best levels are found in this many cells at a time."""
_SATURATED = 0xFF00
"""A total cost of 255 in the high byte, which is where sums stop. Such a level did not match."""


def census(view: np.ndarray) -> np.ndarray:
    """Compute a grey view's census transform (Zabih and Woodfill 1994).

    Returns:
        [3, height, width] uint8, with a bit set for each neighbour that is darker than the pixel.
    """
    height, width = view.shape
    reach = CENSUS_REACH_PX
    # One more row at the bottom lets the last neighbours' slices run past the end of theirs.
    padded = cv2.copyMakeBorder(view, reach, reach + 1, reach, reach, cv2.BORDER_REPLICATE).ravel()
    row_length = width + 2 * reach

    def neighbours(y: int, x: int) -> np.ndarray:
        """Return every pixel's neighbour at (y, x) in its census window, as one flat, contiguous array."""
        return padded[y * row_length + x :][: height * row_length]

    centres = neighbours(reach, reach)
    octets = np.zeros((3, len(centres)), np.uint8)
    for bit, (y, x) in enumerate(_CENSUS_NEIGHBOURS):
        octet = octets[bit // 8]
        octet += octet  # This shifts left by one bit, which NumPy's own shift does more slowly.
        octet += (neighbours(y, x) < centres).view(np.uint8)
    return octets.reshape(3, height, row_length)[..., :width]


def hamming(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Count the bits in which two census transforms differ. They are [3, ...], and the result is [...]."""
    # NumPy counts the bits of three bytes faster than those of one 32-bit number.
    octets = first ^ second
    low, middle, high = np.bitwise_count(octets, out=octets)
    low += middle
    low += high
    return low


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
    rows_per_path = COST_WINDOW_PX if left.shape[1] >= WIDE_VIEW_PX else 1
    costs = _costs(left, right, levels, hint, trust)
    totals = aggregate(costs, grey(left), rows_per_path=rows_per_path)
    halves = [half for half in np.array_split(totals, 2) if half.size]
    from_left, from_right = np.concatenate(on_two_cores([partial(_best_levels, half) for half in halves]), 1)
    return from_left, from_right


def _bands(height: int, row_size: int, band_size: int) -> list[slice]:
    """Split `height` rows, of `row_size` values each, into even bands of about `band_size` values."""
    count = math.ceil(height * row_size / band_size)
    rows = math.ceil(height / count)
    return [slice(top, top + rows) for top in range(0, height, rows)]


def _costs(
    left: np.ndarray, right: np.ndarray, levels: int, hint: np.ndarray, trust: np.ndarray
) -> np.ndarray:
    """Build the cost volume: census distance, colour difference, and distance from the hint."""
    height, width = hint.shape
    censuses = np.stack(on_two_cores([lambda: census(brightness(left)), lambda: census(brightness(right))]))
    colours = np.stack([cv2.split(view) for view in (left, right)])
    hinted_level = np.rint(hint).clip(0, MAX_LEVELS - 1).astype(np.uint8)
    hint_limit = np.rint(MAX_HINT_COST * trust).clip(0, MAX_HINT_COST).astype(np.uint8)

    volume = np.empty((height, levels, width), np.uint8)

    def fill(band: slice) -> None:
        """Compute the costs of some rows."""
        _fill_band(
            volume[band], censuses[:, :, band], colours[:, :, band], hinted_level[band], hint_limit[band]
        )

    on_two_cores([partial(fill, band) for band in _bands(height, width, _BAND_PIXELS)])
    # With its levels side by side, the volume is one image, which one call can blur.
    side_by_side = volume.reshape(height, -1)
    cv2.blur(side_by_side, (COST_WINDOW_PX, COST_WINDOW_PX), side_by_side)
    return volume


def _fill_band(
    band: np.ndarray,
    censuses: np.ndarray,
    colours: np.ndarray,
    hinted_level: np.ndarray,
    hint_limit: np.ndarray,
) -> None:
    """Write the costs of single pixels into some rows of a volume.

    Args:
        band: [rows, levels, width].
        censuses: [2, 3, rows, width], the left and the right view's census transforms.
        colours: [2, 3, rows, width], their red, green and blue.
        hinted_level: [rows, width], the likely disparity.
        hint_limit: [rows, width], the most that leaving it costs.
    """
    levels = band.shape[1]
    colour_limit = np.full_like(hinted_level, _QUARTERS * MAX_COLOUR_COST)
    level_plane = np.empty_like(hinted_level)
    left_census = censuses[0].copy()
    left_colours = colours[0].reshape(3, -1).copy()
    shifted = zip(_shifts(censuses[1], levels), _shifts(colours[1].reshape(3, -1), levels), strict=True)
    for level, (right_census, right_colours) in enumerate(shifted):
        red, green, blue = cv2.absdiff(left_colours, right_colours).reshape(colours.shape[1:])
        # Green counts twice, as it about does in brightness. These sums stop at 255.
        for channel in (green, green, blue):
            cv2.add(red, channel, red)
        cost = hamming(left_census, right_census)
        cost *= _CENSUS_BIT_QUARTERS
        cost += np.minimum(red, colour_limit, out=red)
        cost //= _QUARTERS
        cost[:, :level] = OUT_OF_VIEW_COST

        level_plane.fill(level)
        departure = cv2.absdiff(hinted_level, level_plane)
        cv2.add(cost, np.minimum(departure, hint_limit, out=departure), band[:, level])


def _shifts(planes: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Yield an array moved 0, 1, 2 and so on places along its rows. What enters a row is meaningless.

    Each is a contiguous view of one buffer, on which arithmetic is far quicker than on sliced rows.
    """
    padded = np.concatenate([np.zeros(count, planes.dtype), planes.ravel()])
    for start in range(count, 0, -1):
        yield padded[start : start + planes.size].reshape(planes.shape)


def _best_levels(totals: np.ndarray) -> np.ndarray:
    """Pick the disparity of least cost for each left pixel and each right one; NaN if none matched.

    The result is [2, height, width] float32, with the left view first.
    """
    height, levels, width = totals.shape
    bands = _bands(height, levels * width, _BAND_CELLS)
    # With the level in the low byte, a minimum is an argmin, at a fraction of NumPy's time.
    padded = np.full((bands[0].stop, levels, width + levels), _SATURATED, np.uint16)
    by_left_pixel = padded[..., :width]
    # A right pixel's candidates lie on a diagonal: one column further for each level.
    by_right_pixel = sliding_window_view(padded, width, 2).diagonal(axis1=1, axis2=2).swapaxes(1, 2)
    level_numbers = np.arange(levels, dtype=np.uint16)[:, None]

    best = np.empty((2, height, width), np.uint16)
    for band in bands:
        rows = len(totals[band])
        np.multiply(totals[band], np.uint16(256), out=by_left_pixel[:rows])
        padded |= level_numbers
        np.minimum.reduce(by_left_pixel[:rows], 1, out=best[0, band])
        np.minimum.reduce(by_right_pixel[:rows], 1, out=best[1, band])
    found = best.astype(np.uint8).astype(np.float32)
    found[best >= _SATURATED] = np.nan
    return found


def aggregate(
    costs: np.ndarray,
    guide: np.ndarray,
    step: int = STEP_PENALTY,
    jump: int = JUMP_PENALTY,
    rows_per_path: int = 1,
) -> np.ndarray:
    """Sum the cheapest paths to each cell of a volume from above, below, left and right. Sums stop at 255.

    Args:
        costs: a volume. Its largest value, `step` and `jump` must not add up to more than 255.
        guide: [height, width] grey levels, across whose edges a jump is cheaper.
        step: the penalty for neighbours that are one level apart.
        jump: the penalty for neighbours that are further apart.
        rows_per_path: how many neighbouring rows share the horizontal paths of their middle one.
    """
    height = len(costs)
    middles = slice(min((rows_per_path - 1) // 2, height - 1), None, rows_per_path)
    along_rows = _horizontal_paths(costs[middles], guide[middles], step, jump)

    totals = np.empty_like(costs)
    jump_penalties = _jump_penalties(guide, step, jump)
    for row, path in enumerate(_downward_paths(costs, jump_penalties, step)):
        cv2.add(along_rows[min(row // rows_per_path, len(along_rows) - 1)], path, totals[row])
    upward_paths = _downward_paths(costs[::-1], jump_penalties[::-1], step)
    for total, path in zip(totals[::-1], upward_paths, strict=True):
        cv2.add(total, path, total)
    return totals


def _horizontal_paths(costs: np.ndarray, guide: np.ndarray, step: int, jump: int) -> np.ndarray:
    """Sum the cheapest paths to each cell of a volume from the left and from the right.

    The volume is transposed, so that these paths run downwards. Its mirror image is put beside it, so that
    one pass finds both directions, with half as many calls to NumPy.
    """
    height, levels, width = costs.shape
    # Level by level, OpenCV transposes much more quickly than NumPy.
    turned = np.empty((width, levels, 2 * height), np.uint8)
    for level in range(levels):
        cv2.transpose(cv2.vconcat([costs[:, level], cv2.flip(costs[:, level], 1)]), turned[:, level])

    one_way = _jump_penalties(guide.T, step, jump)
    jump_penalties = np.hstack([one_way, one_way[::-1]])
    for column, path in zip(turned, _downward_paths(turned, jump_penalties, step), strict=True):
        column[:] = path

    totals = np.empty_like(costs)
    for level in range(levels):
        paths = cv2.transpose(turned[:, level])
        cv2.add(paths[:height], cv2.flip(paths[height:], 1), totals[:, level])
    return totals


def _jump_penalties(guide: np.ndarray, step: int, jump: int) -> np.ndarray:
    """Return semi-global matching's penalties for a disparity jump between rows, lower at image edges.

    They are [height + 1, width] uint8, for the jump into each row from the one before.
    """
    padded = cv2.copyMakeBorder(guide.astype(np.float32), 1, 1, 0, 0, cv2.BORDER_REPLICATE)
    contrast = cv2.absdiff(padded[1:], padded[:-1])
    cheapest_jump = min(step, jump / MAX_JUMP_DISCOUNT)
    return (jump / (1 + contrast / EDGE_GREY)).clip(cheapest_jump, jump).astype(np.uint8)


def _downward_paths(costs: np.ndarray, jump_penalties: np.ndarray, step: int) -> Iterator[np.ndarray]:
    """Yield, for each row of a volume in turn, the cost of the cheapest path to its cells from the top.

    Each is [levels, width], less its pixel's least cost. The next row overwrites it.
    """
    step_penalty = np.array(step, np.uint8)
    path = np.zeros(costs.shape[1:], np.uint8)
    stepped = np.empty_like(path)
    # These views are made once, since much of this loop's time is the overhead of its calls.
    lower_levels, higher_levels = path[:-1], path[1:]
    step_up, step_down = stepped[:-1], stepped[1:]
    for cost, jump_penalty in zip(costs, jump_penalties, strict=False):
        np.add(path, step_penalty, out=stepped)
        np.minimum(higher_levels, step_up, out=higher_levels)
        np.minimum(lower_levels, step_down, out=lower_levels)
        np.minimum(path, jump_penalty, out=path)  # A jump starts from the best level, whose cost is 0.
        path += cost
        path -= np.minimum.reduce(path)
        yield path
