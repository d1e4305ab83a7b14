"""Flow operations without weights, for the `compact` model: matching, propagation and upsampling.

Scout and Kestrel use its Lucas–Kanade step too. *Planes* are [batch, channels, height, width].
"""

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.correlation import offsets
from vection.models.ops.fusion import fused
from vection.models.ops.portable import channel_mean, channels_first, channels_last, multiply_by_table
from vection.models.ops.resizing import average_pool, box_filter
from vection.models.ops.tensors import to_float32, weighted_sum

RADIUS = 3
"""How far the cost volume reaches each way, in pixels of the half-size grid."""
REACHES = (9, 3, 1)
"""How far, in those pixels, each round of spreading carries a good match."""
SPREAD_CHANNELS = 1 + 9
"""One round of `spread` takes, at each pixel, a trust and a weight for each of the 3×3 neighbours."""

# The *controls* are what the network decides for each pixel. These are their numbers of channels, in order.
_LOGITS = (2 * RADIUS + 1) ** 2  # A correction to each match's logit.
_SHARPNESS = 1  # How much the costs count in those logits.
_GATES = 2  # How much of the best match to take, and how much of the Lucas–Kanade step.
_NUDGE = 2  # A small free correction of the flow.
_SPREAD = len(REACHES) * SPREAD_CHANNELS
_UPSAMPLE = 4 * 9  # For each of the four finer pixels, a weight for each neighbour.
CONTROLS = _LOGITS + _SHARPNESS + _GATES + _NUDGE + _SPREAD + _UPSAMPLE

_FIRST_SHARPNESS = 12
"""Before training, a match's logit is this times the cosine of the two pixels' features."""
_MAX_LOGIT = 60
"""A match's logit is limited to plus or minus this, so that its exponential is neither infinite nor 0."""
_MAX_LOG_WEIGHT = 7
"""The same, softly, for the logarithm of a neighbour's weight."""
_NUDGE_SCALE = 0.3
"""In pixels per unit of the network's output."""

_DAMPING = 0.01
"""Added to the diagonal of the Lucas–Kanade equations, so that a window without texture takes no step."""
_MAX_STEP = 2
"""In pixels. A longer Lucas–Kanade step is cut, since the image is linear only over a short distance."""
_MIN_RESIDUAL = 1e-4
"""Added to the squared difference of the images, whose root would have no gradient at 0."""

_LINEAR = ([1, 3, 0.01], [0.01, 3, 1])  # Along one axis, for the first and for the second finer pixel.
_BILINEAR = np.array([np.outer(y, x) for y in _LINEAR for x in _LINEAR], np.float32).reshape(-1, 1, 1)
"""The weights of upsampling before training. None is quite 0, so that the network can raise any of them."""


def lucas_kanade(image1: Tensor, image2: Tensor) -> tuple[Tensor, Tensor]:
    """Take one Lucas–Kanade step between two nearly aligned [batch, height, width, channels] images.

    Returns:
        At half size: the step, (right, down) in the images' pixels; and three channels that say how far to
        trust it, which are the texture along x, the texture along y, and the remaining difference.
    """
    grey1 = channel_mean(image1)[..., 0]
    grey2 = channel_mean(image2)[..., 0]
    step, trust = least_squares(box_filter(average_pool(gradient_products(grey1, grey2)), 3))
    return channels_last(step), channels_last(trust)


def gradient_products(first: Tensor, second: Tensor) -> Tensor:
    """Compute each pixel's terms of the Lucas–Kanade equations, from two [batch, height, width] grey images.

    Returns:
        [batch, height, width, 6]: the products xx, xy, yy, xt, yt and tt of the derivatives, where t is time.
    """
    half_mean = tf.pad(first + second, [[0, 0], [1, 1], [1, 1]], "REFLECT") / 4
    dx = half_mean[:, 1:-1, 2:] - half_mean[:, 1:-1, :-2]
    dy = half_mean[:, 2:, 1:-1] - half_mean[:, :-2, 1:-1]
    dt = second - first
    # XLA's CPU compiler gets these wrong if they are stacked as planes and then transposed.
    return tf.stack([dx * dx, dx * dy, dy * dy, dx * dt, dy * dt, dt * dt], -1)


def least_squares(products: Tensor) -> tuple[Tensor, Tensor]:
    """Solve the Lucas–Kanade equations for a flow correction, from window means of gradient products.

    Returns:
        The correction, and three channels that say how far to trust it, as `lucas_kanade` describes them.
        Both are [batch, channels, height, width].
    """
    xx, xy, yy, xt, yt, tt = tf.split(channels_first(products), 6, 1)
    xx += _DAMPING
    yy += _DAMPING
    step = tf.concat([xy * yt - yy * xt, xy * xt - xx * yt], 1) / (xx * yy - xy * xy)
    step = tf.clip_by_value(step, -_MAX_STEP, _MAX_STEP)
    return step, tf.sqrt(tf.concat([xx, yy, tt + _MIN_RESIDUAL], 1))


@fused
def decode(flow: Tensor, costs: Tensor, step: Tensor, controls: Tensor) -> Tensor:
    """Update a flow: move it to the best match, spread good matches to their neighbours, and upsample it.

    With all controls at zero this is already a plain patch matcher, so training starts from a network that
    works.

    Args:
        flow: [batch, height, width, 2], in pixels of an image of twice that size.
        costs: [batch, height, width, 49], the cosine similarities around the flow.
        step: the Lucas–Kanade step, with the shape and the units of `flow`.
        controls: [batch, height, width, CONTROLS], from the network.

    Returns:
        The new flow, [batch, 2·height, 2·width, 2], in its own pixels.
    """
    flow, costs, step, controls = (channels_first(to_float32(x)) for x in (flow, costs, step, controls))
    counts = [_LOGITS, _SHARPNESS, _GATES, _NUDGE, -1]
    logits, sharpness, gates, nudge, weight_logits = tf.split(controls, counts, 1)

    logits += _FIRST_SHARPNESS * tf.exp(tf.tanh(sharpness)) * costs
    odds = tf.exp(tf.clip_by_value(logits, -_MAX_LOGIT, _MAX_LOGIT))
    # The best match is a soft-argmax: the sum of the weighted offsets, divided by the sum of the weights.
    offsets_and_ones = np.pad(2 * offsets(RADIUS), [(0, 0), (0, 1)], constant_values=1)
    sums = channels_first(multiply_by_table(channels_last(odds), offsets_and_ones))
    use_match, use_step = tf.split(tf.sigmoid(gates), 2, 1)
    flow += use_match * sums[:, :2] / sums[:, 2:] + use_step * step

    spreading, upsampling = tf.split(positive_weights(weight_logits), [_SPREAD, _UPSAMPLE], 1)
    flow = spread(flow, spreading, REACHES)

    near = _trusted_neighbours(flow + _NUDGE_SCALE * nudge, tf.ones_like(use_step), 1)
    corners = [_average(near, weights) for weights in tf.split(upsampling * _BILINEAR, 4, 1)]
    return tf.nn.depth_to_space(channels_last(tf.concat(corners, 1)), 2)


def positive_weights(logits: Tensor) -> Tensor:
    """Turn logits into positive averaging weights: 1 at a logit of 0, and bounded to avoid underflow."""
    return tf.exp(_MAX_LOG_WEIGHT * tf.tanh(logits / _MAX_LOG_WEIGHT))


def spread(flow: Tensor, weights: Tensor, reaches: tuple[int, ...]) -> Tensor:
    """Spread reliable flow to nearby pixels, by rounds of weighted averaging over 3×3 neighbours.

    Args:
        flow: [batch, 2, height, width].
        weights: [batch, 10·rounds, height, width]. For each round: how far a pixel is to be trusted, and
            how much it takes from each neighbour. Where all are 1, a pixel favours its own flow.
        reaches: for each round, the distance between the neighbours, in pixels.
    """
    priors = np.ones((len(reaches), SPREAD_CHANNELS), np.float32)
    priors[:, 1 + 4] = [2 * reach**1.5 for reach in reaches]  # After the trust, the fifth of nine is central.
    rounds = tf.split(weights * priors.reshape(-1, 1, 1), [1, 9] * len(reaches), 1)
    for reach, trust, neighbour_weights in zip(reaches, rounds[::2], rounds[1::2], strict=True):
        flow = _average(_trusted_neighbours(flow, trust, reach), neighbour_weights)
    return flow


def _trusted_neighbours(flow: Tensor, trust: Tensor, reach: int) -> Tensor:
    """Gather the weighted flow and the weight of each pixel's 3×3 neighbours, `reach` pixels apart.

    Returns:
        [batch, 3, 9, height, width]: the flow times `trust`, then `trust`, which is 0 beyond the border.
    """
    planes = tf.concat([flow * trust, trust], 1)
    planes = tf.pad(planes, [[0, 0], [0, 0], [reach, reach], [reach, reach]])
    shifts = (slice(0, -2 * reach), slice(reach, -reach), slice(2 * reach, None))
    across = tf.stack([planes[:, :, :, shift] for shift in shifts], 2)
    return tf.concat([across[:, :, :, shift] for shift in shifts], 2)


def _average(neighbours: Tensor, weights: Tensor) -> Tensor:
    """Average the flow over each pixel's nine neighbours, weighted by their reliability times `weights`.

    `neighbours` is the result of `_trusted_neighbours`.
    """
    total = weighted_sum(neighbours, weights)
    return total[:, :2] / total[:, 2:]
