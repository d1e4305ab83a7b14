"""Cropping and resizing a camera image of any size inside a driving model's graph."""

import tensorflow as tf
from tensorflow import Tensor

from vection.data.driving.framing import InputFraming
from vection.models.ops.portable import resize_antialiased
from vection.models.ops.resizing import resize
from vection.models.ops.tensors import size_of, to_float32


class Framing(InputFraming):
    """The options that say how a driving model crops and resizes its camera image.

    The options of every `Policy` derive from this class.
    """

    def apply_in_graph(self, images: Tensor) -> Tensor:
        """Crop and resize a batch of images in TensorFlow, as `apply` does one training image in NumPy.

        Returns:
            [batch, *self.size, 3], float32, 0 to 255.
        """
        height, width = size_of(images)
        is_framed = self.keep_framed and (height == self.size[0]) & (width == self.size[1])
        images = to_float32(images)
        if tf.is_tensor(is_framed):
            is_framed = tf.cast(is_framed, tf.int32)
        images = images[:, self.rows(height, is_framed)]
        if self.antialias:
            return resize_antialiased(images, *self.size)
        return resize(images, *self.size)
