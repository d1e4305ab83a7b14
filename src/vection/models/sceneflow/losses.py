"""Losses against the true flow and disparities. Each of the three may be sparse, with its own holes."""

import tensorflow as tf
from pydantic import Field, NonNegativeFloat
from tensorflow import Tensor

from vection.core.tasks import SCENEFLOW
from vection.models.flow.blocks import FLOW_SCALE
from vection.models.flow.losses.supervised import MultiscaleOptions, SequenceOptions, sequence_error
from vection.models.loss import Batch, Loss, Terms, l2_term
from vection.models.ops.resizing import resize_flow
from vection.models.ops.truth import downsample_truth
from vection.models.sceneflow.base import CHANNELS, SceneFlowNetwork, as_flow


class DwarfLossOptions(MultiscaleOptions):
    """The options under `loss.multiscale` in params.yaml, for the scene-flow task."""

    flow: NonNegativeFloat = Field(0.5, description="Weight of flow; each disparity has 1")
    upsample: bool = Field(False, description="Enlarge estimates to meet the truth, rather than shrink it")
    published: bool = Field(
        True,
        description="As the authors' code: `l2` weighs the whole squared norm, biases too, "
        "and `upsample` resizes as TensorFlow 1 did",
    )


class Multiscale(Loss):
    """DWARF's loss: absolute error, summed over the known pixels of each level."""

    Options = DwarfLossOptions
    options: DwarfLossOptions

    def __call__(self, network: SceneFlowNetwork, batch: Batch, step: Tensor) -> Terms:
        """Compute the multi-scale error of the flow and of each disparity, and any weight decay as `l2`."""
        height, width = batch["flow"].shape[1:3]
        estimates = network.estimates([batch[name] for name in SCENEFLOW.inputs], training=True)
        terms: Terms = dict.fromkeys(CHANNELS, 0.0)
        for estimate, weight in zip(estimates[::-1], self.options.weights[::-1], strict=False):
            if self.options.upsample:
                estimate = resize_flow(estimate, height, width, half_pixel=not self.options.published)
            rows, columns = estimate.shape[1:3]
            in_full_size_pixels = estimate * [
                width / columns,
                height / rows,
                width / columns,
                width / columns,
            ]
            for name, channels in CHANNELS.items():
                target, valid = downsample_truth(batch[name], rows, columns)
                error = tf.abs(in_full_size_pixels[..., channels] - target) / FLOW_SCALE
                terms[name] += weight * tf.reduce_sum(error * valid, [1, 2, 3])
        terms["flow"] *= self.options.flow
        if self.options.published and self.options.l2:
            squares = tf.add_n(
                [tf.reduce_sum(tf.square(weight.value)) for weight in network.trainable_weights]
            )
            return terms | {"l2": self.options.l2 * squares * tf.ones_like(terms["flow"])}
        return terms | l2_term(network, self.options.l2, terms["flow"])


class Sequence(Loss):
    """A scene-flow loss: the end-point error of every estimate of the flow and of each disparity.

    It is the flow task's `sequence` loss, applied to each of them.
    """

    Options = SequenceOptions

    def __call__(self, network: SceneFlowNetwork, batch: Batch, step: Tensor) -> Terms:
        """Compute the errors of the flow and disparity estimates, beside the network's own loss terms."""
        estimates, own = network.supervised([batch[name] for name in SCENEFLOW.inputs], batch, training=True)
        terms = {}
        for output, flows in estimates.items():
            terms[output] = sequence_error(flows, as_flow(output, batch[output]), self.options.power)
        return terms | own
