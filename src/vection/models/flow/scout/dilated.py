"""A dilated 3×3 convolution for the flow network Scout, which is also fast in an ONNX export."""

import keras
from tensorflow import Tensor

from vection.models.ops.portable import dilated_convolution

_DILATION = 2


class Conv2D(keras.layers.Conv2D):
    """A 3×3 convolution with a dilation of 2 and a ReLU, which is also fast in an ONNX export.

    The class is called `Conv2D`, like its Keras base class, because `.keras` files store its weights under
    that name.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width, 3, padding="same", dilation_rate=_DILATION, activation="relu")

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """Apply the dilated convolution, in a form that exports well if the image size is unknown.

        If the size is known, as in training, Keras's own convolution is used.
        """
        if inputs.shape[1] is not None:
            return super().convolution_op(inputs, kernel)
        return dilated_convolution(inputs, kernel, _DILATION)
