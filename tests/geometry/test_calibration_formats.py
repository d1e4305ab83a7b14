"""The files of Kalibr, EuRoC, ORB-SLAM, ZED and OpenCV, each with views or values whose answer is known."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from benchmarks.boxes import pose
from vection.geometry.rig.readers.files import read_calibration

from tests.runtime.sceneflow.rigs import load, raw_rig, wall, write_opencv
from tests.support import picture, refused

HEIGHT, WIDTH = 180, 240
RIGHT_FROM_LEFT = pose([-0.1, 0.002, 0], [0.02, -0.01, 0.015])
RADTAN = [-0.2, 0.05, 0.004, -0.003]


# Each gives the ray of a normalised pixel, by its paper's closed form. The product uses the opposite way.
def pinhole(x, y):
    return x, y, np.ones_like(x)


def equidistant(x, y):
    angle = np.hypot(x, y)
    return x, y, angle / np.tan(angle)


def fov(x, y, w=0.9):
    radius = np.hypot(x, y)
    return x, y, radius * 2 * np.tan(w / 2) / np.tan(radius * w)


def omni(x, y, xi=0.8):
    factor = (xi + np.sqrt(1 + (1 - xi**2) * (x**2 + y**2))) / (x**2 + y**2 + 1)
    return factor * x, factor * y, factor - xi


def eucm(x, y, alpha=0.6, beta=1.1):
    squared = beta * (x**2 + y**2)
    return x, y, (1 - alpha**2 * squared) / (alpha * np.sqrt(1 - (2 * alpha - 1) * squared) + 1 - alpha)


def double_sphere(x, y, xi=-0.2, alpha=0.6):
    z = eucm(x, y, alpha, 1)[2]
    factor = (z * xi + np.sqrt(z**2 + (1 - xi**2) * (x**2 + y**2))) / (z**2 + x**2 + y**2)
    return factor * x, factor * y, factor * z - xi


def views_of_a_wall(rays_of, focal, radtan=(0, 0, 0, 0)):
    """The two raw views of a wall that is 1 m in front of the left camera."""
    matrix = np.array([[focal, 0, 119.5], [0, focal, 89.5], [0, 0, 1]])
    grid = np.dstack(np.indices((HEIGHT, WIDTH))[::-1]).reshape(-1, 1, 2).astype(float)
    normalised = cv2.undistortPoints(grid, matrix, np.array(radtan, float)).reshape(HEIGHT, WIDTH, 2)
    rays = np.dstack(rays_of(normalised[..., 0], normalised[..., 1]))
    for camera in (np.eye(4), np.linalg.inv(RIGHT_FROM_LEFT)):
        turned = rays @ camera[:3, :3].T
        hits = camera[:2, 3] + turned[..., :2] * (1 - camera[2, 3]) / turned[..., 2:]
        yield cv2.remap(picture(480, 480), (240 + 150 * hits).astype("f4"), None, cv2.INTER_LINEAR)


def camchain(camera_model="pinhole", extra=(), focal=180, distortion_model="radtan", coefficients=RADTAN):
    def camera():
        return {
            "camera_model": camera_model,
            "intrinsics": [*extra, focal, focal, 119.5, 89.5],
            "distortion_model": distortion_model,
            "distortion_coeffs": list(coefficients),
            "resolution": [WIDTH, HEIGHT],
        }

    return {"cam0": camera(), "cam1": camera() | {"T_cn_cnm1": RIGHT_FROM_LEFT.tolist()}}


def saved(entries, name="camchain.yaml", header=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(header + yaml.safe_dump(entries, default_flow_style=None))
    return Path(name)


def assert_same_rig(file):
    """The file must describe the rig of the default `camchain`."""
    [found] = read_calibration(Path(file), (HEIGHT, WIDTH))
    [expected] = read_calibration(saved(camchain(), "expected.yaml"))
    assert (found.focal, found.baseline) == pytest.approx((expected.focal, expected.baseline))
    for ours, theirs in zip(found.cameras, expected.cameras, strict=True):
        assert ours.rectification_map(9, 9) == pytest.approx(theirs.rectification_map(9, 9), abs=1e-3)


@pytest.mark.parametrize(
    ("rays_of", "camera"),
    [
        (pinhole, ("pinhole", [], 180, "radtan", RADTAN)),
        (pinhole, ("pinhole", [], 180, "none", [])),
        (equidistant, ("pinhole", [], 160, "equidistant", [0, 0, 0, 0])),
        (fov, ("pinhole", [], 150, "fov", [0.9])),
        (omni, ("omni", [0.8], 290, "radtan", RADTAN)),
        (eucm, ("eucm", [0.6, 1.1], 160, "none", [])),
        (double_sphere, ("ds", [-0.2, 0.6], 130, "none", [])),
    ],
)
def test_each_of_kalibrs_models_gives_the_walls_depth(rays_of, camera, capsys):
    views = views_of_a_wall(rays_of, camera[2], RADTAN if camera[3] == "radtan" else (0, 0, 0, 0))
    scene = load("stereo").reconstruct(*views, saved(camchain(*camera)))
    assert np.percentile(scene.depth[scene.valid], [3, 97]) == pytest.approx(1, rel=0.03)
    assert scene.valid.mean() > 0.7 and "warning" not in capsys.readouterr().err


def test_a_camchain_of_rectified_cameras():
    entries = camchain(focal=200, coefficients=[0, 0, 0, 0])
    entries["cam1"]["T_cn_cnm1"] = pose([-0.08, 0, 0], [0, 0, 0]).tolist()
    scene = load("stereo").reconstruct(*wall(8, (HEIGHT, WIDTH)), saved(entries))
    assert np.median(scene.depth) == pytest.approx(2, rel=0.01)


def test_cam0_may_be_the_right_camera():
    entries = camchain()
    entries["cam1"]["T_cn_cnm1"] = np.linalg.inv(RIGHT_FROM_LEFT).tolist()
    assert_same_rig(saved(entries, header="%YAML:1.0\n"))


BODY_FROM_LEFT = pose([0.1, -0.3, 0.05], [0.2, -1.1, 0.7])
BODY_FROM = {"cam0": BODY_FROM_LEFT, "cam1": BODY_FROM_LEFT @ np.linalg.inv(RIGHT_FROM_LEFT)}


def test_a_camchain_that_relates_its_cameras_through_the_imu():
    entries = camchain()
    del entries["cam1"]["T_cn_cnm1"]
    for name, transform in BODY_FROM.items():
        entries[name]["T_cam_imu"] = np.linalg.inv(transform).tolist()
    assert_same_rig(saved(entries))


@pytest.mark.parametrize("given", ["v1", "v1/mav0", "v1/mav0/cam0", "v1/mav0/cam1/sensor.yaml"])
def test_eurocs_sensor_files(given):
    for name, transform in BODY_FROM.items():
        sensor = camchain(distortion_model="radial-tangential")["cam0"]
        sensor["distortion_coefficients"] = sensor.pop("distortion_coeffs")
        sensor["T_BS"] = {"cols": 4, "rows": 4, "data": transform.ravel().tolist()}
        saved(sensor, f"v1/mav0/{name}/sensor.yaml")
    assert_same_rig(given)
    Path("v1/mav0/cam1/sensor.yaml").unlink()
    with refused("describes one camera"):
        read_calibration(Path("v1/mav0/cam0/sensor.yaml"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda chain: chain.pop("cam1"), "describes one camera"),
        (lambda chain: chain.update(cam2=camchain()["cam1"]), "more than two cameras"),
        (lambda chain: chain["cam1"].pop("T_cn_cnm1"), "Add T_cn_cnm1"),
        (lambda chain: chain["cam1"].update(T_cn_cnm1=RIGHT_FROM_LEFT.T.tolist()), "rigid transform"),
        (lambda chain: chain["cam0"].update(camera_model="omni"), r"must hold \[xi, fu"),
        (lambda chain: chain["cam0"].update(camera_model="mei"), "camera_model must be one of"),
        (lambda chain: chain["cam0"].update(intrinsics=[0, 0, 1, 1]), "not positive"),
        (lambda chain: chain["cam0"].update(resolution=[24, 18]), "different resolutions"),
    ],
)
def test_an_unusable_camchain(spoil, message):
    entries = camchain()
    spoil(entries)
    with refused(message):
        read_calibration(saved(entries))


def orbslam(*lines):
    lines = ("%YAML:1.0", *lines, f"Camera.width: {WIDTH}", f"Camera.height: {HEIGHT}", "Viewer.PointSize:2")
    Path("settings.yaml").write_text("\n".join(lines))
    return Path("settings.yaml")


def test_orbslams_two_cameras():
    values = dict(
        zip(["fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2"], [180, 180, 119.5, 89.5, *RADTAN], strict=True)
    )
    cameras = [f"Camera{number}.{key}: {value}" for number in (1, 2) for key, value in values.items()]
    data = np.linalg.inv(RIGHT_FROM_LEFT).ravel().tolist()
    transform = f"Stereo.T_c1_c2: !!opencv-matrix\n  rows: 4\n  cols: 4\n  dt: f\n  data:{data}"
    assert_same_rig(orbslam('Camera.type: "PinHole"', *cameras, transform))
    with refused("Add Stereo.T_c1_c2"):
        read_calibration(orbslam(*cameras))


@pytest.mark.parametrize(("camera", "baseline"), [("Camera", "Camera.bf: 40"), ("Camera1", "Stereo.b: 0.2")])
def test_orbslams_rectified_rig(camera, baseline):
    lines = [f"{camera}.{entry}" for entry in ("fx: 200", "fy: 200", "cx: 120", "cy: 90")]
    [rig] = read_calibration(orbslam(*lines, baseline))
    assert (rig.focal, rig.baseline, rig.centre, rig.size) == (200, 0.2, (120, 90), (HEIGHT, WIDTH))


@pytest.mark.parametrize("flags", [0, cv2.FILE_STORAGE_BASE64])
@pytest.mark.parametrize("name", ["rig.yml", "rig.json", "rig.xml"])
def test_opencvs_files_with_comments_and_base64(name, flags):
    storage = cv2.FileStorage(name, cv2.FILE_STORAGE_WRITE | flags)
    storage.writeComment("made on the bench [")
    for key in ("P1", "P2"):
        storage.write(key, raw_rig()[1][key])
    storage.write("table", np.random.default_rng(0).random((60, 60)))
    storage.release()
    assert read_calibration(Path(name))[0].baseline == pytest.approx(0.25)


def test_opencvs_yaml_as_people_edit_it():
    file = write_opencv("rig.yml", "P1 P2")
    text = file.read_text()
    file.write_text(re.sub(r"data: \[ *", "data:[", text))
    assert read_calibration(file)[0].baseline == pytest.approx(0.25)
    for spoiled, message in [
        (text + text[text.index("P2") :].replace("0.", "1."), "two values"),
        (text.replace("]", "", 1), "near line"),
        (text + "a: " + "[" * 90_000, "nested deeper"),
        (text + "a: " * 90_000, "nested deeper"),
        (text + "a:\n  " + "- " * 90_000, "nested deeper"),
    ]:
        file.write_text(spoiled)
        with refused(message):
            read_calibration(file)


def zed(mode="SVGA", size=(600, 960), distortion="k1=-0.1\nk2=0.02", disto=""):
    lens = f"fx={size[1] / 2}\nfy={size[1] / 2}\ncx={size[1] / 2}\ncy={size[0] / 2}\n{distortion}\n"
    sections = [f"[{side}_CAM_{mode}]\n{lens}" for side in ("LEFT", "RIGHT")]
    sections += [f"[{side}_DISTO]\n{disto}\n" for side in ("LEFT", "RIGHT") if disto]
    sections.append(f"[STEREO]\nBaseline=120\nCV_{mode}=0.002\nRX_{mode}=0.001\nRZ_{mode}=0.003\n")
    Path("SN1.conf").write_text("\n".join(sections))
    return Path("SN1.conf")


@pytest.mark.parametrize(
    ("mode", "size"),
    [("FHD1200", (1200, 1920)), ("SVGA", (600, 960)), ("4k", (2160, 3840)), ("QHDPLUS", (1800, 3200))],
)
def test_the_modes_of_zed_x(mode, size):
    [rig] = read_calibration(zed(mode, size), size)
    assert (rig.size, rig.baseline, rig.cameras[0].matrix[0]) == (size, pytest.approx(0.12), size[1] / 2)
    with refused("at which they were recorded"):
        read_calibration(zed(mode, size), (720, 1280))


@pytest.mark.parametrize("distortion", ["", "k1=-0.1\nk2=0.02"])
@pytest.mark.parametrize(
    ("disto", "model", "expected"),
    [
        (
            "k1=.1 k2=.2 k3=.3 k4=.4 k5=.5 k6=.6 p1=.001 p2=.002",
            "pinhole",
            (0.1, 0.2, 0.001, 0.002, 0.3, 0.4, 0.5, 0.6),
        ),
        ("k1=.1 k2=.02 k3=.03 k4=.04", "fisheye", (0.1, 0.02, 0.03, 0.04)),
    ],
)
def test_zeds_own_distortion_section_wins(distortion, disto, model, expected):
    [rig] = read_calibration(zed(distortion=distortion, disto=disto.replace(" ", "\n")), (600, 960))
    assert [(camera.model, camera.distortion) for camera in rig.cameras] == [(model, expected)] * 2


@pytest.mark.parametrize("key", ["RZ_SVGA", "CV_SVGA", "Baseline", "k2"])
def test_a_zed_file_that_lacks_a_value(key):
    file = zed()
    file.write_text(re.sub(f"{key}=.*", "", file.read_text()))
    with refused(f"has no {key} in"):
        read_calibration(file, (600, 960))
