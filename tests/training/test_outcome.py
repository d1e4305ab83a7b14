"""A run that learns, one that gets worse, and one that breaks."""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from vection.checkpoints.archive import checkpoints_in, read_checkpoint
from vection.experiments import keep as keeping
from vection.export.exporting import export
from vection.formats.files import fresh_folder
from vection.models.building import build_model, predictor
from vection.params.loading import load_params
from vection.training.trained import load_trained

from tests.support import TINY, flat, frames, metrics, params, picture, refused, stages
from tests.training.runs import interrupted, keep, own, train

OVERFLOWING = """
class Overflowing(Tiny):  # Its weights and its loss stay finite.
    def flow(self, frame1, frame2):
        bias = tf.cast(self.head.bias, tf.float32)
        return super().flow(frame1, frame2) * tf.exp(100 * tf.reduce_max(tf.abs(bias)))
"""
GREEDY = """
import numpy

class Greedy(Tiny):  # For any but the smallest frames, it asks for petabytes.
    def flow(self, frame1, frame2):
        side = 1 + 2**25 * tf.cast(tf.shape(frame1)[1] > 64, tf.int32)
        # Of NumPy, because TensorFlow's own allocator waits ten seconds before it raises the same error.
        zero = tf.numpy_function(lambda n: numpy.zeros((n, n), "f4")[0, 0], [side], tf.float32)
        return super().flow(frame1, frame2) + tf.reshape(zero, [])

class Rigid(Tiny):
    def flow(self, frame1, frame2):
        return tf.nn.depth_to_space(tf.nn.space_to_depth(super().flow(frame1, frame2), 8), 8)
"""
MATCHING = """
class Matching(FlowNetwork):
    def create_layers(self):
        self.head = keras.layers.Conv2D(2, 1, kernel_initializer="zeros")

    def estimates(self, frame1, frame2, training=False):
        from vection.models.ops.resizing import box_filter, normalise_contrast
        first, second = (normalise_contrast(stacked(frame)) for frame in (frame1, frame2))
        return [self.head(tf.nn.softmax(3 * box_filter(correlate(first, second, 2), 9)))]
"""


def test_training_lowers_the_error_on_scenes_that_it_never_saw():
    scenes = {"data.synthetic": {"scenes": 80, "size": [32, 32], "maxSpeed": 4}}
    changes = own("Matching", MATCHING) | scenes | {"baseLR": 0.1, "iterations": 40}
    train(changes | {"iterations": 0})
    keep("untrained")  # It predicts no motion, which no constant improves on by much.
    train(changes | {"initFrom": "untrained"})
    before, after = pd.read_csv("metrics/validation.csv").to_dict("records")
    assert after["error"] < 0.9 * before["error"]
    assert after["loss"] < before["loss"]
    assert metrics("train")["bestStep"] == 40


def exported_weights():
    return np.concatenate(load_trained(load_params())[1].get_weights(), axis=None)


def test_a_fine_tune_that_one_sample_shows_to_be_ruined_is_not_the_model(capsys, monkeypatch):
    start = train(own() | {"iterations": 0})
    keep("start")
    changes = own() | {"initFrom": "start", "baseLR": 10, "valFreq": 2}
    interrupted(changes, at=1)
    printed = capsys.readouterr().err
    assert printed.index("warning: baseLR 10 is a rate for training from") < printed.index(
        "validation at step 0"
    )
    assert flat(train(changes)).tolist() != flat(start).tolist()
    printed = capsys.readouterr().err
    assert "best so far" not in printed
    assert "so its last step will not be exported" in printed
    assert list(pd.read_csv("metrics/validation.csv")["step"]) == [0, 2, 4]
    assert metrics("train")["bestStep"] == 0
    np.testing.assert_array_equal(exported_weights(), flat(start))

    monkeypatch.setattr(keeping, "_dvc", lambda *arguments: True)
    for name, step in (("best", "best"), ("default", None)):
        keeping.keep(name, step)
        kept = read_checkpoint(Path("models", name, "checkpoint.npz"))
        assert (kept.step, flat(kept).tolist()) == (0, flat(start).tolist())


def test_a_worse_model_that_was_asked_for_is_warned_of_wherever_it_goes(capsys, cli, few_drawings):
    changes = own() | {"data.synthetic.scenes": 60}
    train(changes | {"iterations": 0})
    keep("start")
    last = train(changes | {"initFrom": "start", "baseLR": 10, "runtime.finalStep": "last"})
    warning = "warning: the model is worse than its starting weights on "
    assert warning in capsys.readouterr().err
    np.testing.assert_array_equal(exported_weights(), flat(last))
    for stage in ("evaluate", "export"):
        stages(stage)
        assert warning in capsys.readouterr().err
    assert json.loads(Path("outputs/export/card.json").read_text())["metrics"]["verdict"] == "worse"
    assert warning in cli("predict", *frames("in", 2), "-o", "a.flo", "--model", "outputs/export").err


def test_the_best_step_can_be_the_model_and_a_gentle_run_keeps_its_last(capsys):
    start = train(own() | {"iterations": 0})
    keep("start")
    train(own() | {"initFrom": "start", "baseLR": 10, "runtime.finalStep": "best"})
    assert "The model is that of step 0, the best: its starting weights" in capsys.readouterr().err
    np.testing.assert_array_equal(exported_weights(), flat(start))
    last = train(own() | {"initFrom": "start", "baseLR": 1e-4})
    printed = capsys.readouterr().err
    assert "warning" not in printed
    assert "Verdict: too few to tell" in printed
    np.testing.assert_array_equal(exported_weights(), flat(last))


def test_blending_ends_between_the_starting_and_the_trained_weights_also_after_a_stop():
    start = train(own() | {"iterations": 0})
    keep("start")
    changes = own() | {"initFrom": "start"}
    trained = train(changes)
    interrupted(changes | {"optimizer.blend": 0.25}, at=2)
    blended = train(changes | {"optimizer.blend": 0.25})
    assert np.abs(flat(trained) - flat(start)).max() > 1e-3
    np.testing.assert_allclose(flat(blended), 0.25 * flat(start) + 0.75 * flat(trained), atol=1e-7)
    with pytest.raises(SystemExit, match="initFrom, which is null"):
        train({"optimizer.blend": 0.25})


def test_a_run_ends_with_the_mean_of_its_last_weights_also_after_a_stop():
    changes = own() | {"iterations": 40, "snapFreq": 10, "runtime.keepSnapshots": "all"}
    train(changes)
    saved = checkpoints_in(Path("outputs/checkpoints"))
    mean = np.mean([flat(read_checkpoint(saved[step])) for step in (20, 30, 40)], 0)
    interrupted(changes | {"optimizer.average": 0.6}, at=33)
    np.testing.assert_allclose(flat(train(changes | {"optimizer.average": 0.6})), mean, atol=1e-7)
    assert np.abs(mean - flat(read_checkpoint(saved[0]))).max() > 1e-3


def test_only_the_named_layers_are_trained():
    start, trained = (train({"iterations": steps, "optimizer.only": ["encoder.1"]}) for steps in (0, 2))
    changed = {name for name, values in start.weights.items() if (values != trained.weights[name]).any()}
    assert changed
    assert changed == {name for name in start.weights if name.startswith("encoder.1.")}
    with pytest.raises(SystemExit, match=r'only names "encode", but the model has: .*encoder'):
        train({"optimizer.only": ["encode"]})


def test_divergence_is_one_error_and_spares_the_last_good_checkpoint():
    with pytest.raises(SystemExit, match=r"error: .* not finite at step"):
        train(own() | {"baseLR": 1e30, "snapFreq": 1, "optimizer.clip": None})
    [folder] = Path("work").glob("*/checkpoints")
    assert np.isfinite(flat(read_checkpoint(list(checkpoints_in(folder).values())[-1]))).all()


@pytest.mark.parametrize("share", [0.1, 0])
def test_a_model_that_predicts_nan_is_never_best_or_published(capsys, share):
    changes = {"baseLR": 1e3, "iterations": 3, "data.validationShare": share}
    with pytest.raises(SystemExit, match="error: the predictions are not finite at step 3"):
        train(own("Overflowing", OVERFLOWING) | changes)
    assert "best so far" not in capsys.readouterr().err
    assert not Path("outputs/model.keras").exists()


def test_a_model_that_predicts_nan_is_not_exported():
    chosen = params(changes=TINY | own("Overflowing", OVERFLOWING))
    model = build_model(chosen)
    model.head.bias.assign([1, 1])
    with refused("the model predicts NaN or infinity"), fresh_folder(Path("export")) as draft:
        export(chosen, model, [{"frame1": picture(), "frame2": picture()}], {}, draft)
    assert not Path("export").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Greedy", "ran out of memory predicting on 70×90 pixels"),
        ("Rigid", "fails on 70×90 pixels, but must take any size: .*divisible by block_size"),
    ],
)
def test_a_prediction_that_cannot_be_made_is_one_line(name, message):
    predict = predictor("flow", build_model(params(changes=own(name, GREEDY))))
    with refused(message) as caught:
        predict({"frame1": picture(90, 70)[None], "frame2": picture(90, 70)[None]})
    assert "\n" not in str(caught.value)


def test_a_program_that_trains_and_evaluates_keeps_its_opencv_threads():
    threads = cv2.getNumThreads()
    cv2.setNumThreads(3)
    try:
        train(own() | {"iterations": 0})
        stages("evaluate")
        assert cv2.getNumThreads() == 3
    finally:
        cv2.setNumThreads(threads)
