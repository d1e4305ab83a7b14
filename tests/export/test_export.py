import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf

import vection
from vection.checkpoints.archive import read_checkpoint
from vection.core import paths
from vection.data.flow.synthetic.scenes import scene
from vection.export import converters, runtimes
from vection.models.building import build_model, frozen, predictor
from vection.models.flow.base import FlowNetwork
from vection.models.ops.resizing import box_filter, resize
from vection.models.ops.tensors import size_of, to_float32
from vection.models.weights import load_weights
from vection.params.loading import load_params
from vection.runtime.onnx_runtime import PRETRAINED_FLOAT
from vection.training.trained import load_trained

from tests.support import ROOT, TINY, configure, metrics, params, picture, stages

EVERY = ["savedmodel", "onnx", "litert", "onnx-fixed", "onnx-int8", "litert-float16", "litert-int8"]


def test_every_format_and_the_manuals_snippets():
    configure(changes=TINY | {"export.formats": EVERY, "evaluate.split": "validation"})
    stages("prepare", "train", "evaluate", "export")
    figures = metrics("export")
    assert list(figures) == EVERY
    assert all(found["latencyRuns"] >= 3 and found["threads"] and found["cpu"] for found in figures.values())
    assert max(figures[name]["difference"] for name in EVERY[:4]) < 1e-3
    assert figures["litert-int8"]["epe"] == pytest.approx(figures["litert-int8"]["epeFloat32"], rel=0.05)
    assert not {node.op_type for node in onnx.load("outputs/export/model-fixed.onnx").graph.node} & {
        "Loop",
        "If",
    }
    assert vection.load("outputs/export/model-fixed.onnx")(picture(), picture()).shape == (48, 64, 2)

    first, second = picture(32, 48), picture(32, 48, 2)
    np.savez("given.npz", first=first, second=second, flow=vection.load("outputs/export")(first, second))
    manual = (ROOT / "docs/deploy.md").read_text().partition("## On a device")[0]
    snippets = re.findall(r"### .*?```python\n(.*?)```", manual, re.DOTALL)
    assert len(snippets) == 3
    for snippet in snippets:
        before = "import numpy, sys; frame1, frame2, expected = numpy.load('given.npz').values()"
        after = "assert abs(flow - expected).max() < 1e-3 and 'vection' not in sys.modules"
        subprocess.run([sys.executable, "-c", f"{before}\n{snippet}\n{after}"], check=True)


def test_the_stage_fails_when_an_export_disagrees_or_cannot_be_made(monkeypatch):
    changes = {"iterations": 0, "evaluate.split": "validation", "export.formats": ["savedmodel"]}
    configure(changes=TINY | changes)
    stages("prepare", "train", "evaluate")
    write = converters.write_saved_model

    def with_other_weights(path, graph):
        other = load_trained(load_params())[1]
        other.weights[-1].assign_add([0.1, 0.1])
        write(path, frozen("flow", other))

    def unsupported(*arguments):
        raise RuntimeError("no such operator: Erf\nand a page more")

    for fault, message in (
        (with_other_weights, "saved_model differs from the trained model"),
        (unsupported, "saved_model could not be made: no such operator: Erf. Nothing was exported"),
    ):
        monkeypatch.setattr(converters, "write_saved_model", fault)
        with pytest.raises(SystemExit, match=message):
            stages("export")
        assert not Path("outputs/export").exists()


@pytest.mark.slow
def test_one_file_agrees_at_every_size_and_the_pretrained_files_are_one_model():
    model, path = build_model(params("kestrel")), paths.PRETRAINED / "kestrel/checkpoint.npz"
    load_weights(model, read_checkpoint(path), path)
    converters.write_saved_model(Path("saved"), frozen("flow", model))
    trained = predictor("flow", model)
    saved = runtimes.open_saved_model(Path("saved"))
    in_float = vection.load(PRETRAINED_FLOAT)
    in_8_bits = vection.load(device="cpu")
    for size in [(17, 23), (375, 1242), (1080, 1920)]:
        sample = scene(1, size, size[0] / 20)
        batch = {name: sample[name][None] for name in ("frame1", "frame2")}
        expected = trained(batch)["flow"][0]
        frames = sample["frame1"], sample["frame2"]
        for found in (saved(batch)["flow"][0], in_float(*frames)):
            assert np.linalg.norm(found - expected, axis=-1).mean() < 0.01
        # The manual promises about a hundredth of a pixel at a typical pixel.
        assert np.median(np.linalg.norm(in_8_bits(*frames) - expected, axis=-1)) < 0.02


def test_one_channel_converts_between_a_resize_and_a_pooling():
    class Smoothing(FlowNetwork):
        def create_layers(self):
            pass

        def flow(self, frame1, frame2):
            height, width = size_of(grey := to_float32(frame1[..., :1]))
            smooth = resize(box_filter(resize(grey, (height + 3) // 4, (width + 3) // 4), 7), height, width)
            return tf.concat([smooth, to_float32(frame2[..., :1])], -1)

    model, batch = Smoothing({}), {"frame1": picture(37, 50)[None], "frame2": picture(37, 50, 2)[None]}
    converters.write_onnx(Path("a.onnx"), frozen("flow", model), "flow")
    [found] = onnxruntime.InferenceSession("a.onnx").run(None, batch)
    np.testing.assert_allclose(found, model(batch)["flow"], atol=1e-3)
