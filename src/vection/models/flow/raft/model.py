"""RAFT's forward pass: encode both frames, correlate all pairs of pixels, and refine one flow recurrently."""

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
from vection.models.ops.portable import round_up
from vection.models.ops.tensors import Side, size_of, to_float32
from vection.models.ops.upsampling import convex_upsample, corner_upsample
from vection.params.section import ADJUSTABLE, Section

STRIDE = 8
"""The side of a cell, in pixels. Features and flow have one value for each cell."""
LEVELS = 4
"""The number of levels of the correlation pyramid."""
MIN_SIDE = STRIDE * 2 ** (LEVELS - 1)
"""In pixels. Smaller frames are padded, or the coarsest correlations would not have a single cell."""


class RAFTOptions(Section):
    """The options under `model.raft` in params.yaml."""

    small: bool = Field(False, description="RAFT-small, with a fifth of the weights")
    iterations: Annotated[int, ADJUSTABLE] = Field(12, ge=1, le=256, description="Updates of the flow")
    training_iterations: Annotated[int | None, ADJUSTABLE] = Field(
        None, ge=1, le=64, description="Updates while training, if not as many"
    )
    freeze_batch_norm: Annotated[bool, ADJUSTABLE] = Field(
        False, description="Keep the context's statistics, as the authors do when they fine-tune"
    )


class State(NamedTuple):
    """RAFT's recurrent state: the GRU's hidden state and the float32 flow, both at 1/8 size.

    The flow is in pixels of that size.
    """

    hidden: Tensor
    flow: Tensor


@keras.saving.register_keras_serializable("vection")
class RAFT(FlowNetwork):
    """RAFT: a recurrent unit refines the flow by looking up correlations between all pairs of cells."""

    Options = RAFTOptions
    options: RAFTOptions

    def create_layers(self) -> None:
        """Create the feature and context encoders and the update operator, in the published sizes."""
        small = self.options.small
        features = 128 if small else 256
        hidden = 96 if small else 128
        context = 64 if small else 128
        self.radius = 3 if small else 4
        self.hidden_channels = hidden
        self.feature_encoder = Encoder(features, "instance", small)
        self.context_encoder = Encoder(hidden + context, None if small else "batch", small)
        self.motion_encoder = MotionEncoder(LEVELS * (2 * self.radius + 1) ** 2, small)
        sizes = [(3, 3)] if small else [(1, 5), (5, 1)]
        self.grus = [ConvGRU(hidden, context, self.motion_encoder.channels, size) for size in sizes]
        self.flow_head = Head(hidden, 128 if small else 256, 2, 3)
        self.mask_head = None if small else Head(hidden, 256, 9 * STRIDE**2, 1)

    def build(self, shapes: object) -> None:
        """Override Keras's `build` to do nothing, since RAFT's layers already have their weights."""

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        """Return the flow after each update, enlarged to the frames' size."""
        state, update = self._start(frame1, frame2, training)
        flows = []
        for _ in range(self.options.training_iterations or self.options.iterations):
            state = update(state)
            flows.append(self._full_size(state, *size_of(frame1)))
        return flows

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        """Predict the flow at the frames' size.

        The updates are a loop in the graph, which keeps an export small, and only the last flow is enlarged.
        """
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
        """Encode and correlate the frames, and return RAFT's initial state and its update function."""
        frames = _pad(to_float32(tf.concat([frame1, frame2], 0))) * (2 / 255) - 1
        features1, features2 = tf.split(self.feature_encoder(frames), 2)
        pyramid = CorrelationPyramid(features1, features2, LEVELS)
        use_batch_statistics = training and not self.options.freeze_batch_norm
        encoded = self.context_encoder(tf.split(frames, 2)[0], training=use_batch_statistics)
        hidden = encoded[..., : self.hidden_channels]
        context = encoded[..., self.hidden_channels :]
        biases = [gru.biases(tf.nn.relu(context)) for gru in self.grus]

        def update(state: State) -> State:
            hidden = state.hidden
            flow = tf.stop_gradient(state.flow)
            motion = self.motion_encoder(pyramid.lookup(flow, self.radius), flow)
            for gru, bias in zip(self.grus, biases, strict=True):
                hidden = gru(hidden, motion, bias)
            return State(hidden, flow + to_float32(self.flow_head(hidden)))

        return State(tf.tanh(hidden), tf.zeros_like(hidden[..., :2], tf.float32)), update

    def _full_size(self, state: State, height: Side, width: Side) -> Tensor:
        """Upsample RAFT's 1/8-size flow to the frames' size and pixel units, and crop off the padding."""
        if self.mask_head:
            # The authors quarter the logits to balance the gradients of the two heads.
            flow = convex_upsample(STRIDE * state.flow, self.mask_head(state.hidden) / 4, STRIDE)
        else:
            flow = corner_upsample(STRIDE * state.flow, STRIDE)
        top, left = ((_padded(side) - side) // 2 for side in (height, width))
        return flow[:, top : top + height, left : left + width]


def _padded(side: Side) -> Side:
    """Return the length of a side after padding: a whole number of cells, and at least `MIN_SIDE`."""
    whole_cells = round_up(side, STRIDE)
    if isinstance(whole_cells, int):
        return max(whole_cells, MIN_SIDE)
    return tf.maximum(whole_cells, MIN_SIDE)


def _pad(frames: Tensor) -> Tensor:
    """Pad frames to a multiple of RAFT's stride, by repeating the border equally on opposite sides."""
    for axis, side in enumerate(size_of(frames), 1):
        source = tf.range(_padded(side)) - (_padded(side) - side) // 2
        frames = tf.gather(frames, tf.minimum(tf.maximum(source, 0), side - 1), axis=axis)
    return frames
