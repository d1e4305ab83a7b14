"""The weights that come with PWC-Net, UnsupFlownet and DWARF."""

import numpy as np
import pytest
import skimage.data

import vection
from vection.checkpoints.archive import named_checkpoint, read_checkpoint

from tests.support import configure, metrics, params, stages

SYSTEMS = ["pwcnet", "unsupflownet", "dwarf"]


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_weights_are_small_and_saw_only_synthetic_scenes(system):
    path = named_checkpoint("initFrom", "pretrained", params(system).model.name)
    checkpoint = read_checkpoint(path)
    assert path.stat().st_size < 5 * 2**20
    assert checkpoint.params["data"]["format"] == "synthetic"
    assert (checkpoint.history.source, checkpoint.history.teachers) == (None, [])


@pytest.mark.slow
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_weights_are_scored_and_exported_and_follow_a_pan(system):
    changes = {"initFrom": "pretrained", "iterations": 0, "data.synthetic.scenes": 8}
    configure(f"{system}-cpu", changes | {"export.formats": ["onnx"]})
    stages("prepare", "train", "evaluate", "export")
    assert metrics("evaluate")["samples"] > 0

    photograph = skimage.data.stereo_motorcycle()[0]

    def view(right, down):
        return photograph[100 - down : 350 - down, 100 - right : 470 - right].copy()

    model = vection.load("outputs/export")
    if system == "dwarf":
        found = model(view(0, 0), view(-20, 0), view(6, -3), view(-14, -3))
        assert np.median(found.disparity1) == pytest.approx(20, abs=1)
        flow = found.flow
    else:
        flow = model(view(0, 0), view(6, -3))
    np.testing.assert_allclose(np.median(flow, (0, 1)), (6, -3), atol=1)
