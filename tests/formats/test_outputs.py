"""No result replaces, joins or hides a dataset's truth."""

from pathlib import Path

import numpy as np
import pytest

from vection.formats.disparity import write_disparity
from vection.formats.flow import write_flow
from vection.formats.outputs import results

from tests.data.sceneflow.test_data import rig
from tests.support import frames, refused, uniform


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("truth", "arguments"),
    [
        ("rig/labels/disp_0/0.png", "rig --stereo -o rig/labels"),
        ("rig/labels/disp_0/0.pfm", "rig --stereo -o rig/labels"),
        ("rig/labels/disp_0/0.png", "rig/left rig/right --stereo -o rig"),
        ("rig/disp_0/0.png", "rig/left rig/right --stereo -o rig"),
        ("rig/labels/disp_1/0.png", "rig --sceneflow -o rig/labels"),
        ("rig/disp_0/0.pfm", "rig/left/0.png rig/right/0.png --stereo -o rig/disp_0/0.pfm"),
        ("other/labels/disp_0/0.png", "rig --stereo -o other/labels"),
    ],
)
def test_stereo_leaves_the_truth_alone(cli, truth, arguments):
    rig("rig", 2)
    write_disparity(Path(truth), np.full((48, 64), 7.0))
    before = contents()
    assert "dataset" in cli("predict", *arguments.split(), fails=True)
    assert contents() == before


def test_flow_leaves_the_truth_alone(cli):
    first, _ = frames("sintel/clean/alley", 2)
    write_flow(Path(f"sintel/flow/alley/{first.stem}.flo"), uniform(1, 2))
    before = contents()
    assert "dataset" in cli("predict", "sintel/clean/alley", "-o", "sintel/flow/alley", fails=True)
    assert contents() == before


def test_predicted_labels_may_be_predicted_again_beside_true_flow(cli):
    rig("rig", 2)
    write_flow(Path("rig/labels/flow/0.png"), uniform(2, 0))
    truth = contents("rig/labels/flow")
    for _ in range(2):
        cli("predict", "rig", "--stereo", "-o", "rig/labels")
    assert Path("rig/labels/disp_0/1.png").is_file() and contents("rig/labels/flow") == truth


@pytest.mark.parametrize(
    ("target", "beside", "protected"),
    [
        ("training/flow_occ/000000_10.png", "notes.txt", True),
        ("optical_flow/TRAIN/A/0000/into_future/left/a.pfm", "notes.txt", True),
        ("Piano/disp0GT.pfm", "Piano/im0.png", True),
        ("data/00001_flow.flo", "data/00001_img1.ppm", True),
        ("rig/left/0.png", "rig/right/0.png", True),
        ("out/flow/0.flo", "out/disp_0/0.png", False),
        ("out/left/0.flo", "out/right/0.flo", False),
        ("out/disp0.pfm", "im0.png", False),
        ("my_flow.flo", "a.png", False),
    ],
)
def test_which_files_belong_to_a_dataset(target, beside, protected):
    for path in map(Path, (target, beside)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")

    def replace():
        with results(Path(target), []) as draft:
            draft.write_text("new")

    if protected:
        with refused("part of a dataset"):
            replace()
    else:
        replace()
    assert Path(target).read_text() == ("old" if protected else "new")
