"""Small helpers for sizes, data types and vectors, which every network uses."""

from typing import TypeAlias

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.fusion import in_cpu_step, in_xla

Side: TypeAlias = int | Tensor
"""A length in pixels: a number while training, and a tensor in an export that takes any size."""


def size_of(x: Tensor) -> tuple[Side, Side]:
    """Return the height and width of a [batch, height, width, channels] tensor.

    Each is a number if it is known while the graph is traced, and otherwise a scalar tensor.
    """
    _, height, width, _ = keras.ops.shape(x)
    return height, width


def has_any_size(x: Tensor) -> bool:
    """Tell whether [batch, height, width, channels] `x` belongs to a prediction for images of any size.

    Such a graph is mostly run by ONNX Runtime on a CPU, so some operators take the route that is fastest
    there. They do not in training, nor in exports of a fixed size, which suit LiteRT and accelerators.
    """
    return x.shape[2] is None and not (in_xla() or in_cpu_step())


def to_float32(x: Tensor) -> Tensor:
    """Cast to float32, which coordinates need whatever precision the convolutions use."""
    return tf.cast(x, tf.float32)


def dot(first: Tensor, second: Tensor) -> Tensor:
    """Take the dot product along the last axis, and keep that axis with a length of 1."""
    return tf.reduce_sum(first * second, -1, keepdims=True)


def squared_length(vectors: Tensor) -> Tensor:
    """Sum the squares along the last axis, and keep that axis with a length of 1."""
    return dot(vectors, vectors)


def weighted_sum(options: Tensor, weights: Tensor) -> Tensor:
    """Sum n options at each pixel, each multiplied by its weight.

    Args:
        options: [batch, channels, n, height, width].
        weights: [batch, n, height, width].

    Returns:
        [batch, channels, height, width].
    """
    return tf.reduce_sum(options * tf.expand_dims(weights, 1), 2)
