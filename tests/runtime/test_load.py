import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import vection
from vection.core import paths

from tests.support import picture, refused


@pytest.mark.parametrize("options", [{}, {"fast": True}, {"max_side": 90}])
def test_the_pretrained_weights_answer_in_the_users_pixels(options):
    flow = vection.load(**options)(picture(101, 131), frame2=picture(101, 131, 6, -4))
    assert (flow.shape, flow.dtype) == ((101, 131, 2), np.float32)
    assert np.median(flow, (0, 1)) == pytest.approx([6, -4], abs=0.3)


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (17, 23)])
def test_tiny_grey_and_rgba_images(size):
    flow = vection.load()(picture(*size)[..., 0], np.dstack([picture(*size)] * 2)[..., :4])
    assert flow.shape == (*size, 2)
    assert np.isfinite(flow).all()


def test_bad_images():
    model = vection.load()
    with refused("same size"):
        model(picture(), picture(20, 20))
    with refused("uint8"):
        model(picture() / 255, picture() / 255)
    with refused("max-side"):
        model(*[np.zeros((4000, 4000), np.uint8)] * 2)


def test_bad_models():
    with refused("does not exist"):
        vection.load("nowhere")
    Path("a.onnx").write_bytes(b"not a model")
    with refused("damaged"):
        vection.load("a.onnx")
    model = onnx.load(paths.PRETRAINED / "exports/default.onnx")
    onnx.helper.set_model_props(model, {"vection.card": json.dumps({"formatVersion": 99, "task": "flow"})})
    onnx.save(model, "a.onnx")
    with refused("Upgrade vection"):
        vection.load("a.onnx")


def test_the_pretrained_weights_are_small_and_say_where_they_came_from():
    card = vection.load().card
    assert card == json.loads((paths.PRETRAINED / "kestrel/card.json").read_text())
    assert (card["recipe"], len(card["commit"])) == ("kestrel", 40)
    assert "synthetic scenes" in card["training"]
    assert max(path.stat().st_size for path in paths.PRETRAINED.rglob("*")) < 10 * 2**20


def test_predicting_and_scoring_do_not_import_tensorflow():
    code = "import sys, vection.cli; assert 'numpy' not in sys.modules; "
    code += "import vection.cli.predict, vection.cli.score; "
    subprocess.run(
        [sys.executable, "-c", code + "vection.load(); assert 'tensorflow' not in sys.modules"], check=True
    )


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("model.tflite", "a LiteRT model"),
        ("saved_model", "a TensorFlow SavedModel"),
        ("saved_model/saved_model.pb", "a TensorFlow SavedModel"),
        ("model.keras", "a Keras model"),
    ],
)
def test_our_other_formats_are_named_and_not_called_damaged(name, kind):
    Path("export/saved_model").mkdir(parents=True)
    for file in ("model.tflite", "model.keras", "saved_model/saved_model.pb"):
        Path("export", file).write_bytes(b"not ONNX")
    with refused(f"is {kind}, and vection runs only ONNX files. Use an export that was made with onnx"):
        vection.load(f"export/{name}")
    Path("export/model.onnx").touch()
    with refused("Use export/model.onnx"):
        vection.load(f"export/{name}")
