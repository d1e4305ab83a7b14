"""PWC-Net's published losses, against a NumPy reading of its authors' Caffe definitions."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import tensorflow as tf

from vection.models.building import build_model
from vection.models.tasks import LOSSES

from tests.support import params, settings

HEIGHT, WIDTH = 128, 192


def downsample(truth, height, width):
    """Shrink the truth as Caffe's `Downsample` layer does, one pixel at a time."""
    (y, x), unknown = np.indices(truth.shape[:2]), np.isnan(truth[..., 0])
    down, across = (HEIGHT - 1) / (height - 1), (WIDTH - 1) / (width - 1)
    result = np.full((height, width, 2), np.nan)
    for row, column in np.ndindex(height, width):
        weight = (1 - abs(y - row * down) / down).clip(0) * (1 - abs(x - column * across) / across).clip(0)
        if weight[unknown].sum() <= 0.5 * weight[~unknown].sum():
            near = (weight > 0) & ~unknown
            result[row, column] = np.average(truth[near], 0, weight[near])
    return result


def loss_of(recipe, **changes):
    """Create a recipe's loss, with some options changed."""
    chosen = settings(recipe)["loss"]
    loss = LOSSES["flow"][chosen["name"]]
    return loss(loss.Options(**chosen[chosen["name"]] | changes))


@pytest.fixture(scope="module")
def case():
    """Make a truth with holes, and flows for levels 6 to 2 in the authors' units of 20 full-size pixels."""
    rng = np.random.default_rng(0)
    truth = cv2.resize(rng.normal(0, 8, (9, 9, 2)), (WIDTH, HEIGHT))
    truth[rng.random((HEIGHT, WIDTH)) < np.linspace(0, 0.6, WIDTH)] = np.nan
    return truth, [rng.normal(0, 0.2, (HEIGHT >> level, WIDTH >> level, 2)) for level in range(6, 1, -1)]


def ours(recipe, truth, levels):
    """Compute our loss for these levels, without weight decay."""
    estimates = [tf.constant(flow[None] * 20 * len(flow) / HEIGHT, tf.float32) for flow in levels]
    batch = {"frame1": None, "frame2": None, "flow": tf.constant(truth[None], tf.float32)}
    network = SimpleNamespace(estimates=lambda *_, training: estimates)
    return float(loss_of(recipe, l2=0)(network, batch, 0)["flow"][0])


def end_point_loss(truth, levels, weights):
    """Compute Caffe's `L1Loss` with `l2_per_location`, whose default epsilon is 0.01."""
    errors = (flow - downsample(0.05 * truth, *flow.shape[:2]) for flow in levels)
    return np.dot(weights, [np.nansum(np.sqrt((error**2).sum(-1) + 0.01)) for error in errors])


def test_training(case):
    expected = end_point_loss(*case, [0.32, 0.08, 0.02, 0.01, 0.005])
    assert ours("pwcnet", *case) == pytest.approx(expected, rel=1e-5)


def test_fine_tuning_on_sintel(case):
    truth, levels = case
    error = cv2.resize(levels[-1], (WIDTH, HEIGHT)) - 0.05 * truth
    robust = np.nansum((abs(error).sum(-1) + 0.01) ** 0.4)
    expected = end_point_loss(truth, levels[:-1], [0.32, 0.08, 0.02, 0.01]) + 0.0005 * robust
    assert ours("pwcnet-sintel", *case) == pytest.approx(expected, rel=1e-5)


def test_only_the_kernels_of_plain_convolutions_decay():
    narrow = {"pyramid": [4, 4, 4], "estimator": [4], "context": [4], "radius": 1, "published": True}
    model = build_model(params("pwcnet", {"model.pwcnet": narrow}))
    frame = tf.zeros([2, 16, 16, 3], tf.uint8)
    with tf.GradientTape() as tape:
        terms = loss_of("pwcnet")(
            model, {"frame1": frame, "frame2": frame, "flow": tf.zeros([2, 16, 16, 2])}, 0
        )
        l2 = terms["l2"][0]
    weights = {name: weight.value for name, weight in model.named_weights().items()}
    for name, gradient in tape.gradient(l2, weights, unconnected_gradients="zero").items():
        decay = 4e-4 if name.endswith("kernel") and not name.startswith("up_") else 0
        np.testing.assert_allclose(gradient, decay * weights[name].numpy(), atol=1e-9)
