"""PWC-Net (Sun, Yang, Liu and Kautz 2018), as in the authors' released model."""

from typing import Annotated

import keras
import tensorflow as tf
from pydantic import Field, PositiveFloat, PositiveInt
from tensorflow import Tensor

from vection.models.flow import blocks
from vection.models.flow.base import FlowNetwork
from vection.models.flow.blocks import FLOW_SCALE, concat, dense_block, leaky_relu, normalise_features
from vection.models.ops.correlation import correlate
from vection.models.ops.tensors import to_float32
from vection.models.ops.warping import in_frame, warp
from vection.params.section import Section

Widths = Annotated[list[PositiveInt], Field(min_length=1, max_length=8)]
FINEST = 2
"""The last level at which flow is estimated. Level n is 2ⁿ times smaller than the frames."""
_WHOLLY_INSIDE = 0.9999
"""The authors keep a warped pixel only if at least this fraction of it comes from inside the image."""


class PyramidOptions(Section):
    """The options that PWC-Net and DWARF have in common."""

    pyramid: Widths = Field(
        [16, 32, 64, 96, 128, 196], min_length=2, description="Channels of each encoder level"
    )
    context: Widths = Field([128, 128, 128, 96, 64, 32], description="Channels of the context network")
    radius: int = Field(4, ge=1, le=8, description="Reach of the correlations, in a level's pixels")
    normalise: bool = Field(
        False,
        description="Normalise local contrast, start the encoder as an image pyramid and correlate cosines, "
        "to learn sooner",
    )
    contrast_cell: blocks.ContrastCell = 1
    residual: bool = Field(False, description="Each level corrects the one above it, to learn sooner")
    scale: PositiveFloat = Field(FLOW_SCALE, description="Full-size pixels per unit of output")

    def upsampling_layer(self, channels: int) -> keras.Layer:
        """Create a layer that doubles an estimate's size: bilinear if `residual`, and otherwise learned."""
        return blocks.BilinearUpsample2x(dtype="float32") if self.residual else blocks.upsampler(channels)

    def handed_down(self, estimate: Tensor) -> Tensor:
        """Prepare a level's estimate for the next finer level.

        If `residual`, no gradient flows back through it, since the finer level's gradients are mostly noise
        to the coarser one, which has its own loss (Hofinger et al. 2020).
        """
        return tf.stop_gradient(estimate) if self.residual else estimate


class PWCNetOptions(PyramidOptions):
    """The options under `model.pwcnet` in params.yaml."""

    estimator: Widths = Field([128, 128, 96, 64, 32], description="Channels of each level's dense block")
    published: bool = Field(
        True, description="Scale the input, pad and mask exactly as the authors do, as their weights need"
    )


@keras.saving.register_keras_serializable("vection")
class PWCNet(FlowNetwork):
    """PWC-Net: at each level of a feature pyramid, it warps, builds a cost volume and estimates the flow."""

    Options = PWCNetOptions
    options: PWCNetOptions

    def create_layers(self) -> None:
        """Create the encoder, each level's estimator and upsamplers, and the context network."""
        levels = range(FINEST, len(self.options.pyramid) + 1)
        self.encoder = blocks.pyramid_levels(
            self.options.pyramid, self.options.published, self.options.normalise
        )
        self.estimators = [[blocks.conv(width) for width in self.options.estimator] for _ in levels]
        self.heads = [blocks.head(2) for _ in levels]
        self.up_flows = [self.options.upsampling_layer(2) for _ in levels[1:]]
        self.up_features = [blocks.upsampler(2) for _ in levels[1:]]
        self.context = blocks.context_network(self.options.context, 2)

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        """Return the flow of each pyramid level, from the coarsest to a quarter of the frames' size."""
        options = self.options
        frames = blocks.network_input(
            tf.concat([frame1, frame2], 0),
            len(self.encoder),
            options.normalise,
            centre=not options.published,
            cell=options.contrast_cell,
        )
        pyramid = blocks.encode(self.encoder, frames)

        flows: list[Tensor] = []
        from_above: list[Tensor] = []  # The coarser level's flow and features, enlarged to this level.
        for index, level in enumerate(range(len(self.encoder), FINEST - 1, -1)):
            to_pixels = options.scale / 2**level
            evidence = self._evidence(pyramid[level], from_above, to_pixels)
            features = dense_block(self.estimators[index], evidence)
            flow = to_float32(self.heads[index](features))
            if from_above and options.residual:
                flow += from_above[0]
            if level > FINEST:
                from_above = [
                    self.up_flows[index](options.handed_down(flow)),
                    self.up_features[index](features),
                ]
            else:
                flow += to_float32(self.context(features))
            flows.append(flow * to_pixels)
        return flows

    def _evidence(self, features: Tensor, from_above: list[Tensor], to_pixels: float) -> Tensor:
        """Warp and correlate one level's features, and join the costs with the estimator's other inputs.

        Args:
            features: of both frames, along the batch axis.
            from_above: the coarser level's flow and features. At the coarsest level it is empty.
            to_pixels: how many of this level's pixels one unit of that flow is.
        """
        options = self.options
        first, second = tf.split(features, 2)
        if from_above:
            flow = to_float32(from_above[0]) * to_pixels
            inside = in_frame(flow)
            if options.published:
                inside = to_float32(inside >= _WHOLLY_INSIDE)
            second = warp(to_float32(second), flow) * inside
        costs = correlate(
            normalise_features(first, options.normalise),
            normalise_features(second, options.normalise),
            options.radius,
        )
        if from_above:
            return concat([first, leaky_relu(costs), *from_above])
        return tf.cast(leaky_relu(costs), first.dtype)
