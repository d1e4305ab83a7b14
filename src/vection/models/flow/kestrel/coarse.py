"""Matching learned features: every cell with every other at 1/16, and near the flow so far at 1/8."""

from dataclasses import dataclass

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.attention import positions
from vection.models.flow.kestrel.layers import Residual, conv, halving, soft_argmax
from vection.models.ops.correlation import correlate, l2_normalise, offsets
from vection.models.ops.resizing import normalise_contrast, to_float32
from vection.models.ops.warping import warp

_SHARPNESS = 20
_NEARNESS = 0.002  # The logit lost per square cell of motion, which settles repeated texture.
_OFF_ROW = 8  # The same for vertical motion in a stereo pair.
_WIDE, _WIDE_SHARPNESS = 6, 50


@dataclass(frozen=True)
class Features:
    """[batch, rows, columns, channels]: each frame's, of unit length; and what the first frame looks like."""

    first: Tensor
    second: Tensor
    context: Tensor

    def unmoved(self) -> Tensor:
        """The cosine of each cell with the same cell of the second frame."""
        return tf.reduce_sum(self.first * self.second, -1, keepdims=True)


class _Level(keras.layers.Layer):
    def __init__(self, width: int, depth: int, features: int) -> None:
        super().__init__(autocast=False)
        self.trunk, self.features, self.context = (
            halving(width, depth),
            conv(features, 1, gain=1),
            conv(width, 1, gain=0.5),
        )
        self.built = True

    def encode(self, x: Tensor) -> tuple[Tensor, Features]:
        x = self.trunk(x)
        first, second = tf.split(l2_normalise(to_float32(self.features(x))), 2)
        return x, Features(first, second, self.context(tf.split(x, 2)[0]))


class Encoder(keras.layers.Layer):
    def __init__(self, fine: int, middle: int, coarse: int) -> None:
        super().__init__(autocast=False)
        self.stem = keras.Sequential([conv(fine, 4, 2, activation="relu"), Residual(fine)])
        self.middle, self.coarse = _Level(middle, 1, 32), _Level(coarse, 2, 64)
        self.built = True

    def encode(self, frames: Tensor) -> tuple[Features, Features]:
        """At a quarter and at an eighth of the size of `frames`, which is `Pyramid.coarse`."""
        x, middle = self.middle.encode(self.stem(tf.concat([normalise_contrast(frames), 2 * frames - 1], -1)))
        return middle, self.coarse.encode(x)[1]


@dataclass(frozen=True)
class GlobalMatch:
    """
    Attributes:
        chances: [batch, cells, cells], that a cell of the first frame is this one of the second.
        flow: [batch, rows, columns, 2], to the best match.
        doubts: two channels: how far its rivals are scattered, and how little it stands out.
    """

    chances: Tensor
    flow: Tensor
    doubts: Tensor


def match_globally(features: Features, epipolar: bool) -> GlobalMatch:
    """A sharp soft-argmax, which shuns places that other cells claim. In a hard one, rounding would pick."""
    batch, rows, columns, _ = keras.ops.shape(features.first)
    # The second term is nothing, but LiteRT's converter crashes on what follows if this is a constant.
    here = positions(features.first) + 1e-30 * features.first[..., :1]
    first, second, at = (
        tf.reshape(x, [batch, -1, x.shape[-1]]) for x in (features.first, features.second, here)
    )
    # Up to a constant for each cell of the first frame, a squared distance is a dot product too.
    pull = at * [_NEARNESS, _OFF_ROW if epipolar else _NEARNESS]
    ones = 0 * at[..., :1] + 1
    queries = tf.concat([_SHARPNESS * first, 2 * pull, -ones], -1)
    keys = tf.concat([second, at, tf.reduce_sum(pull * at, -1, keepdims=True)], -1)
    chances = tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True))

    fixed = tf.stop_gradient(chances)
    # ONNX Runtime is slow over a single long sum, and LiteRT gets a product with `ones` wrong.
    by_row = tf.reduce_sum(tf.reshape(fixed, [batch * rows, columns, -1]), 1)
    claims = tf.reduce_sum(tf.reshape(by_row, [batch, rows, -1]), 1)[..., None]
    moments = tf.concat([at, tf.reduce_sum(at * at, -1, keepdims=True), ones], -1) / (claims + 0.3)
    sums, mass = tf.split(
        tf.reshape(tf.matmul(fixed * fixed, moments), [batch, rows, columns, 4]), [3, 1], -1
    )
    there, square = tf.split(sums / mass, [2, 1], -1)
    scatter = tf.nn.relu(square - tf.reduce_sum(there * there, -1, keepdims=True))
    return GlobalMatch(chances, there - here, tf.math.log(tf.concat([scatter + 0.5, 4 * mass], -1)) / 2)


@dataclass(frozen=True)
class WideMatch:
    """
    Attributes:
        around: [batch, rows, columns, 2], the flow that the search is centred on.
        costs: the cosine at each of `offsets` from there.
        flow, cosine: of the best match.
    """

    around: Tensor
    costs: Tensor
    flow: Tensor
    cosine: Tensor

    def within(self, radius: int) -> Tensor:
        """The costs of a smaller search around the same flow."""
        side, inner = 2 * _WIDE + 1, slice(_WIDE - radius, _WIDE + radius + 1)
        costs = tf.reshape(self.costs, [-1, side, side])[:, inner, inner]
        return tf.reshape(costs, [*keras.ops.shape(self.costs)[:3], (2 * radius + 1) ** 2])


def match_widely(features: Features, around: Tensor) -> WideMatch:
    """Each cell's own best match. This finds small fast things, which a coarser level's cells blend away."""
    costs = correlate(features.first, warp(features.second, around), _WIDE)
    fixed, centre = tf.stop_gradient(costs), tf.stop_gradient(around)
    step = soft_argmax(_WIDE_SHARPNESS * fixed, offsets(_WIDE))
    return WideMatch(around, costs, step + warp(centre, step), tf.reduce_max(fixed, -1, keepdims=True))
