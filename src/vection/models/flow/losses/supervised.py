"""Losses that compare estimates with the true flow, which may be dense or sparse."""

import keras
import numpy as np
import tensorflow as tf
from pydantic import Field, NonNegativeFloat, PositiveFloat
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.blocks import FLOW_SCALE
from vection.models.flow.losses import terms
from vection.models.loss import Batch, Loss, Terms, l2_term, masked_mean
from vection.models.ops.resizing import resize_flow
from vection.models.ops.truth import downsample_truth
from vection.params.section import Section

_SEQUENCE_FLOOR = 0.02
"""In an estimate's pixels. Smaller errors are rounded off, since the error has no gradient at 0."""
_CAFFE_EPSILON = 1e-2
"""What PWC-Net's authors add to the squared error under its root."""
_TINY_EPSILON = 1e-12
"""What is added otherwise: just enough to keep the gradient finite."""
_ROBUST_EPSILON = 0.01
"""The ε of PWC-Net's fine-tuning penalty, (|error| + ε)^q."""
_ROBUST_POWER = 0.4
"""Its q."""
_MIN_KNOWN_FRACTION = 2 / 3
"""In FlowNet's Caffe layer, a downsampled pixel has a truth if at least this much of its window has."""


def _pixel_size(flow: Tensor, truth: Tensor) -> list[float]:
    """Return how many pixels of the full-size `truth` one pixel of a coarser `flow` spans, as [x, y]."""
    return [truth.shape[2] / flow.shape[2], truth.shape[1] / flow.shape[1]]


def sequence_error(estimates: list[Tensor], truth: Tensor, power: float = 0.8) -> Tensor:
    """Sum the mean end-point errors of all estimates, each measured in its own pixels.

    Those units make all scales weigh alike.

    Args:
        estimates: flows of any sizes, each [batch, h, w, 2].
        truth: [batch, height, width, 2], NaN where unknown.
        power: the exponent of each pixel's error. Under 1, outliers count for less.

    Returns:
        [batch].
    """
    total = 0.0
    for flow in estimates:
        target, valid = downsample_truth(truth, *flow.shape[1:3])
        squared = tf.reduce_sum(tf.square(flow - target / _pixel_size(flow, truth)), -1, keepdims=True)
        error = terms.power(squared + _SEQUENCE_FLOOR**2, power / 2)
        total += masked_mean(error, valid)
    return total


class SequenceOptions(Section):
    """The options under `loss.sequence` in params.yaml."""

    power: PositiveFloat = Field(
        0.8, description="Exponent of the end-point error; under 1 forgives outliers"
    )


class Sequence(Loss):
    """The default flow loss: the end-point error of every estimate, plus any terms the network adds.

    Scout, for example, adds a term that trains its confidence.
    """

    Options = SequenceOptions
    reads = ("flow",)

    def __call__(self, network: FlowNetwork, batch: Batch, step: Tensor) -> Terms:
        """Compute the end-point error of all estimates as `flow`, beside the network's own loss terms."""
        estimates, own = network.supervised(batch["frame1"], batch["frame2"], batch["flow"], training=True)
        return {"flow": sequence_error(estimates, batch["flow"], self.options.power)} | own


class MultiscaleOptions(Section):
    """The options under `loss.multiscale` and `loss.finetune` in params.yaml."""

    weights: list[NonNegativeFloat] = Field(
        [0.32, 0.08, 0.02, 0.01, 0.005],
        min_length=1,
        description="For the model's last estimates, coarse to fine",
    )
    l2: NonNegativeFloat = Field(4e-4, description="Weight of half the kernels' squared norm")
    published: bool = Field(
        True,
        description="As the authors' Caffe code: a smoothed error, triangle-filtered truth, "
        "and no `l2` on transposed convolutions",
    )


class Multiscale(Loss):
    """PWC-Net's loss: end-point error, summed over the known pixels of each level."""

    Options = MultiscaleOptions
    options: MultiscaleOptions
    reads = ("flow",)

    def level_loss(self, flow: Tensor, truth: Tensor, finest: bool) -> Tensor:
        """Sum one estimate's end-point error over its known pixels, giving [batch].

        `finest` says whether it is the network's last estimate, which `Finetune` treats differently.
        """
        error, valid = self._error(flow, truth)
        floor = _CAFFE_EPSILON if self.options.published else _TINY_EPSILON
        return tf.reduce_sum(tf.sqrt(tf.reduce_sum(error * error, -1) + floor) * valid, [1, 2])

    def __call__(self, network: FlowNetwork, batch: Batch, step: Tensor) -> Terms:
        """Compute the weighted sum of the pyramid levels' errors as `flow`, and any weight decay as `l2`."""
        estimates = network.estimates(batch["frame1"], batch["frame2"], training=True)
        levels = zip(estimates[::-1], self.options.weights[::-1], strict=False)
        total = sum(
            weight * self.level_loss(flow, batch["flow"], finest=index == 0)
            for index, (flow, weight) in enumerate(levels)
        )
        found = {"flow": total} | l2_term(network, self.options.l2, total)
        if self.options.published and self.options.l2:
            # The authors do not decay their transposed convolutions.
            spared = (layer for layer in network.layers if isinstance(layer, keras.layers.Conv2DTranspose))
            found["l2"] -= self.options.l2 * sum(tf.nn.l2_loss(layer.kernel.value) for layer in spared)
        return found

    def _error(self, flow: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
        """Subtract the truth from one estimate, at the estimate's size.

        Returns:
            The difference, [batch, h, w, 2], in units of `FLOW_SCALE` full-size pixels; and a mask,
            [batch, h, w], that is 1 where the truth is known.
        """
        downsample = _triangle_downsample if self.options.published else downsample_truth
        target, valid = downsample(truth, *flow.shape[1:3])
        return (flow * _pixel_size(flow, truth) - target) / FLOW_SCALE, valid[..., 0]


class Finetune(Multiscale):
    """PWC-Net's fine-tuning loss, which gives outliers less weight.

    The paper applies it at every level. The `published` code applies it to the finest estimate alone,
    enlarged to full size, and keeps the end-point error for the others.
    """

    def level_loss(self, flow: Tensor, truth: Tensor, finest: bool) -> Tensor:
        """Sum a robust penalty on one estimate's absolute error over its known pixels, giving [batch]."""
        if self.options.published:
            if not finest:
                return super().level_loss(flow, truth, finest)
            flow = resize_flow(flow, *truth.shape[1:3])
        error, valid = self._error(flow, truth)
        penalty = terms.power(tf.reduce_sum(tf.abs(error), -1) + _ROBUST_EPSILON, _ROBUST_POWER)
        return tf.reduce_sum(penalty * valid, [1, 2])


def _triangle_downsample(truth: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """Shrink ground truth as FlowNet's Caffe layer does, and return it with a mask of where it is known.

    The corner pixels coincide. Each new pixel is a mean under a triangle that reaches to its neighbours,
    and it is unknown if over a third of that window is.
    """
    if truth.shape[1:3] == (height, width):
        return downsample_truth(truth, height, width)
    known_truth, known = downsample_truth(truth, *truth.shape[1:3])
    rows = _triangles(truth.shape[1], height)
    columns = _triangles(truth.shape[2], width)
    means = tf.einsum("yi,bijc->byjc", rows, tf.concat([known_truth, known], -1))
    means = tf.einsum("xj,byjc->byxc", columns, means)
    total = means[..., :-1]
    known_fraction = means[..., -1:]
    shrunk = tf.math.divide_no_nan(total, known_fraction)
    return shrunk, tf.cast(known_fraction >= _MIN_KNOWN_FRACTION, tf.float32)


def _triangles(old: int, new: int) -> np.ndarray:
    """Build the [new, old] matrix of triangular weights that shrinks a line of `old` pixels to `new`."""
    spacing = (old - 1) / max(new - 1, 1)
    weights = np.maximum(1 - np.abs(np.arange(old) / spacing - np.arange(new)[:, None]), 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
