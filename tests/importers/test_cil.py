"""The driving network against the results of carla-simulator/imitation-learning, on seeded weights."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from vection.checkpoints.archive import read_checkpoint
from vection.core.tasks import DRIVING
from vection.export.converters import write_litert, write_onnx
from vection.importers.system import recognise
from vection.importers.tensors import Tensors
from vection.models.building import build_model, frozen
from vection.models.driving.cil import Cil
from vection.models.weights import load_weights
from vection.params.recipes import load_recipe

from tests.importers import tf1_inputs
from tests.importers.files import write_tensorflow1
from tests.support import params

THEIRS = tf1_inputs.reference("cil")
SPEEDS = (0.5, 6, 12)
IMAGES = {"framed": tf1_inputs.image("framed", 88, 200), "live": tf1_inputs.image("live", 600, 800)}


@pytest.fixture
def model(cli):
    prefix = write_tensorflow1("model/model.ckpt-1", tf1_inputs.weights(THEIRS["shapes"]))
    assert "also has" not in cli("import", prefix, "carla").err
    network, path = build_model(load_recipe("carla").params), Path("models/carla/checkpoint.npz")
    load_weights(network, read_checkpoint(path), path)
    return network


def test_an_import_gives_the_authors_controls(model):
    """Their results are [speed, command, control]. Our commands, in order, are CARLA's 2, 3, 4 and 5."""
    speeds, commands = [0, 1, 2, 1], [0, 1, 2, 3]
    numbers = {"speed": tf.gather(SPEEDS, speeds), "command": tf.constant(commands)}
    for case, image in IMAGES.items():
        found = model({"image": tf.stack([image] * 4)} | numbers)
        expected = np.array(THEIRS[case])[speeds, commands]
        np.testing.assert_allclose(
            np.stack([found[name] for name in DRIVING.outputs], -1), expected, atol=1e-4
        )
    _, suggested = model.decide(tf.stack([IMAGES["framed"]] * 4), **numbers, training=False)
    assert float(suggested[0]) == pytest.approx(THEIRS["suggestedSpeed"], abs=1e-3)


@pytest.mark.slow
def test_exports_drive_as_the_authors_agent(model):
    model.options = model.options.model_copy(update={"agent_rules": True})
    write_onnx(Path("model.onnx"), frozen("driving", model), "driving")
    write_litert(Path("model.tflite"), frozen("driving", model, (600, 800)))
    session = onnxruntime.InferenceSession("model.onnx")
    runner = Interpreter("model.tflite").get_signature_runner()
    for speed, command in np.ndindex(3, 4):
        inputs = {"image": IMAGES["live"][None], "speed": np.float32([SPEEDS[speed]])}
        inputs["command"] = np.int32([command])
        lite = runner(**inputs)
        for found in (session.run(list(DRIVING.outputs), inputs), [lite[name] for name in DRIVING.outputs]):
            np.testing.assert_allclose(np.ravel(found), THEIRS["agent"][speed][command], atol=1e-4)
    [steer] = session.run(["steer"], inputs | {"image": IMAGES["framed"][None]})
    assert steer[0] == pytest.approx(THEIRS["framed"][-1][-1][0], abs=1e-4)


def test_each_of_the_agents_rules():
    speed, suggested, throttle, brake, *expected = np.float32(THEIRS["rules"]).T
    before = np.stack([0 * speed, throttle, brake], -1)
    after = Cil({"agentRules": True}).adjust(*map(tf.constant, (before, speed, suggested)))
    np.testing.assert_allclose(after, np.stack([0 * speed, *expected], -1), atol=1e-5)


def test_every_tensor_of_the_released_checkpoint_is_known(real, cli):
    index = real / "cil/model.ckpt-450000.index"
    shapes = dict(tf.train.list_variables(str(index.with_suffix(""))))
    assert THEIRS["shapes"].items() <= shapes.items()
    prefix = write_tensorflow1("model.ckpt", {name: np.ones(shape, "f4") for name, shape in shapes.items()})
    assert "also has" not in cli("import", prefix, "carla").err
    assert "only the tensors' names" in cli("import", index, "other", fails=True)


def test_the_published_recipe_has_the_imports_options():
    system = recognise(Tensors(Path(), dict.fromkeys(THEIRS["shapes"])))
    published, imported = (Cil.Options(**params("cil", c).model.cil) for c in ({}, system.changes))
    assert imported == published
