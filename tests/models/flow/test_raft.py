"""What comparing RAFT with its authors' code, in tests/importers, does not show."""

import numpy as np
import pytest
import tensorflow as tf

from vection.models.building import build_model
from vection.models.flow.losses.raft import RAFTLoss

from tests.support import params, picture


def pair(height, width):
    return [tf.constant(np.stack([picture(height, width, right)] * 2)) for right in (0, 2)]


def test_frozen_batch_normalisation_keeps_its_statistics():
    model = build_model(params("raft", {"model.raft.iterations": 1}))
    for frozen in (True, False):
        model.options = model.options.model_copy(update={"freeze_batch_norm": frozen})
        model.estimates(*pair(16, 16), training=True)
        assert np.any(model.named_weights()["context_encoder.stem.norm.moving_mean"].numpy()) != frozen


@pytest.mark.slow
def test_training_may_update_fewer_times_and_in_half_precision():
    options = {"small": True, "iterations": 3, "trainingIterations": 2}
    full, half = (build_model(params("raft", {"model.raft": options}), p) for p in ("float32", "bfloat16"))
    expected, found = (model.estimates(*pair(17, 70), training=True) for model in (full, half))
    assert [(flow.shape, flow.dtype) for flow in found] == [((2, 17, 70, 2), tf.float32)] * 2
    assert np.abs(found[-1] - expected[-1]).mean() < 0.2 * np.abs(expected[-1]).mean()
    assert not np.allclose(full.flow(*pair(17, 70)), expected[-1], atol=0.01)


def test_the_loss_by_hand():
    class Fixed:
        def estimates(self, frame1, frame2, training):
            return [tf.zeros([2, 1, 4, 2]), tf.ones([2, 1, 4, 2])]

    truth = np.float32([[[[3, 5], [np.nan, 0], [400, 0], [np.inf, 1]]], np.full((1, 4, 2), np.nan)])
    batch = {"frame1": None, "frame2": None, "flow": tf.constant(truth)}
    loss = RAFTLoss(RAFTLoss.Options())(Fixed(), batch, 0)["flow"]
    np.testing.assert_allclose(loss, [(0.8 * (3 + 5) + (2 + 4)) / 8, 0], rtol=1e-6)
