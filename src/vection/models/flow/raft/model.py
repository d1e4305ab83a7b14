"""Encode both frames, correlate all pairs of pixels, and refine one flow field with a recurrent unit."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import keras
import tensorflow as tf
from pydantic import Field
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.raft.encoder import Encoder
from vection.models.flow.raft.update import ConvGRU, Head, MotionEncoder
from vection.models.ops.all_pairs import CorrelationPyramid
from vection.models.ops.resizing import Side, round_up, size_of, to_float32
from vection.models.ops.upsampling import convex_upsample, corner_upsample
from vection.params.section import ADJUSTABLE, Section

STRIDE = 8
LEVELS = 4
MIN_SIDE = STRIDE * 2 ** (LEVELS - 1)
"""Smaller frames would leave the coarsest correlations without a pixel."""


class RAFTOptions(Section):
    small: bool = Field(False, description="RAFT-small, with a fifth of the weights")
    iterations: Annotated[int, ADJUSTABLE] = Field(12, ge=1, le=256, description="Updates of the flow")
    training_iterations: Annotated[int | None, ADJUSTABLE] = Field(
        None, ge=1, le=64, description="Updates while training, if not as many"
    )
    freeze_batch_norm: Annotated[bool, ADJUSTABLE] = Field(
        False, description="Keep the context's statistics, as the authors do when they fine-tune"
    )


class State(NamedTuple):
    """At an eighth of the size. `flow` is in those pixels, and float32."""

    hidden: Tensor
    flow: Tensor


@keras.saving.register_keras_serializable("vection")
class RAFT(FlowNetwork):
    Options = RAFTOptions
    options: RAFTOptions

    def create_layers(self) -> None:
        small = self.options.small
        features, hidden, context, self.radius = (128, 96, 64, 3) if small else (256, 128, 128, 4)
        self.hidden_channels = hidden
        self.feature_encoder = Encoder(features, "instance", small)
        self.context_encoder = Encoder(hidden + context, None if small else "batch", small)
        self.motion_encoder = MotionEncoder(LEVELS * (2 * self.radius + 1) ** 2, small)
        sizes = [(3, 3)] if small else [(1, 5), (5, 1)]
        self.grus = [ConvGRU(hidden, context, self.motion_encoder.channels, size) for size in sizes]
        self.flow_head = Head(hidden, 128 if small else 256, 2, 3)
        self.mask_head = None if small else Head(hidden, 256, 9 * STRIDE**2, 1)

    def build(self, shapes: object) -> None:
        """The layers have their weights already."""

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        """The flow after each update, at the frames' size."""
        state, update = self._start(frame1, frame2, training)
        flows = []
        for _ in range(self.options.training_iterations or self.options.iterations):
            state = update(state)
            flows.append(self._full_size(state, *size_of(frame1)))
        return flows

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        """A loop in the graph keeps an export small, and only the last flow is enlarged."""
        state, update = self._start(frame1, frame2, training=False)
        _, state = tf.while_loop(
            lambda done, _: done < self.options.iterations,
            lambda done, state: (done + 1, update(state)),
            (0, state),
            parallel_iterations=1,
        )
        return self._full_size(state, *size_of(frame1))

    def _start(
        self, frame1: Tensor, frame2: Tensor, training: bool
    ) -> tuple[State, Callable[[State], State]]:
        """The state of no motion, and the function that updates a state once."""
        frames = _pad(to_float32(tf.concat([frame1, frame2], 0))) * (2 / 255) - 1
        features1, features2 = tf.split(self.feature_encoder(frames), 2)
        pyramid = CorrelationPyramid(features1, features2, LEVELS)
        measuring = training and not self.options.freeze_batch_norm
        encoded = self.context_encoder(tf.split(frames, 2)[0], training=measuring)
        hidden, context = encoded[..., : self.hidden_channels], encoded[..., self.hidden_channels :]
        biases = [gru.biases(tf.nn.relu(context)) for gru in self.grus]

        def update(state: State) -> State:
            hidden, flow = state.hidden, tf.stop_gradient(state.flow)
            motion = self.motion_encoder(pyramid.lookup(flow, self.radius), flow)
            for gru, bias in zip(self.grus, biases, strict=True):
                hidden = gru(hidden, motion, bias)
            return State(hidden, flow + to_float32(self.flow_head(hidden)))

        return State(tf.tanh(hidden), tf.zeros_like(hidden[..., :2], tf.float32)), update

    def _full_size(self, state: State, height: Side, width: Side) -> Tensor:
        """The flow in the frames' pixels, without the padding."""
        if self.mask_head:
            # The authors quarter the logits to balance the gradients of the two heads.
            flow = convex_upsample(STRIDE * state.flow, self.mask_head(state.hidden) / 4, STRIDE)
        else:
            flow = corner_upsample(STRIDE * state.flow, STRIDE)
        top, left = ((_padded(side) - side) // 2 for side in (height, width))
        return flow[:, top : top + height, left : left + width]


def _padded(side: Side) -> Side:
    return (max if isinstance(side, int) else tf.maximum)(round_up(side, STRIDE), MIN_SIDE)


def _pad(frames: Tensor) -> Tensor:
    """Repeat the border, equally on opposite sides, until the frames divide into whole cells."""
    for axis, side in enumerate(size_of(frames), 1):
        source = tf.range(_padded(side)) - (_padded(side) - side) // 2
        frames = tf.gather(frames, tf.minimum(tf.maximum(source, 0), side - 1), axis=axis)
    return frames
