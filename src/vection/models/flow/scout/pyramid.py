"""The image pyramid that the flow network Scout builds from a pair of frames.

The number of levels is fixed, so the graph needs no loop. Beyond half a megapixel the levels move further
apart instead, and the coarse ones stop growing. A scene is therefore matched alike at any size of frame.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.portable import SCALE_UNIT, look_up_by_area, scale_side
from vection.models.ops.resizing import average_pool, pad_to_even, resize
from vection.models.ops.tensors import Side, size_of, to_float32

LEVELS = 5
SEARCH_STRIDE = 3
"""The side of a cell of the search's grid, in pixels of the search's image."""
SEARCH_CELLS = 7000
"""The search's grid has at most about this many cells."""
_ORDINARY_AREA = 2**19
"""In pixels. For frames up to this area, each level is half of the one before."""
_LONGEST_SEARCH_SIDE = 1536
"""In pixels. Without this limit, a strip that is a few pixels high would have far too many cells."""

# For frames of each of these areas, `_SCALES` has a row: the scale of each level, and then the search's.
_AREAS = np.round(2 ** np.arange(16, 26, 0.125)).astype(np.int32)
_EXCESS = np.maximum(_AREAS / _ORDINARY_AREA, 1)[:, None] ** 0.5  # How many times too long the sides are.
# The excess is removed in equal steps over the first three levels.
_LEVEL_SCALES = 0.5 ** np.arange(1, LEVELS + 1) / _EXCESS ** np.array([1 / 3, 2 / 3, 1, 1, 1])
_SEARCH_SCALES = np.minimum(SEARCH_STRIDE * (SEARCH_CELLS / _AREAS) ** 0.5, 0.5)
_SCALES = np.round(SCALE_UNIT * np.column_stack([_LEVEL_SCALES, _SEARCH_SCALES])).astype(np.int32)

# These limit the sides in the same order, in pixels. The block halves its image twice, and the search halves
# its grid once.
_MULTIPLES = np.array([4] * LEVELS + [2 * SEARCH_STRIDE], np.int32)
_SHORTEST = np.array([16] * LEVELS + [4 * SEARCH_STRIDE], np.int32)
_LONGEST = np.array([2**20] * LEVELS + [_LONGEST_SEARCH_SIDE], np.int32)


@dataclass(frozen=True)
class Pyramid:
    """A pair of frames, resized to every resolution at which the flow network Scout works.

    Each tensor has both frames along the batch axis: [2·batch, height, width, 3], RGB, 0 to 1.

    Attributes:
        full: at full size, with the last row or column repeated where a side is odd.
        half: at half of that size.
        levels: for the update block, finest first, from half of the size down.
        search: for the search.
    """

    full: Tensor
    half: Tensor
    levels: list[Tensor]
    search: Tensor


def build_pyramid(frame1: Tensor, frame2: Tensor) -> Pyramid:
    """Build the image pyramid of the flow network Scout from a pair of frames with values of 0 to 255."""
    height, width = size_of(frame1)
    full = pad_to_even(to_float32(tf.concat([frame1, frame2], 0)) / 255)

    *level_sizes, search_size = level_and_search_sizes(height, width)
    half = average_pool(full)
    levels = []
    image = half
    for size in level_sizes:
        image = resize(image, *size)
        levels.append(image)
    # Each of the search's pixels averages four samples, since the finest level may be many times larger.
    rows, columns = search_size
    search = average_pool(resize(levels[0], 2 * rows, 2 * columns))
    return Pyramid(full, half, levels, search)


def level_and_search_sizes(height: Side, width: Side) -> list[tuple[Side, Side]]:
    """Choose the (height, width) of each level of Scout's image pyramid, finest first.

    One more size follows them: that of the images in which Scout searches for matches.
    """
    scales = look_up_by_area(_SCALES, _AREAS, height, width)

    def scaled(side: Side) -> list[Side]:
        sides = scale_side(side, scales, _MULTIPLES)
        if tf.is_tensor(sides):
            return tf.unstack(tf.minimum(tf.maximum(sides, _SHORTEST), _LONGEST), LEVELS + 1)
        return np.clip(sides, _SHORTEST, _LONGEST).tolist()

    return list(zip(scaled(height), scaled(width), strict=True))
