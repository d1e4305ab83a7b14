"""Evidence from the frames themselves: the second is warped onto the first before it is encoded."""

from collections.abc import Callable

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.kestrel.block import Evidence
from vection.models.flow.kestrel.layers import conv
from vection.models.flow.matching import gradient_products, least_squares
from vection.models.ops.correlation import correlate, l2_normalise
from vection.models.ops.fusion import fused
from vection.models.ops.resizing import (
    average_pool,
    box_filter,
    channel_mean,
    channels_first,
    channels_last,
    normalise_contrast,
    resize,
    size_of,
    to_float32,
)
from vection.models.ops.warping import warp

RADIUS = 2
CELL = 4
"""In pixels of the image that is compared."""


class Comparison(keras.layers.Layer):
    def __init__(self, width: int) -> None:
        super().__init__(autocast=False)
        self.stem, self.features = conv(width, 4, 2, activation="relu"), conv(16, gain=1)
        self.context, self.warped = conv(width, 1, gain=0.5), conv(width, 1, gain=0.5, use_bias=False)
        self.built = True

    def of(self, images: Tensor, halves: Tensor) -> Callable[[Tensor], tuple[Evidence, Tensor]]:
        """The function from a flow, in cells, to its evidence and the block's context.

        Args:
            images, halves: two neighbours in `Pyramid.images`.
        """
        grey1, grey2 = tf.split(normalise_contrast(channel_mean(images)), 2)
        colour1, colour2 = tf.split(4 * halves - 2, 2)
        change = _pooled(tf.abs(grey2 - grey1))

        def encoded(grey: Tensor, colour: Tensor) -> tuple[Tensor, Tensor]:
            x = self.stem(tf.concat([tf.nn.space_to_depth(grey, 2), colour], -1))
            return x, l2_normalise(to_float32(self.features(x)))

        looks, first = encoded(grey1, colour1)
        context = self.context(looks)

        def compare(flow: Tensor) -> tuple[Evidence, Tensor]:
            grey, colour, cues, *steps = _align(grey1, grey2, colour1, colour2, flow)
            warped, second = encoded(grey, colour)
            evidence = Evidence(correlate(first, second, RADIUS), [cues, 2 * change], steps)
            return evidence, self.warped(warped) + context

        return compare


def _pooled(x: Tensor) -> Tensor:
    return tf.nn.avg_pool2d(x, CELL, CELL, "VALID")


@fused
def _align(grey1: Tensor, grey2: Tensor, colour1: Tensor, colour2: Tensor, flow: Tensor) -> list[Tensor]:
    """The second grey and colour images, warped; each cell's cues; and its two Lucas–Kanade steps."""
    flow = resize(CELL * flow, *size_of(grey1))
    grey, colour = warp(grey2, flow), warp(colour2, average_pool(flow) / 2)
    tint = tf.tanh(4 * average_pool(channel_mean(tf.abs(colour - colour1))))
    products = _pooled(gradient_products(grey1[..., 0], grey[..., 0]))
    steps, trusts = zip(*map(least_squares, (products, box_filter(products, 3))), strict=True)
    cues = channels_last(2 * tf.concat([*steps, *trusts, channels_first(tint)], 1))
    return [grey, colour, cues, *(channels_last(step / CELL) for step in steps)]
