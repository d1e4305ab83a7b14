"""Extra loss terms for the flow network Scout: for matching, choosing a flow, and predicting its error."""

import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow import attention
from vection.models.flow.scout.search import Rematch
from vection.models.flow.targets import favour_small_objects, interpolation_weights, step_to_truth
from vection.models.flow.uncertainty import error_log_loss, flow_and_error, length
from vection.models.loss import Terms, masked_mean
from vection.models.ops.tensors import dot, to_float32
from vection.models.ops.truth import downsample_truth

_CONFIDENCE_WEIGHT = 0.1
"""The weight of the term `confidence`, where those of `matching` and `choice` are 1."""
_SMALL_OBJECT_BONUS = 4
"""The most extra weight that a cell of a small object gets. Such objects are what the search is for."""
_FAR_MATCH_BONUS = 2
"""The most extra weight, in `matching`, of a cell whose true match is far from the window's centre."""
_MIN_PROBABILITY = 1e-3
"""Added before a logarithm, so that the loss gives up on occluded cells, which have no match."""

# The search is taught to choose the candidate with the least cost: its error times a factor, less a margin.
# The order is: the current flow, the best match, the affine fit, and no motion.
_KEEP_MARGIN = 0.35
"""In cells: how much nearer the truth the best match must be, to be better than the current flow."""
_ERROR_FACTORS = [1, 1.3, 1.1, 1.1]
_MARGINS = [_KEEP_MARGIN, 0, _KEEP_MARGIN / 2, _KEEP_MARGIN / 2]
_COST_SHARPNESS = 10
"""The logit that a candidate loses in that target for each cell of cost."""
_ENTROPY_WEIGHT = 0.7
"""Within `choice`, the weight of the cross-entropy with that target. The error of the result has 1."""
_FILL_WEIGHT = 0.5
"""Within `choice`, the weight of the affine fit's own error."""
_ERROR_POWER = 0.8
"""Errors are raised to this power, which is under 1 so that outliers count for less."""


def terms(estimates: list[Tensor], rematches: list[Rematch], truth: Tensor) -> Terms:
    """Compute Scout's loss terms `confidence`, `matching` and `choice`, each of the shape [batch].

    Args:
        estimates: after every update.
        rematches: every run of the search. Without any, there is only `confidence`.
        truth: the true flow, [batch, height, width, 2], NaN where unknown.
    """
    all_estimates = estimates + [rematch.estimate for rematch in rematches]
    confidence_losses = [_confidence(estimate, truth) for estimate in all_estimates]
    own = {"confidence": _CONFIDENCE_WEIGHT * tf.add_n(confidence_losses)}
    if not rematches:
        return own
    target, known = _at_cell_centres(truth, *rematches[0].estimate.shape[1:3])
    weight = favour_small_objects(target, known, _SMALL_OBJECT_BONUS)
    return own | {
        "matching": _matching(rematches[0].matches, target, weight),
        "choice": tf.add_n([_choice(rematch, target, weight) for rematch in rematches]),
    }


def _at_cell_centres(truth: Tensor, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """Sample the true flow at the centre of each cell of a `rows`×`columns` grid.

    An average over the whole cell would invent a motion at every object's edge.

    Returns:
        The flow in cells, 0 where it is unknown; and a mask that is 1 where it is known.
    """
    _, height, width, _ = truth.shape
    for axis, old, new in ((1, height, rows), (2, width, columns)):
        centres = [(2 * cell + 1) * old // (2 * new) for cell in range(new)]
        truth = tf.gather(truth, centres, axis=axis)
    return downsample_truth(truth * [columns / width, rows / height], rows, columns)


def _matching(matches: attention.Matches, target: Tensor, weight: Tensor) -> Tensor:
    """Compute each example's cross-entropy between a search window's match scores and the true match.

    The true match is spread bilinearly over the four positions around it. A cell whose true match is outside
    the window adds nothing.
    """
    step = step_to_truth(target, matches.around)
    window = to_float32(tf.range(-attention.RADIUS, attention.RADIUS + 1))
    x_weights, y_weights = (interpolation_weights(window - part) for part in tf.split(step, 2, -1))
    wanted = tf.reshape(y_weights[..., None] * x_weights[..., None, :], matches.logits.shape)
    cross_entropy = -dot(wanted, tf.math.log(tf.nn.softmax(matches.logits) + _MIN_PROBABILITY))
    return masked_mean(cross_entropy, weight * (1 + _FAR_MATCH_BONUS * tf.tanh(length(step) / 2) ** 2))


def _choice(rematch: Rematch, target: Tensor, weight: Tensor) -> Tensor:
    """Compute each example's loss for Scout's choice among candidate flows.

    It adds the cross-entropy with the best candidate, the affine fit's error, and the result's error.
    """
    errors = tf.concat([length(candidate - target) for candidate in rematch.candidates], -1)
    costs = tf.stop_gradient(errors) * _ERROR_FACTORS - _MARGINS
    cross_entropy = -dot(tf.nn.softmax(-_COST_SHARPNESS * costs), tf.nn.log_softmax(rematch.logits))
    result_error = length(rematch.estimate[..., :2] - target)
    # The fit learns only where the current flow is wrong. Elsewhere it would do best by copying that flow.
    fill_loss = tf.tanh(tf.stop_gradient(errors[..., :1])) * errors[..., 2:3] ** _ERROR_POWER
    total = _ENTROPY_WEIGHT * cross_entropy + _FILL_WEIGHT * fill_loss + result_error**_ERROR_POWER
    return masked_mean(total, weight)


def _confidence(estimate: Tensor, truth: Tensor) -> Tensor:
    """Compute the loss that teaches a network to predict its own flow error, for each example.

    It is the negative log-likelihood of the true error, given the predicted one.
    """
    _, rows, columns, _ = estimate.shape
    target, known = downsample_truth(truth, rows, columns)
    flow, expected_error = flow_and_error(estimate)
    error = length(tf.stop_gradient(flow) - target * [columns / truth.shape[2], rows / truth.shape[1]])
    return masked_mean(error_log_loss(error, expected_error), known)
