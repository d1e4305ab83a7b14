"""The compact flow network: one small update block, shared by every level of an image pyramid.

Because the levels share their weights, small crops teach every scale, and a larger image simply
gets more levels.
"""

from collections.abc import Callable
from typing import Annotated, Any

import keras
import numpy as np
import tensorflow as tf
from pydantic import Field, PositiveInt
from tensorflow import Tensor

from vection.models.flow import matching
from vection.models.flow.base import FlowNetwork
from vection.models.ops.correlation import correlate, l2_normalise
from vection.models.ops.fusion import fused
from vection.models.ops.portable import channels_first, channels_last
from vection.models.ops.resizing import average_pool, box_filter, normalise_contrast, resize, resize_flow
from vection.models.ops.tensors import Side, size_of, to_float32
from vection.models.ops.warping import in_frame, warp
from vection.params.section import ADJUSTABLE, Section

COARSEST_SIDE = 16
"""Levels are added while the shorter side stays at least this many pixels long."""
MAX_LEVELS = 9
MEMORY_CHANNELS = 16
"""The channels of the first frame's appearance, and so of the `memory` that an update may add to it."""


class CompactOptions(Section):
    """The options under `model.compact` in params.yaml."""

    width: PositiveInt = Field(48, description="Channels of the update block")
    repeats: Annotated[PositiveInt, ADJUSTABLE] = Field(
        3, description="Updates per level when predicting; the finest level gets one"
    )
    training_updates: Annotated[tuple[PositiveInt, ...], ADJUSTABLE] = Field(
        (1, 2, 2),
        min_length=1,
        max_length=MAX_LEVELS,
        description="Updates per level when training, finest first",
    )


def conv(width: int, size: int = 3, stride: int = 1, **options: Any) -> keras.Layer:
    """Create a convolution with `width` output channels, and a ReLU unless `activation` says otherwise."""
    return keras.layers.Conv2D(width, size, stride, "same", **{"activation": "relu", **options})


@keras.saving.register_keras_serializable("vection")
class Compact(FlowNetwork):
    """A small flow network that runs one update block at every level of an image pyramid."""

    Options = CompactOptions
    options: CompactOptions

    def create_layers(self) -> None:
        """Create the layers that update a flow: two small encoders, a two-level U-Net and an output head."""
        width = self.options.width
        self.encoder = keras.Sequential([conv(16, 4, 2), conv(16, activation=None)])
        self.appearance = conv(MEMORY_CHANNELS, 4, 2)
        self.local = keras.Sequential([conv(width, 1), conv(width)])
        self.context = keras.Sequential([conv(width, 3, 2), conv(width), conv(4 * 16, 1)])
        self.merge = conv(width)
        self.head = conv(matching.CONTROLS, 1, activation=None, kernel_initializer="zeros")

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        """Return the flow after each of training's updates, from the coarsest level to the finest."""
        return self._unrolled(_pyramid(frame1, frame2), self.options.training_updates)

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        """Predict the flow at the frames' size, with as many pyramid levels as that size allows."""
        height, width = size_of(frame1)
        pyramid = _pyramid(frame1, frame2)
        updates = (1, *[self.options.repeats] * (MAX_LEVELS - 1))
        # A frame gets one more level for each of these lengths that its shorter side reaches.
        thresholds = COARSEST_SIDE * 2 ** np.arange(1, MAX_LEVELS, dtype=np.int32)
        if isinstance(height, int) and isinstance(width, int):
            coarsest = int(np.sum(min(height, width) >= thresholds))
            flow = self._unrolled(pyramid, updates[: coarsest + 1])[-1]
        else:
            coarsest = tf.reduce_sum(tf.cast(tf.minimum(height, width) >= thresholds, tf.int32))
            flow = self._looped(pyramid, tf.constant(updates), coarsest)
        return resize_flow(flow, height, width)

    def _unrolled(self, pyramid: list[Tensor], updates: tuple[int, ...]) -> list[Tensor]:
        """Refine the flow from coarse to fine over an image pyramid, and return it after each update.

        `updates` holds the number of updates at each level, finest first. The frames' size must be known.
        """
        flows = [_no_motion(pyramid[len(updates) - 1])]
        for frames, count in reversed(list(zip(pyramid, updates, strict=False))):
            update = self.updater(frames)
            flow = resize_flow(flows[-1], *size_of(frames))
            for _ in range(count):
                flow, _ = update(flow)
                flows.append(flow)
        return flows[1:]

    def _looped(self, pyramid: list[Tensor], updates: Tensor, coarsest: Tensor) -> Tensor:
        """Refine the flow from coarse to fine in a graph loop, for frames of unknown size, and return it.

        The graph learns the index of the `coarsest` level only when it runs.
        """
        # A loop cannot index a list of differently sized tensors, so they are laid end to end.
        shapes = tf.stack([tf.shape(frames) for frames in pyramid])
        pixels = tf.concat([tf.reshape(channels_first(frames), [-1]) for frames in pyramid], 0)
        lengths = tf.reduce_prod(shapes, 1)
        ends = tf.cumsum(lengths)

        def refine(level: Tensor, flow: Tensor) -> Tensor:
            planes = pixels[ends[level] - lengths[level] : ends[level]]
            frames = channels_last(tf.reshape(planes, [-1, 3, shapes[level, 1], shapes[level, 2]]))
            update = self.updater(frames)
            return _count_down(updates[level], lambda _, x: update(x)[0], resize_flow(flow, *size_of(frames)))

        return _count_down(coarsest + 1, refine, _no_motion(pyramid[-1]))

    def updater(self, frames: Tensor) -> Callable[..., tuple[Tensor, Tensor]]:
        """Encode the first frame of one pyramid level, and return a function that improves a flow there.

        Args:
            frames: [2·batch, height, width, 3], both frames along the batch axis, 0 to 1.

        Returns:
            `update(flow, memory=None)`, which returns the new flow and the block's last hidden layer. Flows
            are [batch, height, width, 2]. The hidden layer and `memory`, which is a further input with
            `MEMORY_CHANNELS`, have half of that size.
        """
        image1, image2 = tf.split(normalise_contrast(frames), 2)
        features = self.encoder(image1)
        appearance = self.appearance(4 * tf.split(frames, 2)[0] - 2)

        def update(flow: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
            # Warping the image, rather than its features, gathers only three channels and needs no gradient.
            warped, flow, step, cues = _align(image1, image2, tf.stop_gradient(flow))
            costs = _similarity(features, self.encoder(warped))
            evidence = [tf.cast(x, appearance.dtype) for x in (costs, cues)]
            seen = appearance if memory is None else appearance + memory
            hidden = self.local(tf.concat([*evidence, seen], -1))
            context = tf.nn.depth_to_space(self.context(hidden), 2)
            hidden = self.merge(tf.concat([hidden, context], -1))
            return matching.decode(flow, costs, step, self.head(hidden)), hidden

        return update


def _count_down(count: Tensor, step: Callable[[Tensor, Tensor], Tensor], flow: Tensor) -> Tensor:
    """Apply `flow = step(index, flow)` for each index from `count - 1` to 0, as a loop in the graph."""
    _, planes = tf.while_loop(
        lambda index, _: index >= 0,
        lambda index, planes: (index - 1, channels_first(step(index, channels_last(planes)))),
        (count - 1, channels_first(flow)),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, 2, None, None])),
    )
    return channels_last(planes)


def _pyramid(frame1: Tensor, frame2: Tensor) -> list[Tensor]:
    """Build an image pyramid of both frames, stacked along the batch axis and scaled to 0 to 1.

    The first level is about full size, and each further level is half the size of the one before.
    """

    height, width = size_of(frame1)
    levels = [tf.concat([to_float32(frame1), to_float32(frame2)], 0) / 255]
    for level in range(MAX_LEVELS):
        levels.append(resize(levels[-1], _level_side(height, level), _level_side(width, level)))
    return levels[1:]


def _level_side(full: Side, level: int) -> Side:
    """Return an image's height or width at pyramid `level`, rounded to a multiple of 4 and at least 8.

    Each level halves it. It must be a multiple of 4 because the network halves each level twice more.
    """
    quarters = (full + 2 * 2**level) // (4 * 2**level)
    if isinstance(quarters, int):
        return 4 * max(2, quarters)
    return 4 * tf.maximum(2, quarters)


def _no_motion(frames: Tensor) -> Tensor:
    """Make a flow of zeros for one level of the pyramid."""
    return tf.zeros_like(tf.split(frames, 2)[0][..., :2])


@fused
def _align(image1: Tensor, image2: Tensor, flow: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Warp `image2` by `flow`, and measure what still differs from `image1`.

    Returns:
        The warped image; and at half size the flow, its Lucas–Kanade step, and 8 channels of cues.
    """
    inside = in_frame(flow)
    warped = warp(image2, flow) * inside
    step, trust = matching.lucas_kanade(image1, warped)
    flow = average_pool(flow)
    roughness = tf.tanh((flow - box_filter(flow, 5)) / 2)
    return warped, flow, step, tf.concat([step, trust, average_pool(inside), roughness], -1)


@fused
def _similarity(first: Tensor, second: Tensor) -> Tensor:
    """Compute the cost volume of cosine similarities between two images' features."""
    return correlate(l2_normalise(to_float32(first)), l2_normalise(to_float32(second)), matching.RADIUS)
