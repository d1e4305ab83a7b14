"""One update of an estimate: a recurrent unit weighs the evidence, and chooses how to move each cell."""

from dataclasses import dataclass, field

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.attention import affine_fill
from vection.models.flow.kestrel import mixing
from vection.models.flow.kestrel.layers import Hourglass, conv, soft_argmax
from vection.models.flow.uncertainty import flow_and_log_error, with_error
from vection.models.ops.portable import bounded_softmax, channels_first, channels_last, concat_and_pad
from vection.models.ops.tensors import to_float32, weighted_sum
from vection.models.ops.warping import in_frame

SHARPNESS = 12
"""A match's logit is this times the cosine of the two cells' features."""
_AFFINITY_CHANNELS = 3 + 13
"""What `affine_fill` takes for each cell: its three controls, and an embedding."""
_NUDGE_SCALE = 0.1
"""In cells per unit of the network's output. The nudge is a small free correction of the flow."""

# Before training, a cell takes each choice of flow in proportion to these weights.
_OWN_PRIOR = 1
_NO_MOTION_PRIOR = 0.005
_CANDIDATE_PRIOR = 0.2


@dataclass(frozen=True)
class Evidence:
    """What the frames say about the current flow, as the input of one update.

    Each tensor is [batch, rows, columns, channels], and flows are in cells.

    Attributes:
        costs: the cosine similarity at each of the block's `offsets` from the flow.
        cues: any other inputs for the recurrent unit.
        steps: small corrections of the flow. The block adds any fraction of each.
        candidates: flows that a cell may take instead of its own.
    """

    costs: Tensor
    cues: list[Tensor]
    steps: list[Tensor] = field(default_factory=list)
    candidates: list[Tensor] = field(default_factory=list)


@dataclass(frozen=True)
class Design:
    """The fixed settings of one of Kestrel's three recurrent update blocks.

    Attributes:
        offsets: [costs, 2], the (right, down) displacement of each channel of the costs.
        depth: the number of residual layers at half of the block's size.
        steps: how many steps its `Evidence` has.
        candidates: how many candidates its `Evidence` has.
        reaches: for each round of propagation, the distance in cells to the neighbours whose flow is mixed.
        fill_stride: an affine motion is fitted to one in so many rows and columns. With 0, there is no fit.
    """

    offsets: np.ndarray
    depth: int
    steps: int
    candidates: int
    reaches: tuple[int, ...]
    fill_stride: int


class Block(keras.layers.Layer):
    """The recurrent block that improves the estimate at one level. It has `width` hidden channels."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(autocast=False)
        self.design = design
        self.built = True
        candidates = design.candidates + (1 if design.fill_stride else 0)
        self._priors = np.array([_OWN_PRIOR, _NO_MOTION_PRIOR, *[_CANDIDATE_PRIOR] * candidates])
        self._head_channels = [
            2,  # The nudge.
            1,  # The change in the logarithm of the error.
            1 + design.steps,  # A gate for the step to the best match, and for each other step.
            len(self._priors),  # A logit for each choice of flow.
            mixing.NEIGHBOURS * len(design.reaches),  # The logits of each round of propagation.
        ]
        self.hourglass = Hourglass(width, design.depth)
        self.match = conv(len(design.offsets), 1, gain=0)
        self.head = conv(sum(self._head_channels), 1, gain=0)
        if design.fill_stride:
            self.affinity = conv(_AFFINITY_CHANNELS, 1, gain=0.05)

    def update(
        self, estimate: Tensor, evidence: Evidence, context: Tensor, hidden: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Improve an estimate once: take steps, choose among candidates, and mix with the neighbours.

        Args:
            estimate: [batch, rows, columns, 3], the flow and its error.
            evidence: what the frames say about that flow.
            context: [batch, rows, columns, width], features of what the frames show.
            hidden: the recurrent state, of the same shape.

        Returns:
            The new estimate, and the new recurrent state.
        """
        flow, log_error = flow_and_log_error(estimate)
        inputs = [2 * evidence.costs, *evidence.cues, log_error / 2, _flow_cues(flow, evidence.candidates)]
        joined = concat_and_pad([tf.cast(x, context.dtype) for x in inputs])
        hidden = self.hourglass(joined, context, hidden)

        controls = channels_first(to_float32(self.head(hidden)))
        nudge, error_change, gates, choice, propagation = tf.split(controls, self._head_channels, 1)
        log_error += channels_last(error_change)
        planes = self._take_steps(flow, evidence, hidden, gates) + _NUDGE_SCALE * nudge
        planes = self._choose(planes, log_error, evidence.candidates, hidden, choice)
        reaches = self.design.reaches
        for reach, logits in zip(reaches, tf.split(propagation, len(reaches), 1), strict=True):
            planes = mixing.propagate(planes, logits, reach)
        return with_error(channels_last(planes), log_error), hidden

    def _take_steps(self, flow: Tensor, evidence: Evidence, hidden: Tensor, gates: Tensor) -> Tensor:
        """Correct `flow` by learned fractions of the step to the best match and of the steps in `evidence`.

        `gates` and the result are planes: [batch, channels, rows, columns].
        """
        logits = SHARPNESS * evidence.costs + 2 * to_float32(self.match(hidden))
        to_best_match = soft_argmax(logits, self.design.offsets)
        steps = tf.stack([channels_first(step) for step in (to_best_match, *evidence.steps)], 2)
        return channels_first(flow) + weighted_sum(steps, tf.sigmoid(gates - 1))

    def _choose(
        self, planes: Tensor, log_error: Tensor, candidates: list[Tensor], hidden: Tensor, logits: Tensor
    ) -> Tensor:
        """Mix each cell's own flow with no motion, the `candidates` and any affine fit, as `logits` say.

        The own flow `planes`, `logits` and the result are [batch, channels, rows, columns].
        """
        choices = [planes, 0 * planes, *map(channels_first, candidates)]
        if self.design.fill_stride:
            estimate = tf.stop_gradient(with_error(channels_last(planes), log_error))
            flow, log_error = flow_and_log_error(estimate)
            filled = affine_fill(flow, log_error, to_float32(self.affinity(hidden)), self.design.fill_stride)
            choices.append(channels_first(filled))
        return weighted_sum(tf.stack(choices, 2), bounded_softmax(logits, self._priors))


class Upsampler(keras.layers.Layer):
    """Learned convex upsampling, which doubles the size of an estimate and keeps its edges sharp."""

    def __init__(self) -> None:
        super().__init__(autocast=False)
        self.head = conv(mixing.UPSAMPLING, 1, gain=0)
        self.built = True

    def doubled(self, estimate: Tensor, hidden: Tensor) -> Tensor:
        """Upsample an estimate to twice its size, in the new cells, guided by a block's `hidden` state."""
        planes = 2 * channels_first(estimate)
        logits = channels_first(to_float32(self.head(hidden)))
        return tf.nn.depth_to_space(channels_last(mixing.upsample(planes, logits)), 2)


def _flow_cues(flow: Tensor, candidates: list[Tensor]) -> Tensor:
    """Describe a flow to the recurrent unit, in channels of bounded size.

    They say how the flow differs from its neighbours', from no motion and from each candidate, once for
    small differences and once for large ones; and whether it stays in the frame.
    """
    planes = channels_first(flow)
    across = tf.pad(planes[..., 1:] - planes[..., :-1], [[0, 0], [0, 0], [0, 0], [0, 1]])
    down = tf.pad(planes[:, :, 1:] - planes[:, :, :-1], [[0, 0], [0, 0], [0, 1], [0, 0]])
    gaps = tf.concat([3 * across, 3 * down, planes, *(channels_first(x) - planes for x in candidates)], 1)
    small_gaps = tf.tanh(2 * gaps)
    large_gaps = 2 * tf.tanh(gaps / 6)
    return channels_last(tf.concat([small_gaps, large_gaps, channels_first(in_frame(flow))], 1))
