"""The conditional imitation network and its loss."""

from collections import Counter, defaultdict
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from vection.data.driving.examples import balance
from vection.data.sampling import Sampler, strata
from vection.models.building import build_model
from vection.models.driving.imitation import Imitation
from vection.models.tasks import LOSSES

from tests.support import params, picture


@pytest.fixture(scope="module")
def model():
    network = build_model(params("cil-cpu", {"model.cil.crop": [0.3, 0.15]}))
    rng = np.random.default_rng(0)
    for weight in network.trainable_weights:
        weight.assign_add(rng.normal(0, 0.03, weight.shape))
    return network


def batch(**changes):
    values = {
        "speed": 3.0,
        "command": 2,
        "steer": 0.5,
        "throttle": 1.0,
        "brake": np.nan,
        "measuredSpeed": np.nan,
    }
    images = np.stack([picture(44, 100, seed=seed) for seed in range(2)])
    return {"image": tf.constant(images)} | {
        name: tf.constant([x, x]) for name, x in (values | changes).items()
    }


def test_only_the_commanded_branch_gets_a_gradient(model):
    with tf.GradientTape() as tape:
        terms = LOSSES["driving"]["imitation"](LOSSES["driving"]["imitation"].Options())(model, batch(), 0)
        total = sum(terms.values())
    branches = [*model.branches, model.speed_branch]
    gradients = tape.gradient(total, [branch.trainable_weights for branch in branches])
    assert [bool(tf.linalg.global_norm(parts) != 0) for parts in gradients] == [
        False,
        False,
        True,
        False,
        False,
    ]
    assert not terms["brake"].numpy().any()  # The log has none.


def test_the_graph_frames_an_image_as_training_does(model):
    image, inputs = picture(160, 320), batch()
    framed = tf.constant(model.options.apply(image)[None])
    controls, _ = model.decide(framed, inputs["speed"][:1], inputs["command"][:1], training=False)
    found = model(
        {"image": tf.constant(image[None]), "speed": inputs["speed"][:1], "command": inputs["command"][:1]}
    )
    assert float(found["steer"][0]) == pytest.approx(float(controls[0, 0]), abs=1e-4)


def test_batches_are_balanced_even_when_a_bin_is_empty():
    rows = (
        [(0, 0.0)] * 500
        + [(3, 0.5)] * 5
        + [(0, -0.5)] * 9
        + [(1, -0.5)] * 20
        + [(2, 0.5)] * 3
        + [(2, 0.0)] * 30
    )
    table = pd.DataFrame(rows, columns=["command", "steer"])
    sampler = Sampler(strata(np.ones(len(rows)), [np.zeros(len(rows)), *balance(table, params("cil"))]), 0)
    expected = {(0, 0.0): 10, (3, 0.5): 10, (0, -0.5): 10, (1, -0.5): 30, (2, 0.5): 15, (2, 0.0): 15}
    for start in (0, 90, 9000):
        assert Counter(rows[sampler[start + n]] for n in range(90)) == expected


def test_pilot_draws_turns_as_often_as_the_log_has_them():
    table = pd.DataFrame({"steer": [0.0] * 8 + [-0.5, 0.5]})
    [(fraction, members)] = strata(np.ones(10), [np.zeros(10), *balance(table, params("pilot"))])
    assert (fraction, len(members)) == (1, 10)


@pytest.mark.parametrize(
    ("huber", "values", "slopes"),
    [(None, [0.0025, 0.25, 0, 0], [-0.1, 1, 0, 0]), (0.1, [0.0125, 0.45, 0, 0], [-0.5, 1, 0, 0])],
)
def test_the_loss_is_squared_unless_huber_is_set(huber, values, slopes):
    controls = tf.Variable(tf.zeros([4, 3]))
    policy = SimpleNamespace(decide=lambda *_, training: (controls, tf.zeros(4)))
    labels = defaultdict(lambda: tf.zeros(4), steer=tf.constant([0.05, -0.5, 0, np.nan]))
    with tf.GradientTape() as tape:
        steering = Imitation(Imitation.Options(steer=1, huber=huber))(policy, labels, 0)["steer"]
    np.testing.assert_allclose(steering, values, atol=1e-6)
    np.testing.assert_allclose(tape.gradient(steering, controls)[:, 0], slopes, atol=1e-6)


def test_a_policy_knows_what_it_was_taught():
    small = {"model.cil.convolutions": [4], "model.cil.size": [16, 16], "model.cil.dense": 8}
    network = build_model(params("cil-cpu", small))
    assert network.facts()["taught"] == {"commands": [], "outputs": [], "usesSpeed": False}
    loss, image = (
        LOSSES["driving"]["imitation"](LOSSES["driving"]["imitation"].Options()),
        tf.constant(np.stack([picture(16, 16)] * 2)),
    )

    def teach(**changes):
        with tf.GradientTape() as tape:
            total = sum(loss(network, batch(**changes) | {"image": image}, 0).values())
        for weight, gradient in zip(
            network.trainable_weights, tape.gradient(total, network.trainable_weights), strict=True
        ):
            weight.assign_sub(0.1 * gradient)
        return network.facts()["taught"]

    for _ in range(2):
        taught = teach(speed=0.0)
    assert taught == {"commands": ["right"], "outputs": ["steer", "throttle"], "usesSpeed": False}
    teach(command=0, measuredSpeed=3.0)
    outputs = ["steer", "throttle", "predicted_speed"]
    assert teach() == {"commands": ["follow", "right"], "outputs": outputs, "usesSpeed": True}
