"""A convolution whose taps are two pixels apart."""

import keras
from tensorflow import Tensor

from vection.models.ops.portable import dilated_convolution

_DILATION = 2


class Conv2D(keras.layers.Conv2D):
    """A 3×3 convolution with a dilation of 2 and a ReLU, which is also fast in an ONNX export.

    It keeps its parent's name, under which `.keras` files store its weights.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width, 3, padding="same", dilation_rate=_DILATION, activation="relu")

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """Convolve in Keras's way if the size is known, as in training, and otherwise in the portable way."""
        if inputs.shape[1] is not None:
            return super().convolution_op(inputs, kernel)
        return dilated_convolution(inputs, kernel, _DILATION)
