import json
import shutil
from pathlib import Path

import numpy as np

from vection import write_flow
from vection.formats.disparity import write_disparity
from vection.formats.images import write_image

from tests.support import picture, uniform


def scored(cli, *paths):
    return json.loads(cli("score", *paths, "--json").out)


def test_the_development_kits_figures(cli, real):
    kit = real / "kitti_devkit"
    flow = scored(cli, kit / "flow_est.png", kit / "flow_gt.png")
    assert (round(flow["epe"], 4), round(flow["fl"], 4), flow["samples"]) == (12.2007, 20.6879, 1)
    disparity = scored(cli, kit / "disp_est.png", kit / "disp_gt.png")
    assert (round(disparity["d1"], 4), disparity["holes"]) == (13.6231, 199)
    assert "13.6231 %" in cli("score", kit / "disp_est.png", kit / "disp_gt.png").out


def test_folders_are_paired_by_name_across_formats(cli):
    for scene, error in (("a", 1), ("b", 5)):
        write_flow(f"truth/training/flow/{scene}/frame_0001.flo", uniform(0, 0))
        write_flow(f"ours/final/{scene}/frame_0001.npy", uniform(error, 0))
        write_image(Path(f"ours/final/{scene}/frame_0001.png"), picture())
    figures = scored(cli, "ours", "truth")
    assert (figures["epe"], figures["fl"], figures["samples"]) == (3, 50, 2)
    shutil.rmtree("ours/final/b")
    assert "no prediction for b/frame_0001.flo" in cli("score", "ours", "truth", fails=True)


def test_scene_flow_folders(cli):
    wrong = np.full((48, 64), 10.0)
    wrong[:12] = 20
    for name, values in {"ours/disp_0": wrong, "ours/disp_1": wrong[::-1]}.items():
        write_disparity(Path(name, "0_10.png"), values)
        write_disparity(Path(f"truth/disp_occ_{name[-1]}/0_10.png"), np.full((48, 64), 10.0))
    for name in ("ours/flow", "truth/flow_occ"):
        write_flow(f"{name}/0_10.png", uniform(1, 1))
    write_image(Path("truth/obj_map/0_10.png"), (wrong > 10).astype(np.uint8))
    figures = scored(cli, "ours", "truth")
    assert [figures[name] for name in ("d1", "d2", "fl", "sf")] == [25, 25, 0, 50]
    assert figures["foreground"]["d1"] == 100


def test_files_that_cannot_be_compared(cli):
    write_flow("a.flo", uniform(0, 0))
    write_flow("b.flo", uniform(0, 0, 5, 5))
    write_flow("unknown.flo", uniform(np.nan, 0))
    assert "same size" in cli("score", "a.flo", "b.flo", fails=True)
    assert "no known pixel" in cli("score", "a.flo", "unknown.flo", fails=True)
    assert "two files or two folders" in cli("score", "a.flo", ".", fails=True)
