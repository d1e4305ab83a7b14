"""Losses against true flow, dense or sparse."""

import keras
import numpy as np
import tensorflow as tf
from pydantic import Field, NonNegativeFloat, PositiveFloat
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.blocks import FLOW_SCALE
from vection.models.loss import Batch, Loss, Terms, l2_term, masked_mean
from vection.models.ops.resizing import resize_flow
from vection.models.ops.truth import downsample_truth
from vection.params.section import Section


def _ratio(flow: Tensor, truth: Tensor) -> list[float]:
    """Full-size pixels in each of `flow`'s pixels, along (x, y)."""
    return [truth.shape[2] / flow.shape[2], truth.shape[1] / flow.shape[1]]


def sequence_error(estimates: list[Tensor], truth: Tensor, power: float = 0.8) -> Tensor:
    """[batch]: every estimate's mean error, each in its own pixels, so that all scales weigh alike."""
    total = 0.0
    for flow in estimates:
        target, valid = downsample_truth(truth, *flow.shape[1:3])
        squared = tf.reduce_sum(tf.square(flow - target / _ratio(flow, truth)), -1, keepdims=True)
        error = tf.exp(power / 2 * tf.math.log(squared + 0.02**2))  # `Pow` is not vectorised.
        total += masked_mean(error, valid)
    return total


class SequenceOptions(Section):
    power: PositiveFloat = Field(
        0.8, description="Exponent of the end-point error; under 1 forgives outliers"
    )


class Sequence(Loss):
    """Every estimate's error; and what else the network learns from true flow, such as its confidence."""

    Options = SequenceOptions
    reads = ("flow",)

    def __call__(self, network: FlowNetwork, batch: Batch, step: Tensor) -> Terms:
        estimates, own = network.supervised(batch["frame1"], batch["frame2"], batch["flow"], training=True)
        return {"flow": sequence_error(estimates, batch["flow"], self.options.power)} | own


class MultiscaleOptions(Section):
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
        """[batch], before the level's weight."""
        error, valid = self._error(flow, truth)
        floor = 1e-2 if self.options.published else 1e-12
        return tf.reduce_sum(tf.sqrt(tf.reduce_sum(error * error, -1) + floor) * valid, [1, 2])

    def __call__(self, network: FlowNetwork, batch: Batch, step: Tensor) -> Terms:
        estimates = network.estimates(batch["frame1"], batch["frame2"], training=True)
        levels = zip(estimates[::-1], self.options.weights[::-1], strict=False)
        total = sum(
            weight * self.level_loss(flow, batch["flow"], finest=index == 0)
            for index, (flow, weight) in enumerate(levels)
        )
        terms = {"flow": total} | l2_term(network, self.options.l2, total)
        if self.options.published and self.options.l2:
            spared = (layer for layer in network.layers if isinstance(layer, keras.layers.Conv2DTranspose))
            terms["l2"] -= self.options.l2 * sum(tf.nn.l2_loss(layer.kernel.value) for layer in spared)
        return terms

    def _error(self, flow: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, h, w, 2], in units of `FLOW_SCALE` full-size pixels; and [batch, h, w], 1 where known."""
        downsample = _triangle_downsample if self.options.published else downsample_truth
        target, valid = downsample(truth, *flow.shape[1:3])
        return (flow * _ratio(flow, truth) - target) / FLOW_SCALE, valid[..., 0]


class Finetune(Multiscale):
    """PWC-Net's fine-tuning loss, which gives outliers less weight.

    The paper applies it at every level. The `published` code applies it to the finest estimate alone,
    enlarged to full size, and keeps the end-point error for the others.
    """

    def level_loss(self, flow: Tensor, truth: Tensor, finest: bool) -> Tensor:
        if self.options.published:
            if not finest:
                return super().level_loss(flow, truth, finest)
            flow = resize_flow(flow, *truth.shape[1:3])
        error, valid = self._error(flow, truth)
        return tf.reduce_sum((tf.reduce_sum(tf.abs(error), -1) + 0.01) ** 0.4 * valid, [1, 2])


def _triangle_downsample(truth: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """As `downsample_truth`, in the way of FlowNet's Caffe layer.

    The corner pixels coincide, each new pixel is a mean under a triangle that reaches to its
    neighbours, and it is unknown if over a third of that is.
    """
    if truth.shape[1:3] == (height, width):
        return downsample_truth(truth, height, width)
    known_truth, known = downsample_truth(truth, *truth.shape[1:3])
    rows, columns = _triangles(truth.shape[1], height), _triangles(truth.shape[2], width)
    means = tf.einsum("yi,bijc->byjc", rows, tf.concat([known_truth, known], -1))
    means = tf.einsum("xj,byjc->byxc", columns, means)
    total, share = means[..., :-1], means[..., -1:]
    return tf.math.divide_no_nan(total, share), tf.cast(share >= 2 / 3, tf.float32)


def _triangles(old: int, new: int) -> np.ndarray:
    """[new, old]: each new pixel's weights, which add up to 1."""
    spacing = (old - 1) / max(new - 1, 1)
    weights = np.maximum(1 - np.abs(np.arange(old) / spacing - np.arange(new)[:, None]), 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
