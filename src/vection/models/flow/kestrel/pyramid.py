"""The sizes at which Kestrel looks at a pair.

The fine block works on the frames themselves and on their halves. The coarser blocks get a copy of bounded
size, so matching every cell with every other stays cheap, and their reach is the whole frame at any size.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.resizing import (
    Side,
    average_pool,
    resize,
    round_up,
    size_of,
    to_float32,
)

MULTIPLE = 16
"""The fine block halves the half-size image three times, and the coarse one halves its own four times."""
COARSE_PIXELS = 2**19
"""Larger frames are shrunk to about this many pixels for the coarse levels."""
_SHORTEST, _LONGEST = 32, 2048

# Scales are looked up by area, and applied in integers, so that every runtime gets the same sizes.
_UNIT = 1024
_AREAS = np.round(COARSE_PIXELS * 2 ** np.arange(0, 7, 0.125)).astype(np.int32)
_SCALES = np.round(_UNIT / 2 * (COARSE_PIXELS / _AREAS) ** 0.5).astype(np.int32)


@dataclass(frozen=True)
class Pyramid:
    """Both frames along the batch axis: [2·batch, height, width, 3], RGB, 0 to 1.

    Attributes:
        images: the frames, padded below and to the right; then at a half and at a quarter of that size.
        coarse: what the encoder sees: half of the size, or less.
    """

    images: list[Tensor]
    coarse: Tensor


def build_pyramid(frame1: Tensor, frame2: Tensor) -> Pyramid:
    full = to_float32(padded(tf.concat([frame1, frame2], 0))) / 255
    half = average_pool(full)
    rows, columns = coarse_size(*size_of(full))
    return Pyramid([full, half, average_pool(half)], resize(half, rows, columns))


def padded(image: Tensor) -> Tensor:
    """With the last row and column repeated up to the next `MULTIPLE`."""
    height, width = (round_up(side, MULTIPLE) for side in size_of(image))
    image = tf.concat([image, tf.tile(image[:, -1:], [1, MULTIPLE, 1, 1])], 1)[:, :height]
    return tf.concat([image, tf.tile(image[:, :, -1:], [1, 1, MULTIPLE, 1])], 2)[:, :, :width]


def coarse_size(height: Side, width: Side) -> list[Side]:
    known = isinstance(height, int) and isinstance(width, int)
    maths = np if known else tf
    larger = height * width > _AREAS[:-1]
    scale = _SCALES[larger.sum()] if known else tf.gather(_SCALES, tf.reduce_sum(tf.cast(larger, tf.int32)))
    nearest = [
        (side * scale + MULTIPLE * _UNIT // 2) // (MULTIPLE * _UNIT) * MULTIPLE for side in (height, width)
    ]
    sides = [maths.minimum(maths.maximum(side, _SHORTEST), _LONGEST) for side in nearest]
    return [int(side) for side in sides] if known else sides
