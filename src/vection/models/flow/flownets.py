"""FlowNetS (Dosovitskiy et al. 2015), decoded to full size as by Yu, Harley and Derpanis (2016)."""

from collections.abc import Callable
from typing import Self

import keras
import tensorflow as tf
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from tensorflow import Tensor

from vection.models.flow import blocks
from vection.models.flow.base import FlowNetwork
from vection.models.flow.blocks import concat, leaky_relu
from vection.models.ops.portable import round_up
from vection.models.ops.resizing import normalise_contrast, resize_flow
from vection.models.ops.tensors import size_of, to_float32
from vection.params.section import Section

MEAN_COLOUR = (0.448553, 0.431021, 0.410602)
"""What Yu et al. subtract from RGB frames with values in 0 to 1."""
_FIRST_KERNEL_SIZES = (7, 5, 5)
"""The kernel sizes of the first stages of the encoder. All later ones are 3."""


class FlowNetSOptions(Section):
    """The options under `model.flownets` in params.yaml."""

    encoder: list[PositiveInt] = Field(
        [64, 128, 256, 512, 512, 1024], max_length=8, description="Channels after each halving"
    )
    decoder: list[PositiveInt] = Field(
        [512, 256, 128, 64, 32, 16], min_length=1, description="Channels after each doubling"
    )
    residual: bool = Field(False, description="Two residual units in place of each halving after the first")
    scale: PositiveFloat = Field(20, description="Full-size pixels per unit of output")
    normalise: bool = Field(False, description="Normalise the frames' local contrast, to learn sooner")
    contrast_cell: blocks.ContrastCell = 1
    published: bool = Field(
        True,
        description="As the authors' code: subtract their mean colour, pad instead of stretching, "
        "and upsample without biases",
    )

    @model_validator(mode="after")
    def _not_past_full_size(self) -> Self:
        """Refuse a decoder that would enlarge the flow beyond the frames' size."""
        if len(self.decoder) > len(self.encoder):
            raise ValueError("cannot have a decoder longer than its encoder")
        return self


class Residual(keras.layers.Layer):
    """A residual unit of two convolutions, which halves the size if `stride` is 2."""

    def __init__(self, width: int, size: int, stride: int) -> None:
        super().__init__()
        self.body = keras.Sequential(
            [blocks.conv(width, size, stride), keras.layers.Conv2D(width, size, padding="same")]
        )
        self.shortcut = keras.layers.Conv2D(width, 1, stride) if stride > 1 else keras.layers.Identity()

    def call(self, x: Tensor) -> Tensor:
        """Add the two convolutions of `x` to its shortcut, and apply a leaky ReLU."""
        return leaky_relu(self.body(x) + self.shortcut(x))


@keras.saving.register_keras_serializable("vection")
class FlowNetS(FlowNetwork):
    """FlowNetS: an encoder and decoder with skip connections, run on two frames stacked as channels."""

    Options = FlowNetSOptions
    options: FlowNetSOptions

    def create_layers(self) -> None:
        """Create the encoder's stages, and for each decoder level its upsamplers and its flow head."""
        self.encoder = [self._stage(index, width) for index, width in enumerate(self.options.encoder)]
        self.up_features = [self._upsampler(width, leaky_relu) for width in self.options.decoder]
        self.up_flows = [self._upsampler(2) for _ in self.options.decoder]
        self.heads = [blocks.head(2) for _ in range(len(self.options.decoder) + 1)]

    def _stage(self, index: int, width: int) -> keras.Layer:
        """Create the encoder's stage with this index, which halves the size and has `width` channels."""
        size = _FIRST_KERNEL_SIZES[index] if index < len(_FIRST_KERNEL_SIZES) else 3
        if self.options.residual and index > 0:
            return keras.Sequential([Residual(width, size, 2), Residual(width, size, 1)])
        layers = [blocks.conv(width, size, 2)]
        if index >= 2:
            layers.append(blocks.conv(width))
        return keras.Sequential(layers)

    def _upsampler(self, channels: int, activation: Callable[[Tensor], Tensor] | None = None) -> keras.Layer:
        """Create a transposed convolution that doubles the size. As published, it has no bias."""
        return keras.layers.Conv2DTranspose(
            channels, 4, 2, "same", activation=activation, use_bias=not self.options.published
        )

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        """Return the flow of each decoder level, from coarse to fine, without any padding."""
        flows = self._flows(frame1, frame2)
        if not self.options.published:
            return list(flows.values())
        height, width = size_of(frame1)
        return [
            flow[:, : round_up(height, stride) // stride, : round_up(width, stride) // stride]
            for stride, flow in flows.items()
        ]

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        """Predict the flow at the frames' size, by enlarging the decoder's finest flow."""
        if not self.options.published:
            return super().flow(frame1, frame2)
        # The padding may end inside a coarse pixel, so it is cut off after any enlarging.
        stride, flow = self._flows(frame1, frame2).popitem()
        if stride > 1:
            rows, columns = size_of(flow)
            flow = resize_flow(flow, stride * rows, stride * columns)
        height, width = size_of(frame1)
        return flow[:, :height, :width]

    def _input(self, frames: Tensor) -> Tensor:
        """Centre frames of 0 to 255 on zero, and pad or resize them to a multiple of the encoder's stride."""
        levels = len(self.encoder)
        options = self.options
        if not options.published:
            return blocks.network_input(frames, levels, options.normalise, cell=options.contrast_cell)
        frames = to_float32(frames) / 255
        frames = (
            normalise_contrast(frames, options.contrast_cell) if options.normalise else frames - MEAN_COLOUR
        )
        below, beside = (round_up(side, 2**levels) - side for side in size_of(frames))
        return tf.pad(frames, [[0, 0], [0, below], [0, beside], [0, 0]])

    def _flows(self, frame1: Tensor, frame2: Tensor) -> dict[int, Tensor]:
        """Run the network, and return each decoder level's flow by its stride, from coarse to fine.

        Each flow is in its own pixels, and covers any padding too.
        """
        frames = self._input(tf.concat([frame1, frame2], 0))
        skips = blocks.encode(self.encoder, tf.concat(tf.split(frames, 2), -1))

        x = skips.pop()
        flows = [self.heads[0](x)]
        for up_features, up_flow, head in zip(self.up_features, self.up_flows, self.heads[1:], strict=True):
            x = concat([up_features(x), skips.pop(), up_flow(flows[-1])])
            flows.append(head(x))
        strides = [2 ** (len(self.encoder) - index) for index in range(len(flows))]
        return {
            stride: to_float32(flow) * (self.options.scale / stride)
            for stride, flow in zip(strides, flows, strict=True)
        }
