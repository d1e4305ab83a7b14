"""Sampling an image where a flow field points."""

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.ops.fusion import fused
from vection.ops.resizing import single, size_of


def _targets(flow: Tensor) -> tuple[Tensor, Tensor]:
    """Where each pixel lands, and the nearest place in the image: (x, y), shaped like `flow`."""
    height, width = size_of(flow)
    x = single(tf.range(width))[None, :, None] * [1.0, 0.0]
    y = single(tf.range(height))[:, None, None] * [0.0, 1.0]
    wanted = flow + (x + y)
    return wanted, tf.minimum(tf.maximum(wanted, 0.0), single([width - 1, height - 1]))


def in_frame(flow: Tensor) -> Tensor:
    """[batch, height, width, 1]: 1 where `flow` stays in the image, fading to 0 a pixel outside.

    A hard edge would let two runtimes' rounding disagree about a pixel on it.
    """
    wanted, nearest = _targets(flow)
    return tf.nn.relu(1 - tf.reduce_sum(tf.abs(wanted - nearest), -1, keepdims=True))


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
    _, at = _targets(flow)
    corner = tf.floor(at)
    right, down = tf.split(tf.cast(at - corner, image.dtype), 2, -1)
    # Clamped again as integers, so that NaN flow gives a NaN loss rather than a bad index.
    x, y = tf.unstack(tf.maximum(tf.cast(corner, tf.int32), 0), 2, -1)
    first_row = tf.range(batch)[:, None, None] * height
    pixels = tf.reshape(image, [-1, channels])
    rows = [(first_row + tf.minimum(y + step, height - 1)) * width for step in (0, 1)]
    columns = [tf.minimum(x + step, width - 1) for step in (0, 1)]
    a, b, c, d = (tf.gather(pixels, row + column) for row in rows for column in columns)
    above, below = a + (b - a) * right, c + (d - c) * right
    return above + (below - above) * down
