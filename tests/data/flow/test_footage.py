"""Footage as `prepare` reads it."""

import shutil
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

from vection import write_flow
from vection.formats.images import write_image
from vection.formats.video import write_video

from tests.support import clip, frames, picture, prepared, refused, uniform


def pairs(samples):
    return [f"{Path(a).stem}>{Path(b).stem}" for a, b in samples.table[["frame1", "frame2"]].values]


def test_unlabelled_pairs_that_are_named_like_flyingchairs_are_footage():
    for seed, run in enumerate(("a", "b")):
        for view in (1, 2):
            write_image(Path(f"d/{run}/{run}_01_img{view}.png"), picture(right=view, seed=seed))
    assert pairs(prepared("flow", "d", validationShare=0)) == ["a_01_img1>a_01_img2", "b_01_img1>b_01_img2"]


def test_pairs_never_span_two_clips():
    frames("d", 3, "a_{}.png")
    frames("d", 3, "b_{}.png", seed=1)
    frames("d/more", 2, seed=2)
    clip("d/c.mp4", 4)
    assert prepared("flow", "d").table["scene"].value_counts().to_dict() == {
        "c.mp4": 3,
        "a_0.png": 2,
        "b_0.png": 2,
        "more/0.png": 1,
    }


def test_two_cameras_are_paired_in_time_and_split_together(capsys):
    for camera in (0, 1):
        frames("d", 5, f"{{}}_cam{camera}.png", seed=camera)
    samples = prepared("flow", "d")
    assert pairs(samples) == [f"{n}_cam{c}>{n + 1}_cam{c}" for c in (0, 1) for n in range(4)]
    assert list(samples.table["split"]) == ["train", "train", "gap", "validation"] * 2
    assert "2 clips, 8 pairs, by camera" in capsys.readouterr().err


def test_no_pair_spans_a_gap(capsys):
    frames("d", 8)[3].unlink()
    assert pairs(prepared("flow", "d")) == ["0>1", "1>2", "4>5", "5>6", "6>7"]
    assert "missing after d/2.png" in capsys.readouterr().err
    assert pairs(prepared("flow", "d", footage={"step": 2})) == ["0>2", "5>7"]
    assert "2>4" in pairs(prepared("flow", "d", footage={"keepGaps": True}))


def test_no_pair_spans_a_cut(capsys):
    write_video(Path("a.mp4"), (picture(64, 96, 3 * n, seed=n // 5) for n in range(10)), Fraction(25))
    assert list(prepared("flow", "a.mp4").table["time"]) == [0, 1, 2, 3, 5, 6, 7, 8]
    assert "Dropped 1 pair across a cut" in capsys.readouterr().err
    assert len(prepared("flow", "a.mp4", footage={"keepCuts": True})) == 9


def test_folders_of_earlier_and_later_frames():
    for seed, name in enumerate(["cat", "dog"]):
        write_image(Path(f"d/before/{name}.png"), picture(seed=seed))
        write_image(Path(f"d/after/{name}.png"), picture(right=2, seed=seed))
    assert list(prepared("flow", "d").table["frame2"]) == ["after/cat.png", "after/dog.png"]
    assert list(prepared("flow", "d", footage={"pairing": "camera"}).table["frame2"]) == [
        "after/dog.png",
        "before/dog.png",
    ]


def thermal(count):
    """Frames that move 2 px; in each, a warmer spot would change a scale of its own."""
    stack = np.stack([7900 + picture(right=2 * n)[..., 0].astype(np.uint16) for n in range(count)])
    for n in range(count):
        stack[n, :8, :8] = 8200 + 100 * n
    return stack


@pytest.mark.parametrize("layout", ["frames", "stack", "float stack", "table"])
def test_a_narrow_pair_is_loaded_on_one_scale(layout):
    Path("d").mkdir()
    if "stack" in layout:
        stack = thermal(3).astype(np.float32 if "float" in layout else np.uint16)
        tifffile.imwrite("d/a.tif", stack, photometric="minisblack")
    else:
        for n, frame in enumerate(thermal(3)):
            cv2.imwrite(f"d/{n}.png", frame)
    if layout == "table":
        write_flow("d/a.flo", uniform(2, 0))
        Path("d/pairs.csv").write_text("frame1,frame2,flow\n0.png,1.png,a.flo\n1.png,2.png,a.flo\n")
    samples = prepared("flow", "d")
    first, second = samples.load(1)["frame1"], samples.load(1)["frame2"]
    assert (len(samples), first.std() > 25) == (2, True)
    assert (first[8:, :-2] == second[8:, 2:]).all()
    assert prepared("flow", "d", footage={"maxSide": 32}).load(0)["frame1"].std() > 20


def test_a_stack_that_a_table_lists_as_one_frame(capsys):
    tifffile.imwrite("a.tif", thermal(2), photometric="minisblack")
    Path("pairs.csv").write_text("frame1,frame2\na.tif,a.tif\n")
    prepared("flow", "pairs.csv")
    assert "a.tif holds several frames" in capsys.readouterr().err


def test_footage_options():
    options = {"step": 3, "maxSide": 32, "mask": [[0.5, 0, 1, 1]]}
    samples = prepared("flow", clip("a.mp4", 10), footage=options)
    mask = samples.load(0)["mask"]
    assert (len(samples), mask.shape, mask[:12].all(), mask[12:].any()) == (3, (24, 32), True, False)


def test_still_pairs_are_dropped():
    frames("d", 3)
    shutil.copy("d/2.png", "d/3.png")
    assert len(prepared("flow", "d")) == 2


def test_footage_that_gives_no_pair():
    with refused("no clip with the 2 frames"):
        prepared("flow", clip("a.mp4", 1))
    frames("d", 2)
    write_image(Path("d/2.png"), picture(20, 20))
    with refused("d/2.png is 20×20 but d/1.png"):
        prepared("flow", "d", footage={"maxSide": 32})


def test_kittis_raw_layout_gives_the_left_colour_camera_of_each_drive():
    for drive in (1, 2):
        for camera in range(4):
            frames(f"raw/2011_09_26/2011_09_26_drive_000{drive}_sync/image_0{camera}/data", 3, seed=drive)
    samples = prepared("flow", "raw")
    assert (samples.name, len(samples)) == ("kitti-raw", 4)
    assert samples.table["frame1"].str.contains("image_02").all()
    assert sorted(samples.table["split"]) == ["train", "train", "validation", "validation"]
