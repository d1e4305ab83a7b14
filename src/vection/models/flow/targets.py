"""Training targets and loss weights for the matching layers of flow and stereo networks.

Kestrel, Scout and Ranger's row search derive them from the ground truth.
"""

import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.uncertainty import length
from vection.models.ops.resizing import box_filter
from vection.models.ops.warping import warp

_SURROUND = 5
"""The side, in cells, of the window with whose mean motion `favour_small_objects` compares a cell's."""


def favour_small_objects(target: Tensor, known: Tensor, bonus: float) -> Tensor:
    """Weight each cell for a loss, giving more to cells that move differently from those around them.

    Those cells are on small objects and at edges. They are too few to matter in a plain mean.

    Args:
        target: the true flow in cells, [batch, rows, columns, 2].
        known: [batch, rows, columns, 1], 1 where there is a truth.
        bonus: the most that is added to a known cell's weight of 1.
    """
    surround = tf.math.divide_no_nan(box_filter(target, _SURROUND), box_filter(known, _SURROUND))
    return known * (1 + bonus * tf.tanh(length(target - surround)) ** 2)


def step_to_truth(target: Tensor, around: Tensor) -> Tensor:
    """Compute the true flow that remains after the second frame has been warped by the flow `around`.

    The true flow `target`, the flow `around` and the result are [batch, rows, columns, 2], in cells.
    """
    return target - warp(around, target - around)


def interpolation_weights(distance: Tensor) -> Tensor:
    """Weight grid positions by their `distance` in cells from a true match, as linear interpolation does.

    The two positions on either side of the match share a total of 1, and all others get 0.
    """
    return tf.nn.relu(1 - tf.abs(distance))
