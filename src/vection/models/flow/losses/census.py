"""A loss that needs no labels: the census distance and smoothness, at every level of the pyramid."""

import tensorflow as tf
from pydantic import Field, NonNegativeFloat
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.losses import terms
from vection.models.loss import Batch, Loss, Terms
from vection.models.ops.tensors import to_float32
from vection.models.ops.truth import resize_area
from vection.models.ops.warping import in_frame, warp
from vection.params.section import Section

EDGE_FACTOR = 30
"""How quickly the smoothness term weakens with the image's gradient, for intensities from 0 to 1."""
_DISTANCE_FLOOR = 0.01
"""Added to the census distance, so that its power has a bounded gradient at 0."""
_DISTANCE_POWER = 0.4
"""It is under 1, so that pixels that cannot match count for less."""


class CensusOptions(Section):
    """The options under `loss.census` in params.yaml."""

    smoothness: NonNegativeFloat = Field(1, description="Weight of edge-aware, second-order smoothness")


class Census(Loss):
    """UnFlow's census distance and smoothness (Meister, Hur and Roth 2018) on each estimate, at its own size.

    Comparing images corrects a flow only by a pixel or two, so the coarse estimates need a loss of their own.
    """

    Options = CensusOptions
    options: CensusOptions
    labels = "none"
    reads = ("clean1", "clean2", "usable1", "usable2")

    def __call__(self, network: FlowNetwork, batch: Batch, step: Tensor) -> Terms:
        """Compute the census and smoothness losses, each summed over the network's flow estimates."""
        estimates = network.estimates(batch["frame1"], batch["frame2"], training=True)
        images = [terms.grey(to_float32(batch[name]) / 255) for name in ("clean1", "clean2")]
        views = tf.concat([*images, batch["usable1"], batch["usable2"]], -1)
        census = 0.0
        smoothness = 0.0
        for flow in estimates:
            image1, image2, usable1, usable2 = tf.split(resize_area(views, *flow.shape[1:3]), 4, -1)
            distance = terms.census_distance(image1, warp(image2, flow))
            penalty = (distance + _DISTANCE_FLOOR) ** _DISTANCE_POWER
            census += terms.visible_mean(penalty, in_frame(flow) * warp(usable2, flow), usable1)
            edges = terms.edge_weights(image1, EDGE_FACTOR)
            smoothness += terms.smoothness(flow, 2, tf.identity, edges, terms.all_of, usable1)
        return {"census": census, "smoothness": self.options.smoothness * smoothness}
