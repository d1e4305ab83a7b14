"""Weighted means of neighbouring flows, by which Kestrel propagates and upsamples an estimate.

Unlike a regression, such a mean can copy a neighbour's flow exactly, however great the jump at an edge.
Tensors are planes: [batch, channels, rows, columns], float32.
"""

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.fusion import fused
from vection.models.ops.portable import bounded_softmax
from vection.models.ops.tensors import weighted_sum

NEIGHBOURS = 9
"""The number of logits that `propagate` takes for each cell."""
UPSAMPLING = 4 * NEIGHBOURS
"""The number that `upsample` takes: a set for each of the four finer cells."""

_LINEAR = ([1, 3, 0.1], [0.1, 3, 1])  # Along one axis, for the first and for the second finer cell.
_BILINEAR = np.array([np.outer(y, x).ravel() for y in _LINEAR for x in _LINEAR], np.float32)
"""The weights of upsampling before training. None is quite 0, so that the network can raise any of them."""
_MOSTLY_OWN = np.array([1, 1, 1, 1, 16, 1, 1, 1, 1], np.float32)
"""The weights of propagation before training."""


def _neighbours(planes: Tensor, reach: int) -> Tensor:
    """Gather the 3×3 cells around each cell, `reach` apart, repeating the border where they are outside.

    Returns:
        [batch, channels, 9, rows, columns], with the neighbours row by row.
    """
    top = [planes[:, :, :1]] * reach
    bottom = [planes[:, :, -1:]] * reach
    planes = tf.concat([*top, planes, *bottom], 2)
    left = [planes[..., :1]] * reach
    right = [planes[..., -1:]] * reach
    planes = tf.concat([*left, planes, *right], 3)
    shifts = (slice(0, -2 * reach), slice(reach, -reach), slice(2 * reach, None))
    across = tf.stack([planes[..., shift] for shift in shifts], 2)
    return tf.concat([across[:, :, :, shift] for shift in shifts], 2)


@fused
def propagate(flow: Tensor, logits: Tensor, reach: int) -> Tensor:
    """Replace each cell's flow by a mean of its 3×3 neighbours, `reach` apart, weighted by nine `logits`."""
    return weighted_sum(_neighbours(flow, reach), bounded_softmax(logits, _MOSTLY_OWN))


@fused
def upsample(planes: Tensor, logits: Tensor) -> Tensor:
    """Compute four finer cells for each cell, by RAFT's convex upsampling. With zero logits it is bilinear.

    Returns:
        [batch, 4·channels, rows, columns]: the top left, top right, bottom left and bottom right cells.
    """
    around = _neighbours(planes, 1)
    corners = [
        weighted_sum(around, bounded_softmax(corner_logits, prior))
        for corner_logits, prior in zip(tf.split(logits, 4, 1), _BILINEAR, strict=True)
    ]
    return tf.concat(corners, 1)
