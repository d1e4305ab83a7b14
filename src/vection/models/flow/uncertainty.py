"""Flow together with its expected error, as Kestrel and Scout predict it.

The parts of these networks pass on an *estimate*: [batch, height, width, 3], holding the flow, (right, down),
and the median of its error. All three are in the estimate's own pixels, so `resize_flow` carries an estimate
from one level to the next. The true error is taken to have a log-logistic distribution about that median.
"""

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.resizing import box_filter, resize
from vection.models.ops.tensors import size_of, squared_length, to_float32

STEEPNESS = 1.5
"""The distribution's shape: the odds that the error is under t times its median are t to this power."""
_MAX_LOG_ERROR = 6
"""The logarithm of the predicted error is softly limited to plus or minus this, to keep the error finite."""
_LENGTH_FLOOR = 0.02
"""In pixels or cells. `length` is rounded off below this, since a true length has no gradient at 0."""

_PATCH_BLOCK = 4
"""In pixels. `confidence` averages the error over blocks with this side, and then over several blocks."""
_PATCH_SIDE = 7
"""In blocks, so that the average reaches about a dozen pixels each way."""
_PATCH_WEIGHT = 0.75
"""The weight of that average, against the pixel's own error. It is high because mistakes come in patches."""

_WITHOUT_VERTICAL_FLOW = np.array([1, 0, 1], np.float32)


def with_error(flow: Tensor, log_error: Tensor) -> Tensor:
    """Join [batch, height, width, 2] flow and the one-channel logarithm of its error into an estimate."""
    bounded = _MAX_LOG_ERROR * tf.tanh(to_float32(log_error) / _MAX_LOG_ERROR)
    return tf.concat([flow, tf.exp(bounded)], -1)


def flow_and_error(estimate: Tensor) -> list[Tensor]:
    """Split an estimate into its flow (two channels) and its expected error (one channel)."""
    # The gradient of a slice along the last axis would be several times slower than that of a split.
    return tf.split(estimate, [2, 1], -1)


def flow_and_log_error(estimate: Tensor) -> tuple[Tensor, Tensor]:
    """Split a three-channel estimate into its flow and the logarithm of its predicted error.

    No gradient passes back through them, since each update has its own loss.
    """
    flow, error = flow_and_error(tf.stop_gradient(estimate))
    return flow, tf.math.log(error)


def keep_to_rows(estimate: Tensor, epipolar: bool) -> Tensor:
    """Set an estimate's vertical flow to zero if `epipolar`, since rectified stereo pairs have none."""
    return estimate * _WITHOUT_VERTICAL_FLOW if epipolar else estimate


def outputs_of(estimate: Tensor, frame1: Tensor, frame2: Tensor) -> dict[str, Tensor]:
    """Turn a full-size flow and its predicted error into the model's outputs `flow` and `confidence`.

    Identical frames get zero flow. Any motion would explain them if they are flat or repetitive, so no
    motion is the only fair answer.
    """
    flow, error = flow_and_error(estimate)
    largest_change = tf.reduce_max(tf.abs(to_float32(frame1) - to_float32(frame2)), [1, 2, 3], keepdims=True)
    return {"flow": flow * tf.minimum(largest_change, 1), "confidence": confidence(error)}


def confidence(error: Tensor) -> Tensor:
    """Turn the expected error into the probability that the flow is within a pixel of the truth.

    Args:
        error: [batch, height, width, 1], the median error in pixels.

    Returns:
        [batch, height, width], 0 to 1.
    """
    blocks = tf.nn.avg_pool2d(error, _PATCH_BLOCK, _PATCH_BLOCK, "SAME")
    around = resize(tf.math.log(box_filter(blocks, _PATCH_SIDE)), *size_of(error))
    log_error = _PATCH_WEIGHT * around + (1 - _PATCH_WEIGHT) * tf.math.log(error)
    return tf.sigmoid(-STEEPNESS * log_error)[..., 0]


def error_log_loss(error: Tensor, expected: Tensor) -> Tensor:
    """Compute each pixel's negative log-likelihood of its true `error`, given the `expected` median error."""
    excess = STEEPNESS * tf.math.log(error / expected)
    return tf.nn.softplus(excess) + tf.nn.softplus(-excess)


def length(vectors: Tensor) -> Tensor:
    """Measure the length of vectors along the last axis, which is kept. It is rounded off near 0."""
    return tf.sqrt(squared_length(vectors) + _LENGTH_FLOOR**2)
