import keras
import numpy as np
import pytest
import tensorflow as tf

from vection.flow.data.scenes import scene
from vection.flow.learning import LOSSES, example
from vection.flow.losses.supervised import sequence_error
from vection.training.models import build_model

from tests.support import params, picture, uniform

NARROW = {
    "compact": {"width": 8, "trainingUpdates": [1]},
    "pwcnet": {"pyramid": [8, 8, 8], "estimator": [8], "context": [8], "radius": 1},
    "flownets": {"encoder": [8, 8, 8], "decoder": [8, 8], "residual": True},
}


def narrow(name):
    return build_model(params(changes={"model": {"name": name, name: NARROW[name]}}))


@pytest.mark.parametrize("name", NARROW)
def test_a_model_combines_with_every_loss(name):
    model, recipe = narrow(name), params(changes={"augment.crop": [48, 56]})
    one = example(scene(0, (48, 56), 4), np.random.default_rng(0), recipe)
    batch = {key: tf.constant(values[None]) for key, values in one.items()}
    for loss in LOSSES.values():
        with tf.GradientTape() as tape:
            total = sum(loss(loss.Options())(model, batch, 0).values())
        assert 0 < tf.linalg.global_norm(tape.gradient(total, model.trainable_weights)) < np.inf


def test_published_sizes():
    assert build_model(params("pwcnet")).count_params() == 9_374_274
    assert build_model(params("unsupflownet")).count_params() == pytest.approx(38.7e6, rel=0.03)


@pytest.mark.parametrize("name", NARROW)
def test_a_model_overfits_one_pair_of_an_odd_size(name):
    model, optimizer = narrow(name), keras.optimizers.Adam(2e-3)
    frames = {"frame1": picture(31, 33)[None], "frame2": picture(31, 33, 3, -2)[None]}
    truth = tf.constant(uniform(3, -2, 31, 33)[None])

    @tf.function(autograph=False)
    def step():
        with tf.GradientTape() as tape:
            loss = sequence_error(model.estimates(*map(tf.constant, frames.values())), truth)
        optimizer.apply(
            tape.gradient(loss, model.trainable_weights, unconnected_gradients="zero"),
            model.trainable_weights,
        )

    for _ in range(200):
        step()
    flow = model({key: tf.constant(x) for key, x in frames.items()})["flow"]  # In pixels: no factor of 20.
    assert np.linalg.norm(flow - truth, axis=-1).mean() < 0.4
