"""Matching learned features: every cell with every other at 1/16 size, and near the current flow at 1/8."""

from dataclasses import dataclass

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.attention import MIN_VARIANCE, OFF_ROW_PENALTY, position_variance, positions
from vection.models.flow.kestrel.layers import Residual, conv, halving, soft_argmax
from vection.models.ops.correlation import correlate, l2_normalise, offsets
from vection.models.ops.portable import not_constant, sum_over_cells
from vection.models.ops.resizing import normalise_contrast
from vection.models.ops.tensors import dot, squared_length, to_float32
from vection.models.ops.warping import warp

_GLOBAL_SHARPNESS = 20
"""In global matching, a match's logit is this times the cosine of the two cells' features."""
_DISTANCE_PENALTY = 0.002
"""The logit lost per square cell of motion, so that repeated texture matches its nearest repeat."""
_MIN_CLAIMS = 0.3
"""Added to the total probability with which cells choose a place, before a match is divided by that total."""

_WIDE_RADIUS = 6
"""In cells: how far `match_widely` searches each way."""
_WIDE_SHARPNESS = 50
"""That search's logits are this times the cosine, which makes its soft-argmax nearly a hard one."""


@dataclass(frozen=True)
class Features:
    """The encoder's output for a pair of frames at one level. Each is [batch, rows, columns, channels].

    Attributes:
        first: the first frame's features for matching, of unit length.
        second: the second frame's.
        context: features of what the first frame shows, for the level's block.
    """

    first: Tensor
    second: Tensor
    context: Tensor

    def cosine_without_motion(self) -> Tensor:
        """Compute the cosine similarity of each cell with the same cell of the second frame."""
        return dot(self.first, self.second)


class _Level(keras.layers.Layer):
    """One level of the encoder, which halves the size and has heads for matching features and context."""

    def __init__(self, width: int, depth: int, features: int) -> None:
        super().__init__(autocast=False)
        self.trunk = halving(width, depth)
        self.features = conv(features, 1, gain=1)
        self.context = conv(width, 1, gain=0.5)
        self.built = True

    def encode(self, x: Tensor) -> tuple[Tensor, Features]:
        """Encode both frames, stacked along the batch axis, into the next level's input and `Features`."""
        x = self.trunk(x)
        first, second = tf.split(l2_normalise(to_float32(self.features(x))), 2)
        return x, Features(first, second, self.context(tf.split(x, 2)[0]))


class Encoder(keras.layers.Layer):
    """The convolutional encoder for the middle and the coarse level. Its arguments count channels."""

    def __init__(self, fine: int, middle: int, coarse: int) -> None:
        super().__init__(autocast=False)
        self.stem = keras.Sequential([conv(fine, 4, 2, activation="relu"), Residual(fine)])
        self.middle = _Level(middle, depth=1, features=32)
        self.coarse = _Level(coarse, depth=2, features=64)
        self.built = True

    def encode(self, frames: Tensor) -> tuple[Features, Features]:
        """Encode `Pyramid.coarse` into features at a quarter and at an eighth of its size."""
        x = self.stem(tf.concat([normalise_contrast(frames), 2 * frames - 1], -1))
        x, middle = self.middle.encode(x)
        _, coarse = self.coarse.encode(x)
        return middle, coarse


@dataclass(frozen=True)
class GlobalMatch:
    """The result of matching every cell of the first frame with every cell of the second.

    Attributes:
        probabilities: [batch, cells, cells], that a cell of the first frame matches each cell of the second.
        flow: [batch, rows, columns, 2], to the best match, in cells.
        uncertainty: two channels of logarithms: how far the rival matches are scattered, and how clearly
            the best one stands out.
    """

    probabilities: Tensor
    flow: Tensor
    uncertainty: Tensor


def match_globally(features: Features, epipolar: bool) -> GlobalMatch:
    """Find each cell's best match anywhere in the second frame, or if `epipolar`, on its own row.

    It takes a sharp soft-argmax, which avoids places that other cells also claim. With a hard argmax,
    rounding errors would choose between equal matches.
    """
    batch, rows, columns, _ = keras.ops.shape(features.first)
    grid = not_constant(positions(features.first), features.first)
    first, second, position = (
        tf.reshape(x, [batch, -1, x.shape[-1]]) for x in (features.first, features.second, grid)
    )

    # The product of a query and a key is: sharpness·cosine - penalty·distance². The squared distance lacks
    # a term that is the same for all keys, and which the softmax would ignore.
    penalised = position * [_DISTANCE_PENALTY, OFF_ROW_PENALTY if epipolar else _DISTANCE_PENALTY]
    ones = 0 * position[..., :1] + 1
    queries = tf.concat([_GLOBAL_SHARPNESS * first, 2 * penalised, -ones], -1)
    keys = tf.concat([second, position, dot(penalised, position)], -1)
    probabilities = tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True))

    # A match's weight is its squared probability, divided by how much all cells together claim its place.
    fixed = tf.stop_gradient(probabilities)
    claims = sum_over_cells(fixed, batch, rows, columns)[..., None]
    moments = tf.concat([position, squared_length(position), ones], -1) / (claims + _MIN_CLAIMS)
    sums = tf.reshape(tf.matmul(fixed * fixed, moments), [batch, rows, columns, 4])
    sums, total_weight = tf.split(sums, [3, 1], -1)
    match_position, mean_square = tf.split(sums / total_weight, [2, 1], -1)

    variance = position_variance(match_position, mean_square)
    flow = match_position - grid
    uncertainty = tf.math.log(tf.concat([variance + MIN_VARIANCE, 4 * total_weight], -1)) / 2
    return GlobalMatch(probabilities, flow, uncertainty)


@dataclass(frozen=True)
class WideMatch:
    """The result of searching a wide window around each cell's flow.

    Attributes:
        around: [batch, rows, columns, 2], the flow on which the search is centred, in cells.
        costs: the cosine similarity at each offset from there, row by row.
        flow: the flow to the best match.
        cosine: the similarity of the best match.
    """

    around: Tensor
    costs: Tensor
    flow: Tensor
    cosine: Tensor

    def within(self, radius: int) -> Tensor:
        """Crop this search's cost volume to the displacements within a smaller `radius`."""
        side = 2 * _WIDE_RADIUS + 1
        inner = slice(_WIDE_RADIUS - radius, _WIDE_RADIUS + radius + 1)
        costs = tf.reshape(self.costs, [-1, side, side])[:, inner, inner]
        return tf.reshape(costs, [*keras.ops.shape(self.costs)[:3], (2 * radius + 1) ** 2])


def match_widely(features: Features, around: Tensor) -> WideMatch:
    """Find each cell's best match within six cells of where the flow `around` points.

    This finds small, fast objects, which the larger cells of the coarse level blend into their background.
    """
    costs = correlate(features.first, warp(features.second, around), _WIDE_RADIUS)
    fixed_costs = tf.stop_gradient(costs)
    fixed_flow = tf.stop_gradient(around)
    step = soft_argmax(_WIDE_SHARPNESS * fixed_costs, offsets(_WIDE_RADIUS))
    # The step is in the warped frame, so the whole flow is the step plus `around` at the place it reaches.
    flow = step + warp(fixed_flow, step)
    return WideMatch(around, costs, flow, tf.reduce_max(fixed_costs, -1, keepdims=True))
