"""Shrinking ground truth that has holes, for use in a loss."""

import numpy as np
import tensorflow as tf
from tensorflow import Tensor


def downsample_truth(truth: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """Shrink ground truth by averaging only the known pixels of each block, without scaling its values.

    Args:
        truth: [batch, old height, old width, channels], NaN where unknown.
        height: the new height, in pixels.
        width: the new width, in pixels.

    Returns:
        The truth at the new size, 0 where nothing is known; and a mask, [batch, height, width, 1], that is 1
        where something is. No NaN is left, since masking one afterwards would still spoil the gradient.
    """
    valid = tf.reduce_all(tf.math.is_finite(truth), -1, keepdims=True)
    weighted = tf.concat([tf.where(valid, truth, 0.0), tf.cast(valid, tf.float32)], -1)
    weighted = resize_area(weighted, height, width)
    total = weighted[..., :-1]
    weight = weighted[..., -1:]
    return tf.math.divide_no_nan(total, weight), tf.cast(weight > 0, tf.float32)


def resize_area(x: Tensor, height: int, width: int) -> Tensor:
    """Resize an image by averaging the area that each new pixel covers.

    It is for losses only, since the size of `x` must be known while tracing. TensorFlow's own operator has
    no GPU kernel, so it would copy every truth to the CPU and back.
    """
    rows, columns = x.shape[1:3]
    if (rows, columns) == (height, width):
        return x
    if rows % height == 0 and columns % width == 0:
        block = (rows // height, columns // width)
        return tf.nn.avg_pool2d(x, block, block, "VALID")
    return _average_along(_average_along(x, 1, height), 2, width)


def _average_along(x: Tensor, axis: int, new: int) -> Tensor:
    """Resize one axis to `new` pixels, weighting each old pixel by how much of it a new one covers."""
    old = x.shape[axis]
    # Positions are in 1 / new of an old pixel, so that the overlaps are exact.
    starts = np.arange(new)[:, None] * old
    covered = starts // new + np.arange(old // new + 2)  # For each new pixel, the old ones that it may touch.
    overlaps = np.minimum(starts + old, (covered + 1) * new) - np.maximum(starts, covered * new)
    later_axes = [1] * (3 - axis)
    weights = (overlaps.clip(0) / old).astype(np.float32).reshape(*covered.shape, *later_axes)
    return tf.reduce_sum(tf.gather(x, covered.clip(max=old - 1), axis=axis) * weights, axis + 1)
