"""PWC-Net against its authors' code, on seeded weights.

`pwcnet_reference.json` has the names and shapes of the tensors of `PWCDCNet`, in NVlabs/PWC-Net at 07df6eb,
and its flow at a grid of pixels for `stand_ins` and the left views of `dwarf_inputs`. That code ran outside
this project, in PyTorch 2.13 on a CPU, with two changes. Its CUDA correlation was replaced by the mean
product of shifted features, and `grid_sample` was given `align_corners=True`, the default in its day. As in
the authors' script, frames were BGR from 0 to 1, and the flow was multiplied by 20 and enlarged bilinearly.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import vection
from vection.formats.images import read_image
from vection.importers.system import recognise
from vection.importers.tensors import Tensors
from vection.models.building import build_model, predictor
from vection.params.recipes import DEFAULT

from tests.importers import dwarf_inputs
from tests.importers.files import write_pytorch
from tests.support import params

AUTHORS = json.loads(Path(__file__).with_name("pwcnet_reference.json").read_text())


def stand_ins(shapes):
    """The weights that the reference flow was made with, since the released ones could not be had."""
    rng, weights = np.random.default_rng(0), {}
    for name, shape in sorted(shapes.items()):
        x = rng.standard_normal(shape, np.float32)
        gain = 0.25 if name.startswith(("upfeat", "deconv")) else 1
        weights[name] = x * (0.05 if len(shape) == 1 else 1.2 * gain * (x.size / shape[0]) ** -0.5)
    return weights


def test_the_name_alone_means_the_network_that_gives_the_authors_flow():
    """These are the params of `dvc exp run -S model.name=pwcnet`."""
    chosen = params(DEFAULT, {"model.name": "pwcnet"})
    model, tensors = build_model(chosen), Tensors(Path(), stand_ins(AUTHORS["shapes"]))
    system, variables = recognise(tensors), model.named_weights()
    assert model.options == model.Options(**system.changes["model.pwcnet"])
    for name, values in system.convert(tensors, {name: v.shape for name, v in variables.items()}).items():
        variables[name].assign(values)

    first, _, second, _ = dwarf_inputs.views(128, 192)
    [flow] = predictor("flow", model)({"frame1": first[None], "frame2": second[None]})["flow"]
    grid = np.ix_(np.linspace(0, 127, 5, dtype=int), np.linspace(0, 191, 6, dtype=int))
    np.testing.assert_allclose(flow[grid].reshape(-1, 2), AUTHORS["flow"], atol=0.002)


@pytest.mark.slow
def test_imported_and_exported_it_gives_the_authors_flow(real, cli):
    folder = real / "references"
    weights = stand_ins(AUTHORS["shapes"])
    file = write_pytorch("pwc_net_chairs.pth.tar", {"state_dict": weights}, legacy=True)
    said = cli("import", file, "pwc")
    assert "non-commercial" in said.err and "does not use" not in said.err
    cli("export", "pwc", "-o", "exported", "--format", "onnx", "--size", "64x64")
    flow = vection.load("exported")(*(read_image(folder / f"frame{n}.png") for n in (1, 2)))
    gap = np.linalg.norm(flow - vection.read_flow(folder / "pwcnet.flo"), axis=-1)
    assert gap.mean() < 0.001
