"""What any network and loss can count on, and what they are told when they break the contract."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from vection.models.building import build_model, predictor
from vection.models.driving.imitation import Imitation
from vection.models.loss import Loss
from vection.params.loading import load_params
from vection.training.devices import Devices
from vection.training.objective import Objective
from vection.training.trained import load_trained
from vection.training.trainer import Trainer

from tests.support import TINY, identical, params, picture, refused, uniform
from tests.training.runs import interrupted, own, train

BATCH = {
    "frame1": np.stack([picture(16, 16), picture(16, 16, seed=1)]),
    "frame2": np.stack([picture(16, 16, 1), picture(16, 16, 1, seed=1)]),
    "flow": np.stack([uniform(1, 0, 16, 16)] * 2),
}
STEP = tf.constant(0.0)


def terms(function, model, training=True):
    loss = type("Mine", (Loss,), {"__call__": lambda self, network, batch, step: function(network)})(None)
    return {name: float(x) for name, x in Objective(loss, model, training)(BATCH, STEP, 2).items()}


def estimate(network, **mode):
    return network.estimates(BATCH["frame1"], BATCH["frame2"], **mode)[-1]


def test_batch_statistics_move_and_resume_exactly_and_prediction_is_deterministic():
    changes = own("Forgetful") | {"printFreq": 1}
    unbroken, curves = train(changes), Path("metrics/curves.csv").read_text()
    assert np.abs(unbroken.weights["norm.moving_mean"]).min() > 0
    assert pd.read_csv("metrics/curves.csv")["regularisation"].min() > 0

    interrupted(changes | {"valFreq": 1}, at=2)  # Validating more often must disturb nothing either.
    resumed = train(changes)
    assert identical(resumed, unbroken)
    assert Path("metrics/curves.csv").read_text() == curves
    assert resumed.history.validation[-1] == unbroken.history.validation[-1]

    predict = predictor("flow", load_trained(load_params())[1])
    together = predict(BATCH)["flow"]
    np.testing.assert_array_equal(predict(BATCH)["flow"], together)
    np.testing.assert_allclose(predict({k: v[:1] for k, v in BATCH.items()})["flow"], together[:1], atol=1e-5)


@pytest.mark.parametrize(
    ("training", "mode", "trains"),
    [
        (True, {"training": True}, True),
        (True, {}, True),
        (True, {"training": False}, False),
        (False, {"training": True}, False),
    ],
)
def test_layers_train_unless_the_loss_or_a_validation_says_otherwise(training, mode, trains):
    model = build_model(params(changes=own("Forgetful")))
    first, second = (terms(lambda n: tf.reduce_sum(estimate(n, **mode) ** 2), model, training) for _ in "12")
    assert (first != second) == trains  # Dropout.
    assert model.norm.moving_mean.numpy().any() == trains


def test_a_driving_policy_is_validated_without_its_batch_statistics_moving():
    narrow = {"convolutions": [4], "dense": 4, "speed": 4, "branch": 4, "size": [16, 16]}
    model = build_model(params("cil-cpu", {"model.cil": narrow}))
    batch = dict.fromkeys(("speed", "steer", "throttle", "brake", "measuredSpeed"), np.float32([1, 1]))
    batch |= {"image": BATCH["frame1"], "command": np.int32([0, 1])}
    for training in (False, True):
        found = Objective(Imitation(Imitation.Options()), model, training)(batch, STEP, 2)
        assert float(found["steer"]) == 0.5  # Its last layers start at zero.
        assert model.perception.layers[1].moving_mean.numpy().any() == training


def test_regularisers_count_once_however_often_the_network_runs():
    source = """
class Regularised(Tiny):
    def create_layers(self):
        penalties = {"kernel_regularizer": keras.regularizers.L2(0.5), "activity_regularizer": "l1"}
        self.head = keras.layers.Conv2D(2, 1, **penalties)
"""
    model = build_model(params(changes=own("Regularised", source)))
    expected = 0.5 * np.sum(model.head.kernel.numpy() ** 2) + 0.01 * np.abs(estimate(model)).sum() / 2
    found = terms(lambda network: tf.reduce_sum(estimate(network) - estimate(network)), model)
    assert found == {"error": 0, "regularisation": pytest.approx(expected, rel=1e-5)}


def test_what_a_loss_may_return():
    model, each = build_model(params(changes=own()), "bfloat16"), tf.constant([1.0, 3])
    assert terms(lambda _: each, model) == terms(lambda _: {"loss": each}, model) == {"error": 2}
    mixed = {"each": tf.cast(each, tf.bfloat16), "mean": tf.constant(5.0), "off": 0}
    assert terms(lambda _: mixed, model) == {"each": 2, "mean": 5, "off": 0}
    assert estimate(model).dtype == tf.bfloat16
    assert terms(lambda network: estimate(network).dtype.size, model) == {"error": 4}
    for wrong, message in (
        (None, r"Mine must return a dictionary .* \[2\]. It returned None"),
        ({}, "It returned {}"),
        ([each], r"It returned \[a float32 tensor of shape \[2\]\]"),
        ({"map": tf.zeros([2, 4, 4, 1])}, r"'map': a float32 tensor of shape \[2, 4, 4, 1\]"),
        ({"three": tf.zeros([3])}, r"shape \[3\]"),
        ({"loss": each, "part": each}, 'called "loss".*leave it out'),
    ):
        with refused(message):
            terms(lambda _, wrong=wrong: wrong, model)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "def __call__(self, network, batch): pass",
            r"needs the method __call__\(self, network, batch, step",
        ),
        ("def call(self, network, batch, step): pass", "needs the method __call__"),
        ("def __call__(self, network, batch, step): return 1.0", "has no gradient for any weight"),
    ],
)
def test_a_loss_that_cannot_train(body, message):
    changes = TINY | own(source=f"class Mine(Loss):\n    {body}") | {"loss": {"name": "own:Mine"}}
    with refused(message):
        Trainer(params(changes=changes), Devices(tf.distribute.get_strategy(), "float32", "")).step(BATCH, 0)


@pytest.mark.parametrize(
    ("base", "body", "message"),
    [
        ("Tiny", "def estimates(self, a, b): pass", r"estimates\(self, frame1, frame2, training=False\)"),
        ("FlowNetwork", "def create_layers(self): pass", "needs the method estimates"),
        ("FlowNetwork", "pass", "needs the method create_layers"),
        ("Tiny", "def estimates(self, a, b, training): return self.head(stacked(a))", "returned a float32"),
        ("Tiny", "def estimates(self, a, b, training): return []", r"returned \[\]"),
        ("Tiny", "def estimates(self, a, b, training): return [stacked(a)]", r"width, 2\].*64, 64, 3\]"),
        ("Tiny", "def estimates(self, a, b, training): return [stacked(a)[..., :2]]", "has no weights"),
        (
            "SceneFlowNetwork",
            "create_layers = lambda self: 0\n    estimates = lambda s, v, training: v",
            "4]",
        ),
        ("Policy", "create_layers = lambda self: 0\n    decide = lambda s, a, b, c: 0", "method decide"),
    ],
)
def test_a_network_that_breaks_the_contract(base, body, message):
    recipe = {"SceneFlowNetwork": "dwarf-cpu", "Policy": "cil-cpu"}.get(base, "compact")
    with refused(message) as caught:
        build_model(params(recipe, own("Mine", f"class Mine({base}):\n    {body}")))
    assert str(caught.value).startswith("Mine")
    assert "\n" not in str(caught.value)
