"""Convolutions that are padded and initialised as PyTorch's are, as RAFT's weights and schedule assume."""

from typing import Any

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.portable import convolve_in_parts


class Conv(keras.layers.Conv2D):
    """A linear convolution with PyTorch's initial weights, which pads every side alike.

    At a stride of 2, Keras's "same" would pad only the bottom and the right.

    Args:
        inputs: the number of input channels.
        outputs: the number of output channels.
        size: the kernel's height and width.
        stride: along both axes.
        fan_in: the input channels of the whole convolution, if this layer is one part of a larger one.
        **config: further options of Keras's `Conv2D`.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: tuple[int, int],
        stride: int = 1,
        fan_in: int | None = None,
        **config: Any,
    ) -> None:
        limit = ((fan_in or inputs) * size[0] * size[1]) ** -0.5
        for name in ("kernel_initializer", "bias_initializer"):
            config.setdefault(name, keras.initializers.RandomUniform(-limit, limit))
        super().__init__(outputs, size, stride, "same", **config)
        self.build((None, None, None, inputs))

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """Convolve `inputs` with `kernel`, splitting the input channels to speed up an ONNX export."""
        return convolve_in_parts(self._convolve, inputs, kernel)

    def _convolve(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """Convolve `inputs` with `kernel`, with equal padding on opposite sides."""
        if self.strides == (1, 1):
            return tf.nn.conv2d(inputs, kernel, 1, "SAME")
        if self.kernel_size != (1, 1):
            rows, columns = (side // 2 for side in self.kernel_size)
            inputs = tf.pad(inputs, [[0, 0], [rows, rows], [columns, columns], [0, 0]])
        return tf.nn.conv2d(inputs, kernel, self.strides, "VALID")


class Block(keras.layers.Layer):
    """The base class of a group of layers that create their weights at once, and not when first called."""

    def build(self, *shapes: object) -> None:
        """Override Keras's `build` to do nothing, since the layers inside already have their weights.

        Keras would otherwise trace them in order to create the weights.
        """
