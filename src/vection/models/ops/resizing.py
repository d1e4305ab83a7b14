"""Resizing and local averages. Tensors are [batch, height, width, channels]."""

from typing import TypeAlias

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.fusion import in_cpu_step, in_xla, opaque, reused

Side: TypeAlias = int | Tensor
"""A length in pixels: a number while training, a tensor in an export that takes any size."""


def size_of(x: Tensor) -> tuple[Side, Side]:
    """Height and width."""
    _, height, width, _ = keras.ops.shape(x)
    return height, width


def round_up(side: Side, multiple: int) -> Side:
    """The next multiple. `-side % multiple` would be shorter, but goes negative in ONNX."""
    return (side + multiple - 1) // multiple * multiple


def to_float32(x: Tensor) -> Tensor:
    """As float32. Coordinates need it, whatever precision the convolutions use."""
    return tf.cast(x, tf.float32)


def channels_first(x: Tensor) -> Tensor:
    """As [batch, channels, height, width].

    ONNX Runtime vectorises along the last axis, so it is ten times slower on one of two or three
    channels. It removes the transposes where one function ends and the next begins.
    """
    return tf.transpose(x, [0, 3, 1, 2])


def channels_last(planes: Tensor) -> Tensor:
    return tf.transpose(planes, [0, 2, 3, 1])


def average_pool(x: Tensor) -> Tensor:
    """The mean of each 2×2 block."""
    return tf.nn.avg_pool2d(x, 2, 2, "VALID")


def box_filter(x: Tensor, size: int) -> Tensor:
    """The mean of the `size`×`size` window around each pixel, over the part inside the image."""
    if not in_xla():
        return tf.nn.avg_pool2d(x, size, 1, "SAME")
    # XLA would spend many seconds on folding the divisors of "SAME".
    radius = size // 2
    rows, columns = (
        tf.cast(tf.minimum(at, radius) + 1 + tf.minimum(at[::-1], radius), x.dtype) / size
        for at in map(tf.range, size_of(x))
    )
    sums = tf.nn.avg_pool2d(tf.pad(x, [[0, 0], [radius] * 2, [radius] * 2, [0, 0]]), size, 1, "VALID")
    return sums / (opaque(rows)[:, None, None] * columns[:, None])


def evened(x: Tensor) -> Tensor:
    """With the last row or column repeated where a side is odd."""
    height, width = size_of(x)
    x = tf.concat([x, x[:, -1:]], 1)[:, : round_up(height, 2)]
    return tf.concat([x, x[:, :, -1:]], 2)[:, :, : round_up(width, 2)]


def pad_reflecting(x: Tensor, top: Side, left: Side, height: Side, width: Side) -> Tensor:
    """Pad to (`height`, `width`), with `x` at (`top`, `left`), by mirroring about the border's pixels.

    Unlike `tf.pad`, it mirrors again where the padding is wider than the image.
    """
    for axis, old, before, new in zip((1, 2), size_of(x), (top, left), (height, width), strict=True):
        distance, period = tf.abs(tf.range(new) - before), tf.maximum(2 * old - 2, 1)
        phase = distance - distance // period * period
        x = tf.gather(x, tf.minimum(phase, period - phase), axis=axis)
    return x


def resize(x: Tensor, height: Side, width: Side, half_pixel: bool = True) -> Tensor:
    """Resize float32 values bilinearly, leaving them in their units.

    The images' edges coincide; or without `half_pixel`, as in TensorFlow 1, their first pixels' centres.
    """
    if isinstance(height, int) and isinstance(width, int) and x.shape[1:3] == (height, width):
        return x
    # One operator in place of dozens, where no other runtime has to agree with it. XLA lacks its gradient.
    if in_cpu_step():
        return tf.raw_ops.ResizeBilinear(images=x, size=[height, width], half_pixel_centers=half_pixel)
    planes = tf.reshape(channels_first(x), [-1, *size_of(x)])
    for side in (height, width):
        planes = _resize_rows_and_transpose(planes, side, half_pixel)
    return channels_last(tf.reshape(planes, [-1, x.shape[-1], height, width]))


@reused
def _resize_rows_and_transpose(planes: Tensor, rows: Side, half_pixel: bool) -> Tensor:
    """Positions are worked out in integers, so that every runtime gets the same ones.

    The runtimes' own operators round them differently. An iterative network grows that 0.0001 px
    into whole pixels where a match is unclear, and ONNX may even return a row too few.
    """
    old = keras.ops.shape(planes)[1]
    shift = old - rows if half_pixel else 0
    position = tf.maximum(2 * tf.range(rows) * old + shift, 0)  # In 1 / (2·rows) of an old row.
    above = position // (2 * rows)
    weight = tf.reshape(to_float32(position - above * 2 * rows) / to_float32(2 * rows), [-1, 1])
    first, second = (tf.gather(planes, index, axis=1) for index in (above, tf.minimum(above + 1, old - 1)))
    return tf.transpose(first + (second - first) * weight, [0, 2, 1])


def resize_flow(flow: Tensor, height: Side, width: Side, half_pixel: bool = True) -> Tensor:
    """Resize dense flow, and scale it to the new pixels.

    Its channels are (right, down). Any further ones are disparities, and scale with the width.
    """
    old_height, old_width = size_of(flow)
    across, down = to_float32(width) / to_float32(old_width), to_float32(height) / to_float32(old_height)
    gains = tf.reshape([across, down, *[across] * (flow.shape[-1] - 2)], [-1, 1, 1])
    return channels_last(channels_first(resize(flow, height, width, half_pixel)) * gains)


def channel_mean(x: Tensor) -> Tensor:
    """[batch, height, width, 1]. ONNX Runtime is slow to reduce a short last axis, even of length one."""
    return x if x.shape[-1] == 1 else channels_last(tf.reduce_mean(channels_first(x), 1, keepdims=True))


def normalise_contrast(image: Tensor) -> Tensor:
    """Remove each 5×5 window's mean and contrast from an image with values in 0 to 1."""
    detail = image - box_filter(image, 5)
    return detail * tf.math.rsqrt(box_filter(channel_mean(detail * detail), 5) + 1e-4)
