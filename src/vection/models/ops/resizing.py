"""Resizing, padding and local averages. Tensors are [batch, height, width, channels]."""

import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.fusion import in_cpu_step, in_xla, opaque
from vection.models.ops.portable import channel_mean, channels_first, channels_last, resize_bilinear, round_up
from vection.models.ops.tensors import Side, size_of, to_float32

_CONTRAST_WINDOW = 5
"""The side, in cells, of the window in which `normalise_contrast` measures mean and contrast."""
_MIN_VARIANCE = 1e-4
"""Added to a window's variance, so that noise in a flat area is not amplified. Intensities are 0 to 1."""


def average_pool(x: Tensor) -> Tensor:
    """Halve the height and width by averaging each 2×2 block."""
    return tf.nn.avg_pool2d(x, 2, 2, "VALID")


def box_filter(x: Tensor, size: int) -> Tensor:
    """Average the `size`×`size` window around each pixel, counting only the part inside the image."""
    if not in_xla():
        return tf.nn.avg_pool2d(x, size, 1, "SAME")
    # XLA would spend many seconds on folding the divisors of "SAME" padding, so they are computed here.
    height, width = size_of(x)
    row_fractions = _fractions_inside(height, size, x.dtype)
    column_fractions = _fractions_inside(width, size, x.dtype)
    radius = size // 2
    padded = tf.pad(x, [[0, 0], [radius, radius], [radius, radius], [0, 0]])
    means = tf.nn.avg_pool2d(padded, size, 1, "VALID")
    return means / (opaque(row_fractions)[:, None, None] * column_fractions[:, None])


def _fractions_inside(length: Side, size: int, dtype: tf.DType) -> Tensor:
    """For each of `length` pixels in a line, compute the fraction of its window that is inside the line."""
    radius = size // 2
    index = tf.range(length)
    return tf.cast(tf.minimum(index, radius) + 1 + tf.minimum(index[::-1], radius), dtype) / size


def pad_to_even(x: Tensor) -> Tensor:
    """Make the height and width even, by repeating the last row or column where a side is odd."""
    height, width = size_of(x)
    x = tf.concat([x, x[:, -1:]], 1)[:, : round_up(height, 2)]
    return tf.concat([x, x[:, :, -1:]], 2)[:, :, : round_up(width, 2)]


def pad_reflecting(x: Tensor, top: Side, left: Side, height: Side, width: Side) -> Tensor:
    """Pad to (`height`, `width`), with `x` at (`top`, `left`), by mirroring about the border's pixels.

    Unlike `tf.pad`, it mirrors again where the padding is wider than the image.
    """
    for axis, old, before, new in zip((1, 2), size_of(x), (top, left), (height, width), strict=True):
        distance = tf.abs(tf.range(new) - before)
        period = tf.maximum(2 * old - 2, 1)
        phase = distance - distance // period * period
        x = tf.gather(x, tf.minimum(phase, period - phase), axis=axis)
    return x


def resize(x: Tensor, height: Side, width: Side, half_pixel: bool = True) -> Tensor:
    """Resize an image bilinearly, without scaling its values.

    Args:
        x: [batch, old height, old width, channels], float32.
        height: the new height, in pixels.
        width: the new width, in pixels.
        half_pixel: whether the edges of the two images coincide. If not, the centres of their first pixels
            do, as in TensorFlow 1.

    Returns:
        [batch, height, width, channels].
    """
    if isinstance(height, int) and isinstance(width, int) and x.shape[1:3] == (height, width):
        return x
    if in_cpu_step():
        # This is one operator in place of dozens, and no other runtime has to agree with a training step.
        # A step that is compiled whole cannot use it, because XLA lacks its gradient.
        return tf.raw_ops.ResizeBilinear(images=x, size=[height, width], half_pixel_centers=half_pixel)
    return resize_bilinear(x, height, width, half_pixel)


def resize_flow(flow: Tensor, height: Side, width: Side, half_pixel: bool = True) -> Tensor:
    """Resize dense flow bilinearly, and scale its vectors to the new pixels.

    Args:
        flow: [batch, old height, old width, 2 or more], float32. The first two channels are (right, down).
            Any further ones, such as disparities, scale with the width.
        height: the new height, in pixels.
        width: the new width, in pixels.
        half_pixel: as for `resize`.

    Returns:
        [batch, height, width, channels].
    """
    old_height, old_width = size_of(flow)
    x_scale = to_float32(width) / to_float32(old_width)
    y_scale = to_float32(height) / to_float32(old_height)
    further_scales = [x_scale] * (flow.shape[-1] - 2)
    scales = tf.reshape([x_scale, y_scale, *further_scales], [-1, 1, 1])
    return channels_last(channels_first(resize(flow, height, width, half_pixel)) * scales)


def normalise_contrast(image: Tensor, cell: int = 1) -> Tensor:
    """Subtract the local mean from an image with values in 0 to 1, and divide by the local contrast.

    Both are measured in a window of 5×5 cells, each `cell` pixels a side. Larger cells keep coarser detail.
    """

    def local_mean(x: Tensor) -> Tensor:
        if cell == 1:
            return box_filter(x, _CONTRAST_WINDOW)
        cells = tf.nn.avg_pool2d(x, cell, cell, "SAME")
        return resize(box_filter(cells, _CONTRAST_WINDOW), *size_of(x))

    detail = image - local_mean(image)
    variance = local_mean(channel_mean(detail * detail))
    return detail * tf.math.rsqrt(variance + _MIN_VARIANCE)
