import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from vection.formats.images import read_image
from vection.geometry.rig.readers.files import read_calibration

from tests.runtime.sceneflow.rigs import Dis, load, raw_rig, room, wall, write_opencv, write_ros
from tests.support import refused


def opencvs_sample(kind="yml"):
    write_opencv(f"intrinsics.{kind}", "M1 D1 M2 D2")
    return write_opencv(f"extrinsics.{kind}", "R T R1 R2 P1 P2")


def depth_error(scene):
    truth = cv2.resize(room()[0].cast(0, 0)[1], scene.depth.shape[::-1])
    return np.median(np.abs(scene.depth / truth - 1)[scene.valid])


@pytest.mark.parametrize(
    "write", [write_ros, lambda: write_ros() / "right.yaml", opencvs_sample, lambda: opencvs_sample("xml")]
)
def test_raw_views_are_rectified_and_rectified_ones_left_alone(write, capsys):
    file, left = write(), room()[1][0]
    scene = load("stereo").reconstruct(*raw_rig()[0], file)
    assert "Rectifying" in capsys.readouterr().err
    assert np.abs(scene.image - left.astype(int))[scene.valid].mean() < 7  # Resampling twice blurs.
    assert depth_error(scene) < 0.08  # A quarter of a pixel, at the far wall.
    assert scene.valid.mean() > 0.5 and not scene.valid[:, -3:].any()  # The raw views are narrower.

    assert np.array_equal(load("stereo").reconstruct(*room()[1][:2], file).image, left)
    assert "taken to be rectified" in capsys.readouterr().err


def test_the_caller_may_say_which_they_are():
    file, model = write_ros(), load("stereo")
    assert np.array_equal(model.reconstruct(*raw_rig()[0], file, raw=False).image, raw_rig()[0][0])
    assert not np.array_equal(model.reconstruct(*room()[1][:2], file, raw=True).image, room()[1][0])
    with refused("does not say how to rectify"):
        model.reconstruct(*raw_rig()[0], room()[0].rig, raw=True)


def test_a_blank_first_frame_does_not_decide_for_the_clip(capsys):
    file, model, views = write_ros(), load("stereo"), room()[1][:2]
    model.reconstruct(0 * views[0], 0 * views[1], file)
    assert "baseline of 0.25 m" in capsys.readouterr().err
    assert np.array_equal(model.reconstruct(*views, file).image, views[0])


def test_resized_raw_views_are_rectified_and_cropped_ones_refused():
    file, views = write_ros(), raw_rig()[0]
    scene = load("stereo").reconstruct(*(cv2.resize(view, (240, 180)) for view in views), file)
    assert scene.depth.shape == (180, 240) and depth_error(scene) < 0.08
    with refused("cannot rectify 160×80"):
        load("stereo").reconstruct(*(view[:80] for view in views), file, raw=True)


def test_the_pose_of_the_right_camera_is_enough():
    scene = load("stereo").reconstruct(*raw_rig()[0], write_opencv("rig.yml", "M1 D1 M2 D2 R T"))
    assert np.median(scene.depth[scene.valid]) == pytest.approx(np.median(room()[0].cast(0, 0)[1]), rel=0.15)
    assert scene.valid.mean() > 0.6


def test_a_fisheye_is_undistorted_by_its_own_model():
    for file in write_ros().iterdir():
        file.write_text(file.read_text().replace("plumb_bob", "equidistant"))
    view, found = raw_rig()[0][0], raw_rig()[1]
    ray = found["R1"].T @ np.linalg.solve(found["P1"][:, :3], [25, 30, 1])
    angle = np.arctan2(np.hypot(*ray[:2]), ray[2])
    bent = ray[:2] / np.hypot(*ray[:2]) * angle * (1 - 0.1 * angle**2 + 0.02 * angle**4)
    expected = cv2.getRectSubPix(view, (1, 1), tuple((found["M1"] @ [*bent, 1])[:2]))[0, 0]
    image = load("stereo").reconstruct(*raw_rig()[0], "ros", raw=True).image
    assert image[30, 25].tolist() == pytest.approx(expected.tolist(), abs=3)


def through_lenses(views, lenses, rotations, projections, model=cv2):
    """The raw views of a rig whose rectified ones these are."""
    grid = np.dstack(np.indices(views[0].shape[:2])[::-1]).astype(float)
    for view, lens, rotation, projection in zip(views, lenses, rotations, projections, strict=True):
        source = model.undistortPoints(grid.reshape(-1, 1, 2), *lens, R=rotation, P=projection)
        yield cv2.remap(view, source.reshape(grid.shape).astype("f4"), None, cv2.INTER_LINEAR)


def saved(**entries):
    storage = cv2.FileStorage("rig.yml", cv2.FILE_STORAGE_WRITE)
    for name, values in entries.items():
        storage.write(name, np.array(values, float))
    storage.release()
    return "rig.yml"


@pytest.mark.parametrize("model", [cv2, cv2.fisheye], ids=["pinhole", "fisheye"])
def test_four_coefficients_that_name_no_model(model):
    k, d = np.array([[150, 0, 159.5], [0, 150, 119.5], [0, 0, 1]]), np.array([-0.02, 0.004, 0, 0])
    views = through_lenses(wall(15, (240, 320)), [(k, d)] * 2, [np.eye(3)] * 2, [k, k], model)
    scene = load("stereo").reconstruct(
        *views, saved(K1=k, K2=k, D1=d, D2=d, R=np.eye(3), T=[[-0.1], [0], [0]])
    )
    assert np.percentile(scene.depth[scene.valid], [10, 90]) == pytest.approx(1, rel=0.03)


def test_near_rectified_views_are_not_rectified_twice(capsys):
    scene = load("stereo").reconstruct(*wall(48), write_ros())
    assert scene.disparity[scene.valid] == pytest.approx(48, abs=0.8) and scene.valid.mean() > 0.6
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize("size", [(80, 60), (120, 90), (240, 180)])
@pytest.mark.parametrize("names", ["M1 D1 M2 D2 R T", "P1 P2"])
def test_a_file_without_a_size_is_refused_for_resized_views(size, names):
    views, file = [cv2.resize(view, size) for view in room()[1][:2]], write_opencv("rig.yml", names)
    with refused("suits about 160×120 pixels"):
        load("stereo").reconstruct(*views, file)
    file.write_text(file.read_text() + "image_width: 160\nimage_height: 120\n")
    scene = load("stereo").reconstruct(*views, file)
    assert np.median(scene.depth[scene.valid]) == pytest.approx(np.median(room()[0].cast(0, 0)[1]), rel=0.25)


@pytest.mark.parametrize(("binning", "right_x"), [(1, 80), (2, 80), (1, 76)])
def test_a_region_of_interest(binning, right_x):
    for side, x, shift in (("left", 80, 0), ("right", right_x, -16)):
        Path(f"{side}.yaml").write_text(
            f"height: 240\nwidth: 320\nP: [200, 0, 159.5, {shift}, 0, 200, 119.5, 0, 0, 0, 1, 0]\n"
            f"roi:\n  x_offset: {x}\n  y_offset: 40\n  height: 120\n  width: 160\n"
        )
    views = wall((8 + right_x - 80) // binning, (120 // binning, 160 // binning))
    scene = load("stereo").reconstruct(*views, "left.yaml")
    assert scene.points[40 // binning, 80 // binning] == pytest.approx([0, -0.395, 2], abs=0.07)


def test_a_zed_cameras_factory_file():
    k, d = np.array([[350, 0, 335.5], [0, 351, 187.5], [0, 0, 1]]), np.array([-0.17, 0.025, 0.001, 0, 0])
    turn, lens = (
        np.array([0.004, 0.01, -0.003]),
        "fx=350\nfy=351\ncx=335.5\ncy=187.5\nk1=-0.17\nk2=0.025\np1=0.001\n",
    )
    Path("SN1.conf").write_text(
        f"[LEFT_CAM_HD]\nfx=700\np1=0\n\n[LEFT_CAM_VGA]\n{lens}\n[RIGHT_CAM_VGA]\n{lens}\n"
        "[STEREO]\nBaseline=120\nTY=0.5\nRX_VGA=0.004\nCV_VGA=0.01\nRZ_VGA=-0.003\nCV_HD=0.5\n"
    )
    shift = np.array([[-0.12], [0.0005], [0]])
    found = cv2.stereoRectify(k, d, k, d, (672, 376), cv2.Rodrigues(turn)[0], shift, alpha=0)
    views = through_lenses(wall(40, (376, 672)), [(k, d)] * 2, found[:2], found[2:4])
    scene = load("stereo", Dis(0.5)).reconstruct(*views, "SN1.conf")
    assert np.percentile(scene.depth[scene.valid], [5, 95]) == pytest.approx(-found[3][0, 3] / 40, rel=0.02)


def test_kittis_rectification_is_for_its_larger_raw_views(real):
    file = real / "kitti_raw/2011_09_26/calib_cam_to_cam.txt"
    [rig] = read_calibration(file)
    assert (rig.size, rig.cameras[1].size, rig.cameras[1].matrix[0]) == ((375, 1242), (512, 1392), 903.7596)
    view = cv2.resize(read_image(next(file.parent.glob("*/image_02/data/*0.jpg"))), (414, 125))
    assert np.array_equal(load("stereo").reconstruct(view, view, file).image, view)
    raw = 0 * cv2.resize(view, (348, 128))
    assert load("stereo").reconstruct(raw, raw, file).image.shape == (94, 310, 3)


def as_a_message(text):
    """As `ros2 topic echo` prints a CameraInfo."""
    for old, new in {"camera_matrix": "k", "distortion_coefficients": "d", "image_": ""}.items():
        text = text.replace(old, new)
    text = text.replace("rectification_matrix", "r").replace("projection_matrix", "p")
    return re.sub(r"  (rows|cols): \d+\n|data: ", "", text) + "---\n"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: (
            ("%YAML:1.0\n" + text.replace("matrix:", "matrix: !!opencv-matrix")).replace("\n", "\r").encode()
        ),
        lambda text: text.replace("  ", "\t").encode(),
        lambda text: as_a_message(text).encode(),
    ],
)
def test_yaml_as_it_is_saved(save):
    [clean] = read_calibration(write_ros())
    assert (clean.baseline, clean.size) == (pytest.approx(0.25), (120, 160))
    for file in Path("ros").iterdir():
        file.write_bytes(save(file.read_text()))
    assert read_calibration(Path("ros")) == [clean]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "", "describes one camera"),
        (lambda text: text.replace("plumb_bob", "omni"), "distortion_model must be"),
        (lambda text: text.replace("[-0.1,", "[.nan,"), r"left.yaml, line \d+ must hold 4, 5, 8"),
        (lambda text: text.replace("]", "", 1), r"left.yaml, line \d+ is not valid YAML"),
        (lambda text: text + "image_width: 5", "two values"),
        (lambda text: "a: &a [1]\nb: *a", "alias"),
        (lambda text: "[" * 5000, "nested deeper"),
    ],
)
def test_unreadable_yaml(spoil, message):
    file = write_ros() / "left.yaml"
    file.write_text(spoil(file.read_text()))
    with refused(message):
        read_calibration(file)


@pytest.mark.parametrize(("names", "message"), [("M1 D1 M2 D2", "Add R and T"), ("M1 M2 R T", "distortions")])
def test_an_incomplete_opencv_file(names, message):
    with refused(message):
        read_calibration(write_opencv("rig.yml", names), (120, 160))
