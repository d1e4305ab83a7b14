"""Learning from footage alone, with a loss at every level of the pyramid."""

import tensorflow as tf
from pydantic import Field, NonNegativeFloat
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.losses import terms
from vection.models.loss import Batch, Loss, Terms
from vection.models.ops.resizing import to_float32
from vection.models.ops.truth import resize_area
from vection.models.ops.warping import in_frame, warp
from vection.params.section import Section

EDGE_FACTOR = 30


class CensusOptions(Section):
    smoothness: NonNegativeFloat = Field(1, description="Weight of edge-aware, second-order smoothness")


class Census(Loss):
    """UnFlow's census distance and smoothness (Meister, Hur and Roth 2018) on each estimate, at its own size.

    Comparing images corrects a flow only by a pixel or two, so the coarse estimates need a loss of their own.
    """

    Options = CensusOptions
    options: CensusOptions
    labels, reads = "none", ("clean1", "clean2", "usable1", "usable2")

    def __call__(self, network: FlowNetwork, batch: Batch, step: Tensor) -> Terms:
        estimates = network.estimates(batch["frame1"], batch["frame2"], training=True)
        images = [terms.grey(to_float32(batch[name]) / 255) for name in ("clean1", "clean2")]
        views = tf.concat([*images, batch["usable1"], batch["usable2"]], -1)
        census, smoothness = 0.0, 0.0
        for flow in estimates:
            image1, image2, usable1, usable2 = tf.split(resize_area(views, *flow.shape[1:3]), 4, -1)
            distance = (terms.census_distance(image1, warp(image2, flow)) + 0.01) ** 0.4
            census += terms.visible_mean(distance, in_frame(flow) * warp(usable2, flow), usable1)
            edges = terms.edge_weights(image1, EDGE_FACTOR)
            smoothness += terms.smoothness(flow, 2, tf.identity, edges, terms.all_of, usable1)
        return {"census": census, "smoothness": self.options.smoothness * smoothness}
