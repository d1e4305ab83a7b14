"""Sampling an image where a flow field points."""

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.fusion import fused, opaque
from vection.models.ops.resizing import channels_first, channels_last, size_of, to_float32

_ACROSS, _DOWN = np.eye(2, dtype=np.float32).reshape(2, 2, 1, 1)


def _targets(flow: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where each pixel lands, the nearest place in the image, and the last pixel: planes of x and of y."""
    height, width = size_of(flow)
    x, y = tf.reshape(to_float32(tf.range(width)), [1, -1]), tf.reshape(to_float32(tf.range(height)), [-1, 1])
    at = channels_first(flow) + (opaque(x) * _ACROSS + y * _DOWN)
    last = tf.reshape(to_float32(tf.stack([width, height]) - 1), [2, 1, 1])
    return at, tf.minimum(tf.maximum(at, 0.0), last), last


def in_frame(flow: Tensor) -> Tensor:
    """[batch, height, width, 1]: 1 where `flow` stays in the image, fading to 0 a pixel outside.

    A hard edge would let two runtimes' rounding disagree about a pixel on it.
    """
    wanted, nearest, _ = _targets(flow)
    return channels_last(tf.nn.relu(1 - tf.reduce_sum(tf.abs(wanted - nearest), 1, keepdims=True)))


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
    _, at, last = _targets(flow)
    # The top left of the four pixels around each place. At the far border, that is the last but one.
    corner = tf.minimum(tf.floor(at), tf.maximum(last - 1, 0))
    # Clamped again as integers, so that NaN flow gives a NaN loss rather than a bad index.
    column, row = tf.split(tf.maximum(tf.cast(corner, tf.int32), 0), 2, 1)
    index = row * width + column + tf.reshape(tf.range(batch), [-1, 1, 1, 1]) * (height * width)
    if channels <= 3:  # A gather takes its time by the index, so each pixel brings the other three along.
        around = tf.gather(tf.reshape(_with_neighbours(image), [-1, 4 * channels]), index)
    else:
        next_column, next_row = tf.minimum(width - 1, 1), tf.minimum(height - 1, 1) * width
        others = tf.reshape(tf.stack([0, next_row, next_column, next_row + next_column]), [4, 1, 1])
        around = tf.gather(tf.reshape(image, [-1, channels]), index + others)
    # Without the reshape, ONNX Runtime would put the transpose off, and work on a short last axis.
    planes = tf.reshape(tf.transpose(around, [0, 1, 4, 2, 3]), [batch, 4 * channels, height, width])

    (before, after), (right, down) = tf.split(planes, 2, 1), tf.split(at - corner, 2, 1)
    above, below = tf.split(before + (after - before) * right, 2, 1)
    return channels_last(above + (below - above) * down)


def _with_neighbours(image: Tensor) -> Tensor:
    """Each pixel's channels, and then those of the pixels below it, to its right, and below that."""
    below = tf.concat([image[:, 1:], image[:, -1:]], 1)
    return tf.concat([image, below, *(tf.concat([x[:, :, 1:], x[:, :, -1:]], 2) for x in (image, below))], -1)
