"""The int8 formats: what they are calibrated on, what is quantised, and how they are judged."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

import vection
from vection.checkpoints.archive import Checkpoint, History
from vection.data.manifest import read_prepared
from vection.evaluation.export_samples import read_samples
from vection.export import exporting, litert_int8, runtimes
from vection.export.card import model_card
from vection.export.samples import split_synthetic
from vection.models.building import build_model, settled

from tests.support import TINY, configure, metrics, params, picture, refused, stages

WIDE = TINY | {"model.flownets": {"encoder": [8, 8], "decoder": [8]}}
"""A tiny network whose layers have just enough channels to be quantised."""


def exported(recipe, changes, formats):
    """Export an untrained network on synthetic samples, and return its card."""
    export = {"formats": formats, "size": [64, 64]}
    chosen = settled(params(recipe, changes | {"export": export}))
    card = model_card(chosen, {}, Checkpoint(0, {}, History(), {}, [], np.empty(0), {}))
    samples, calibration = split_synthetic(chosen)
    Path("out").mkdir()
    model = build_model(chosen)
    rng = np.random.default_rng(0)
    # A head that starts at zero would hide any fault of the layers before it.
    model.set_weights([w if w.any() else 0.01 * rng.random(w.shape) for w in model.get_weights()])
    exporting.export(chosen, model, samples, card, Path("out"), calibration)
    return card


def int8_activations(path):
    """Count the int8 tensors of a LiteRT file that have a zero point, which weights do not."""
    tensors = Interpreter(path).get_tensor_details()
    return sum(each["dtype"] == np.int8 and each["quantization"][1] != 0 for each in tensors)


def test_the_stage_calibrates_on_training_samples_that_it_is_not_judged_on(capsys):
    changes = {"iterations": 0, "evaluate.split": "all", "export.formats": ["onnx-int8"]}
    configure(changes=WIDE | changes)
    stages("prepare", "train", "evaluate", "export")
    train = read_prepared("train")
    trained = {train.load(index)["frame1"].tobytes() for index in range(len(train))}
    calibrated, judged = (
        {sample["frame1"].tobytes() for sample in read_samples(Path("outputs/evaluation", name))}
        for name in ("calibration.npz", "frames.npz")
    )
    assert calibrated and calibrated == trained - judged

    found = metrics("export")["onnx-int8"]
    assert found["quantised"].endswith(f"calibrated on {len(calibrated)} training samples")
    assert found["epe"] != found["epeFloat32"]
    assert sorted(file.name for file in Path("outputs/export").iterdir()) == [
        *("MODEL_CARD.md", "card.json", "model-int8.onnx")
    ]
    assert json.loads(Path("outputs/export/card.json").read_text())["files"] == {"onnx-int8": found}
    model = vection.load("outputs/export")
    assert model.card["params"]["export"]["formats"] == ["onnx-int8"]
    assert model(picture(37, 50), picture(37, 50)).shape == (37, 50, 2)

    Path("outputs/evaluation/calibration.npz").unlink()  # As an earlier release leaves the folder.
    stages("export")
    assert "saved no training samples" in capsys.readouterr().err
    assert "calibrated on 8 synthetic samples" in Path("outputs/export/MODEL_CARD.md").read_text()


def test_an_onnx_file_that_loses_too_much_is_refused(monkeypatch):
    quantise = exporting.quantise

    def to_nonsense(source, target, batches):
        quantise(source, target, batches)
        model = onnx.load(target)
        [last] = [node for node in model.graph.node if "flow" in node.output]
        last.output[0] = "right"
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(50), "error"))
        model.graph.node.append(onnx.helper.make_node("Add", ["right", "error"], ["flow"]))
        onnx.save(model, target)

    monkeypatch.setattr(exporting, "quantise", to_nonsense)
    with refused(r"model-int8.onnx raises epe from .* export.maxLoss \(0.05\). Nothing was exported"):
        exported("compact", WIDE, ["onnx-int8"])


def test_litert_has_int8_activations():
    card = exported("compact", WIDE, ["litert-int8"])
    assert int8_activations("out/model-int8.tflite") and not card["warnings"]


def test_litert_leaves_the_arithmetic_on_pixels_in_float():
    rng = np.random.default_rng(0)
    kernel = rng.normal(size=(3, 3, 3, 8)).astype(np.float32)
    positions = np.arange(16 * 16 * 2, dtype=np.float32).reshape(1, 16, 16, 2)

    @tf.function(input_signature=[tf.TensorSpec([1, 16, 16, 3], tf.uint8, "frame")], autograph=False)
    def network(frame):
        image = tf.cast(frame, tf.float32) / 255
        features = tf.nn.relu(tf.nn.conv2d(image, kernel, 1, "SAME"))
        moved = tf.reshape(positions + image[..., :2], [1, 256, 2])
        return {"features": features, "squared": tf.square(moved)}

    batch = {"frame": picture(16, 16)[None]}
    assert litert_int8.write_litert_int8(Path("a.tflite"), network.get_concrete_function(), [batch]) == (1, 1)
    found = runtimes.open_litert(Path("a.tflite"))(batch)
    expected = network(**batch)
    np.testing.assert_allclose(found["squared"], expected["squared"], rtol=1e-5)
    assert len(np.unique(found["features"])) <= 256
    np.testing.assert_allclose(found["features"], expected["features"], atol=0.1)


def test_litert_falls_back_to_int8_weights_and_says_why(monkeypatch, capsys):
    def unsupported(*arguments):
        raise RuntimeError("cannot calibrate Erf\nand a page more")

    monkeypatch.setattr(litert_int8, "write_litert_int8", unsupported)
    card = exported("compact", WIDE, ["litert-int8"])
    [warning] = card["warnings"]
    assert "only its weights as int8" in warning and warning.endswith("cannot calibrate Erf.")
    assert warning in capsys.readouterr().err
    assert card["files"]["litert-int8"]["quantised"] == "int8 weights, and float32 activations"
    assert not int8_activations("out/model-int8.tflite")


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["pilot", "dwarf-cpu"])
def test_the_other_tasks(recipe):
    card = exported(recipe, {"data.synthetic.size": [64, 64]}, ["onnx-int8", "litert-int8"])
    assert int8_activations("out/model-int8.tflite") and not card["warnings"]
    assert all(0 < found["difference"] < 0.1 for found in card["files"].values())
    assert vection.load("out").task == card["task"]
