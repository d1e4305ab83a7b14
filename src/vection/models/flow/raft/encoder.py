"""The residual network that gives RAFT its features and its context, at an eighth of the frame's size."""

from itertools import pairwise
from typing import Literal

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.raft.layers import Block, Conv
from vection.models.ops.portable import channels_first, channels_last
from vection.models.ops.tensors import to_float32

Norm = Literal["instance", "batch", None]
EPSILON = 1e-5
"""Added to a variance before normalising by it. This is PyTorch's default."""


def instance_norm(x: Tensor) -> Tensor:
    """Give each channel of each image a mean of 0 and a variance of 1."""
    planes = channels_first(to_float32(x))
    planes -= tf.reduce_mean(planes, [2, 3], keepdims=True)
    planes *= tf.math.rsqrt(tf.reduce_mean(planes * planes, [2, 3], keepdims=True) + EPSILON)
    return tf.cast(channels_last(planes), x.dtype)


class NormalisedConv(Block):
    """A convolution followed by instance normalisation, batch normalisation or neither, as `norm` says."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int, norm: Norm) -> None:
        super().__init__()
        he_normal = keras.initializers.VarianceScaling(2, "fan_out", "untruncated_normal")
        self.conv = Conv(inputs, outputs, (size, size), stride, kernel_initializer=he_normal)
        self.kind = norm
        if norm == "batch":
            self.norm = keras.layers.BatchNormalization(momentum=0.9, epsilon=EPSILON)
            self.norm.build((None, None, None, outputs))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        """Convolve and normalise `x`. With `training`, batch normalisation uses the batch's statistics."""
        x = self.conv(x)
        if self.kind == "batch":
            return self.norm(x, training=training)
        return instance_norm(x) if self.kind == "instance" else x


class ResidualBlock(Block):
    """A residual block of two 3×3 convolutions.

    As a `bottleneck`, it has one 3×3 convolution of a quarter of the width, between two 1×1 convolutions.
    """

    def __init__(self, inputs: int, outputs: int, stride: int, norm: Norm, bottleneck: bool) -> None:
        super().__init__()
        narrow = outputs // 4
        # Each entry is a convolution's input channels, output channels, size and stride.
        if bottleneck:
            plan = [(inputs, narrow, 1, 1), (narrow, narrow, 3, stride), (narrow, outputs, 1, 1)]
        else:
            plan = [(inputs, outputs, 3, stride), (outputs, outputs, 3, 1)]
        self.convs = [NormalisedConv(*layer, norm) for layer in plan]
        self.shortcut = NormalisedConv(inputs, outputs, 1, stride, norm) if stride > 1 else None

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        """Add the convolutions of `x` to its shortcut, and apply a ReLU."""
        residual = x
        for conv in self.convs:
            residual = tf.nn.relu(conv(residual, training=training))
        if self.shortcut:
            x = self.shortcut(x, training=training)
        return tf.nn.relu(residual + x)


class Encoder(Block):
    """RAFT's residual encoder, with `outputs` channels. The `small` one is narrower and has bottlenecks."""

    def __init__(self, outputs: int, norm: Norm, small: bool) -> None:
        super().__init__()
        widths = [32, 32, 32, 64, 64, 96, 96] if small else [64, 64, 64, 96, 96, 128, 128]
        self.stem = NormalisedConv(3, widths[0], 7, 2, norm)
        self.blocks = [
            ResidualBlock(before, after, 1 if before == after else 2, norm, bottleneck=small)
            for before, after in pairwise(widths)
        ]
        self.head = NormalisedConv(widths[-1], outputs, 1, 1, None)

    def call(self, frames: Tensor, training: bool = False) -> Tensor:
        """Encode [batch, height, width, 3] frames, -1 to 1, into [batch, height / 8, width / 8, outputs]."""
        x = tf.nn.relu(self.stem(frames, training=training))
        for block in self.blocks:
            x = block(x, training=training)
        return self.head(x)
