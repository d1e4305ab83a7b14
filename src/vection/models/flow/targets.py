"""Training targets and loss weights for the matching layers of flow and stereo networks.

Kestrel, Scout and Ranger's row search derive them from the ground truth.
"""

from itertools import product

import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.uncertainty import length
from vection.models.ops.fusion import fused
from vection.models.ops.resizing import box_filter
from vection.models.ops.tensors import size_of
from vection.models.ops.warping import warp

_SURROUND = 5
"""The side, in cells, of the window with whose mean motion `favour_small_objects` compares a cell's."""
_NEIGHBOURHOOD = 7
"""The side, in cells, of the window in which `favour_minorities` counts the cells that move alike."""
_ALIKE_CELLS = 0.7
"""The width, in cells of flow, of the Gaussian by which a neighbour counts as moving alike."""
_RARITY_POWER = 1.5
"""The exponent from a motion's rarity to its weight. It is over 1, to favour thin objects over edges."""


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


@fused
def favour_minorities(target: Tensor, known: Tensor, most: float) -> Tensor:
    """Weight each cell for a loss by how few of the cells around it share its motion.

    The inside of a surface gets 1, the cells along its edge about 2, and a small or thin object up to `most`.
    Unlike `favour_small_objects`, this tells such objects from edges, of which a scene has far more.

    Args:
        target: the true flow in cells, [batch, rows, columns, 2].
        known: [batch, rows, columns, 1], 1 where there is a truth.
        most: the greatest weight.
    """
    rows, columns = size_of(target)
    reach = _NEIGHBOURHOOD // 2
    planes = tf.transpose(tf.concat([target, known], -1), [3, 0, 1, 2])
    padded = tf.pad(planes, [[0, 0], [0, 0], [reach, reach], [reach, reach]])
    neighbours = alike = 0.0
    for y, x in product(range(_NEIGHBOURHOOD), repeat=2):
        right, down, is_known = tf.unstack(padded[:, :, y : y + rows, x : x + columns])
        squared_difference = tf.square(right - planes[0]) + tf.square(down - planes[1])
        alike += is_known * tf.exp(-squared_difference / _ALIKE_CELLS**2)
        neighbours += is_known
    rarity = neighbours / tf.maximum(alike, 1.0)
    return known * tf.minimum(rarity**_RARITY_POWER, most)[..., None]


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
