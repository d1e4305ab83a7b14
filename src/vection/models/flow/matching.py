"""The weightless half of the compact network: matching, spreading and upsampling flow."""

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.correlation import offsets
from vection.models.ops.fusion import fused
from vection.models.ops.resizing import (
    average_pool,
    box_filter,
    channel_mean,
    channels_first,
    channels_last,
    to_float32,
)

RADIUS = 3
REACHES = (9, 3, 1)
"""How far, in pixels, each round of spreading carries a good match."""

# What the network decides for each pixel, as channel counts.
_LOGITS = (2 * RADIUS + 1) ** 2
_GATES, _NUDGE, _SPREAD, _UPSAMPLE = 2, 2, len(REACHES) * (1 + 9), 4 * 9
CONTROLS = _LOGITS + 1 + _GATES + _NUDGE + _SPREAD + _UPSAMPLE

_NEAR = ([1, 3, 0.01], [0.01, 3, 1])
_BILINEAR = np.array([np.outer(y, x) for y in _NEAR for x in _NEAR], np.float32).reshape(-1, 1, 1)
"""The first weights of upsampling."""


def lucas_kanade(image1: Tensor, image2: Tensor) -> tuple[Tensor, Tensor]:
    """One least-squares step between two nearly aligned [batch, height, width, 3] images.

    Returns:
        At half size: the step, (right, down) in the images' pixels; and three channels that say
        how far to trust it (texture along x, texture along y, remaining difference).
    """
    products = gradient_products(*(channel_mean(image)[..., 0] for image in (image1, image2)))
    step, trust = least_squares(box_filter(average_pool(products), 3))
    return channels_last(step), channels_last(trust)


def gradient_products(first: Tensor, second: Tensor) -> Tensor:
    """[batch, height, width, 6]: each pixel's normal equations, from two [batch, height, width] images."""
    mean = tf.pad(first + second, [[0, 0], [1, 1], [1, 1]], "REFLECT") / 4
    dx = mean[:, 1:-1, 2:] - mean[:, 1:-1, :-2]
    dy = mean[:, 2:, 1:-1] - mean[:, :-2, 1:-1]
    dt = second - first
    # XLA's CPU compiler gets these wrong if they are stacked as planes and then transposed.
    return tf.stack([dx * dx, dx * dy, dy * dy, dx * dt, dy * dt, dt * dt], -1)


def least_squares(products: Tensor) -> tuple[Tensor, Tensor]:
    """The step and its trust, as planes, from `gradient_products` that were averaged over windows."""
    xx, xy, yy, xt, yt, tt = tf.split(channels_first(products), 6, 1)
    xx, yy = xx + 0.01, yy + 0.01
    step = tf.concat([xy * yt - yy * xt, xy * xt - xx * yt], 1) / (xx * yy - xy * xy)
    return tf.clip_by_value(step, -2, 2), tf.sqrt(tf.concat([xx, yy, tt + 1e-4], 1))


@fused
def decode(flow: Tensor, costs: Tensor, step: Tensor, controls: Tensor) -> Tensor:
    """Move to the best match, spread good matches to their neighbours, and upsample.

    With all controls at zero this is already a plain patch matcher, so training starts from a
    network that works.

    Args:
        flow, step: [batch, height, width, 2], in pixels of an image of twice that size.
        costs: [batch, height, width, 49] cosine similarities.
        controls: [batch, height, width, CONTROLS].

    Returns:
        [batch, 2·height, 2·width, 2].
    """
    flow, costs, step, controls = (channels_first(to_float32(x)) for x in (flow, costs, step, controls))
    logits, sharpness, gates, nudge, weights = tf.split(controls, [_LOGITS, 1, _GATES, _NUDGE, -1], 1)
    odds = tf.exp(tf.clip_by_value(logits + 12 * tf.exp(tf.tanh(sharpness)) * costs, -60, 60))
    # A softmax and its expectation, as one product: ONNX Runtime's softmax is slow on short axes.
    moments = np.pad(2 * offsets(RADIUS), [(0, 0), (0, 1)], constant_values=1)
    votes = channels_first(tf.nn.conv2d(channels_last(odds), moments[None, None], 1, "VALID"))
    use_match, use_step = tf.split(tf.sigmoid(gates), 2, 1)
    flow += use_match * votes[:, :2] / votes[:, 2:] + use_step * step

    spreading, upsample = tf.split(positive(weights), [_SPREAD, _UPSAMPLE], 1)
    flow = spread(flow, spreading, REACHES)
    near = _neighbours(flow + 0.3 * nudge, tf.ones_like(use_step), 1)
    corners = tf.concat([_average(near, corner) for corner in tf.split(upsample * _BILINEAR, 4, 1)], 1)
    return tf.nn.depth_to_space(channels_last(corners), 2)


def positive(logits: Tensor) -> Tensor:
    """Weights that are 1 at first, and never so far apart that a sum of them underflows."""
    return tf.exp(7 * tf.tanh(logits / 7))


def spread(flow: Tensor, weights: Tensor, reaches: tuple[int, ...]) -> Tensor:
    """Rounds of weighted averaging over 3×3 pixels that are each of `reaches` apart.

    Args:
        flow: [batch, 2, height, width].
        weights: [batch, 10·rounds, height, width]. For each round, how far a pixel is to be trusted, and
            how much it takes from each neighbour. At 1, they favour the centre.
    """
    priors = np.array([[1, 1, 1, 1, 1, 2 * reach**1.5, 1, 1, 1, 1] for reach in reaches], np.float32)
    rounds = tf.split(weights * priors.reshape(-1, 1, 1), [1, 9] * len(reaches), 1)
    for reach, trust, shares in zip(reaches, rounds[::2], rounds[1::2], strict=True):
        flow = _average(_neighbours(flow, trust, reach), shares)
    return flow


def _neighbours(flow: Tensor, trust: Tensor, reach: int) -> Tensor:
    """[batch, 3, 9, height, width]: trusted flow, and the trust, of 3×3 pixels `reach` apart."""
    x = tf.concat([flow * trust, trust], 1)
    x = tf.pad(x, [[0, 0], [0, 0], [reach, reach], [reach, reach]])
    shifts = (slice(0, -2 * reach), slice(reach, -reach), slice(2 * reach, None))
    x = tf.stack([x[:, :, :, shift] for shift in shifts], 2)
    return tf.concat([x[:, :, :, shift] for shift in shifts], 2)


def _average(neighbours: Tensor, weights: Tensor) -> Tensor:
    total = tf.reduce_sum(neighbours * tf.expand_dims(weights, 1), 2)
    return total[:, :2] / total[:, 2:]
