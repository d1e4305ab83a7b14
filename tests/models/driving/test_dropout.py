"""Dropout in the conditional imitation network."""

import numpy as np
import tensorflow as tf

from vection.models.driving.cil import Cil

SMALL = {"size": [16, 16], "convolutions": [4], "dense": 16, "speed": 16, "branch": 16, "dropout": [0, 0]}


def test_control_dropout_acts_only_in_training_and_renames_no_weight():
    plain, dropping = Cil(SMALL), Cil(SMALL | {"controlDropout": 0.5})
    inputs = tf.ones([2, 16, 16, 3]), tf.constant([5.0, 5.0]), tf.constant([1, 1])
    for model in (plain, dropping):
        model.decide(*inputs, training=False)
        for weight in model.trainable_weights:
            weight.assign(np.random.default_rng(0).uniform(0, 1, weight.shape))
    assert list(plain.named_weights()) == list(dropping.named_weights())
    np.testing.assert_array_equal(plain.decide(*inputs, False)[0], dropping.decide(*inputs, False)[0])
    for steady, dropped in zip(plain.decide(*inputs, True), dropping.decide(*inputs, True), strict=True):
        np.testing.assert_allclose(steady[0], steady[1], rtol=1e-5)
        assert not np.allclose(dropped[0], dropped[1])
