"""Sampling an image where a flow field points."""

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.fusion import fused, opaque
from vection.models.ops.portable import channels_first, channels_last
from vection.models.ops.tensors import has_any_size, size_of, to_float32

# Multiplying a grid of coordinates by one of these puts it into the plane of x, or of y.
_X_PLANE = np.array([1, 0], np.float32).reshape(2, 1, 1)
_Y_PLANE = np.array([0, 1], np.float32).reshape(2, 1, 1)

_FEW_CHANNELS = 3
"""An image with at most this many channels is packed with its neighbours before it is sampled."""


def _targets(flow: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Compute the (x, y) position to which `flow` moves each pixel.

    Returns:
        Those positions, [batch, 2, height, width]; the same, clamped into the image; and the position of the
        bottom right pixel, [2, 1, 1].
    """
    height, width = size_of(flow)
    x = tf.reshape(to_float32(tf.range(width)), [1, -1])
    y = tf.reshape(to_float32(tf.range(height)), [-1, 1])
    target = channels_first(flow) + (opaque(x) * _X_PLANE + y * _Y_PLANE)
    last = tf.reshape(to_float32(tf.stack([width, height]) - 1), [2, 1, 1])
    return target, tf.minimum(tf.maximum(target, 0.0), last), last


def in_frame(flow: Tensor) -> Tensor:
    """Mark the pixels that `flow` keeps inside the image.

    Args:
        flow: [batch, height, width, 2], (right, down) in pixels, float32.

    Returns:
        [batch, height, width, 1]: 1 inside, fading to 0 one pixel outside. With a hard edge, two runtimes'
        rounding could disagree about a pixel that lands on it.
    """
    target, clamped, _ = _targets(flow)
    return channels_last(tf.nn.relu(1 - tf.reduce_sum(tf.abs(target - clamped), 1, keepdims=True)))


@fused
def warp(image: Tensor, flow: Tensor) -> Tensor:
    """Sample `image` where `flow` points, bilinearly.

    Args:
        image: [batch, height, width, channels], usually the second frame.
        flow: [batch, height, width, 2], (right, down) in pixels, float32.

    Returns:
        `image` aligned with the first frame. Samples outside it repeat the border.
    """
    batch, height, width, channels = keras.ops.shape(image)
    _, target, last = _targets(flow)
    # This is the top left of the four pixels around each target. At the far border, it is the last but one.
    corner = tf.minimum(tf.floor(target), tf.maximum(last - 1, 0))
    # It is clamped again as an integer, so that NaN flow gives a NaN loss rather than a bad index.
    column, row = tf.split(tf.maximum(tf.cast(corner, tf.int32), 0), 2, 1)
    if has_any_size(image):
        return _interpolate_by_corners(image, row * width + column, target - corner)
    index = row * width + column + tf.reshape(tf.range(batch), [-1, 1, 1, 1]) * (height * width)

    if channels <= _FEW_CHANNELS:
        # A gather's time depends on its number of indices, so one index fetches all four pixels.
        around = tf.gather(tf.reshape(_with_neighbours(image), [-1, 4 * channels]), index)
    else:
        next_column = tf.minimum(width - 1, 1)
        next_row = tf.minimum(height - 1, 1) * width
        steps = tf.reshape(tf.stack([0, next_row, next_column, next_row + next_column]), [4, 1, 1])
        around = tf.gather(tf.reshape(image, [-1, channels]), index + steps)
    # Without the reshape, ONNX Runtime would postpone the transpose, and work on a short last axis.
    planes = tf.reshape(tf.transpose(around, [0, 1, 4, 2, 3]), [batch, 4 * channels, height, width])

    left, right = tf.split(planes, 2, 1)
    x_fraction, y_fraction = tf.split(target - corner, 2, 1)
    above, below = tf.split(left + (right - left) * x_fraction, 2, 1)
    return channels_last(above + (below - above) * y_fraction)


def _interpolate_by_corners(image: Tensor, index: Tensor, fractions: Tensor) -> Tensor:
    """Sample an image bilinearly with one gather for each corner, which spares ONNX Runtime transposes.

    Args:
        image: [batch, height, width, channels].
        index: [batch, 1, height, width], the top left pixel's place in its own image, counted row by row.
        fractions: [batch, 2, height, width], how far to the right of that pixel and below it to sample.
    """
    batch, height, width, channels = keras.ops.shape(image)
    as_planes = channels <= _FEW_CHANNELS
    x_fraction, y_fraction = tf.split(fractions, 2, 1)
    if as_planes:
        values = tf.reshape(channels_first(image), [-1])
        index += tf.reshape(tf.range(batch * channels) * (height * width), [batch, channels, 1, 1])
    else:
        values = tf.reshape(image, [-1, channels])
        index = index[:, 0] + tf.reshape(tf.range(batch) * (height * width), [-1, 1, 1])
        x_fraction = channels_last(x_fraction)
        y_fraction = channels_last(y_fraction)

    def along_row(start: Tensor) -> Tensor:
        left = tf.gather(values, start)
        right = tf.gather(values, start + tf.minimum(width - 1, 1))
        return left + (right - left) * x_fraction

    above = along_row(index)
    below = along_row(index + tf.minimum(height - 1, 1) * width)
    samples = above + (below - above) * y_fraction
    return channels_last(samples) if as_planes else samples


def _with_neighbours(image: Tensor) -> Tensor:
    """Append to each pixel's channels those of the pixels below it, to its right, and below that one."""
    below = tf.concat([image[:, 1:], image[:, -1:]], 1)
    right = tf.concat([image[:, :, 1:], image[:, :, -1:]], 2)
    below_right = tf.concat([below[:, :, 1:], below[:, :, -1:]], 2)
    return tf.concat([image, below, right, below_right], -1)
