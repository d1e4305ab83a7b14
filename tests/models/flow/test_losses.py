"""The flow losses, against the same formulas in NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from vection.models.flow.base import FlowNetwork
from vection.models.flow.losses import terms
from vection.models.flow.losses.unsupervised import MEAN_COLOUR, Backward
from vection.models.tasks import LOSSES

from tests import references
from tests.support import picture, uniform

SIDE = 16
RANDOM = np.random.default_rng(0).normal(0, 2, (2, SIDE, SIDE, 2)).astype(np.float32)
FIRST, SECOND = picture(SIDE, SIDE), picture(SIDE, SIDE, right=1)
GREY = [0.299, 0.587, 0.114]


class Stub(SimpleNamespace):
    """A stand-in for a network, whose `estimates` and weights a test supplies."""

    supervised = FlowNetwork.supervised


def evaluate(name, options, estimates, truth=RANDOM[1], step=0):
    """Compute a loss's terms for one example, with a network that always gives these estimates."""
    ones = np.ones((SIDE, SIDE, 1), np.float32)
    example = {"frame1": FIRST, "frame2": SECOND, "clean1": FIRST, "clean2": SECOND}
    example |= {"usable1": ones, "usable2": ones, "flow": truth}
    network = Stub(
        estimates=lambda first, _, training: [tf.stack([flow] * len(first)) for flow in estimates],
        trainable_weights=[SimpleNamespace(value=tf.constant([[3.0, 4.0]]), ndim=2)],
    )
    loss = LOSSES["flow"][name](LOSSES["flow"][name].Options.model_validate(options))
    found = loss(network, {key: tf.constant(x[None]) for key, x in example.items()}, tf.constant(float(step)))
    return {key: float(value[0]) for key, value in found.items()}


def test_supervised_losses_on_sparse_truth():
    truth = np.where(RANDOM[0, ..., :1] > 1, RANDOM[1], np.nan)
    coarse = RANDOM[0, :8, :8]
    errors = [2 * coarse - references.block_means(truth, 2), RANDOM[0] - truth]  # In full-size pixels.
    options = {"weights": [0.3, 0.1], "l2": 0.01, "published": False}

    def weighted(penalty):
        return sum(w * np.nansum(penalty(e / 20)) for w, e in zip(options["weights"], errors, strict=True))

    assert evaluate("multiscale", options, [coarse, RANDOM[0]], truth) == pytest.approx(
        {"flow": weighted(lambda e: np.linalg.norm(e, axis=-1)), "l2": 0.01 * 25 / 2}, rel=1e-4
    )
    assert evaluate("finetune", options, [coarse, RANDOM[0]], truth)["flow"] == pytest.approx(
        weighted(lambda e: (np.abs(e).sum(-1) + 0.01) ** 0.4), rel=1e-4
    )
    own = [np.nanmean(((e**2).sum(-1) + 0.02**2) ** 0.4) for e in (errors[0] / 2, errors[1])]
    assert evaluate("sequence", {}, [coarse, RANDOM[0]], truth)["flow"] == pytest.approx(sum(own), rel=1e-4)


@pytest.mark.parametrize("name", ["sequence", "multiscale", "finetune"])
def test_no_valid_pixel_gives_no_loss_and_no_gradient(name):
    flow = tf.Variable(RANDOM[0])
    network = Stub(estimates=lambda *_, training: [flow[None]])
    loss = LOSSES["flow"][name](
        LOSSES["flow"][name].Options.model_validate({} if name == "sequence" else {"l2": 0})
    )
    with tf.GradientTape() as tape:
        value = loss(network, {"frame1": 0, "frame2": 0, "flow": tf.constant(RANDOM[:1] * np.nan)}, 0)["flow"]
    assert float(value[0]) == 0
    assert not tape.gradient(value, flow).numpy().any()


def gradients(image):
    grey = np.pad(image @ GREY, 1, "edge")
    return np.dstack([grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]]) / 2


def charbonnier(x, scale, robustness):
    return ((scale * np.abs(x).sum(-1)) ** 2 + 1e-6) ** robustness


@pytest.mark.parametrize("edge_aware", [False, True])
def test_every_unsupervised_term(edge_aware):
    flow, first, second = RANDOM[0].round(), FIRST / 255, SECOND / 255
    target = flow + np.dstack(np.meshgrid(range(SIDE), range(SIDE)))
    stays = ((target >= 0) & (target < SIDE)).all(-1)
    edges = np.exp(-6.5 * edge_aware * np.linalg.norm(gradients(first), axis=-1))

    def normalised(image):
        return (image - MEAN_COLOUR) / (1 + ((image - MEAN_COLOUR) ** 2).sum(-1, keepdims=True)) ** 0.7

    expected = {
        "photometric": charbonnier(
            normalised(first) - references.warp(normalised(second), flow), 360, 0.53
        ).mean(),
        "gradient": 6.408
        * charbonnier(gradients(first) - references.warp(gradients(second), flow), 255, 0.46).mean(),
    } | dict.fromkeys(["smoothness", "asymmetric", "secondOrder"], 0)
    for f, s, e in ((flow, stays, edges), (flow.swapaxes(0, 1), stays.T, edges.T)):
        both = s[1:] & s[:-1]
        expected["smoothness"] += 0.64 * (charbonnier(np.diff(f, 1, 0), 3.5, 0.28) * both * e[:-1]).mean()
        expected["asymmetric"] += 0.64 * (charbonnier(np.diff(f, 1, 0), 1.8, 0.9) * ~both).mean()
        expected["secondOrder"] += 0.53 * (charbonnier(np.diff(f, 2, 0), 1, 0.21) * e[1:-1]).mean()

    on = {"enabled": True}
    options = {"gradient": on, "secondOrder": on, "edgeAware": edge_aware, "border": 0, "published": False}
    assert evaluate("unsupervised", options, [flow]) == pytest.approx(expected, rel=1e-4)


def test_the_asymmetric_term_moves_only_pixels_that_leave():
    flow = tf.Variable(
        uniform(0, 0, 4, 4)[None] + np.array([0, 0, 0, 5], np.float32)[:, None] * [1, 0], dtype="float32"
    )
    loss, ones = (
        LOSSES["flow"]["unsupervised"](LOSSES["flow"]["unsupervised"].Options()),
        tf.ones([1, 4, 4, 1]),
    )
    with tf.GradientTape() as tape:
        value = loss.level(flow * 1, tf.ones([1, 4, 4, 3]), tf.ones([1, 4, 4, 3]), ones, ones)["asymmetric"]
    assert tape.gradient(value, flow).numpy()[0].any((0, 2)).tolist() == [False, False, False, True]


def test_the_backward_weight_follows_its_schedule():
    steps = (149_999, 150_000, 160_000, 189_999, 190_000, 500_000)
    assert [float(Backward().weight(float(s))) for s in steps] == pytest.approx([0, 0.1, 0.2, 0.4, 0.5, 0.5])
    alone = evaluate("unsupervised", {}, [RANDOM[0]])
    both = evaluate("unsupervised", {"backward": {"enabled": True}}, [RANDOM[0]], step=160_000)
    assert both["photometric"] == pytest.approx(0.8 * alone["photometric"])
    assert both["photometricBackward"] > 0


def test_census_matches_loops_and_ignores_brightness():
    def signature(image, y, x):
        grey = np.pad(image @ GREY, 2, "symmetric")
        around = np.delete(grey[y : y + 5 : 2, x : x + 5 : 2].ravel(), 4) - grey[y + 2, x + 2]
        return around / np.sqrt(0.81 + around**2)

    squared = np.array(
        [(signature(FIRST, *at) - signature(SECOND, *at)) ** 2 for at in np.ndindex(SIDE, SIDE)]
    )
    first, second = (tf.constant(image[None] / 255, tf.float32) for image in (FIRST, SECOND))
    found = terms.census_distance(first, second + 0.2).numpy().ravel()
    np.testing.assert_allclose(found, (squared / (0.1 + squared)).mean(-1), atol=1e-3)


def test_hiding_pixels_does_not_lower_the_loss():
    penalty, ones = tf.constant(np.abs(RANDOM[:1, ..., :1])), tf.ones([1, SIDE, SIDE, 1])
    assert float(terms.visible_mean(penalty, 0 * ones, ones)[0]) == pytest.approx(penalty.numpy().mean())


@pytest.mark.parametrize(("name", "options"), [("unsupervised", {"published": False}), ("census", {})])
def test_full_occlusion_is_finite_and_worse_than_the_truth(name, options):
    unknown = RANDOM[0] * np.nan
    gone, true = (
        sum(evaluate(name, options, [uniform(u, 0, SIDE, SIDE)], unknown).values()) for u in (99, 1)
    )
    assert np.isfinite(gone)
    assert gone > true


def test_the_census_loss_has_a_term_for_each_level_and_is_least_at_the_true_flow():
    right, wrong = ([uniform(x / 2, 0, 8, 8), uniform(x, 0, SIDE, SIDE)] for x in (1, -1))
    best = evaluate("census", {}, right)
    assert best["smoothness"] == 0
    coarse_is_wrong = evaluate("census", {}, [wrong[0], right[1]])
    assert best["census"] < coarse_is_wrong["census"] < evaluate("census", {}, wrong)["census"]
