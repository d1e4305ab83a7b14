"""Kestrel's own loss terms: every level's flow, the predicted error, and features that match."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.kestrel.block import SHARPNESS
from vection.models.flow.kestrel.coarse import GlobalMatch, WideMatch
from vection.models.flow.kestrel.options import MAX_MINORITY_WEIGHT
from vection.models.flow.kestrel.pyramid import MULTIPLE
from vection.models.flow.targets import favour_minorities, interpolation_weights, step_to_truth
from vection.models.flow.uncertainty import error_log_loss, flow_and_error, length
from vection.models.loss import Terms, masked_mean
from vection.models.ops.portable import round_up
from vection.models.ops.resizing import resize
from vection.models.ops.tensors import size_of, to_float32
from vection.models.ops.truth import downsample_truth

_CONFIDENCE_WEIGHT = 0.05
"""The weight of the term `confidence`, where that of `levels` is 1."""
_MATCHING_WEIGHT = 0.2
"""The weight of the term `matching`."""
_MAGNIFICATION = 4
"""Errors are magnified by this while `length` measures them, so that it rounds off only the very smallest."""
_MIN_MEAN_ERROR = 0.01
"""In cells. It is added to a level's mean error, so that the root of that has a bounded gradient."""
_MIN_PROBABILITY = 1e-4
"""Added before a logarithm, so that the loss gives up on occluded cells, which have no match."""


@dataclass(frozen=True)
class Pass:
    """The results of a forward pass that the loss needs. All of them cover the padded frames.

    Attributes:
        coarse: the global match.
        middle: the wide search.
        levels: from coarse to fine, each level's estimates: after every update, and after any upsampling.
    """

    coarse: GlobalMatch
    middle: WideMatch
    levels: list[list[Tensor]]


class _Target(NamedTuple):
    """The ground truth on one level's grid. Each tensor is [batch, rows, columns, channels].

    Attributes:
        flow: in cells; 0 where it is unknown.
        known: 1 where there is a truth.
        weight: `known`, raised on small and thin objects.
    """

    flow: Tensor
    known: Tensor
    weight: Tensor


def terms(result: Pass, truth: Tensor, minority_weights: tuple[float, ...]) -> Terms:
    """Compute Kestrel's loss terms `levels`, `confidence` and `matching`, each of the shape [batch].

    Args:
        result: of the forward pass.
        truth: the true flow, [batch, height, width, 2], NaN where unknown.
        minority_weights: the most weight that a small or thin object gets at each level, finest first.
    """
    below, beside = (round_up(side, MULTIPLE) - side for side in size_of(truth))
    flow_and_mask = tf.concat(downsample_truth(truth, *size_of(truth)), -1)
    flow_and_mask = tf.pad(flow_and_mask, [[0, 0], [0, below], [0, beside], [0, 0]])

    @cache
    def target_at(rows: int, columns: int) -> _Target:
        return _at_cell_centres(flow_and_mask, rows, columns)

    flow_losses = []
    confidence_losses = []
    for estimates, most_weight in zip(result.levels, reversed(minority_weights), strict=True):
        for estimate in estimates:
            flow, expected_error = flow_and_error(estimate)
            target = target_at(*size_of(estimate))
            error = length(_MAGNIFICATION * (flow - target.flow)) / _MAGNIFICATION
            mean_error = masked_mean(error, _cell_weights(flow, target, most_weight))
            # The root keeps a batch's hardest scenes from drowning what the others teach.
            flow_losses.append(tf.sqrt(mean_error + _MIN_MEAN_ERROR))
            log_loss = error_log_loss(tf.stop_gradient(error), expected_error)
            confidence_losses.append(masked_mean(log_loss, target.known))

    matching = _global_matching(result.coarse, target_at(*size_of(result.levels[0][0])))
    matching += _wide_matching(result.middle, target_at(*size_of(result.middle.costs)))
    return {
        "levels": tf.add_n(flow_losses),
        "confidence": _CONFIDENCE_WEIGHT * tf.add_n(confidence_losses),
        "matching": _MATCHING_WEIGHT * matching,
    }


def _cell_weights(flow: Tensor, target: _Target, most: float) -> Tensor:
    """Weight each cell by up to `most`, if it is on a small or thin object in the truth or in `flow`.

    If only missed objects cost more, the network would learn to invent one wherever it is unsure. But to
    widen a true object by a cell stays cheap. A coarse level cannot tell which of two cells a thin object is
    in, and would otherwise give both half of its motion, from which no finer level finds the match.
    """
    invented = favour_minorities(tf.stop_gradient(flow), target.known, MAX_MINORITY_WEIGHT)
    invented /= tf.maximum(tf.nn.max_pool2d(target.weight, 3, 1, "SAME"), 1)
    return tf.minimum(tf.maximum(target.weight, invented), most)


def _at_cell_centres(flow_and_mask: Tensor, rows: int, columns: int) -> _Target:
    """Sample the full-size truth at the centre of each cell of a `rows`×`columns` grid.

    An average over the whole cell would invent a motion at every object's edge.
    """
    height, width = size_of(flow_and_mask)
    total, known_fraction = tf.split(resize(flow_and_mask, rows, columns), [2, 1], -1)
    flow = tf.math.divide_no_nan(total, known_fraction) * [columns / width, rows / height]
    known = to_float32(known_fraction > 0)
    return _Target(flow, known, favour_minorities(flow, known, MAX_MINORITY_WEIGHT))


def _global_matching(match: GlobalMatch, target: _Target) -> Tensor:
    """Compute each example's cross-entropy between the global match's probabilities and the true matches."""
    rows, columns = size_of(target.flow)
    right, down = tf.split(target.flow, 2, -1)
    x = to_float32(tf.range(columns))
    y = to_float32(tf.range(rows))
    probabilities = tf.reshape(match.probabilities, [-1, rows, columns, rows, columns])
    x_distance = x - (right + x[:, None])
    y_distance = y - (down + y[:, None, None])
    return masked_mean(_cross_entropy(probabilities, x_distance, y_distance), target.weight)


def _wide_matching(match: WideMatch, target: _Target) -> Tensor:
    """Compute each example's cross-entropy between the softmax of the wide search and the true matches."""
    side = round(match.costs.shape[-1] ** 0.5)
    step = step_to_truth(target.flow, match.around)
    x_distance, y_distance = (to_float32(tf.range(side) - side // 2) - part for part in tf.split(step, 2, -1))
    probabilities = tf.nn.softmax(SHARPNESS * match.costs)
    probabilities = tf.reshape(probabilities, [-1, *size_of(match.costs), side, side])
    return masked_mean(_cross_entropy(probabilities, x_distance, y_distance), target.weight)


def _cross_entropy(probabilities: Tensor, x_distance: Tensor, y_distance: Tensor) -> Tensor:
    """Compute each cell's cross-entropy with the four places around its true match.

    It is 0 for a cell whose true match is outside the searched area.

    Args:
        probabilities: [batch, rows, columns, height, width], of each place in the searched area.
        x_distance: [batch, rows, columns, width], from each column of that area to the true match.
        y_distance: [batch, rows, columns, height], the same for each row.

    Returns:
        [batch, rows, columns, 1].
    """
    x_weights = interpolation_weights(x_distance)
    y_weights = interpolation_weights(y_distance)
    weights = y_weights[..., None] * x_weights[..., None, :]
    return -tf.reduce_sum(weights * tf.math.log(probabilities + _MIN_PROBABILITY), [-2, -1])[..., None]
