"""Every recipe through all four stages, and then again from what a kill after one step leaves."""

import re
import shutil
from pathlib import Path

import pytest

from vection.params.recipes import recipes

from tests.carla_files import write_carla
from tests.projects import copy_checkout, run
from tests.support import configure, identical, last_checkpoint, metrics, params

pytestmark = pytest.mark.slow
FEW = {"data.synthetic.scenes": 20}
RUNS = {  # A recipe; its real data, if any; and what else keeps the run short.
    "dwarf": ("kitti2015", {}),
    "pwcnet": ("flyingchairs", {}),
    "unsupflownet": ("kitti_footage", {}),
    "compact": (None, FEW),
    "adapt": ("kitti_footage", FEW | {"export.formats": ["onnx"]}),
    "pwcnet-cpu": (None, FEW),
    "unsupflownet-cpu": (
        None,
        FEW | {"loss.unsupervised.backward": {"enabled": True, "start": 0, "every": 1}},
    ),
    "dwarf-cpu": (None, FEW),
    "cil": ("udacity", {}),
    "cil-cpu": (None, {"data.synthetic.routes": 1, "evaluate.routes": 1}),
}


def test_no_recipe_is_left_out():
    assert recipes().keys() - RUNS.keys() == {"compact-long", "stereo", "dwarf-kitti"}  # The last two distil.
    long, default = params("compact-long"), params("compact")
    assert (long.model, long.loss, long.optimizer) == (default.model, default.loss, default.optimizer)


@pytest.mark.parametrize("recipe", RUNS)
def test_recipe(recipe, request):
    data, changes = RUNS[recipe]
    if data:
        changes = changes | {"data.path": request.getfixturevalue("real") / data}
    copy_checkout()
    run_and_resume(recipe, changes)
    for large in ("outputs", ".dvc/cache"):
        shutil.rmtree(large)


def run_and_resume(recipe, changes):
    configure(recipe, changes | {"iterations": 2, "snapFreq": 1})
    printed = run("dvc", "repro")
    assert list(metrics("export")) == changes.get("export.formats", ["savedmodel", "onnx", "litert"])
    assert metrics("evaluate")["samples"] > 0

    unbroken, work = last_checkpoint(), Path(re.search(r"work/\w+(?=/logs)", printed)[0], "checkpoints")
    work.mkdir(parents=True)
    shutil.copy("outputs/checkpoints/step-00000001.npz", work)
    assert "Resuming at step 1" in run("dvc", "repro", "--force", "--single-item", "train")
    assert identical(last_checkpoint(), unbroken)


def test_distillation(real):
    copy_checkout()
    run_and_resume("stereo", FEW)
    for side, camera in (("left", "image_2"), ("right", "image_3")):
        shutil.copytree(real / "kitti2015/training" / camera, f"footage/{side}")
    for frame in Path("footage").glob("*/000003*"):
        frame.unlink()
    run("vection", "predict", "footage", "-o", "footage/labels", "--model", "outputs/export")
    # One pair is too few to split, so the student's agreement with its teacher is scored on it.
    student = {"data.path": "footage", "iterations": 1, "evaluate.split": "all", "export.formats": ["onnx"]}
    configure("dwarf-kitti", student | {"batchSize": 1})
    run("dvc", "repro")
    assert (metrics("evaluate")["dataset"], metrics("evaluate")["samples"]) == ("rig", 1)
    run("vection", "keep", "distilled")
    truth = {"data.path": real / "kitti2015", "initFrom": "distilled", "evaluate.split": "validation"}
    run_and_resume("dwarf-kitti", truth)
    assert "sf" in metrics("evaluate")["baselines"]["initial"]


@pytest.mark.parametrize("data", ["donkeycar", "carla"])
def test_cil_on_other_logs(data, request):
    copy_checkout()
    path = write_carla("data/raw") if data == "carla" else request.getfixturevalue("real") / data
    configure("cil", {"data.path": path, "iterations": 1})
    run("dvc", "repro")
    assert metrics("evaluate")["dataset"] == data
    assert "successRate" not in metrics("evaluate")
