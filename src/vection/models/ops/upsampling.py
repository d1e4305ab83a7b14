"""RAFT's two ways to enlarge flow. Neither scales the vectors."""

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.portable import channels_first, channels_last
from vection.models.ops.tensors import size_of, to_float32


def convex_upsample(flow: Tensor, logits: Tensor, factor: int) -> Tensor:
    """Enlarge flow, making each fine pixel a weighted mean of the 3×3 coarse pixels around it.

    Args:
        flow: [batch, height, width, 2], float32. It counts as 0 beyond the border.
        logits: [batch, height, width, 9·factor²], ordered by neighbour and then by fine pixel, both row by
            row. A softmax over the neighbours gives the weights.
        factor: how many times larger the result is.

    Returns:
        [batch, factor·height, factor·width, 2].
    """
    batch, height, width, _ = keras.ops.shape(flow)
    padded = tf.pad(flow, [[0, 0], [1, 1], [1, 1], [0, 0]])
    around = tf.concat([padded[:, y : y + height, x : x + width] for y in range(3) for x in range(3)], -1)
    weights = tf.nn.softmax(tf.reshape(to_float32(logits), [-1, 9, 1, factor**2]), axis=1)
    blocks = tf.reduce_sum(weights * tf.reshape(around, [-1, 9, 2, 1]), 1)
    blocks = tf.transpose(tf.reshape(blocks, [batch * height, width, 2, factor, factor]), [0, 3, 1, 4, 2])
    return tf.reshape(blocks, [batch, height * factor, width * factor, 2])


def corner_upsample(flow: Tensor, factor: int) -> Tensor:
    """Enlarge [batch, height, width, 2] flow bilinearly by `factor`, keeping the corner pixels in place.

    This is PyTorch's `align_corners=True`.
    """
    planes = channels_first(flow)
    for side in size_of(flow):  # Each pass enlarges the rows, and then swaps rows and columns.
        last = side * factor - 1
        position = tf.range(last + 1) * (side - 1)  # In 1 / last of a coarse row, and so exact.
        above = position // last
        fraction = tf.reshape(to_float32(position - above * last) / to_float32(last), [-1, 1])
        below = tf.minimum(above + 1, side - 1)
        upper = tf.gather(planes, above, axis=2)
        lower = tf.gather(planes, below, axis=2)
        planes = tf.transpose(upper + (lower - upper) * fraction, [0, 1, 3, 2])
    return channels_last(planes)
