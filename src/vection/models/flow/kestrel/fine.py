"""Evidence for the fine block. The second frame is warped onto the first before it is encoded."""

from collections.abc import Callable

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.kestrel.block import Evidence
from vection.models.flow.kestrel.layers import conv
from vection.models.flow.matching import gradient_products, least_squares
from vection.models.ops.correlation import correlate, l2_normalise
from vection.models.ops.fusion import fused
from vection.models.ops.portable import channel_mean, channels_first, channels_last
from vection.models.ops.resizing import average_pool, box_filter, normalise_contrast, resize
from vection.models.ops.tensors import size_of, to_float32
from vection.models.ops.warping import warp

RADIUS = 2
"""In cells: how far the fine block's cost volume reaches each way."""
CELL = 4
"""The side of a cell, in pixels of the images that are compared."""


class Comparison(keras.layers.Layer):
    """The small encoder that compares the first frame with the warped second one, for the fine block."""

    def __init__(self, width: int) -> None:
        super().__init__(autocast=False)
        self.stem = conv(width, 4, 2, activation="relu")
        self.features = conv(16, gain=1)
        self.context = conv(width, 1, gain=0.5)
        self.warped = conv(width, 1, gain=0.5, use_bias=False)
        self.built = True

    def prepare(self, images: Tensor, halves: Tensor) -> Callable[[Tensor], tuple[Evidence, Tensor]]:
        """Encode the first frame once, and return a function that compares the frames under any flow.

        Args:
            images: both frames at one size, from `Pyramid.images`. They are used in grey.
            halves: the same at half of that size. They give the colour.

        Returns:
            A function from a flow, in cells, to the evidence about it and the context for the block.
        """
        grey1, grey2, change_without_motion = _greys(images)
        colour1, colour2 = tf.split(4 * halves - 2, 2)
        appearance1, features1 = self._encode(grey1, colour1)
        context = self.context(appearance1)

        def compare(flow: Tensor) -> tuple[Evidence, Tensor]:
            grey, colour, cues, *steps = _align(grey1, grey2, colour1, colour2, flow)
            appearance2, features2 = self._encode(grey, colour)
            costs = correlate(features1, features2, RADIUS)
            evidence = Evidence(costs, [cues, 2 * change_without_motion], steps)
            return evidence, self.warped(appearance2) + context

        return compare

    def _encode(self, grey: Tensor, colour: Tensor) -> tuple[Tensor, Tensor]:
        """Encode one frame into each cell's appearance, and its unit-length features for matching."""
        appearance = self.stem(tf.concat([tf.nn.space_to_depth(grey, 2), colour], -1))
        return appearance, l2_normalise(to_float32(self.features(appearance)))


def _average_cells(x: Tensor) -> Tensor:
    """Average the pixels of each cell."""
    return tf.nn.avg_pool2d(x, CELL, CELL, "VALID")


@fused
def _greys(images: Tensor) -> list[Tensor]:
    """Return both frames in grey with their contrast normalised, and each cell's mean difference."""
    grey1, grey2 = tf.split(normalise_contrast(channel_mean(images)), 2)
    return [grey1, grey2, _average_cells(tf.abs(grey2 - grey1))]


@fused
def _align(grey1: Tensor, grey2: Tensor, colour1: Tensor, colour2: Tensor, flow: Tensor) -> list[Tensor]:
    """Warp the second frame by `flow`, which is in cells, and measure what still differs from the first.

    Returns:
        The warped grey image; the warped colour image; each cell's cues for the block; and two Lucas–Kanade
        steps in cells, one from the cell's own pixels and one from the 3×3 cells around it.
    """
    flow = resize(CELL * flow, *size_of(grey1))
    grey = warp(grey2, flow)
    colour = warp(colour2, average_pool(flow) / 2)
    colour_difference = tf.tanh(4 * average_pool(channel_mean(tf.abs(colour - colour1))))

    cell_products = _average_cells(gradient_products(grey1[..., 0], grey[..., 0]))
    window_products = box_filter(cell_products, 3)
    cell_step, cell_trust = least_squares(cell_products)
    window_step, window_trust = least_squares(window_products)

    planes = [cell_step, window_step, cell_trust, window_trust, channels_first(colour_difference)]
    cues = channels_last(2 * tf.concat(planes, 1))
    return [grey, colour, cues, channels_last(cell_step / CELL), channels_last(window_step / CELL)]
