"""Resizing and local averages. Tensors are [batch, height, width, channels]."""

from typing import TypeAlias

import keras
import tensorflow as tf
from tensorflow import Tensor

Side: TypeAlias = int | Tensor
"""A length in pixels: a number while training, a tensor in an export that takes any size."""


def size_of(x: Tensor) -> tuple[Side, Side]:
    """Height and width."""
    _, height, width, _ = keras.ops.shape(x)
    return height, width


def round_up(side: Side, multiple: int) -> Side:
    """The next multiple. `-side % multiple` would be shorter, but goes negative in ONNX."""
    return (side + multiple - 1) // multiple * multiple


def single(x: Tensor) -> Tensor:
    """As float32. Coordinates need it, whatever precision the convolutions use."""
    return tf.cast(x, tf.float32)


def halve(x: Tensor) -> Tensor:
    """The mean of each 2×2 block."""
    return tf.nn.avg_pool2d(x, 2, 2, "VALID")


def box(x: Tensor, size: int) -> Tensor:
    """The mean of the `size`×`size` window around each pixel, over the part inside the image."""
    return tf.nn.avg_pool2d(x, size, 1, "SAME")


def resize(x: Tensor, height: Side, width: Side) -> Tensor:
    """Resize bilinearly, leaving the values in their units."""
    if isinstance(height, int) and isinstance(width, int) and x.shape[1:3] == (height, width):
        return x
    return tf.image.resize(x, [height, width])


def resize_flow(flow: Tensor, height: Side, width: Side) -> Tensor:
    """Resize dense flow, and scale its (right, down) vectors to the new pixels."""
    old_height, old_width = size_of(flow)
    return resize(flow, height, width) * (single([width, height]) / single([old_width, old_height]))


def normalise_contrast(image: Tensor) -> Tensor:
    """Remove each 5×5 window's mean and contrast from an image with values in 0 to 1."""
    detail = image - box(image, 5)
    return detail * tf.math.rsqrt(box(tf.reduce_mean(detail * detail, -1, keepdims=True), 5) + 1e-4)
