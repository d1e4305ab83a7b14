"""The layers that PWC-Net, FlowNetS and DWARF are made of."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import keras
import numpy as np
import tensorflow as tf
from pydantic import Field
from tensorflow import Tensor

from vection.models.ops.correlation import l2_normalise
from vection.models.ops.portable import round_up
from vection.models.ops.resizing import normalise_contrast, resize
from vection.models.ops.tensors import size_of, to_float32

FLOW_SCALE = 20
"""As published, these networks predict in units of this many full-size pixels, at every level."""
ContrastCell = Annotated[
    Literal[1, 2, 4, 8],
    Field(
        description="`normalise` measures contrast over 5×5 cells of this many pixels a side. "
        "Larger ones keep the coarse detail that shows large motion"
    ),
]


def leaky_relu(x: Tensor) -> Tensor:
    """Apply a leaky ReLU with the published slope of 0.1."""
    return tf.nn.leaky_relu(x, 0.1)


class SymmetricConv2D(keras.layers.Conv2D):
    """A convolution that pads both sides alike, as Caffe and PyTorch do.

    With a stride of 2, Keras's "same" pads less at the start.
    """

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """Pad `inputs` with half of the kernel's size on every side, and convolve them."""
        rows, columns = (size // 2 for size in self.kernel_size)
        padded = tf.pad(inputs, [[0, 0], [rows, rows], [columns, columns], [0, 0]])
        return keras.ops.conv(padded, kernel, self.strides, "valid")


class PassThrough(keras.initializers.HeNormal):
    """An initialiser for a 3×3 kernel that starts by copying its input channels, with a little noise.

    An encoder of such kernels starts as an image pyramid, so its coarse levels can be matched from the first
    step. With random kernels, those levels are aliased noise, and they have the fewest pixels to learn from.

    Args:
        blur: whether to smooth the channels too, as a convolution must before it halves the size.
    """

    NOISE = 0.3
    """The strength of the noise, relative to He's initialisation. It lets the copies of a channel diverge."""
    COPY = 0.95
    """The strength of the copy. The squares of the two add up to about 1."""

    def __init__(self, blur: bool) -> None:
        super().__init__()
        self.taps = np.array([1, 2, 1] if blur else [0, 4, 0]) / 4

    def __call__(self, shape: Sequence[int], dtype: Any = None) -> Tensor:
        """Make a kernel of the shape [3, 3, inputs, outputs]. Extra outputs repeat the first inputs."""
        inputs, outputs = shape[2:]
        channels = np.eye(inputs)[:, np.arange(outputs) % inputs]
        copy = np.einsum("y,x,io->yxio", self.taps, self.taps, channels)
        return self.NOISE * super().__call__(shape, dtype) + self.COPY * copy


def conv(
    width: int,
    size: int = 3,
    stride: int = 1,
    dilation: int = 1,
    symmetric: bool = False,
    pass_through: bool = False,
) -> keras.Layer:
    """Create a convolution with `width` output channels and a leaky ReLU.

    `symmetric` pads as Caffe does, and `pass_through` starts the kernel as `PassThrough` does.
    """
    layer_class = SymmetricConv2D if symmetric else keras.layers.Conv2D
    return layer_class(
        width,
        size,
        stride,
        "same",
        dilation_rate=dilation,
        activation=leaky_relu,
        kernel_initializer=PassThrough(blur=stride > 1) if pass_through else "he_normal",
    )


def head(channels: int) -> keras.Layer:
    """Create a linear 3×3 prediction layer that starts near zero, so that the first warps are harmless."""
    return keras.layers.Conv2D(
        channels, 3, padding="same", kernel_initializer=keras.initializers.VarianceScaling(1e-4)
    )


def upsampler(channels: int) -> keras.Layer:
    """Create a transposed convolution that doubles the height and width."""
    return keras.layers.Conv2DTranspose(channels, 4, 2, "same")


class BilinearUpsample2x(keras.layers.Layer):
    """A layer without weights that doubles the height and width bilinearly."""

    def call(self, x: Tensor) -> Tensor:
        """Resize `x` to twice its size, as float32."""
        height, width = size_of(x)
        return resize(to_float32(x), 2 * height, 2 * width)


def pyramid_levels(
    widths: Sequence[int], symmetric: bool = False, pass_through: bool = False
) -> list[keras.Layer]:
    """Create an encoder's levels, with `widths` channels. Each has three convolutions and halves the size.

    With `pass_through`, the very first convolution is still random: it makes the features that the rest copy.
    """
    return [
        keras.Sequential(
            [
                conv(width, stride=2, symmetric=symmetric, pass_through=pass_through and index > 0),
                conv(width, pass_through=pass_through),
                conv(width, pass_through=pass_through),
            ]
        )
        for index, width in enumerate(widths)
    ]


def encode(levels: Sequence[keras.Layer], x: Tensor) -> list[Tensor]:
    """Run `levels` one after another, and return `x` followed by the output of each."""
    outputs = [x]
    for level in levels:
        outputs.append(level(outputs[-1]))
    return outputs


def context_network(widths: Sequence[int], channels: int) -> keras.Layer:
    """Create PWC-Net's context network: dilated convolutions that predict a correction with `channels`.

    The dilations double from 1, except that the last hidden layer has none.
    """
    dilations = [*(2**index for index in range(len(widths) - 1)), 1]
    hidden = [conv(width, dilation=dilation) for width, dilation in zip(widths, dilations, strict=True)]
    return keras.Sequential([*hidden, head(channels)])


def dense_block(layers: Sequence[keras.Layer], x: Tensor, dense: bool = True) -> Tensor:
    """Apply `layers` in turn. If `dense`, each one's output is joined to its input, as in DenseNet."""
    for layer in layers:
        x = concat([layer(x), x]) if dense else layer(x)
    return x


def concat(tensors: Sequence[Tensor]) -> Tensor:
    """Concatenate tensors along their channels, in the precision of the first."""
    return tf.concat([tf.cast(x, tensors[0].dtype) for x in tensors], -1)


def network_input(frames: Tensor, levels: int, normalise: bool, centre: bool = True, cell: int = 1) -> Tensor:
    """Normalise frames of 0 to 255, and resize them so that each side is a multiple of 2^`levels`.

    Args:
        frames: [batch, height, width, 3].
        levels: how many times the encoder halves them.
        normalise: whether to remove their local mean and contrast.
        centre: otherwise, whether their values are to be from -0.5 to 0.5 rather than from 0 to 1.
        cell: as for `normalise_contrast`.
    """
    height, width = size_of(frames)
    frames = resize(to_float32(frames) / 255, round_up(height, 2**levels), round_up(width, 2**levels))
    if normalise:
        return normalise_contrast(frames, cell)
    return frames - 0.5 if centre else frames


def normalise_features(features: Tensor, normalise: bool) -> Tensor:
    """Scale features so that their dot product is a mean over the channels, or if `normalise`, a cosine."""
    features = to_float32(features)
    if normalise:
        return l2_normalise(features - tf.reduce_mean(features, -1, keepdims=True))
    return features * features.shape[-1] ** -0.5
