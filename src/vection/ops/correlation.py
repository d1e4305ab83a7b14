"""Cost volumes: how well each pixel's features match those of its neighbours in another image."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.ops.fusion import fused, is_fusing
from vection.ops.resizing import round_up

TILE = 4


def offsets(radius: int) -> np.ndarray:
    """[(2·radius + 1)², 2]: the (right, down) displacement of each channel of `correlate`."""
    steps = range(-radius, radius + 1)
    return np.array([(x, y) for y in steps for x in steps], np.float32)


def unit_length(features: Tensor) -> Tensor:
    """Normalise each pixel's features. The large floor keeps runtimes agreeing in flat areas."""
    return features * tf.math.rsqrt(tf.reduce_sum(features * features, -1, keepdims=True) + 1e-2)


@fused
def correlate(first: Tensor, second: Tensor, radius: int) -> Tensor:
    """Dot products between `first` and `second`, displaced by up to `radius` pixels each way.

    Each 4×4 tile of `first` is multiplied with its whole surround in `second`, and the wanted
    products are picked out. That wastes half of the arithmetic, but is faster than one shifted
    product per displacement, and keeps exported graphs small.

    Args:
        first, second: [batch, height, width, channels]. `second` is zero outside the image.

    Returns:
        [batch, height, width, (2·radius + 1)²], in the order of `offsets`.
    """
    batch, height, width, channels = keras.ops.shape(first)
    rows, columns = round_up(height, TILE) // TILE, round_up(width, TILE) // TILE
    span, count = TILE + 2 * radius, (2 * radius + 1) ** 2
    below, beside = rows * TILE - height, columns * TILE - width

    tiles = tf.pad(first, [[0, 0], [0, below], [0, beside], [0, 0]])
    tiles = _swap(tf.reshape(tiles, [batch * rows, TILE, columns, TILE * channels]))

    extra = round_up(2 * radius, TILE) // TILE  # A surround reaches into this many more tiles.
    after = extra * TILE - radius
    around = tf.pad(second, [[0, 0], [radius, below + after], [radius, beside + after], [0, 0]])
    around = tf.reshape(around, [batch, (rows + extra) * TILE, columns + extra, TILE * channels])
    around = _swap(_overlap(around, span * channels))
    around = tf.reshape(around, [batch, columns, rows + extra, TILE * span * channels])
    around = _swap(_overlap(around, span * span * channels))

    products = tf.matmul(
        tf.reshape(tiles, [-1, TILE * TILE, channels]),
        tf.reshape(around, [-1, span * span, channels]),
        transpose_b=True,
    )
    y, x, down, right = np.indices((TILE, TILE, 2 * radius + 1, 2 * radius + 1))
    wanted = np.ravel_multi_index((y, x, y + down, x + right), (TILE, TILE, span, span))
    costs = _pick(tf.reshape(products, [-1, (TILE * span) ** 2]), wanted.ravel())
    costs = _swap(tf.reshape(costs, [batch * rows, columns, TILE, TILE * count]))
    costs = tf.reshape(costs, [batch, rows * TILE, columns * TILE, count])[:, :height, :width]
    return tf.ensure_shape(costs, [*first.shape[:3], count])


@fused
def correlate_rows(first: Tensor, second: Tensor, radius: int) -> Tensor:
    """As `correlate`, along rows only: [batch, height, width, 2·radius + 1], from left to right."""
    padded = tf.pad(second, [[0, 0], [0, 0], [radius, radius], [0, 0]])
    shifted = (padded[:, :, i : i - 2 * radius or None] for i in range(2 * radius + 1))
    return tf.stack([tf.reduce_sum(first * other, -1) for other in shifted], -1)


def correlate_volumes(first: Tensor, second: Tensor, radius: int, depth: int) -> Tensor:
    """DWARF's 3D correlation: mean products of two cost volumes, also displaced along their channels.

    Returns:
        [batch, height, width, (2·depth + 1)·(2·radius + 1)²]: `correlate` for each such displacement.
    """
    channels = first.shape[-1]
    padded = tf.pad(second, [[0, 0], [0, 0], [0, 0], [depth, depth]])
    shifted = (padded[..., i : i + channels] for i in range(2 * depth + 1))
    return tf.concat([correlate(first / channels, other, radius) for other in shifted], -1)


def _swap(x: Tensor) -> Tensor:
    return tf.transpose(x, [0, 2, 1, 3])


def _overlap(blocks: Tensor, length: int) -> Tensor:
    """[a, b, n, size] to [a, b, fewer, length]: each block, continued into the following ones."""
    size = blocks.shape[-1]
    extra = (length - 1) // size
    parts = [blocks[:, :, i : i - extra or None, : length - i * size] for i in range(extra + 1)]
    return tf.concat(parts, -1)


def _pick(table: Tensor, wanted: np.ndarray) -> Tensor:
    """Distinct columns of `table`. The gradient is a gather too, where TensorFlow's scatters."""
    if not is_fusing():  # A custom gradient in an export would make it warn whenever it is loaded.
        return tf.gather(table, wanted.astype(np.int32), axis=1)
    source = np.full(table.shape[1], len(wanted), np.int32)
    source[wanted] = np.arange(len(wanted))

    @tf.custom_gradient
    def pick(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        def gradient(upstream: Tensor) -> Tensor:
            return tf.gather(tf.pad(upstream, [[0, 0], [0, 1]]), source, axis=1)

        return tf.gather(x, wanted.astype(np.int32), axis=1), gradient

    return pick(table)
