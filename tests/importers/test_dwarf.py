"""DWARF against its authors' code.

`dwarf_reference.json` has the names and shapes of their variables, and what their code gave in
TensorFlow 1.15 for `dwarf_inputs`: the outputs at a grid of pixels, and each term of both losses.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from vection.core.tasks import SCENEFLOW
from vection.importers.system import recognise
from vection.importers.tensors import Tensors
from vection.models.building import build_model
from vection.models.sceneflow.base import CHANNELS
from vection.models.tasks import LOSSES

from tests.importers import dwarf_inputs
from tests.support import params, settings

pytestmark = pytest.mark.slow
AUTHORS = json.loads(Path(__file__).with_name("dwarf_reference.json").read_text())


def twice(values):
    """A batch of two, since some CPUs are very slow on one: see `copies_needed`."""
    return tf.constant(np.stack([values] * 2))


def imported(model, arrays):
    tensors = Tensors(Path("model.index"), arrays)
    shapes = {name: tuple(variable.shape) for name, variable in model.named_weights().items()}
    weights = recognise(tensors).convert(tensors, shapes)
    assert not tensors.untaken()
    return weights


@pytest.fixture(scope="module")
def theirs():
    return dwarf_inputs.weights(AUTHORS["shapes"])


@pytest.fixture(scope="module")
def model(theirs):
    model = build_model(params("dwarf"))
    weights = imported(model, theirs)
    for name, variable in model.named_weights().items():
        variable.assign(weights[name])
    return model


@pytest.mark.parametrize(("height", "width"), [(128, 192), (101, 150)])
def test_flow_and_both_disparities(model, height, width):
    found = model.final([twice(view) for view in dwarf_inputs.views(height, width)])[0].numpy()
    grid = np.ix_(np.linspace(0, height - 1, 5, dtype=int), np.linspace(0, width - 1, 6, dtype=int))
    assert found.shape == (height, width, 4)
    np.testing.assert_allclose(found[grid].reshape(-1, 4), AUTHORS[f"{height}x{width}"], atol=0.002)


@pytest.mark.parametrize(("recipe", "known"), [("dwarf", 1), ("dwarf-kitti", 0.3)])
def test_each_loss_term(model, recipe, known):
    truth = dwarf_inputs.truth(128, 192, known)
    batch = {name: twice(truth[..., channels]) for name, channels in CHANNELS.items()}
    batch |= dict(zip(SCENEFLOW.inputs, map(twice, dwarf_inputs.views(128, 192)), strict=True))
    loss = LOSSES["sceneflow"]["multiscale"]
    terms = loss(loss.Options(**settings(recipe)["loss"]["multiscale"]))(model, batch, 0)
    assert {name: float(x[0]) for name, x in terms.items()} == pytest.approx(AUTHORS[recipe], rel=1e-4)


def test_a_run_may_have_given_the_network_another_name(model, theirs):
    renamed = imported(model, {name.replace("dwarf/", "mine/"): values for name, values in theirs.items()})
    assert all(np.array_equal(renamed[name], ours.numpy()) for name, ours in model.named_weights().items())
