"""The readers of Spring and TartanAir, on small files that are written as their own tools write them."""

from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest

from vection import read_flow, write_flow
from vection.formats.images import write_image

from tests.support import frames, picture, prepared, refused, uniform

MOTION = (2, -1)


def frame(time, seed):
    return picture(right=MOTION[0] * time, down=MOTION[1] * time, seed=seed)


def spring(root, scenes=3):
    for seed in range(scenes):
        scene = Path(root, f"train/{seed + 1:04}")
        for camera in ("left", "right"):
            for time in (1, 2, 3):
                image = frame(time + 5 * (camera == "right"), seed)
                write_image(scene / f"frame_{camera}/frame_{camera}_{time:04}.png", image)
        for kind, times, sign in (("FW_left", (1, 2), 1), ("BW_left", (2, 3), -1), ("FW_right", (1, 2), 1)):
            (scene / f"flow_{kind}").mkdir()
            for time in times:
                flow = sign * uniform(*MOTION, 96, 128)
                flow[:2, :2] = np.nan
                with h5py.File(scene / f"flow_{kind}/flow_{kind}_{time:04}.flo5", "w") as file:
                    file.create_dataset("flow", data=flow.astype(np.float16), compression="gzip")


def trajectory(path, kind, seed=0):
    """Three frames, and their flow with the top left pixel masked. `kind` is the flow's extension."""
    camera = "left" if kind == "npy" else "lcam_front"
    flows = Path(path, "flow" if kind == "npy" else "flow_lcam_front")
    flows.mkdir(parents=True, exist_ok=True)
    mask = np.zeros((48, 64), np.uint8)
    mask[0, 0] = 100
    for time in range(3):
        write_image(Path(path, f"image_{camera}/{time:06}_{camera}.png"), frame(time, seed))
    for pair in ("000000_000001", "000001_000002"):
        flow = uniform(*MOTION)
        if kind == "npy":
            np.save(flows / f"{pair}_flow.npy", flow)
            np.save(flows / f"{pair}_mask.npy", mask)
        elif kind == "png":
            cv2.imwrite(flows / f"{pair}_flow.png", np.dstack([flow * 64 + 32768, mask]).astype(np.uint16))
        else:
            arrays = {"flow_fwd": flow.transpose(2, 0, 1)[None], "fov_mask_fwd": mask[None] == 0}
            np.savez(flows / f"{pair}_{camera}_flow.npz", **arrays)


def check_labels(found):
    for sample in map(found.load, range(len(found))):
        assert np.argwhere(np.isnan(sample["flow"][..., 0])).tolist() == [[0, 0]]
        right, down = sample["flow"][5, 5].astype(int)
        assert (np.roll(sample["frame1"], (down, right), (0, 1)) == sample["frame2"]).all()


def held_out(found):
    sides = found.table.groupby("scene")["split"].unique()
    assert all(len(side) == 1 for side in sides)
    return [scene for scene, side in sides.items() if side[0] == "validation"]


@pytest.mark.parametrize("path", ["d", "d/spring", "d/spring/train"])
def test_spring(path, capsys):
    spring("d/spring")
    write_image(Path("d/spring/test/0009/frame_left/frame_left_0001.png"), picture())
    found = prepared("flow", path)
    assert (found.name, len(found), len(held_out(found))) == ("spring", 18, 1)
    check_labels(found)
    assert "warning" not in capsys.readouterr().err


def test_springs_missing_and_damaged_files_are_named():
    spring("d", 1)
    Path("d/train/0001/flow_FW_left/flow_FW_left_0001.flo5").write_bytes(b"junk")
    with refused("flow_FW_left_0001.flo5 is damaged"):
        prepared("flow", "d")
    Path("d/train/0001/frame_right/frame_right_0003.png").unlink()
    with refused("no file named frame_right_0003"):
        prepared("flow", "d", format="spring")


@pytest.mark.parametrize(("kind", "level"), [("npy", "Easy"), ("png", "Data_easy"), ("npz", "Data_hard")])
def test_tartanair_holds_out_an_environment_or_else_a_trajectory(kind, level, capsys):
    for seed, place in enumerate(["office/{}/P000", "office/{}/P001", "ocean/ocean/{}/P000"]):
        trajectory("d/" + place.format(level), kind, seed)
    found = prepared("flow", "d")
    assert (found.name, len(found), held_out(found)) == ("tartanair", 6, ["ocean"])
    check_labels(found)
    assert held_out(prepared("flow", "d/office")) in ([f"office/{level}/P000"], [f"office/{level}/P001"])
    assert "warning" not in capsys.readouterr().err
    assert len(prepared("flow", f"d/office/{level}/P000", format="tartanair")) == 2


def test_tartanairs_png_is_not_read_as_kittis():
    trajectory("P000", "png")
    assert read_flow("P000/flow_lcam_front/000000_000001_flow.png")[5, 5].tolist() == list(MOTION)


def test_another_npz_file_is_refused():
    np.savez("a.npz", flow_fwd=np.array([print]), fov_mask_fwd=np.ones(1))
    with refused("a.npz is damaged, or not TartanAir's"):
        read_flow("a.npz")


@pytest.mark.parametrize("label", ["0.flo", "flow/0.npy", "0_gt.npy", "forward_flow/0.png"])
def test_labels_among_footage_are_pointed_out(label, capsys):
    frames("d/rgb", 2)
    write_flow(Path("d", label), uniform(2, 0))
    prepared("flow", "d")
    assert f"such as d/{label}, but is read as unlabelled" in capsys.readouterr().err


def test_footage_of_a_flow_is_not_taken_for_labels(capsys):
    frames("d/water_flow", 2)
    np.save("d/times.npy", np.arange(2))
    prepared("flow", "d")
    assert "unlabelled" not in capsys.readouterr().err
