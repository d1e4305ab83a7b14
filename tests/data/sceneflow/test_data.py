import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from vection import write_flow
from vection.data.manifest import read_prepared
from vection.data.sceneflow.examples import example
from vection.data.sceneflow.scenes import scene
from vection.formats.disparity import write_disparity
from vection.formats.images import write_image
from vection.geometry.image.warping import correspondences, sample_at
from vection.metrics.sceneflow.pictures import draw
from vection.metrics.scoring import score

from tests.support import frames, params, picture, prepared, refused, uniform


def rig(folder, count=3, names=("left", "right"), pattern="{}.png"):
    """Disparity 5, and flow (2, 0)."""
    for index in range(count):
        for name, shift in zip(names, (0, -5), strict=True):
            write_image(Path(folder, name, pattern.format(index)), picture(right=2 * index + shift))
    return Path(folder)


@pytest.mark.parametrize("augment", [None, {"crop": [48, 64], "zoom": [1.2, 1.8], "flip": [0, 0.5]}])
def test_the_truth_warps_each_view_onto_the_first(augment):
    errors = np.zeros((3, 3))
    for seed in range(20):
        sample = scene(seed, (64, 96), 12, 12)
        for index in range(3):
            visible = dict(
                sample, flow=np.where(sample["occluded"][..., index, None], np.nan, sample["flow"])
            )
            if augment:
                visible = example(
                    visible, np.random.default_rng(seed), params("dwarf-cpu", {"augment": augment})
                )
            view, flow = list(correspondences(visible).items())[index]
            for column, error in enumerate((0, -0.7, 0.7)):
                warped = sample_at(visible[view], np.nan_to_num(flow) + np.array([error, 0], "f4"))
                errors[index, column] += np.nanmean(
                    np.abs(warped - visible["left1"])[~np.isnan(visible["flow"][..., 0])]
                )
    assert (errors[:, :1] < 0.95 * errors[:, 1:]).all()
    assert errors[:, 0].max() / 20 < 9


def test_augmentation_that_breaks_rectification_is_refused():
    with refused("stereo geometry"):
        example(
            scene(0, (64, 96), 8, 8), np.random.default_rng(0), params("dwarf-cpu", {"augment.rotate": 5})
        )


def test_a_rig_with_proxy_labels(capsys):
    rig("d/drive")
    for n in range(2):
        write_flow(f"d/labels/flow/drive/{n}.png", uniform(2, 0))
        write_disparity(Path(f"d/labels/disp_0/drive/{n}.png"), np.full((48, 64), 5.0))
    samples = prepared("sceneflow", "d")
    assert (len(samples), samples.load(1)["disparity1"].mean(), "disparity2" in samples.load(1)) == (
        2,
        5,
        False,
    )
    assert "swapped" not in capsys.readouterr().err


def test_a_table():
    Path(rig("d"), "a.csv").write_text(
        "Left 1;Right 1;Left 2;Right 2\nleft/0.png;right/0.png;left/1.png;right/1.png"
    )
    assert prepared("sceneflow", "d").table["right2"].tolist() == ["right/1.png"]


def test_swapped_views_get_a_warning(capsys):
    prepared("sceneflow", rig("d", names=("right", "left")))
    assert "look swapped" in capsys.readouterr().err


def test_a_missing_view_and_a_wrong_size():
    write_image(rig("d") / "right/1.png", picture(20, 20))
    with refused("1.png is 20×20"):
        prepared("sceneflow", "d")
    Path("d/right/1.png").unlink()
    with refused("no frame named like d/left/1.png"):
        prepared("sceneflow", "d")
    shutil.rmtree("d/right")
    with refused("no right folder"):
        prepared("sceneflow", "d")


def things(root):
    for place in ("TRAIN/A/0000", "TEST/A/0000"):
        rig(root / "frames_cleanpass" / place, 2, pattern="{:04}.png")
        write_flow(
            root / f"optical_flow/{place}/into_future/left/OpticalFlowIntoFuture_0000_L.pfm", uniform(2, 0)
        )
        write_disparity(root / f"disparity/{place}/left/0000.pfm", np.full((48, 64), 5.0))
        write_disparity(root / f"disparity_change/{place}/into_future/left/0000.pfm", np.ones((48, 64)))


def subset(root):
    for part in (root / "train", root / "val"):
        rig(part / "image_clean", 2, pattern="{:07}.png")
        frames(part / "image_clean/left", 1, "0000002.png")  # Another clip's, since no flow leads to it.
        write_flow(part / "flow/left/into_future/0000000.flo", uniform(2, 0))
        write_disparity(part / "disparity/left/0000000.pfm", np.full((48, 64), -5.0))
        write_disparity(part / "disparity_change/left/into_future/0000000.pfm", -np.ones((48, 64)))


@pytest.mark.parametrize("write", [things, subset])
def test_flyingthings_for_both_tasks(write):
    write(Path("d"))
    for task in ("flow", "sceneflow"):
        samples = prepared(task, "d")
        assert list(samples.table["split"]) == ["train", "validation"]
        assert (samples.load(0)["flow"] == uniform(2, 0)).all()
    assert (samples.load(0)["disparity1"].mean(), samples.load(0)["disparity2"].mean()) == (5, 6)


def test_real_kitti(real, capsys):
    samples = prepared("sceneflow", real / "kitti2015")
    assert sum((~np.isnan(samples.load(n)["flow"][..., 0])).sum() for n in range(2)) == 195_088
    assert "swapped" not in capsys.readouterr().err


def test_a_users_negative_disparity_keeps_its_sign_and_gets_a_warning(capsys):
    np.save(rig("d") / "d.npy", np.full((48, 64), -5.0))
    Path("d/a.csv").write_text(
        "left1,right1,left2,right2,disparity1\nleft/0.png,right/0.png,left/1.png,right/1.png,d.npy"
    )
    assert prepared("sceneflow", "d").load(0)["disparity1"].mean() == -5
    assert "d.npy holds negative disparity" in capsys.readouterr().err


def test_the_subset_as_the_first_release_prepared_it_is_still_positive():
    subset(Path("d"))
    Path("p").mkdir()
    Path("p/dataset.json").write_text('{"formatVersion": 1, "task": "sceneflow", "name": "x", "root": "d"}')
    views = ",".join(f"val/image_clean/{side}/000000{n}.png" for n in (0, 1) for side in ("left", "right"))
    Path("p/train.csv").write_text(
        "id,left1,right1,left2,right2,disparity1,change\n"
        f"val/0000000,{views},val/disparity/left/0000000.pfm,val/disparity_change/left/into_future/0000000.pfm"
    )
    sample = read_prepared("train", Path("p")).load(0)
    assert (sample["disparity1"].mean(), sample["disparity2"].mean()) == (5, 6)


def stereo_benchmark(cameras=("image_2", "image_3"), truth="disp_noc_0"):
    """Two stills in KITTI's layout, with disparity 5."""
    for scene_ in range(2):
        for camera, shift in zip(cameras, (0, -5), strict=True):
            write_image(Path(f"d/training/{camera}/{scene_}_10.png"), picture(right=shift, seed=scene_))
        write_disparity(Path(f"d/training/{truth}/{scene_}_10.png"), np.full((48, 64), 5.0))
    return Path("d")


def middlebury():
    """A scene with each kind of truth, and disparity 5."""
    for seed, (name, views) in enumerate({"Old": ("imL", "imR"), "New": ("im0", "im1")}.items()):
        for view, shift in zip(views, (0, -5), strict=True):
            write_image(Path(f"d/{name}/{view}.png"), picture(right=shift, seed=seed))
    write_disparity(Path("d/New/disp0GT.pfm"), np.full((48, 64), 5.0))
    write_image(Path("d/Old/groundtruth.png"), 20 * np.tri(48, 64, dtype=np.uint8))
    Path("d/Old/info.txt").write_text("4\n59")
    return Path("d")


def stereo_table():
    rows = [f"image_2/{n}_10.png,image_3/{n}_10.png,disp_noc_0/{n}_10.png" for n in range(2)]
    (table := stereo_benchmark() / "training/a.csv").write_text("\n".join(["Left,Right,Disparity", *rows]))
    return table


@pytest.mark.parametrize(
    "write",
    [
        stereo_benchmark,
        partial(stereo_benchmark, ("colored_0", "colored_1"), "disp_occ"),
        middlebury,
        stereo_table,
    ],
)
def test_a_stereo_dataset_is_scored_on_its_disparity_alone(write):
    def predict(sample):
        return {"disparity1": np.full((48, 64), 6.0), "disparity2": np.ones((48, 64)), "flow": uniform(9, 9)}

    samples = prepared("sceneflow", write())
    assert score(samples, predict) == {"d1": 0, "epeDisparity1": 1, "samples": 2}
    drawn = draw(samples.load(0), predict(None))
    assert list(drawn) == ["left1", "right1", "true disparity1", "disparity1", "disparity1 error"]


def test_kittis_raw_recordings():
    rig("d/day/drive", names=("image_02/data", "image_03/data"))
    assert prepared("sceneflow", "d").table["right2"][1] == "day/drive/image_03/data/2.png"
