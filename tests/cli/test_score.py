import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from vection import read_flow, write_flow
from vection.formats.disparity import write_disparity
from vection.formats.images import write_image, write_png16

from tests.data.sceneflow.test_data import middlebury, stereo_benchmark, subset, things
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


def test_the_masks_and_confidence_that_predict_saves_are_not_predictions(cli):
    for folder in ("ours", "truth"):
        write_flow(f"{folder}/1.flo", uniform(0, 0))
    for end in ("mask", "confidence"):
        write_image(Path(f"ours/1.{end}.png"), picture()[..., 0])
    assert "not scored" not in cli("score", "ours", "truth").err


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


def test_disparity_of_both_signs_is_scored_as_it_is(cli):
    truth = np.linspace(-8.1, 7.9, 161)[None].repeat(8, 0)
    np.save("truth.npy", truth)
    np.save("ours.npy", truth + 0.2)
    figures = scored(cli, "ours.npy", "truth.npy")
    assert (figures["epeDisparity1"], figures["d1"]) == pytest.approx((0.2, 0), abs=1e-5)


def test_a_negated_prediction_is_wrong_and_the_cause_is_named(cli):
    np.save("truth.npy", np.full((4, 4), 5.0))
    np.save("ours.npy", np.full((4, 4), -5.0))
    printed = cli("score", "ours.npy", "truth.npy", "--json")
    assert json.loads(printed.out)["epeDisparity1"] == 10
    assert "opposite sign" in printed.err


def test_the_subsets_negative_files(cli):
    subset(Path("d"))
    write_disparity(Path("ours/disp_0/val/0000000.png"), np.full((48, 64), 5.5))
    assert scored(cli, "ours/disp_0/val", "d/val/disparity/left")["epeDisparity1"] == 0.5
    assert scored(cli, "ours", "d")["epeDisparity1"] == 0.5
    write_disparity(Path("ours/disp_1/val/0000000.png"), np.full((48, 64), 6.25))
    write_flow("ours/flow/val/0000000.png", uniform(2, 0))
    assert [scored(cli, "ours", "d")[name] for name in ("epeDisparity2", "sf")] == [0.25, 0]


def test_flyingthings_passes(cli):
    things(Path("d"))
    for folder, right in (("frames_cleanpass", 3), ("frames_finalpass_webp", 5)):
        write_flow(f"ours/{folder}/TEST/A/0000/left/0000.flo", uniform(right, 0))
    figures = scored(cli, "ours", "d")
    assert (figures["epe"], figures["clean"]["epe"], figures["final"]["epe"]) == (2, 1, 3)


def test_sintels_passes_and_invalid_pixels(cli):
    truth = uniform(0, 0)
    truth[:10] = 500
    for scene in "ab":
        write_flow(f"d/training/flow/{scene}/frame_0001.flo", truth)
        write_image(
            Path(f"d/training/invalid/{scene}/frame_0001.png"), 255 * (truth[..., 0] > 0).astype("u1")
        )
        for rendering, error in (("clean", 1), ("final", 5)):
            write_flow(f"ours/{rendering}/{scene}/frame_0001.flo", uniform(error, 0))
    figures = scored(cli, "ours", "d")
    assert (figures["epe"], figures["clean"]["epe"], figures["final"]["fl"]) == (3, 1, 100)
    assert "final          epe 5.0000  fl 100.0000" in cli("score", "ours", "d").out
    assert scored(cli, "ours/clean/a/frame_0001.flo", "d/training/flow/a/frame_0001.flo")["epe"] == 1
    shutil.rmtree("ours/final/b")
    assert "the final pass in ours has no prediction" in cli("score", "ours", "d", fails=True)


def test_virtual_kitti(cli, capsys):
    stored = (uniform(10, 4) / (63, 47) + 1) * 65535 / 2
    write_png16(Path("truth.png"), np.dstack([stored, 65535 * np.tri(48, 64)]))
    write_flow("exact.png", uniform(10, 4))
    for ours in ("exact.png", "truth.png"):
        assert scored(cli, ours, "truth.png", "--png", "vkitti")["epe"] < 0.002
    assert "Add --png vkitti" in cli("score", "exact.png", "truth.png").err
    assert not cli("score", "exact.png", "exact.png").err
    assert not cli("score", "exact.png", "truth.png", "--png", "kitti").err

    assert np.isnan(read_flow("truth.png", png="vkitti")[0, 1]).all()
    read_flow("truth.png"), read_flow("truth.png")  # As training does.
    assert capsys.readouterr().err.count("looks like Virtual KITTI") == 1


@pytest.mark.parametrize("folder", ["ours", "ours/disp_0"])
def test_a_stereo_benchmark(cli, folder):
    for scene, disparity in enumerate((6.0, 10.0)):
        write_disparity(Path(f"{folder}/{scene}_10.png"), np.full((48, 64), disparity))
    for truth in (stereo_benchmark(), "d/training/disp_noc_0"):
        assert scored(cli, "ours", truth) == {"d1": 50, "epeDisparity1": 3, "samples": 2, "holes": 0}
    assert "leaves out occluded pixels" in cli("score", "ours", "d").err


@pytest.mark.parametrize("name", ["ours/disp_0/{}.png", "ours/{}/disp0Ours.pfm"])
def test_middleburys_scenes(cli, name):
    for scene in ("Old", "New"):
        write_disparity(Path(name.format(scene)), np.full((48, 64), 5.5))
    assert scored(cli, "ours", middlebury()) == {"d1": 0, "epeDisparity1": 0.5, "samples": 2, "holes": 0}
