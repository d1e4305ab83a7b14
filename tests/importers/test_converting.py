import hashlib
from pathlib import Path

import numpy as np
import pytest

from vection.checkpoints.archive import read_checkpoint
from vection.importers import system
from vection.importers.recipe import recipe_for
from vection.importers.system import System, known_systems
from vection.importers.tensors import Tensors
from vection.models.building import build_model
from vection.params.recipes import load_recipe

from tests.importers.files import write_pytorch
from tests.support import TINY, last_checkpoint, params, stages

TOY = System(
    title="Toy",
    origin="https://example.com/toy",
    terms="For tests.",
    marks=[r"their\.encoder.*", r"their\..*kernel", r"their\..*bias"],
    recipe="compact",
    convert=lambda tensors, shapes: {n: tensors.take(f"their.{n}", shape) for n, shape in shapes.items()},
    changes={key: TINY[key] for key in ("model", "data.synthetic", "augment.crop", "optimizer.name")},
    unused="step",
)


@pytest.fixture(scope="module")
def theirs():
    weights = build_model(params(changes=TINY)).named_weights()
    return {
        f"their.{name}": np.full(v.shape, n / 128, np.float32) for n, (name, v) in enumerate(weights.items())
    }


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setattr(system, "known_systems", lambda: [TOY])


def test_the_pipeline_takes_the_import_as_it_is_without_a_dataset(toy, theirs, cli):
    file = write_pytorch("toy.pth", theirs | {"step": np.array(7), "attention": np.ones(2)})
    said = cli("import", file, "toy").err
    assert "For tests." in said and "also has attention, which" in said
    Path("params.yaml").write_text(load_recipe("toy").complete())
    stages("prepare", "train")
    for checkpoint in (read_checkpoint(Path("models/toy/checkpoint.npz")), last_checkpoint()):
        assert all(np.array_equal(checkpoint.weights[name[6:]], v) for name, v in theirs.items())
        assert checkpoint.history.source["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()


def test_each_fault_has_its_error_and_leaves_nothing(toy, theirs, cli):
    name, values = next(iter(theirs.items()))
    faults = {
        "unknown network, with the tensors fc.weight": {"fc.weight": values},
        f"lacks the tensor {name}": {other: v for other, v in theirs.items() if other != name},
        f"{name} has the shape [3], not {list(values.shape)}": theirs | {name: np.ones(3)},
        f"{name} is not finite": theirs | {name: values * np.nan},
    }
    for message, tensors in faults.items():
        assert message in cli("import", write_pytorch("bad.pth", tensors), "bad", fails=True)
    assert [path.name for path in Path().iterdir()] == ["bad.pth"]


@pytest.mark.parametrize("existing", ["models/mine/checkpoint.npz", "models/mine.dvc", "recipes/mine.yaml"])
def test_nothing_is_overwritten(existing, cli):
    Path(existing).parent.mkdir(parents=True)
    Path(existing).write_text("mine")
    assert "already exists" in cli("import", "any.pth", "mine", fails=True)
    assert "cannot name a model" in cli("import", "any.pth", "../mine", fails=True)
    assert Path(existing).read_text() == "mine"


@pytest.mark.parametrize("name", ["mine", "no", "null", "1.10", "007"])
def test_every_systems_recipe_is_valid_whatever_the_name(name):
    Path("recipes").mkdir()
    for each in (TOY, *known_systems()):
        Path("recipes/imported.yaml").write_text(recipe_for(each, name)[1])
        found = load_recipe("imported").params
        assert (found.init_from, found.iterations, found.data.only_synthetic) == (name, 0, True)


def test_a_pytorch_kernel_is_turned_channels_last():
    weight = np.arange(24).reshape(4, 3, 1, 2)
    kernel = Tensors(Path(), {"weight": weight}).kernel("weight", (1, 2, 3, 4))
    assert kernel[0, 1, 2, 3] == weight[3, 2, 0, 1] and kernel[0, 0, 1, 2] == weight[2, 1, 0, 0]
