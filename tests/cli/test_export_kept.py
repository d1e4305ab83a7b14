import json
from pathlib import Path

import numpy as np
import pytest

import vection
from vection.checkpoints.archive import Checkpoint, History, write_checkpoint
from vection.models.building import build_model

from tests.support import TINY, configure, params, picture

OWN = """
import pathlib, keras, tensorflow as tf
from vection.extend import FlowNetwork
pathlib.Path("imported").touch()

class Tiny(FlowNetwork):
    def create_layers(self):
        self.head = keras.layers.Conv2D(2, 1)

    def estimates(self, frame1, frame2, training=False):
        return [self.head(tf.cast(frame1, tf.float32))]
"""


def keep(settings, weights, options):
    history, seen = History(source={"file": "theirs.pth"}), np.empty(0, np.uint64)
    checkpoint = Checkpoint(
        7, settings.model_dump(mode="json"), history, weights, [], seen, options, "bfloat16"
    )
    write_checkpoint(Path("models/mine/checkpoint.npz"), checkpoint)


def test_a_kept_model_is_exported_beside_the_users_files(cli):
    settings = params(changes=TINY | {"data.path": "gone", "data.format": "gone:Reader", "seed": 5})
    model = build_model(params(changes=TINY))
    weights = {name: weight.numpy() for name, weight in model.named_weights().items()}
    keep(settings, weights, model.options.model_dump(mode="json"))
    Path("out").mkdir()
    for name in ("notes.txt", "model.tflite", "MODEL_CARD.md"):
        Path("out", name).write_text("mine")
    said = cli("export", "mine", "-o", "out", "--format", "ONNX", "--size", "24X40").err

    assert "also holds model.tflite" in said
    assert [Path("out", name).read_text() for name in ("notes.txt", "model.tflite")] == ["mine"] * 2
    assert Path("out/MODEL_CARD.md").read_text() == "mine" and "MODEL_CARD-2.md" in said
    assert "file: theirs.pth" in Path("out/MODEL_CARD-2.md").read_text()
    card = json.loads(Path("out/card.json").read_text())
    assert (card["source"], card["precision"], card["fixedSize"]) == (
        {"file": "theirs.pth"},
        "bfloat16",
        [24, 40],
    )
    frames = [picture(), picture(right=2)]
    expected = model.flow(*(np.stack([frame] * 2) for frame in frames))[0]
    np.testing.assert_allclose(vection.load("out")(*frames), expected, atol=1e-4)


def test_a_checkpoint_never_causes_an_import(cli):
    Path("src").mkdir()
    Path("src/kept_own.py").write_text(OWN)
    own = TINY | {"model": {"name": "kept_own:Tiny"}}
    keep(params(changes=own), {"head.kernel": np.zeros((1, 1, 3, 2)), "head.bias": np.float32([3, 4])}, {})
    assert "set model.name to it" in cli("export", "mine", "-o", "out", fails=True)
    configure()
    assert "set model.name to it" in cli("export", "mine", "-o", "out", fails=True)
    assert not Path("imported").exists() and not Path("out").exists()
    configure(changes=own)
    cli("export", "mine", "-o", "out")
    np.testing.assert_allclose(vection.load("out")(picture(), picture())[5, 5], [3, 4], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent", "-o", "out"], 'error: there is no model "absent"; there are: pretrained'),
        (["pretrained", "-o", "out", "--format", "onnx, coreml"], 'not "coreml"'),
        (["pretrained", "-o", "out", "--format", ","], "--format must be any of"),
        (["pretrained", "-o", "out", "--size", "240"], "HEIGHTxWIDTH"),
        (["pretrained", "-o", "out", "--size", "4x4"], "16 to 8192"),
        (["pretrained", "-o", __file__], "is an existing file"),
    ],
)
def test_bad_arguments(arguments, message, cli):
    assert message in cli("export", *arguments, fails=True)
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_the_pretrained_weights_without_a_project(cli):
    cli("export", "pretrained", "-o", "out", "--format", "onnx", "--size", "32x48")
    assert sorted(map(str, Path().rglob("*"))) == [
        "out",
        "out/MODEL_CARD.md",
        "out/card.json",
        "out/model.onnx",
    ]
    frames = [picture(), picture(right=2)]
    np.testing.assert_allclose(vection.load("out")(*frames), vection.load()(*frames), atol=0.01)


@pytest.mark.slow
def test_the_pretrained_weights_convert_to_litert(cli):
    cli("export", "pretrained", "-o", "out", "--format", "litert")  # It checks the file against the model.
    assert Path("out/model.tflite").is_file()
