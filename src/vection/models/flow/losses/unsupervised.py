"""The loss of "Back to Basics" (Yu, Harley and Derpanis 2016): brightness constancy and smoothness."""

import numpy as np
import tensorflow as tf
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.flownets import MEAN_COLOUR as PUBLISHED_MEAN
from vection.models.flow.losses import terms
from vection.models.loss import Batch, Loss, Terms, l2_term
from vection.models.ops.fusion import fused, opaque
from vection.models.ops.resizing import resize_flow
from vection.models.ops.tensors import squared_length, to_float32
from vection.models.ops.truth import resize_area
from vection.models.ops.warping import in_frame, warp
from vection.params.section import Section, UnitInterval

MEAN_COLOUR = (0.449, 0.431, 0.411)
"""Subtracted from RGB images, 0 to 1, before they are compared. `PUBLISHED_MEAN` has more digits."""
PUBLISHED_GREY = (0.2989, 0.587, 0.114)
"""The weights of red, green and blue in the authors' grey."""
_RESPONSE_POWER = 0.7
"""The exponent of the local response normalisation that comes before the photometric term."""


class Term(Section):
    """A generalised Charbonnier penalty: weight · ((scale·x)² + 0.001²)^robustness."""

    enabled: bool = True
    scale: PositiveFloat
    robustness: PositiveFloat
    weight: NonNegativeFloat

    def __call__(self, x: Tensor) -> Tensor:
        """Apply the weighted penalty to each value of `x`."""
        return self.weight * terms.charbonnier(x, self.scale, self.robustness)


class Backward(Section):
    """The options that phase in a loss on the backward flow (second frame to first) during training."""

    enabled: bool = Field(False, description="Also run from the second frame to the first")
    start: NonNegativeInt = Field(150_000, description="The backward weight is 0 until this step")
    every: PositiveInt = Field(10_000, description="Then it rises, and again after each such number of steps")
    rise: UnitInterval = Field(0.1, description="By this much")
    limit: UnitInterval = Field(0.5, description="Up to this; the forward direction has the remainder")

    def weight(self, step: Tensor) -> Tensor:
        """Return the weight of the loss on the backward flow (second frame to first) at a training step."""
        return tf.clip_by_value(self.rise * (tf.floor((step - self.start) / self.every) + 1), 0, self.limit)


class UnsupervisedOptions(Section):
    """The options under `loss.unsupervised` in params.yaml."""

    photometric: Term = Field(Term(scale=360, robustness=0.53, weight=1), description="Brightness constancy")
    gradient: Term = Field(
        Term(enabled=False, scale=255, robustness=0.46, weight=6.408), description="Image-gradient constancy"
    )
    smoothness: Term = Field(
        Term(scale=3.5, robustness=0.28, weight=0.64), description="First-order smoothness"
    )
    asymmetric: Term = Field(
        Term(scale=1.8, robustness=0.9, weight=0.64),
        description="Spreads flow to pixels that leave the frame",
    )
    second_order: Term = Field(
        Term(enabled=False, scale=1, robustness=0.21, weight=0.53), description="Second-order smoothness"
    )
    edge_aware: bool = Field(False, description="Weaken smoothness at image edges")
    edge_factor: NonNegativeFloat = Field(6.5, description="The factor in that weight's exponent")
    backward: Backward = Backward()
    border: float = Field(
        0.1, ge=0, lt=0.5, description="Fraction of each side hidden from the network and the loss"
    )
    levels: PositiveInt = Field(1, description="How many of the model's last estimates have a loss")
    l2: NonNegativeFloat = Field(0, description="Weight of half the kernels' squared norm")
    published: bool = Field(
        True,
        description="As the authors' code: one penalty on the x and y differences together, "
        "and means over all pixels, masked ones as zero",
    )


class Unsupervised(Loss):
    """A loss without labels: the warped second frame must match the first, and the flow must be smooth."""

    Options = UnsupervisedOptions
    options: UnsupervisedOptions
    labels = "none"
    reads = ("clean1", "clean2", "usable1", "usable2")

    def __call__(self, network: FlowNetwork, batch: Batch, step: Tensor) -> Terms:
        """Compute the unsupervised loss terms for a batch, such as photometric error and smoothness.

        They include the terms for the backward flow if that is enabled, and any weight decay.
        """
        found = self._direction(network, batch, "1", "2")
        if self.options.backward.enabled:
            backward = self._direction(network, batch, "2", "1")
            weight = self.options.backward.weight(step)
            found = {name: (1 - weight) * value for name, value in found.items()}
            found |= {f"{name}Backward": weight * value for name, value in backward.items()}
        return found | l2_term(network, self.options.l2, batch["usable1"][:, 0, 0, 0])

    def _direction(self, network: FlowNetwork, batch: Batch, start: str, end: str) -> Terms:
        """Run the network from frame `start` to frame `end`, and compute the unsupervised loss terms.

        `start` and `end` are each "1" or "2". The network sees the frames with a blank border, and the terms
        are averaged over its last estimates.
        """
        height, width = batch["frame1"].shape[1:3]
        rows, columns = (round(self.options.border * side) for side in (height, width))
        inner = tf.ones([height - 2 * rows, width - 2 * columns, 1])
        inner = tf.pad(opaque(inner), [[rows, rows], [columns, columns], [0, 0]])
        blank = 255 * np.array(PUBLISHED_MEAN, np.float32) if self.options.published else 127.5
        # The loss still sees the second frame's border, and so teaches motion out of view.
        first, second = (to_float32(batch[f"frame{n}"]) * inner + blank * (1 - inner) for n in (start, end))
        estimates = network.estimates(first, second, training=True)[-self.options.levels :]
        estimates[-1] = resize_flow(estimates[-1], height, width)

        views = [
            to_float32(batch[f"clean{start}"]) / 255,
            to_float32(batch[f"clean{end}"]) / 255,
            batch[f"usable{start}"] * inner,
            batch[f"usable{end}"],
        ]
        level = self.published_level if self.options.published else self.level

        @fused
        def terms_of(flow: Tensor, *views: Tensor) -> Terms:
            # A compiled subgraph would otherwise compute the views' gradients too, in most of its time.
            return level(flow, *map(tf.stop_gradient, views))

        levels = []
        for flow in estimates:
            shrunk = [resize_area(view, *flow.shape[1:3]) for view in views]
            levels.append(terms_of(flow, *shrunk))
        return {name: sum(found[name] for found in levels) / len(levels) for name in levels[0]}

    def level(self, flow: Tensor, image1: Tensor, image2: Tensor, usable1: Tensor, usable2: Tensor) -> Terms:
        """Compute the enabled unsupervised loss terms for one flow estimate, each of the shape [batch].

        Args:
            flow: [batch, h, w, 2], in its own pixels.
            image1: the frame in which the flow starts, at the same size, 0 to 1.
            image2: the frame in which it ends.
            usable1: [batch, h, w, 1], 0 where `image1` is padding or masked.
            usable2: the same for `image2`.
        """
        options = self.options
        fixed = tf.stop_gradient(flow)
        stays = in_frame(fixed) * warp(usable2, fixed)
        weights = usable1 * (terms.edge_weights(image1, options.edge_factor) if options.edge_aware else 1)

        found = {}
        for name, term, describe in (
            ("photometric", options.photometric, lambda image: _normalised(image - MEAN_COLOUR)),
            ("gradient", options.gradient, terms.gradients),
        ):
            if term.enabled:
                difference = terms.l1(describe(image1) - warp(describe(image2), flow))
                found[name] = terms.visible_mean(term(difference), stays, usable1)
        if options.smoothness.enabled:
            found["smoothness"] = terms.smoothness(flow, 1, options.smoothness, weights, terms.all_of, stays)
        if options.asymmetric.enabled:
            # Only pixels that leave the frame get a gradient, so they follow the pixels that stay.
            outward = stays * fixed + (1 - stays) * flow
            found["asymmetric"] = terms.smoothness(
                outward, 1, options.asymmetric, usable1, terms.not_all_of, stays
            )
        if options.second_order.enabled:
            found["secondOrder"] = terms.smoothness(
                flow, 2, options.second_order, weights, terms.all_of, usable1
            )
        return found

    def published_level(
        self, flow: Tensor, image1: Tensor, image2: Tensor, usable1: Tensor, usable2: Tensor
    ) -> Terms:
        """Compute one flow estimate's unsupervised loss terms as the code of "Back to Basics" does.

        The arguments are those of `level`. The finite differences, masks and means are the published ones.
        """
        options = self.options
        fixed = tf.stop_gradient(flow)
        stays = terms.strictly_in_frame(fixed) * warp(usable2, fixed)
        first = image1 - PUBLISHED_MEAN
        second = image2 - PUBLISHED_MEAN
        weights = terms.eroded(usable1)
        edges = tf.exp(-options.edge_factor * tf.norm(_grey_gradients(first), axis=-1, keepdims=True))
        edges = edges if options.edge_aware else 1

        found = {}
        for name, term, describe in (
            ("photometric", options.photometric, _normalised),
            ("gradient", options.gradient, _grey_gradients),
        ):
            if term.enabled:
                difference = terms.l1(describe(first) - warp(describe(second), flow))
                found[name] = term(difference) * stays * usable1
        slopes = terms.forward_differences(flow)
        if options.smoothness.enabled:
            covered = terms.eroded(stays) if options.asymmetric.enabled else 1
            found["smoothness"] = options.smoothness(terms.l1(slopes)) * edges * weights * covered
        if options.asymmetric.enabled:
            outward = terms.forward_differences(stays * fixed + (1 - stays) * flow)
            found["asymmetric"] = options.asymmetric(terms.l1(outward)) * edges * weights
        if options.second_order.enabled:
            bends = terms.forward_differences(slopes)
            found["secondOrder"] = options.second_order(terms.l1(bends)) * edges * terms.eroded(weights)
        return {name: tf.reduce_mean(values, [1, 2, 3]) for name, values in found.items()}


def _grey_gradients(centred: Tensor) -> Tensor:
    """Compute the forward differences of a mean-subtracted image's grey along x and y, as two channels."""
    return terms.forward_differences(tf.reduce_sum(centred * PUBLISHED_GREY, -1, keepdims=True))


def _normalised(centred: Tensor) -> Tensor:
    """Apply local response normalisation across the three channels of a mean-subtracted image."""
    return centred * terms.power(1 + squared_length(centred), -_RESPONSE_POWER)
