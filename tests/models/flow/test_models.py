"""The flow networks learn, and combine with every loss."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from vection.data.flow.examples import example
from vection.data.flow.synthetic.scenes import scene
from vection.models.building import build_model
from vection.models.flow.losses.supervised import Sequence
from vection.models.tasks import LOSSES

from tests.support import params, picture, uniform

NARROW = {
    "kestrel": {"widths": [8, 8, 8], "updates": [1, 1, 1, 1], "trainingUpdates": [1, 1, 1, 1]},
    "compact": {"width": 8, "trainingUpdates": [1], "repeats": 1},
    "pwcnet": {"pyramid": [8, 8, 8], "estimator": [8], "context": [8], "radius": 1},
    "flownets": {"encoder": [8, 8, 8], "decoder": [8, 8], "residual": True},
}


def narrow(name):
    return build_model(params(changes={"model": {"name": name, name: NARROW[name]}}))


@pytest.mark.parametrize("name", NARROW)
def test_a_model_combines_with_every_loss(name):
    model = narrow(name)
    recipe = params(changes={"augment.crop": [48, 56]})
    one = example(scene(0, (48, 56), 4), np.random.default_rng(0), recipe)
    batch = {key: tf.constant(np.stack([values] * 2)) for key, values in one.items()}
    for loss in LOSSES["flow"].values():
        with tf.GradientTape() as tape:
            total = sum(loss(loss.Options())(model, batch, 0).values())
        assert 0 < tf.linalg.global_norm(tape.gradient(total, model.trainable_weights)) < np.inf


def test_published_sizes():
    assert build_model(params("pwcnet")).count_params() == 9_374_274
    assert build_model(params("unsupflownet")).count_params() == pytest.approx(38.7e6, rel=0.03)


@pytest.mark.parametrize("name", NARROW)
def test_a_model_overfits_two_motions_of_one_frame_of_an_odd_size(name):
    """The motions are 5 px apart, so a model that ignores the second frame is out by 2.5 px or more."""
    model = narrow(name)
    optimizer = keras.optimizers.Adam(3e-3)
    loss = Sequence(Sequence.Options())
    motions = [(2, -2), (-2, 1)]
    frames = {
        "frame1": tf.constant(np.stack([picture(31, 33)] * 2)),
        "frame2": tf.constant(np.stack([picture(31, 33, *motion) for motion in motions])),
    }
    truth = tf.constant(np.stack([uniform(*motion, 31, 33) for motion in motions]))
    optimizer.build(model.trainable_weights)  # Or the step would be traced twice.

    @tf.function(autograph=False)
    def step():
        with tf.GradientTape() as tape:
            total = sum(loss(model, frames | {"flow": truth}, 0).values())
        optimizer.apply(
            tape.gradient(total, model.trainable_weights, unconnected_gradients="zero"),
            model.trainable_weights,
        )

    def error():  # In pixels: no factor of 20.
        return np.linalg.norm(model(frames)["flow"] - truth, axis=-1).mean()

    assert error() > 1  # Kestrel and the compact network match patches untrained, but not this well.
    for _ in range(10):
        for _ in range(50):
            step()
        if error() < 0.4:
            break
    assert error() < 0.4
