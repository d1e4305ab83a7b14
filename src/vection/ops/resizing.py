"""Resizing and local averages. Tensors are [batch, height, width, channels]."""

from typing import TypeAlias

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.ops.fusion import is_fusing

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
    """Resize float32 values bilinearly, leaving them in their units."""
    if isinstance(height, int) and isinstance(width, int) and x.shape[1:3] == (height, width):
        return x
    if is_fusing():  # In training, the built-in operator has the faster gradient.
        return tf.image.resize(x, [height, width])
    return _resize_rows_and_transpose(_resize_rows_and_transpose(x, height), width)


def _resize_rows_and_transpose(x: Tensor, rows: Side) -> Tensor:
    """Positions are worked out in integers, so that every runtime gets the same ones.

    The runtimes' own operators round them differently. An iterative network grows that 0.0001 px
    into whole pixels where a match is unclear, and ONNX may even return a row too few.
    """
    old = size_of(x)[0]
    position = tf.maximum((2 * tf.range(rows) + 1) * old - rows, 0)  # In 1 / (2·rows) of an old row.
    above = position // (2 * rows)
    weight = tf.reshape(single(position - above * 2 * rows) / single(2 * rows), [-1, 1, 1])
    first, second = (tf.gather(x, index, axis=1) for index in (above, tf.minimum(above + 1, old - 1)))
    return tf.transpose(first + (second - first) * weight, [0, 2, 1, 3])


def resize_flow(flow: Tensor, height: Side, width: Side) -> Tensor:
    """Resize dense flow, and scale its (right, down) vectors to the new pixels."""
    old_height, old_width = size_of(flow)
    return resize(flow, height, width) * (single([width, height]) / single([old_width, old_height]))


def normalise_contrast(image: Tensor) -> Tensor:
    """Remove each 5×5 window's mean and contrast from an image with values in 0 to 1."""
    detail = image - box(image, 5)
    return detail * tf.math.rsqrt(box(tf.reduce_mean(detail * detail, -1, keepdims=True), 5) + 1e-4)
