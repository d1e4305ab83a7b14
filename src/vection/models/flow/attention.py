"""Matching features over a wide window, and filling in flow by affine fits. Neither has weights.

Scout's search uses both, and Kestrel the filling. Tensors are [batch, rows, columns, channels], float32.
A *cell* is a pixel of such a coarse grid, and flow is (right, down) in cells.
"""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.correlation import correlate, offsets
from vection.models.ops.portable import channels_first, channels_last, multiply_by_table
from vection.models.ops.tensors import squared_length, to_float32
from vection.models.ops.warping import warp

RADIUS = 6
"""In cells: how far `best_matches` searches each way."""
SHARPNESS = 16
"""A match's logit is this times the cosine of the two cells' features."""
OFF_ROW_PENALTY = 8
"""The logit lost per square cell of vertical motion in a stereo pair, which keeps a match to its row."""
_DISTANCE_PENALTY = 0.01
"""The logit lost per square cell from the window's centre, so that repeated texture matches the nearest."""
_ARGMAX_SHARPENING = 2.5
"""The logits are multiplied by this to choose a match, so that its rivals barely shift it."""
_MIN_LOGIT = -60
"""Lower logits are raised to this, so that the sum of their exponentials is never 0."""
MIN_VARIANCE = 0.5
"""In square cells. It is added to the variance of a match's position, before a logarithm is taken."""

_RIDGE = 1.0
"""In square cells. It keeps an affine fit's slope small where its sources are close together."""
_FALLOFF = 0.02
"""The logit that a source loses per square cell of distance, before the network scales this for each cell."""
_MIN_SOURCE_ERROR = 0.05
"""In cells. It is added to a source's expected error, so that no one source outweighs all others."""


@dataclass(frozen=True)
class Matches:
    """The result of searching a window around each cell's flow.

    Attributes:
        around: the flow by which the second frame was warped.
        logits: a channel for each of `offsets(RADIUS)` in that warped frame.
        flow: the flow to the best match.
        uncertainty: two channels: how far the rival matches are scattered, and how well the cell that
            already points to the same place matches it.
    """

    around: Tensor
    logits: Tensor
    flow: Tensor
    uncertainty: Tensor


def best_matches(first: Tensor, second: Tensor, around: Tensor, epipolar: bool) -> Matches:
    """Find each cell's best match within `RADIUS` cells of where the flow `around` points.

    It takes a sharp soft-argmax. With a hard argmax, rounding errors would choose between equal matches.

    Args:
        first: the first frame's features, of unit length.
        second: the second frame's.
        around: the flow so far.
        epipolar: whether matches must stay on their row.
    """
    window = offsets(RADIUS)
    costs = correlate(first, warp(second, around), RADIUS)
    penalties = np.array([_DISTANCE_PENALTY, OFF_ROW_PENALTY if epipolar else _DISTANCE_PENALTY], np.float32)
    logits = SHARPNESS * costs - window**2 @ penalties

    # One product gives the sums of the offset, of its squared length and of 1, each weighted by the odds.
    moments = np.column_stack([window, (window**2).sum(1), np.ones(len(window), np.float32)])
    odds = tf.exp(tf.maximum(_ARGMAX_SHARPENING * tf.stop_gradient(logits), _MIN_LOGIT))
    sums = multiply_by_table(odds, moments)
    step, mean_square = tf.split(sums[..., :3] / sums[..., 3:], [2, 1], -1)

    # The step is in the warped frame, so the whole flow is the step plus `around` at the place it reaches.
    centre_cost = tf.stop_gradient(costs[..., len(window) // 2, None])
    flow_there, cost_there = tf.split(warp(tf.concat([around, centre_cost], -1), step), [2, 1], -1)
    log_scatter = tf.math.log(position_variance(step, mean_square) + MIN_VARIANCE) / 2
    return Matches(around, logits, step + flow_there, tf.concat([log_scatter, 4 * cost_there - 2], -1))


def position_variance(mean: Tensor, mean_square: Tensor) -> Tensor:
    """Compute the variance of a match's position from its mean and its mean squared length."""
    return tf.nn.relu(mean_square - squared_length(mean))


def positions(like: Tensor) -> Tensor:
    """Return the (x, y) position of each cell of the grid of `like`, as [batch, rows, columns, 2].

    The origin is the grid's centre, which keeps the numbers small and so their squares more exact.
    """
    _, rows, columns, _ = keras.ops.shape(like)
    x = to_float32(tf.range(columns)) - to_float32(columns - 1) / 2
    y = to_float32(tf.range(rows)) - to_float32(rows - 1) / 2
    zeros = 0 * channels_first(like)[:, :1]
    return channels_last(tf.concat([zeros + x, zeros + y[:, None]], 1))


def affine_fill(flow: Tensor, log_error: Tensor, affinity: Tensor, stride: int) -> Tensor:
    """Predict each cell's flow from an affine motion that is fitted to other cells, as EpicFlow does.

    Attention weights those *source* cells by how near, how similar and how certain they are. Unlike an
    average, the fit continues the motion of a road or a wall into the part that leaves the frame.

    Args:
        flow: [batch, rows, columns, 2].
        log_error: [batch, rows, columns, 1], the logarithm of the flow's expected error.
        affinity: a layer's output. Its first three channels set how fast a cell's attention falls with
            distance, how much it avoids uncertain sources, and how good a source it is itself. The others
            are an embedding, by which cells are compared.
        stride: only one in so many rows and columns is a source.

    Returns:
        The fitted flow, [batch, rows, columns, 2].
    """
    falloff, distrust, worth, embedding = tf.split(affinity, [1, 1, 1, affinity.shape[-1] - 3], -1)
    position = positions(flow)
    falloff = _FALLOFF * tf.exp(2 * tf.tanh(falloff - log_error / 2 - 0.5))  # An unsure cell looks further.
    # The product of a query and a key is: similarity - falloff·distance² - distrust·log(error) + worth.
    # The squared distance lacks a term that is the same for all keys, and which the softmax would ignore.
    queries = [embedding, 2 * falloff * position, -falloff, -3 * tf.exp(tf.tanh(distrust)), 0 * worth + 1]
    sources = tf.concat([embedding, position, log_error, worth, flow], -1)[:, 1::stride, 1::stride]
    keys, values = _keys_and_values(sources)
    logits = tf.matmul(_as_list(tf.concat(queries, -1)), _as_list(tf.concat(keys, -1)), transpose_b=True)
    means = tf.matmul(tf.nn.softmax(logits), values)
    means = tf.reshape(means, [*keras.ops.shape(flow)[:3], means.shape[-1]])
    return _evaluate_fit(means, position)


def _as_list(grid: Tensor) -> Tensor:
    """Reshape [batch, rows, columns, channels] into [batch, cells, channels]."""
    return tf.reshape(grid, [keras.ops.shape(grid)[0], -1, grid.shape[-1]])


def _keys_and_values(sources: Tensor) -> tuple[list[Tensor], Tensor]:
    """Compute attention keys and values from a flow grid, for fitting a local affine motion.

    The attention-weighted means of the values determine the least-squares fit.

    Args:
        sources: a grid whose channels are the embedding, (x, y), the log error, the worth and the flow.

    Returns:
        The parts of the keys, as grids; and [batch, cells, 11] values: x, y, x², xy, y², the flow,
        x times the flow, and y times the flow.
    """
    embedding, position, log_error, worth, flow = tf.split(sources, [sources.shape[-1] - 6, 2, 1, 1, 2], -1)
    squared_position = squared_length(position)
    floored_log_error = tf.math.log(tf.exp(log_error) + _MIN_SOURCE_ERROR)
    x, y = tf.split(position, 2, -1)
    values = tf.concat([position, x * position, y * y, flow, x * flow, y * flow], -1)
    return [embedding, position, squared_position, floored_log_error, worth], _as_list(values)


def _evaluate_fit(means: Tensor, position: Tensor) -> Tensor:
    """Fit an affine motion for each grid cell by least squares, and return its flow at that cell.

    `means` is a grid that holds each cell's weighted means of the values of `_keys_and_values`.
    """
    x, y = tf.split(channels_first(position), 2, 1)
    counts = [1, 1, 1, 1, 1, 2, 2, 2]
    mean_x, mean_y, xx, xy, yy, mean_flow, x_flow, y_flow = tf.split(channels_first(means), counts, 1)

    # Turn the means of products into covariances.
    xx = xx - mean_x * mean_x + _RIDGE
    xy = xy - mean_x * mean_y
    yy = yy - mean_y * mean_y + _RIDGE
    x_flow = x_flow - mean_x * mean_flow
    y_flow = y_flow - mean_y * mean_flow
    # Dividing both sides of the equations by the trace keeps their products within the range of float16.
    xx, xy, yy, x_flow, y_flow = [covariance / (xx + yy) for covariance in (xx, xy, yy, x_flow, y_flow)]

    # Cramer's rule gives the two slopes.
    along_x = (yy * x_flow - xy * y_flow) * (x - mean_x)
    along_y = (xx * y_flow - xy * x_flow) * (y - mean_y)
    return channels_last(mean_flow + (along_x + along_y) / (xx * yy - xy * xy))
