"""RAFT's correlation pyramid: every pixel of one frame against every pixel of the other."""

from itertools import accumulate

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.fusion import opaque
from vection.models.ops.resizing import average_pool
from vection.models.ops.tensors import size_of, to_float32


class CorrelationPyramid:
    """The dot products of all pairs of pixels, computed once and then looked up around any flow.

    Its memory grows as the square of the number of pixels.

    Args:
        first: features, [batch, height, width, channels], at least 2^(levels - 1) on each side.
        second: the other frame's features, of the same shape.
        levels: how many there are. Each averages 2×2 blocks of the one before, in the second frame only.
    """

    def __init__(self, first: Tensor, second: Tensor, levels: int) -> None:
        batch, height, width, channels = keras.ops.shape(first)
        # Pooling the features gives the same products as pooling the volume, which is far larger.
        pooled = [to_float32(second)]
        for _ in range(levels - 1):
            pooled.append(average_pool(pooled[-1]))
        targets = tf.concat([tf.reshape(x, [batch, -1, channels]) for x in pooled], 1)
        sources = tf.reshape(to_float32(first) * channels**-0.5, [batch, -1, channels])
        self._volume = tf.reshape(tf.matmul(sources, targets, transpose_b=True), [-1])

        # From here on, tensors are [batch·height, level, tap, width]. ONNX Runtime vectorises along
        # the last axis, and one row of pixels reads few enough places for them to stay in the cache.
        heights, widths = zip(*map(size_of, pooled), strict=True)
        areas = (rows * columns for rows, columns in zip(heights, widths, strict=True))
        *level_starts, values_per_pixel = [0, *accumulate(areas)]
        self._heights = _per_level(list(heights))
        self._widths = _per_level(list(widths))
        self._scales = _per_level([0.5**level for level in range(levels)])
        pixel = tf.reshape(_int64(opaque(tf.range(batch * height * width))), [-1, 1, 1, width])
        # This is where each pixel's products with each level begin in the flat volume.
        self._starts = pixel * _int64(values_per_pixel) + _int64(_per_level(level_starts))

    def lookup(self, flow: Tensor, radius: int) -> Tensor:
        """Sample each level bilinearly, in a window around where `flow` points.

        Args:
            flow: [batch, height, width, 2], (right, down) in the features' pixels, float32.
            radius: of the window, in each level's own pixels.

        Returns:
            [batch, height, width, levels·(2·radius + 1)²], ordered by level, then by the offset to the
            right, then by the offset down. Whatever lies outside the frame counts as 0.
        """
        batch, height, width, _ = keras.ops.shape(flow)
        right, down = tf.unstack(flow, 2, -1)
        own_y = opaque(to_float32(tf.range(height)))
        own_x = opaque(to_float32(tf.range(width)))
        x = right + own_x
        y = down + own_y[:, None]
        x = tf.reshape(x, [-1, 1, 1, width]) * self._scales
        y = tf.reshape(y, [-1, 1, 1, width]) * self._scales
        columns, left_weight, right_weight = _taps(x, self._widths, radius)
        rows, upper_weight, lower_weight = _taps(y, self._heights, radius)

        # All samples of a window have the same fractional position, so interpolating them needs only one
        # more row and column of values.
        column_indices = self._starts + _int64(columns)
        row_offsets = _int64(rows * self._widths)
        window = tf.gather(self._volume, tf.expand_dims(column_indices, 3) + tf.expand_dims(row_offsets, 2))

        left_weight = tf.expand_dims(left_weight, 3)
        right_weight = tf.expand_dims(right_weight, 3)
        window = window[:, :, :-1] * left_weight + window[:, :, 1:] * right_weight
        upper_weight = tf.expand_dims(upper_weight, 2)
        lower_weight = tf.expand_dims(lower_weight, 2)
        window = window[:, :, :, :-1] * upper_weight + window[:, :, :, 1:] * lower_weight

        channels = self._scales.shape[0] * (2 * radius + 1) ** 2
        return tf.transpose(tf.reshape(window, [batch, height, channels, width]), [0, 1, 3, 2])


def _per_level(values: list) -> Tensor:
    """Stack one value for each pyramid level into a [levels, 1, 1] tensor, ready for broadcasting."""
    return tf.reshape(tf.stack(values), [len(values), 1, 1])


def _taps(centre: Tensor, side: Tensor, radius: int) -> tuple[Tensor, Tensor, Tensor]:
    """Find the pixels and weights that interpolate a window around `centre`, along one axis of length `side`.

    Returns:
        The 2·radius + 2 pixels to read; and for each of the 2·radius + 1 samples, the weight of the pixel
        before it and of the pixel after it. A pixel outside the image has the weight 0.
    """
    floor = tf.floor(centre)
    wanted = floor + tf.reshape(tf.range(-radius, radius + 2.0), [-1, 1])
    # They are clamped as integers, so that NaN flow gives a NaN loss rather than a bad index.
    pixels = tf.minimum(tf.maximum(tf.cast(wanted, tf.int32), 0), side - 1)
    inside = to_float32(tf.equal(to_float32(pixels), wanted))
    fraction = centre - floor
    return pixels, inside[:, :, :-1] * (1 - fraction), inside[:, :, 1:] * fraction


def _int64(x: Tensor | int) -> Tensor:
    """Cast an index to int64, since a batch of full-HD frames has more than 2³¹ correlations."""
    return tf.cast(x, tf.int64)
