"""Ranger starts from Scout's weights, and its row search learns and exports."""

from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from vection.checkpoints.archive import named_checkpoint, read_checkpoint
from vection.core.tasks import SCENEFLOW
from vection.export import converters, runtimes
from vection.models.building import build_model, frozen, frozen_predictor
from vection.models.sceneflow.row_search import RowSearch
from vection.models.weights import start_from
from vection.runtime.metadata import FORMAT_VERSION
from vection.runtime.onnx_runtime import open_onnx

from tests.support import params, picture

SHALLOW = {"updates": [1, 0, 0, 0], "reviews": 0, "maxDisparity": 16}
RANGER = {"task": "sceneflow", "model": {"name": "ranger", "ranger": SHALLOW}}


def views(height, width):
    """Make two copies of four views, with disparities of 3 and 4 and a flow of 1 to the right."""
    shifts = zip(SCENEFLOW.inputs, (0, -3, 1, -3), strict=True)
    return {name: np.stack([picture(height, width, right)] * 2) for name, right in shifts}


def started():
    """Build a Ranger that starts from Scout's pretrained weights."""
    model = build_model(params(changes=RANGER))
    path = named_checkpoint(None, "pretrained", "ranger")
    start_from(model, read_checkpoint(path), path)
    return model


def test_from_the_pretrained_weights_it_begins_with_their_disparity():
    model, batch = started(), views(63, 95)
    found = model({name: tf.constant(view) for name, view in batch.items()})
    flow = model.matcher.flow(tf.constant(batch["left1"]), tf.constant(batch["right1"]))
    np.testing.assert_allclose(found["disparity1"], np.maximum(-flow[..., 0], 0), atol=0.02)
    assert [np.median(found[name]) for name in ("disparity1", "disparity2")] == pytest.approx([3, 4], abs=0.3)


def test_only_scouts_weights_count_as_started_from():
    """`optimizer.blend` averages with these, and must not take the row search back to its random start."""
    model, path = build_model(params(changes=RANGER)), named_checkpoint(None, "pretrained", "scout")
    checkpoint = read_checkpoint(path)
    loaded = start_from(model, checkpoint, path)
    assert loaded.keys() == {f"matcher.{name}" for name in checkpoint.weights} < model.named_weights().keys()


def test_the_row_search_learns_to_find_a_pole_that_it_was_not_given():
    def scene(seed):
        rng = np.random.default_rng(seed)
        left = rng.uniform(0, 255, (2, 24, 64, 3)).astype("f4")
        right, truth, at = np.roll(left, -2, 2), np.full((2, 24, 64, 1), 2, "f4"), 2 * rng.integers(8, 26)
        left[:, :, at : at + 8] = right[:, :, at - 10 : at - 2] = rng.uniform(0, 255, (2, 24, 8, 3))
        truth[:, :, at : at + 8] = 10
        return left, right, 0 * truth + 2, truth

    keras.utils.set_random_seed(0)
    search, optimizer = RowSearch(16), keras.optimizers.Adam(0.002)
    *unseen, truth = scene(1000)
    assert np.median(search.rematch(*unseen).disparity[truth == 10]) == pytest.approx(2, abs=0.1)

    @tf.function(autograph=False)
    def step(left, right, given, truth):
        with tf.GradientTape() as tape:
            loss = tf.add_n(list(search.terms(search.rematch(left, right, given), truth).values()))
        optimizer.apply(tape.gradient(loss, search.trainable_weights), search.trainable_weights)

    for seed in range(80):
        step(*scene(seed))
    found = search.rematch(*unseen).disparity
    assert [np.median(found[truth == surface]) for surface in (2, 10)] == pytest.approx([2, 10], abs=0.5)


@pytest.mark.slow
def test_the_row_search_is_the_same_in_onnx_and_litert():
    model, batch = started(), {name: view[:1] for name, view in views(37, 51).items()}
    before = frozen_predictor("sceneflow", model)(batch)
    model.rows.judge.layers[-1].bias.assign([0, 3, 3, 2.5, 2.5, 2.5, 2.5])  # Every candidate has some weight.
    expected = frozen_predictor("sceneflow", model)(batch)
    assert np.abs(expected["disparity1"] - before["disparity1"]).mean() > 0.1

    card = {"task": "sceneflow", "formatVersion": FORMAT_VERSION}
    converters.write_onnx(Path("model.onnx"), frozen("sceneflow", model), "sceneflow")
    converters.attach_card(Path("model.onnx"), card)
    converters.write_litert(Path("model.tflite"), frozen("sceneflow", model, (37, 51)))
    for exported in (open_onnx(Path("model.onnx")).predict, runtimes.open_litert(Path("model.tflite"))):
        found = exported(batch)
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=0.01)
