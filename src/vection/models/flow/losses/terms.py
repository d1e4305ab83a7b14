"""The building blocks of the losses that need no labels.

Images are [batch, height, width, channels] float32, flow is in their pixels, and masks have one
channel. Each term returns one value per example.
"""

from collections.abc import Callable

import tensorflow as tf
from tensorflow import Tensor

from vection.models.loss import masked_mean
from vection.models.ops.fusion import fused, opaque
from vection.models.ops.tensors import to_float32

Penalty = Callable[[Tensor], Tensor]
CENSUS_REACH = 2
"""In pixels: the distance from a pixel to the neighbours with which the census transform compares it."""
_CENSUS_SOFTNESS = 0.81
"""In squared grey levels of 0 to 255. A smaller difference from a neighbour counts as nearly equal."""
_HAMMING_SOFTNESS = 0.1
"""Two comparisons whose squared difference is this count as half different."""
_CHARBONNIER_EPSILON = 0.001
"""It rounds off the penalty near 0, where it would have no gradient."""
_LUMA = [0.299, 0.587, 0.114]
"""The weights of red, green and blue in grey (ITU-R BT.601)."""


def power(x: Tensor, exponent: float) -> Tensor:
    """Raise positive values to a power. TensorFlow's own `Pow` is not vectorised on a CPU, and so slower."""
    return tf.exp(exponent * tf.math.log(x))


def charbonnier(x: Tensor, scale: float, robustness: float) -> Tensor:
    """Apply the generalised Charbonnier penalty, ((scale·x)² + ε²)^robustness, to each value."""
    return power(tf.square(scale * x) + _CHARBONNIER_EPSILON**2, robustness)


def l1(x: Tensor) -> Tensor:
    """Sum the absolute values of each pixel's channels, giving one channel."""
    return tf.reduce_sum(tf.abs(x), -1, keepdims=True)


def grey(image: Tensor) -> Tensor:
    """Convert an RGB image to one channel of grey."""
    return tf.reduce_sum(image * _LUMA, -1, keepdims=True)


def _taps(x: Tensor, axis: int, count: int) -> list[Tensor]:
    """Return `count` slices of `x`, each shifted one pixel further along `axis`, for finite differences.

    All are cropped to the same length.
    """
    length = x.shape[axis] - count + 1
    return [x[:, i : i + length] if axis == 1 else x[:, :, i : i + length] for i in range(count)]


def gradients(image: Tensor) -> Tensor:
    """Compute the central differences of an RGB image's grey along x and y, as two channels."""
    x = tf.pad(grey(image), [[0, 0], [1, 1], [1, 1], [0, 0]], "SYMMETRIC")
    return tf.concat([x[:, 1:-1, 2:] - x[:, 1:-1, :-2], x[:, 2:, 1:-1] - x[:, :-2, 1:-1]], -1) / 2


def edge_weights(image: Tensor, factor: float) -> Tensor:
    """Weight each pixel of an image, 0 to 1, by exp(-`factor`·|gradient|): 1 where flat, less at edges."""
    return tf.exp(-factor * tf.norm(gradients(image), axis=-1, keepdims=True))


def visible_mean(penalty: Tensor, visible: Tensor, usable: Tensor) -> Tensor:
    """Average `penalty` over the `usable` pixels, with a gradient only from those that are `visible`.

    Occluded pixels still count towards the value, so the network cannot lower the loss by hiding a pixel.
    """
    visible = tf.stop_gradient(visible)
    return masked_mean(visible * penalty + (1 - visible) * tf.stop_gradient(penalty), usable)


def smoothness(
    flow: Tensor,
    order: int,
    penalty: Penalty,
    weights: Tensor,
    where: Callable[[list[Tensor]], Tensor],
    mask: Tensor,
) -> Tensor:
    """Compute the mean penalty on a flow's differences between neighbours, along x plus along y.

    Args:
        flow: [batch, height, width, 2].
        order: 1 for first differences, or 2 for second differences.
        penalty: applied to the sum of the absolute differences of the two components.
        weights: one for each pixel, such as `edge_weights`.
        where: combines the values of `mask` at the pixels of a difference into how much that difference
            counts, as `all_of` does.
        mask: one for each pixel.
    """
    total = 0.0
    for axis in (1, 2):
        if flow.shape[axis] > order:
            taps = _taps(flow, axis, order + 1)
            difference = taps[1] - taps[0] if order == 1 else taps[0] - 2 * taps[1] + taps[2]
            weight = _taps(weights, axis, order + 1)[order - 1] * where(_taps(mask, axis, order + 1))
            total += tf.reduce_mean(penalty(l1(difference)) * weight, [1, 2, 3])
    return total


def all_of(masks: list[Tensor]) -> Tensor:
    """Combine masks into one that is 1 only where all of them are."""
    return tf.reduce_min(masks, 0)


def not_all_of(masks: list[Tensor]) -> Tensor:
    """Combine masks into one that is 1 where any of them is 0."""
    return 1 - all_of(masks)


def _with_next(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return each pixel's neighbour to the right, and its neighbour below. Beyond the image they are zero."""
    padded = tf.pad(x, [[0, 0], [0, 1], [0, 1], [0, 0]])
    return padded[:, :-1, 1:], padded[:, 1:, :-1]


def forward_differences(x: Tensor) -> Tensor:
    """Subtract each pixel from the next one along x and along y, which doubles the channels.

    The image counts as zero beyond its border.
    """
    return tf.concat([neighbour - x for neighbour in _with_next(x)], -1)


def eroded(mask: Tensor) -> Tensor:
    """Erode a mask: a pixel stays 1 only if its right and lower neighbours are 1 too.

    Those are the pixels that `forward_differences` reads.
    """
    return all_of([mask, *_with_next(mask)])


def strictly_in_frame(flow: Tensor) -> Tensor:
    """Return a mask that is 1 where `flow` points strictly inside the frame, and 0 elsewhere.

    The frame's edge is taken to run through the centres of its outermost pixels.
    """
    height, width = flow.shape[1:3]
    x, y = tf.meshgrid(opaque(tf.range(width)), opaque(tf.range(height)))
    target = flow + to_float32(tf.stack([x, y], -1))
    return to_float32(tf.reduce_all((target > 0) & (target < [width - 1, height - 1]), -1, keepdims=True))


@fused
def census_distance(image1: Tensor, image2: Tensor) -> Tensor:
    """Compute each pixel's soft census distance between two images with values in 0 to 1.

    It is the fraction of the pixel's eight neighbours that are brighter than it in one image but not in the
    other. That ignores changes of brightness and contrast.

    Returns:
        [batch, height, width, 1], 0 to 1.
    """
    squared = tf.square(_census_transform(image1) - _census_transform(image2))
    return tf.reduce_mean(squared / (_HAMMING_SOFTNESS + squared), 0)[..., None]


def _census_transform(image: Tensor) -> Tensor:
    """Compare each pixel with eight neighbours, giving [8, batch, height, width], from -1 (darker) to 1."""
    height, width = image.shape[1:3]
    reach = CENSUS_REACH
    levels = 255 * grey(image)[..., 0]
    padded = tf.pad(levels, [[0, 0], [reach, reach], [reach, reach]], "SYMMETRIC")
    starts = (0, reach, 2 * reach)
    neighbours = [(y, x) for y in starts for x in starts if (y, x) != (reach, reach)]
    difference = tf.stack([padded[:, y : y + height, x : x + width] - levels for y, x in neighbours])
    return difference * tf.math.rsqrt(_CENSUS_SOFTNESS + tf.square(difference))
