"""The public datasets, as their downloads unpack."""

from pathlib import Path

import numpy as np
import pytest

from vection import write_flow
from vection.formats.images import write_image

from tests.support import frames, picture, prepared, refused, uniform


def sintel(images="d", truth="d"):
    for rendering in ("clean", "final"):
        frames(
            f"{images}/training/{rendering}/a", 2, "frame_{:04}.png", seed=len(rendering) + ord(rendering[0])
        )
    write_flow(f"{truth}/training/flow/a/frame_0000.flo", uniform(2, 0))
    write_image(Path(f"{truth}/training/invalid/a/frame_0000.png"), 255 * np.eye(48, 64, dtype=np.uint8))


@pytest.mark.parametrize("folders", [(), ("d/MPI-Sintel-training_images", "d/MPI-Sintel-training_extras")])
def test_sintel(folders):
    sintel(*folders)
    samples = prepared("flow", "d")
    assert list(samples.table["pass"]) == ["clean", "final"]
    assert (np.isnan(samples.load(1)["flow"][..., 0]) == np.eye(48, 64)).all()


@pytest.mark.parametrize("path", ["d", "d/FlyingChairs_release", "d/FlyingChairs_release/data", "link"])
def test_the_chairs_split_beside_the_release(path):
    for n in (1, 2, 3):
        frames("d/FlyingChairs_release/data", 3, f"{n:05}_img{{}}.ppm", seed=n)
        write_flow(f"d/FlyingChairs_release/data/{n:05}_flow.flo", uniform(2, 0))
    Path("link").symlink_to("d/FlyingChairs_release")
    Path("d/FlyingChairs_train_val.txt").write_text("Official split\n2\n1.0\n\n2.000e+00\n")
    assert list(prepared("flow", path).table["split"]) == ["validation", "train", "validation"]


@pytest.mark.parametrize("own_folders", [False, True])
def test_flyingthings_in_webp_without_its_unused_frames(own_folders):
    def part(name):
        return Path("d", f"flyingthings3d__{name}" * own_folders, name, "TRAIN/A/0000")

    frames(part("frames_finalpass_webp") / "left", 8, "{:04}.webp")[5].unlink()
    for n in range(8):
        write_flow(
            part("optical_flow") / f"into_future/left/OpticalFlowIntoFuture_{n:04}_L.pfm", uniform(2, 0)
        )
    Path("d/all_unused_files.txt").write_text("TRAIN/A/0000/left/0002.png\nTRAIN/A/0000/right/0002.png\n")
    table = prepared("flow", "d", validationShare=0).table
    assert ([name[-1] for name in table["id"]], set(table["pass"])) == (["0", "3", "6"], {"final"})


@pytest.mark.parametrize(("images", "truth"), [("d", "d"), ("d/other-gray-twoframes", "d/other-gt-flow")])
def test_middleburys_grey_download(images, truth):
    frames(f"{images}/other-data-gray/Venus", 2, "frame1{}.png")
    write_flow(f"{truth}/other-gt-flow/Venus/flow10.flo", uniform(2, 0))
    samples = prepared("flow", "d")
    assert (samples.name, samples.load(0)["flow"][0, 0, 0]) == ("middlebury", 2)


def test_kittis_two_parts_and_two_years():
    for seed, part in enumerate(("training", "testing")):
        frames(f"d/{part}/image_2", 2, "000000_1{}.png", seed=seed)
    write_flow("d/training/flow_occ/000000_10.png", uniform(2, 0))
    assert list(prepared("flow", "d").table["frame1"]) == ["training/image_2/000000_10.png"]
    for name in ("disp_occ", "disp_occ_0"):
        Path("d/training", name).mkdir()
    with refused("both KITTI 2012"):
        prepared("flow", "d")


@pytest.mark.parametrize("path", ["d", "d/datalists"])
def test_unsupflownets_lists(path):
    frames("d/data/rgb", 4)
    write_flow("d/data/flow.png", uniform(2, 0))
    Path("d/datalists").mkdir()
    lists = {"train_im0": "0", "train_im1": "1", "valPath1": "02", "valPath2": "13"}
    for name, numbers in lists.items():
        Path(f"d/datalists/{name}.txt").write_text("".join(f"data/rgb/{n}.png\n" for n in numbers))
    Path("d/datalists/valPathFloAll.txt").write_text("Truth\n" + "data/flow.png\n" * 2)
    samples = prepared("flow", path)
    assert list(samples.table["id"]) == ["data/rgb/0.png", "data/rgb/2.png"]
    assert list(samples.table["split"]) == ["train", "validation"]
    assert (samples.load(1)["frame2"] == picture(right=6)).all()
    assert (samples.load(1)["flow"] == uniform(2, 0)).all()
