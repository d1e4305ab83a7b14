"""RAFT against its authors' code and torchvision's. docs/published.md says how the numbers were made."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import vection
from vection.checkpoints.archive import read_checkpoint
from vection.formats.images import read_image
from vection.importers.converting import convert
from vection.importers.system import recognise
from vection.importers.tensors import Tensors
from vection.models.building import build_model
from vection.models.flow.losses.raft import RAFTLoss
from vection.models.weights import load_weights
from vection.params.recipes import load_recipe

from tests.importers.raft_seeded import probes, seeded_batch, seeded_weights
from tests.support import flat, identical, last_checkpoint, metrics, params, picture, refused, stages

REFERENCES = json.loads(Path(__file__).with_name("raft_references.json").read_text())


def imported(weights):
    tensors = Tensors(Path(__file__), weights)
    system = recognise(tensors)
    settings = params(system.recipe, {"model.raft.iterations": 3})
    model = build_model(settings)
    load_weights(model, convert(system, tensors, settings), Path())
    return model


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * ("large" in name)) for name in REFERENCES]
)
def test_seeded_weights_give_the_same_flow_loss_and_gradient(name, capsys):
    theirs = REFERENCES[name]
    model = imported(seeded_weights(theirs["shapes"]))
    assert "warning" not in capsys.readouterr().err
    trainable = sum(np.prod(weight.shape) for weight in model.trainable_weights)
    assert trainable == (990_162 if "small" in name else 5_257_536)
    batch = {key: tf.constant(values) for key, values in seeded_batch(123, 133).items()}
    np.testing.assert_allclose(
        probes(model.flow(batch["frame1"], batch["frame2"])), theirs["flow"], atol=2e-3
    )
    if "loss" in theirs:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(RAFTLoss(RAFTLoss.Options())(model, batch, 0)["flow"])
        assert float(loss) == pytest.approx(theirs["loss"], rel=1e-4)
        norm = tf.linalg.global_norm(tape.gradient(loss, model.trainable_weights))
        assert float(norm) == pytest.approx(theirs["gradientNorm"], rel=1e-3)


@pytest.mark.parametrize("name", REFERENCES)
def test_a_file_that_lacks_any_one_tensor_is_still_recognised(name):
    names = REFERENCES[name]["shapes"].keys()
    found = {recognise(Tensors(Path(), dict.fromkeys(names - {absent}))).title for absent in names}
    assert found == {"RAFT-small" if "small" in name else "RAFT"}


def test_a_gate_with_other_inputs_is_named():
    shapes = REFERENCES["authors-small"]["shapes"] | {"update_block.gru.convr.weight": [96, 243, 3, 3]}
    with refused(r"gru.convr.weight has the shape \[96, 243, 3, 3\], not \[96, 242, 3, 3\]"):
        imported(seeded_weights(shapes))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["raft-small", "raft-sintel"])
def test_the_released_weights_in_onnx_give_the_authors_flow(name, real, cli):
    cli("import", real / f"raft/{name}.pth", "theirs")
    cli("export", "theirs", "-o", "out", "--format", "onnx", "--size", "64x72")
    model, frames = vection.load("out"), [read_image(real / f"references/frame{n}.png") for n in (1, 2)]
    error = np.linalg.norm(model(*frames) - vection.read_flow(real / f"references/{name}.flo"), axis=-1)
    print(f"{name}: {error.mean():.2g} px on average, {error.max():.2g} at most")
    assert error.mean() < 0.01
    assert json.loads(Path("out/card.json").read_text())["source"]["file"] == f"{name}.pth"
    for size in ((1, 1), (17, 23), (65, 9)):
        flow = model(picture(*size), picture(*size, right=1))
        assert flow.shape == (*size, 2) and np.isfinite(flow).all()


@pytest.mark.slow
def test_fine_tuning_resumes_exactly_and_exports(real, cli):
    cli("import", real / "raft/raft-small.pth", "theirs")
    settings = load_recipe("theirs").params.model_dump(mode="json")
    settings |= {"iterations": 2, "batchSize": 2, "snapFreq": 1}
    settings["model"]["raft"]["iterations"] = 2
    settings["data"]["synthetic"] |= {"scenes": 4, "size": [64, 72]}
    settings["augment"]["crop"] = settings["export"]["size"] = [64, 72]
    settings["export"]["formats"] = ["savedmodel", "litert"]  # The test above has ONNX.
    settings["evaluate"]["split"] = "validation"
    Path("params.yaml").write_text(json.dumps(settings))
    Path("data/raw").mkdir(parents=True)
    stages("prepare", "train", "evaluate", "export")
    unbroken, original = last_checkpoint(), read_checkpoint(Path("models/theirs/checkpoint.npz"))
    assert 0 < np.abs(flat(unbroken) - flat(original)).max() < 1e-3
    assert list(metrics("export")) == ["savedmodel", "litert"]
    card = json.loads(Path("outputs/export/card.json").read_text())
    assert (card["source"], card["precision"]) == (original.history.source, metrics("train")["precision"])

    Path("models/half").mkdir()
    shutil.copy("outputs/checkpoints/step-00000001.npz", "models/half/checkpoint.npz")
    Path("params.yaml").write_text(json.dumps(settings | {"initFrom": None, "resumeFrom": "half"}))
    stages("train")
    assert identical(last_checkpoint(), unbroken)
