"""Kestrel's convolutional layers.

Between convolutions they use only sums and ReLUs, which ONNX Runtime fuses into the convolutions.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.portable import depth_to_space


def conv(width: int, size: int = 3, stride: int = 1, gain: float = 2, **options: Any) -> keras.Layer:
    """Create a convolution with `width` output channels, which is linear unless it is given an `activation`.

    Before training, it multiplies the variance of its input by `gain`. With a gain of 0 it starts at zero.
    """
    initializer = keras.initializers.VarianceScaling(gain) if gain else "zeros"
    return keras.layers.Conv2D(width, size, stride, "same", kernel_initializer=initializer, **options)


def soft_argmax(logits: Tensor, offsets: np.ndarray) -> Tensor:
    """Average [n, 2] `offsets` at each cell, weighted by the softmax of its n `logits`.

    Returns:
        [batch, rows, columns, 2].
    """
    means = tf.nn.softmax(tf.reshape(logits, [-1, len(offsets)])) @ offsets
    return tf.reshape(means, [*keras.ops.shape(logits)[:3], 2])


class Residual(keras.layers.Layer):
    """A residual layer with one 3×3 convolution."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = conv(width, gain=0.25)
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        """Add the convolution of `x` to `x`, and apply a ReLU."""
        return tf.nn.relu(self.conv(x) + x)


def halving(width: int, depth: int) -> keras.Layer:
    """Create a stack that halves the size: a convolution with a stride of 2, and `depth` residual layers."""
    return keras.Sequential([conv(width, 3, 2, activation="relu"), *(Residual(width) for _ in range(depth))])


class Hourglass(keras.layers.Layer):
    """The recurrent unit of a block: a small U-Net that updates the hidden state.

    Args:
        width: the channels of the hidden state.
        depth: the number of residual layers at half size.
    """

    def __init__(self, width: int, depth: int) -> None:
        super().__init__(autocast=False)
        self.observe = conv(width, 1, gain=1)
        self.recall = conv(width, 1, gain=0.25, use_bias=False)
        self.before = Residual(width)
        self.after = Residual(width)
        self.down = halving(width + 32 if depth > 1 else width + 16, depth)
        self.up = conv(4 * width, 1, gain=0.25)
        self.built = True

    def call(self, evidence: Tensor, context: Tensor, hidden: Tensor) -> Tensor:
        """Compute the next hidden state from the matching evidence, the context and the last state."""
        # The ceiling of relu6 keeps the state bounded, however many updates there are.
        x = self.before(tf.nn.relu6(self.observe(evidence) + (self.recall(hidden) + context)))
        return self.after(x + depth_to_space(self.up(self.down(x))))
