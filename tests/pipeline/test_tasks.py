"""One tiny run of each task, and the use of its export. Flow's goes through DVC."""

import contextlib
import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from dvc.repo import Repo

import vection
from vection.formats.disparity import read_disparity
from vection.formats.video import Video

from tests.projects import copy_checkout, run, stop_after
from tests.support import (
    ROOT,
    TINY,
    all_figures,
    configure,
    frames,
    identical,
    last_checkpoint,
    metrics,
    picture,
    refused,
    stages,
)

EVERY_STAGE = ("prepare", "train", "evaluate", "export")
QUICK = {key: TINY[key] for key in ("iterations", "batchSize", "data.synthetic", "augment.crop")}


def repro():
    """Run the pipeline, and return what it printed."""
    printed = run("dvc", "repro", env=os.environ | {"PYTHONPATH": str(ROOT / "tests/pipeline/recording")})
    printed = re.sub(r".*had been killed.*", "", printed)  # DVC warns of a killed run's lock.
    locked = yaml.safe_load(Path("dvc.lock").read_text())["stages"]
    for stage in re.findall(r"Running stage '(\w+)'", printed):
        listed = [dep["path"] for dep in locked[stage]["deps"]]
        imported = map(Path, Path(f"{stage}.imports").read_text().splitlines())
        listed.append("src/vection/__init__.py")  # It holds only the version, and names to import later.
        assert [file for file in imported if not any(map(file.is_relative_to, listed))] == [], stage
    assert not any(noise in printed for noise in ("oneDNN", "absl", "cuda", "WARNING", "Warning"))
    return printed


def stale_after_editing(*names):
    """The stages that DVC would run for their own dependencies, once these files have another line."""
    for name in names:
        with Path(name).open("a") as file:
            file.write("# An edit.\n")
    with Repo() as repo:
        return set(repo.status())


def test_flow_killed_and_resumed(tmp_path_factory):
    changes = TINY | {"iterations": 100, "snapFreq": 5, "printFreq": 7, "valFreq": 25}
    with contextlib.chdir(tmp_path_factory.mktemp("unbroken")):
        configure(changes=changes)
        stages("prepare", "train")
        unbroken, curves = last_checkpoint(), Path("metrics/curves.csv").read_text()

    copy_checkout()
    configure(changes=changes)
    stop_after(10, "dvc", "repro")
    assert 10 <= int(re.search(r"Resuming at step (\d+)", repro())[1]) < 100
    assert identical(last_checkpoint(), unbroken)
    assert Path("metrics/curves.csv").read_text() == curves

    figures = all_figures()
    assert metrics("prepare") == {"train": 8, "validation": 1}
    assert (figures["dataset"], figures["samples"], figures["validation"]["samples"]) == ("synthetic", 1, 1)
    assert figures["baselines"]["dis"]["motorcycle"]["epe"] == pytest.approx(2.63, abs=0.05)
    assert Path("outputs/logs/first-batch.png").is_file()
    assert Path("outputs/evaluation/report.html").is_file()

    assert not stale_after_editing("src/README.md", "src/vection/models/NOTES.txt", "src/vection/data/TODO")
    calibration_reader = "src/vection/geometry/rig/calibration.py"
    assert stale_after_editing("src/vection/cli/app.py", calibration_reader) == {"evaluate", "export"}
    assert stale_after_editing("src/vection/models/flow/pwcnet.py") == {"train", "evaluate", "export"}
    assert "prepare" in stale_after_editing("src/vection/data/preparing.py")

    configure(changes=changes | {"task": "flwo"})
    assert "task must be 'flow', 'sceneflow' or 'driving'" in run("dvc", "repro", fails=True)


@pytest.mark.parametrize("stage", EVERY_STAGE)
def test_a_misspelt_key_stops_every_stage(stage):
    configure(changes={"baseLr": 1})
    with pytest.raises(SystemExit, match="Did you mean baseLR?"):
        stages(stage)


def check_compared(cli, metric):
    """The run's stored scores, and its export scored anew on the same samples, give the run's own figure."""
    found = json.loads(cli("compare", "workspace", "outputs/export", "--json", "-o", "compare.html").out)
    assert found["metric"] == metric
    assert [run["value"] for run in found["runs"]] == pytest.approx([all_figures()[metric]] * 2, rel=0.01)
    assert "Pictures are missing" not in Path("compare.html").read_text()


def test_scene_flow(cli):
    small = {"pyramid": [4, 4], "trunk": [4], "heads": [4], "context": [4], "radius": 1}
    configure("dwarf-cpu", QUICK | {"model.dwarf": small, "export": TINY["export"]})
    stages(*EVERY_STAGE)
    assert Path("outputs/evaluation/report.html").is_file()
    figures = all_figures()
    assert {"d1", "d2", "fl", "sf"} <= figures.keys() & figures["baselines"]["classical"].keys()
    check_compared(cli, "sf")

    views, model = frames("views", 4)[::-1], ("--model", "outputs/export")
    rig = ("--focal", 50, "--baseline", 0.2, "--save", "disparity,points")
    assert "swapped" in cli("predict", *views[::-1], "-o", "out", *model, *rig, fails=True)
    cli("predict", *views, "-o", "out", *model, *rig)
    expected = vection.load("outputs/export")(*(picture(right=2 * n) for n in (3, 2, 1, 0)))
    np.testing.assert_allclose(read_disparity(Path("out/disp_1/3.png")), expected.disparity2, atol=0.004)
    header, points = Path("out/points/3.ply").read_bytes().split(b"end_header\n")
    assert f"element vertex {len(points) // 29}\n".encode() in header
    assert "LEFT1 RIGHT1" in cli("predict", *views[:2], "-o", "out", *model, fails=True)
    assert "both --focal" in cli("predict", *views, "-o", "out", *model, "--focal", 5, fails=True)


def test_driving(cli):
    changes = {"iterations": 4, "data.synthetic.routes": 1, "evaluate.routes": 1, "export.formats": ["onnx"]}
    changes |= {"batchSize": 9, "runtime.validationSamples": 4, "optimizer.name": "adamw"}
    configure("cil-cpu", changes | {"model.cil.convolutions": [4], "model.cil.size": [16, 32]})
    stages(*EVERY_STAGE)
    assert Path("outputs/evaluation/report.html").is_file()
    figures = all_figures()
    assert (figures["successRate"], figures["baselines"]["expert"]["successRate"]) == (0, 1)
    assert figures["steerMae"] > 0
    check_compared(cli, "steerMae")

    model = vection.load("outputs/export")
    assert model(picture(), 3, "left") == model(picture(), 3.0, 1) != model(picture(), 3, 2)
    with refused("command must be"):
        model(picture(), 3, 4)
    assert "route 0: " in cli("drive", "--routes", 1).out
    assert Video(Path("drive.mp4")).rate == 10


def test_an_environment_that_was_not_activated():
    assert "Activate the environment" in run(sys.executable, "-S", ROOT / "stages/train.py", fails=True)
