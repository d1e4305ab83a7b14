"""RAFT's loss (Teed and Deng 2020)."""

import tensorflow as tf
from pydantic import Field, PositiveFloat
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.loss import Batch, Loss, Terms
from vection.models.ops.resizing import resize_flow
from vection.models.ops.tensors import size_of, to_float32
from vection.params.section import Section


class RAFTLossOptions(Section):
    """The options under `loss.raft` in params.yaml."""

    gamma: float = Field(0.8, ge=0, le=1, description="Each estimate weighs this much of the next")
    max_flow: PositiveFloat = Field(400, description="Truth of this many pixels or more is ignored")


class RAFTLoss(Loss):
    """RAFT's loss: the absolute error of every estimate at full size, with more weight on later ones.

    As published, the mean is over all pixels, known or not, so sparse truth gives a smaller loss.
    """

    Options = RAFTLossOptions
    reads = ("flow",)

    def __call__(self, network: FlowNetwork, batch: Batch, step: Tensor) -> Terms:
        """Compute RAFT's loss: the L1 error of every flow estimate, summed with more weight on later ones.

        Each estimate weighs `gamma` times as much as the next. The result is one term, called `flow`.
        """
        squared = tf.reduce_sum(tf.square(batch["flow"]), -1, keepdims=True)
        valid = squared < self.options.max_flow**2  # This is also False for NaN.
        truth = tf.where(valid, batch["flow"], 0.0)
        total = 0.0
        for flow in network.estimates(batch["frame1"], batch["frame2"], training=True):
            error = tf.abs(resize_flow(to_float32(flow), *size_of(truth)) - truth)
            total = self.options.gamma * total + tf.reduce_mean(error * to_float32(valid), [1, 2, 3])
        return {"flow": total}
