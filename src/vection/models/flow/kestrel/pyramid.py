"""The sizes at which Kestrel looks at a pair of frames.

The fine block works on the frames at full size and at half size. The coarser blocks get a copy of bounded
size. That keeps global matching cheap, and lets it reach across the whole frame at any size.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.portable import SCALE_UNIT, look_up_by_area, round_up, scale_side
from vection.models.ops.resizing import average_pool, resize
from vection.models.ops.tensors import Side, size_of, to_float32

MULTIPLE = 16
"""Sides are multiples of this many pixels, so that they halve exactly.

The fine block halves the half-size image three times, and the coarse block halves its own image four times.
"""
COARSE_PIXELS = 2**19
"""A larger frame is treated as if it had about this many pixels, at the middle and the coarse level."""
_SHORTEST_SIDE = 32
"""In pixels of the encoder's image, so that even a tiny frame has a few cells."""
_LONGEST_SIDE = 2048
"""In the same pixels, so that a long, thin frame does not have too many."""

# For frames of each of these areas, the scale of the encoder's image. It is a half for the smallest.
_AREAS = np.round(COARSE_PIXELS * 2 ** np.arange(0, 7, 0.125)).astype(np.int32)
_SCALES = np.round(SCALE_UNIT / 2 * (COARSE_PIXELS / _AREAS) ** 0.5).astype(np.int32)


@dataclass(frozen=True)
class Pyramid:
    """A pair of frames at each size that Kestrel needs.

    Each tensor has both frames along the batch axis: [2·batch, height, width, 3], RGB, 0 to 1.

    Attributes:
        images: the frames, padded below and to the right; then at a half and at a quarter of that size.
        coarse: the encoder's image, at half of the size or less.
    """

    images: list[Tensor]
    coarse: Tensor


def build_pyramid(frame1: Tensor, frame2: Tensor) -> Pyramid:
    """Pad and shrink a pair of frames, 0 to 255, to each size that Kestrel needs."""
    full = to_float32(_pad_to_multiple(tf.concat([frame1, frame2], 0))) / 255
    half = average_pool(full)
    rows, columns = coarse_size(*size_of(full))
    quarter = average_pool(half)
    return Pyramid([full, half, quarter], resize(half, rows, columns))


def _pad_to_multiple(image: Tensor) -> Tensor:
    """Repeat the last row and column until both sides are multiples of `MULTIPLE`."""
    height, width = (round_up(side, MULTIPLE) for side in size_of(image))
    image = tf.concat([image, tf.tile(image[:, -1:], [1, MULTIPLE, 1, 1])], 1)[:, :height]
    return tf.concat([image, tf.tile(image[:, :, -1:], [1, 1, MULTIPLE, 1])], 2)[:, :, :width]


def coarse_size(height: Side, width: Side) -> list[Side]:
    """Choose the height and width of the encoder's image, for padded frames of this size."""
    scale = look_up_by_area(_SCALES, _AREAS, height, width)
    sides = [scale_side(side, scale, MULTIPLE) for side in (height, width)]
    if tf.is_tensor(scale):
        return [tf.minimum(tf.maximum(side, _SHORTEST_SIDE), _LONGEST_SIDE) for side in sides]
    return np.clip(sides, _SHORTEST_SIDE, _LONGEST_SIDE).tolist()
