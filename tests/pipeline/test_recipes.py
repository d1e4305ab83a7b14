"""Every recipe, with a narrow network and tiny samples, in this process.

Each is trained and scored. The first with each model and loss also resumes from what a kill after one
step leaves, and the first with each architecture is exported. A new recipe needs no line here.
"""

import re
import shutil
from pathlib import Path

import pytest

from vection.formats.images import write_image
from vection.params.recipes import recipes

from tests.data.driving.carla_files import write_carla
from tests.support import (
    ROOT,
    configure,
    identical,
    labelled_pairs,
    last_checkpoint,
    metrics,
    params,
    picture,
    settings,
    stages,
)

pytestmark = pytest.mark.slow
RECIPES = sorted(recipes(None), key=lambda name: (not name.endswith("-cpu"), name))  # The shallowest first.
RECIPES += ["10c11d1/stereo", "10c11d1/distil-stereo"]  # No recipe of today's has their networks.
DISTILLING = ("10c11d1/stereo", "dwarf-kitti")
NARROW = {  # By model.name: what else to make smaller.
    "kestrel": {"widths": [8, 8, 8], "updates": [1, 1, 1, 1], "trainingUpdates": [1, 1, 1, 1]},
    "scout": {"width": 8, "searchWidth": 8, "updates": [1, 0, 0, 0], "trainingUpdates": [1, 0, 0, 0]},
    "compact": {"width": 8, "repeats": 1, "trainingUpdates": [1]},
    "pwcnet": {"estimator": [4], "context": [4], "radius": 1},
    "dwarf": {"trunk": [4], "heads": [4], "context": [4], "radius": 1},
    "cil": {"dense": 8, "speed": 4, "branch": 4},
    "raft": {"iterations": 2, "trainingIterations": 1},
}
NARROW["ranger"] = NARROW["scout"]
CHANNELS = ("pyramid", "encoder", "decoder", "convolutions")
"""The options that list each level's channels. Three levels are kept: compiling each takes seconds."""
REAL = {  # Where the real samples are absent, synthetic ones stand in.
    "adapt": "kitti_footage",
    "cil": "udacity",
    "distil": "kitti_footage",
    "dwarf": "kitti2015",
    "dwarf-distil": "kitti_raw",
    "dwarf-kitti": "kitti2015",
    "pilot": "donkeycar",
    "pwcnet": "flyingchairs",
    "unsupflownet": "kitti_footage",
    "unsupflownet-footage": "kitti_footage",
}
SPLIT = {"fineLevels": 2, "updates": [1, 0, 1, 0], "trainingUpdates": [1, 0, 1, 0]}
FURTHER = {
    "adapt": {"data.labelling": {"pairs": 1, "maxSide": 128}},
    "distil": {
        "data.teacher": "pretrained",
        "data.labelling": {"pairs": 1, "maxSide": 128},
    },
    "dwarf-distil": {"data.labelling": {"pairs": 1, "maxSide": 128}},
    "10c11d1/distil-stereo": {"model.ranger": SPLIT},
    "cil-traffic": {"data.synthetic.traffic": True},
    "unsupflownet-cpu": {"loss.unsupervised.backward": {"enabled": True, "start": 0, "every": 1}},
}


def is_first(recipe, *sections):
    """Whether no earlier recipe has this one's task, and its `name` in each of these sections."""

    def kind(name):
        values = settings(name)
        return [values["task"], *(values[section]["name"] for section in sections)]

    return recipe == next(name for name in RECIPES if kind(name) == kind(recipe))


def shrunk(recipe):
    """The changes that make a recipe take seconds."""
    values = settings(recipe)
    name, pretrained = values["model"]["name"], values["initFrom"] == "pretrained"
    options = values["model"].get(name, {})
    narrow = {key: [8] * len(options[key][:3]) for key in CHANNELS if isinstance(options.get(key), list)}
    narrow |= NARROW.get(name, {})
    if pretrained:  # Stored weights fix the widths, so only the number of updates can shrink.
        narrow = {key: value for key, value in narrow.items() if key.lower().endswith(("updates", "repeats"))}
    return {
        f"model.{name}": options | narrow,
        "initFrom": "pretrained" if pretrained else None,
        "resumeFrom": None,
        "iterations": 2,
        "snapFreq": 1,
        "batchSize": 9 if values["task"] == "driving" else 2,
        "augment.crop": [64, 64],
        "augment.pad": None,
        "augment.smallStart.until": 0.5 if values["augment"]["smallStart"]["until"] else 0,
        "data.synthetic": {"scenes": 4, "size": [64, 64], "maxSpeed": 4, "routes": 1},
        "runtime.validationSamples": 1,
        "evaluate.routes": 1,
        "export.size": [64, 96],
    } | FURTHER.get(recipe, {})


def data_for(recipe):
    run, real = params(recipe), ROOT.parent / "shared/data"
    if recipe in REAL and real.is_dir():
        return {"data.path": real / REAL[recipe]}
    if run.data.only_synthetic or run.task == "sceneflow":
        return {"data.format": "synthetic", "data.mix": [], "evaluate.split": "validation"}
    folder = labelled_pairs("pairs", 3) if run.task == "flow" else write_carla("log")
    return {"data.format": "auto", "data.mix": [], "data.path": folder}


def run_recipe(recipe, capsys, changes=None):
    configure(recipe, shrunk(recipe) | data_for(recipe) | (changes or {}))
    capsys.readouterr()
    stages("prepare", "train")
    if is_first(recipe, "model", "loss"):
        unbroken = last_checkpoint()
        work = Path(re.search(r"work/\w+(?=/logs)", capsys.readouterr().err)[0], "checkpoints")
        work.mkdir(parents=True)
        shutil.copy("outputs/checkpoints/step-00000001.npz", work)
        stages("train")
        assert "Resuming at step 1" in capsys.readouterr().err
        assert identical(last_checkpoint(), unbroken)

    stages("evaluate")
    assert metrics("evaluate")["samples"] > 0
    if is_first(recipe, "model"):
        stages("export")
        assert all(name in metrics("export") for name in ("savedmodel", "onnx", "litert"))


@pytest.mark.parametrize("recipe", [name for name in RECIPES if name not in DISTILLING])
def test_recipe(recipe, capsys):
    run_recipe(recipe, capsys)


def test_distillation(capsys, cli):
    teacher, student = DISTILLING
    run_recipe(teacher, capsys)
    for side, disparity in (("left", 0), ("right", 5)):
        for n in range(2):
            write_image(Path(f"footage/{side}/{n}.png"), picture(64, 96, 2 * n - disparity))
    cli("predict", "footage", "-o", "footage/labels", "--model", "outputs/export")

    # One pair is too few to split, so the student's agreement with its teacher is scored on it.
    shallow = {"model.dwarf.pyramid": [8, 8]}
    configure(student, shrunk(student) | shallow | {"data.path": "footage", "evaluate.split": "all"})
    stages("prepare", "train", "evaluate")
    assert (metrics("evaluate")["dataset"], metrics("evaluate")["samples"]) == ("rig", 1)
    cli("keep", "distilled")
    run_recipe(student, capsys, shallow | {"initFrom": "distilled", "evaluate.split": "validation"})
    assert "sf" in metrics("evaluate")["baselines"]["initial"]


@pytest.mark.parametrize("data", ["donkeycar", "carla"])
def test_cil_on_other_logs(data, request):
    path = write_carla("data/raw") if data == "carla" else request.getfixturevalue("real") / data
    small = {"model.cil.convolutions": [4, 4, 4], "export.formats": ["onnx"]}
    configure("cil", shrunk("cil") | small | {"data.path": path})
    stages("prepare", "train", "evaluate", "export")
    assert metrics("evaluate")["dataset"] == data
    assert "successRate" not in metrics("evaluate")
