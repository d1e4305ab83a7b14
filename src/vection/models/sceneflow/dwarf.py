"""DWARF (Aleotti, Poggi, Tosi and Mattoccia 2020): PWC-Net's pyramid, for four views."""

import keras
import tensorflow as tf
from pydantic import Field
from tensorflow import Tensor

from vection.models.flow import blocks
from vection.models.flow.blocks import concat, dense_block, leaky_relu, normalise_features
from vection.models.flow.pwcnet import FINEST, PyramidOptions, Widths
from vection.models.ops.correlation import correlate, correlate_rows, correlate_volumes
from vection.models.ops.portable import round_up
from vection.models.ops.resizing import pad_reflecting, resize_flow
from vection.models.ops.tensors import size_of, to_float32
from vection.models.ops.warping import in_frame, warp
from vection.models.sceneflow.base import SceneFlowNetwork, leftward

OUTPUT_CHANNELS = (2, 1, 1)
"""The channels of the flow and of each disparity. Each of the three has its own branch."""


class DwarfOptions(PyramidOptions):
    """The options under `model.dwarf` in params.yaml."""

    trunk: Widths = Field([128, 128, 96], description="Channels of the block that the outputs share")
    heads: Widths = Field([64, 32], description="Channels of each output's own block")
    dense: bool = Field(True, description="Dense connections in those blocks")
    correlation3d: bool = Field(True, alias="correlation3d", description="Correlate the two stereo volumes")
    disparity_range: int = Field(0, ge=0, le=4, description="Reach of that correlation along disparity")
    refinement: bool = Field(True, description="A context network for each output")
    published: bool = Field(
        True,
        description="Scale the input, pad, warp and enlarge exactly as the authors do, as their weights need",
    )


@keras.saving.register_keras_serializable("vection")
class Dwarf(SceneFlowNetwork):
    """DWARF: at each level of a feature pyramid, it warps three views onto left1 and estimates scene flow."""

    Options = DwarfOptions
    options: DwarfOptions

    def create_layers(self) -> None:
        """Create the encoder, and for each level a shared trunk and a branch for each output."""
        options = self.options
        levels = range(FINEST, len(self.options.pyramid) + 1)
        self.encoder = blocks.pyramid_levels(options.pyramid, pass_through=options.normalise)
        self.trunks = [[blocks.conv(width) for width in options.trunk] for _ in levels]
        self.branches = [[[blocks.conv(w) for w in options.heads] for _ in OUTPUT_CHANNELS] for _ in levels]
        self.heads = [[blocks.head(n) for n in OUTPUT_CHANNELS] for _ in levels]
        self.up_estimates = [[options.upsampling_layer(n) for n in OUTPUT_CHANNELS] for _ in levels[1:]]
        self.up_features = [[blocks.upsampler(n) for n in OUTPUT_CHANNELS] for _ in levels[1:]]
        self.contexts = [
            blocks.context_network(options.context, n) for n in OUTPUT_CHANNELS if options.refinement
        ]

    def final(self, views: list[Tensor]) -> Tensor:
        """Predict the scene flow at the views' size. As published, the views are padded and not stretched."""
        if not self.options.published:
            return super().final(views)
        height, width = size_of(views[0])
        rows, columns = (round_up(side, 2 ** len(self.encoder)) for side in (height, width))
        top = (rows - height) // 2
        left = (columns - width) // 2
        padded = pad_reflecting(to_float32(tf.concat(views, 0)), top, left, rows, columns)
        estimate = resize_flow(self.estimates(tf.split(padded, 4))[-1], rows, columns, half_pixel=False)
        return estimate[:, top : top + height, left : left + width]

    def estimates(self, views: list[Tensor], training: bool = False) -> list[Tensor]:
        """Return the scene flow of each pyramid level, from the coarsest to a quarter of the views' size."""
        options = self.options
        frames = blocks.network_input(
            tf.concat(views, 0),
            len(self.encoder),
            options.normalise,
            centre=not options.published,
            cell=options.contrast_cell,
        )
        pyramid = blocks.encode(self.encoder, frames)

        estimates: list[Tensor] = []
        from_above: list[Tensor] = []  # The coarser level's three outputs, and then their features, enlarged.
        for index, level in enumerate(range(len(self.encoder), FINEST - 1, -1)):
            to_pixels = options.scale / 2**level
            reference, *others = tf.split(pyramid[level], 4)
            aligned = to_float32(tf.concat(others, 0))
            if from_above:
                flow, disparity1, disparity2 = (to_float32(x) * to_pixels for x in from_above[:3])
                aligned = self._warp_to_left1(aligned, flow, disparity1, disparity2)
            costs = tf.cast(self._costs(reference, aligned), reference.dtype)
            evidence = concat([costs, reference, *from_above]) if from_above else costs

            shared = dense_block(self.trunks[index], evidence, options.dense)
            features = [dense_block(branch, shared, options.dense) for branch in self.branches[index]]
            outputs = [to_float32(x) for x in _each(self.heads[index], features)]
            if from_above and options.residual:
                outputs = [x + above for x, above in zip(outputs, from_above, strict=False)]
            if level > FINEST:
                from_above = _each(self.up_estimates[index], [options.handed_down(x) for x in outputs])
                from_above += _each(self.up_features[index], features)
            estimates.append(concat(outputs) * to_pixels)
        if options.refinement:
            estimates[-1] += to_float32(concat(_each(self.contexts, features))) * to_pixels
        return estimates

    def _warp_to_left1(self, others: Tensor, flow: Tensor, disparity1: Tensor, disparity2: Tensor) -> Tensor:
        """Warp the features of right1, left2 and right2, stacked along the batch axis, onto left1."""
        moves = tf.concat([leftward(disparity1), flow, flow + leftward(disparity2)], 0)
        warped = warp(others, moves)
        inside = _published_mask(moves) if self.options.published else in_frame(moves)
        return warped * inside

    def _costs(self, reference: Tensor, aligned: Tensor) -> Tensor:
        """Build DWARF's cost volumes between the first left view's features and the three other views'.

        `aligned` holds the other views' features, warped onto left1. The volumes are concatenated. They are a
        1D volume for each stereo pair, a 2D one for the left views, and a 3D one between the two stereo
        volumes.
        """
        options = self.options
        left1 = normalise_features(reference, options.normalise)
        right1, left2, right2 = tf.split(normalise_features(aligned, options.normalise), 3)
        stereo = correlate_rows(tf.concat([left1, left2], 0), tf.concat([right1, right2], 0), options.radius)
        volumes = [*tf.split(leaky_relu(stereo), 2), leaky_relu(correlate(left1, left2, options.radius))]
        if options.correlation3d:
            volumes.append(
                leaky_relu(correlate_volumes(volumes[0], volumes[1], options.radius, options.disparity_range))
            )
        return tf.concat(volumes, -1)


def _published_mask(moves: Tensor) -> Tensor:
    """Return a mask that is 0 where the published DWARF code's warping of a view gives zeros.

    The warped views are right1, left2 and right2. Their two samplers differ. The one for flow repeats the
    border. The one for right1 needs a pixel on both sides of a sample, along x and y, so it also blanks the
    last row.

    Returns:
        [3·batch, height, width, 1], for `moves` that are stacked in the same way.
    """
    height, width = size_of(moves)
    x = tf.split(moves[..., :1], 3)[0] + to_float32(tf.range(width))[:, None]
    above_last = to_float32(tf.range(height) < height - 1)[:, None, None]
    right1 = to_float32(x >= 0) * to_float32(x < to_float32(width - 1)) * above_last
    return tf.concat([right1, tf.ones_like(right1), tf.ones_like(right1)], 0)


def _each(layers: list[keras.Layer], inputs: list[Tensor]) -> list[Tensor]:
    """Apply the first layer to the first input, the second to the second, and so on."""
    return [layer(x) for layer, x in zip(layers, inputs, strict=True)]
