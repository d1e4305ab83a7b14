"""Cost volumes: how well each pixel's features match those of nearby pixels in another image."""

import math

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.fusion import fused
from vection.models.ops.portable import round_up
from vection.models.ops.tensors import has_any_size, squared_length

TILE = 4
"""`correlate` works on square tiles with this many pixels on a side."""
_MIN_SQUARED_LENGTH = 1e-2
"""Added before features are normalised. It is this large so that runtimes agree in flat areas."""


def offsets(radius: int) -> np.ndarray:
    """List the (right, down) displacement of each channel of `correlate`, as [(2·radius + 1)², 2]."""
    steps = range(-radius, radius + 1)
    return np.array([(x, y) for y in steps for x in steps], np.float32)


def l2_normalise(features: Tensor) -> Tensor:
    """Scale each pixel's features to unit length, leaving those that are nearly zero short.

    `features` is [batch, height, width, channels], float32.
    """
    return features * tf.math.rsqrt(squared_length(features) + _MIN_SQUARED_LENGTH)


@fused
def correlate(first: Tensor, second: Tensor, radius: int) -> Tensor:
    """Compute a cost volume: each pixel's dot products with the pixels of `second` within `radius` of it.

    Each 4×4 tile of `first` is multiplied with its whole surround in `second`, and the wanted products are
    picked out. That wastes half of the arithmetic, but is faster than one shifted product for each
    displacement, and keeps exported graphs small.

    Args:
        first: features, [batch, height, width, channels].
        second: features of the same shape. They count as zero outside the image.
        radius: the largest displacement along each axis, in pixels.

    Returns:
        [batch, height, width, (2·radius + 1)²], with the displacements row by row, from the top left.
    """
    batch, height, width, channels = keras.ops.shape(first)
    rows = round_up(height, TILE) // TILE
    columns = round_up(width, TILE) // TILE
    span = TILE + 2 * radius  # The side of a tile's surround.
    count = (2 * radius + 1) ** 2
    below = rows * TILE - height
    beside = columns * TILE - width

    # Cut `first` into tiles.
    tiles = tf.pad(first, [[0, 0], [0, below], [0, beside], [0, 0]])
    tiles = _swap_middle_axes(tf.reshape(tiles, [batch * rows, TILE, columns, TILE * channels]))

    if has_any_size(first):
        costs = _correlate_by_gathers(tf.reshape(tiles, [-1, TILE * TILE, channels]), second, radius)
        return tf.ensure_shape(costs, [*first.shape[:3], count])

    # Cut `second` into overlapping surrounds, first along its rows and then along its columns.
    extra = round_up(2 * radius, TILE) // TILE  # A surround reaches into this many more tiles.
    after = extra * TILE - radius
    around = tf.pad(second, [[0, 0], [radius, below + after], [radius, beside + after], [0, 0]])
    around = tf.reshape(around, [batch, (rows + extra) * TILE, columns + extra, TILE * channels])
    around = _swap_middle_axes(_overlap(around, span * channels))
    around = tf.reshape(around, [batch, columns, rows + extra, TILE * span * channels])
    around = _swap_middle_axes(_overlap(around, span * span * channels))

    products = tf.matmul(
        tf.reshape(tiles, [-1, TILE * TILE, channels]),
        tf.reshape(around, [-1, span * span, channels]),
        transpose_b=True,
    )

    # Keep each pixel's own window of the products, and put the tiles together again.
    costs = _pick_windows(products, span, 2 * radius + 1)
    costs = _swap_middle_axes(tf.reshape(costs, [batch * rows, columns, TILE, TILE * count]))
    costs = tf.reshape(costs, [batch, rows * TILE, columns * TILE, count])[:, :height, :width]
    return tf.ensure_shape(costs, [*first.shape[:3], count])


def _correlate_by_gathers(tiles: Tensor, second: Tensor, radius: int) -> Tensor:
    """Compute a cost volume by gathers, from the first image's [n, 16, channels] `tiles` and `second`.

    One gather cuts out the surrounds, and another picks the products. ONNX Runtime takes half as long over
    these as over the slices, whose gradients are the faster ones.
    """
    batch, height, width, channels = keras.ops.shape(second)
    rows = round_up(height, TILE) // TILE
    columns = round_up(width, TILE) // TILE
    span = TILE + 2 * radius
    steps = 2 * radius + 1

    # Surrounds begin and end at multiples of `run` pixels, so that many are copied at once.
    run = math.gcd(TILE, span)
    below = rows * TILE - height + radius
    beside = columns * TILE - width + radius
    runs = tf.reshape(
        tf.pad(second, [[0, 0], [radius, below], [radius, beside], [0, 0]]), [batch, -1, run * channels]
    )
    runs_in_row = (columns * TILE + 2 * radius) // run
    corners = tf.range(rows)[:, None] * (TILE * runs_in_row) + tf.range(columns) * (TILE // run)
    within = tf.range(span)[:, None] * runs_in_row + tf.range(span // run)
    around = tf.gather(runs, tf.reshape(corners, [-1, 1]) + tf.reshape(within, [-1]), axis=1)
    products = tf.matmul(tf.reshape(around, [-1, span * span, channels]), tiles, transpose_b=True)

    # This is where a tile's products hold the cost of each of its pixels (y, x) at each displacement.
    y, x, down, right = np.indices([TILE, TILE, steps, steps], np.int32)
    picks = ((y + down) * span + x + right) * TILE**2 + y * TILE + x
    costs = tf.gather(tf.reshape(products, [-1, (span * TILE) ** 2]), picks.ravel(), axis=1)
    costs = _swap_middle_axes(tf.reshape(costs, [batch * rows, columns, TILE, TILE * steps**2]))
    return tf.reshape(costs, [batch, rows * TILE, columns * TILE, steps**2])[:, :height, :width]


@fused
def correlate_rows(first: Tensor, second: Tensor, radius: int) -> Tensor:
    """Compute a cost volume along rows only, as rectified stereo pairs need.

    The arguments are as for `correlate`.

    Returns:
        [batch, height, width, 2·radius + 1], with the displacements from left to right.
    """
    padded = tf.pad(second, [[0, 0], [0, 0], [radius, radius], [0, 0]])
    costs = []
    for start in range(2 * radius + 1):
        stop = start - 2 * radius or None  # Counted from the end, since the width may be unknown.
        costs.append(tf.reduce_sum(first * padded[:, :, start:stop], -1))
    return tf.stack(costs, -1)


def correlate_leftward(first: Tensor, second: Tensor, count: int) -> Tensor:
    """Compute a stereo cost volume over `count` disparities, from `count - 1` down to 0.

    It works on tiles as `correlate` does, since a slice for each of so many disparities would be slow.

    Args:
        first: the left view's features, [batch, height, width, channels].
        second: the right view's.
        count: the number of disparities.

    Returns:
        [batch, height, width, count].
    """
    batch, height, width, channels = keras.ops.shape(first)
    padded = round_up(width, count)
    tiles = tf.reshape(tf.pad(first, [[0, 0], [0, 0], [0, padded - width], [0, 0]]), [-1, count, channels])
    blocks = tf.pad(second, [[0, 0], [0, 0], [count - 1, padded - width + 1], [0, 0]])
    around = _overlap(tf.reshape(blocks, [batch, height, -1, count * channels]), 2 * count * channels)
    products = tf.matmul(tiles, tf.reshape(around, [-1, 2 * count, channels]), transpose_b=True)
    # Reading the products in longer rows lines up each pixel's window, as `_pick_windows` explains.
    flat = tf.pad(tf.reshape(products, [-1, 2 * count * count]), [[0, 0], [0, count]])
    costs = tf.reshape(flat, [-1, 2 * count + 1])[:, :count]
    return tf.reshape(costs, [batch, height, padded, count])[:, :, :width]


def correlate_volumes(first: Tensor, second: Tensor, radius: int, depth: int) -> Tensor:
    """Compute DWARF's 3D correlation: mean products of two cost volumes, displaced along all three axes.

    Args:
        first: a cost volume, [batch, height, width, channels].
        second: another of the same shape.
        radius: the largest displacement along the height and the width.
        depth: the largest displacement along the channels.

    Returns:
        [batch, height, width, (2·depth + 1)·(2·radius + 1)²]: `correlate` for each shift of the channels.
    """
    channels = first.shape[-1]
    padded = tf.pad(second, [[0, 0], [0, 0], [0, 0], [depth, depth]])
    costs = []
    for start in range(2 * depth + 1):
        shifted = padded[..., start : start + channels]
        costs.append(correlate(first / channels, shifted, radius))
    return tf.concat(costs, -1)


def _swap_middle_axes(x: Tensor) -> Tensor:
    """Transpose [a, b, c, d] into [a, c, b, d]."""
    return tf.transpose(x, [0, 2, 1, 3])


def _overlap(blocks: Tensor, length: int) -> Tensor:
    """Extend each block of values into the blocks that follow it, until it has `length` values.

    `blocks` is [a, b, n, size], and the result is [a, b, fewer than n, length]: the last blocks have too few
    followers, and are dropped.
    """
    size = blocks.shape[-1]
    extra = (length - 1) // size
    parts = []
    for start in range(extra + 1):
        stop = start - extra or None  # Counted from the end, since the number of blocks may be unknown.
        parts.append(blocks[:, :, start:stop, : length - start * size])
    return tf.concat(parts, -1)


def _pick_windows(products: Tensor, span: int, side: int) -> Tensor:
    """Pick each pixel's `side`×`side` window out of its products with its tile's `span`×`span` surround.

    The window starts one row further on for each row of the tile, and one value further on for each column.
    Reading the same numbers in rows that are longer by that much lines the windows up. A gather would be
    plainer, but runtimes copy its values one at a time.
    """
    flat = tf.pad(tf.reshape(products, [-1, (TILE * span) ** 2]), [[0, 0], [0, TILE * span]])
    rows = tf.reshape(flat, [-1, TILE * span**2 + span])[:, : TILE * (span**2 + 1)]
    windows = tf.reshape(rows, [-1, span**2 + 1])[:, : side * span]
    return tf.reshape(windows, [-1, span])[:, :side]
