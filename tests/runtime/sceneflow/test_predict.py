import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from vection.formats.disparity import read_disparity
from vection.formats.images import read_png, write_image
from vection.formats.video import Video, write_timed_video, write_video
from vection.runtime.options import Format, PredictOptions
from vection.runtime.sceneflow.predict import predict
from vection.runtime.sceneflow.results import Prediction

from tests.data.sceneflow.test_data import rig, stereo_benchmark
from tests.runtime.sceneflow.rigs import Dis, load, raw_rig, wall, write_ros
from tests.support import frames, picture, refused, uniform

RIG = "P_rect_02: 100 0 30 0 0 100 24 0 0 0 1 0\nP_rect_03: 100 0 36 -12 0 100 24 0 0 0 1 0\n"


class Export(Dis):
    """A scene-flow model that answers disparity 6, and no motion."""

    task = "sceneflow"

    def __call__(self, left1, right1, left2, right2):
        disparity = np.full((48, 64), 6, np.float32)
        return Prediction(disparity, disparity, uniform(0, 0))


model = Export()


def saved(views):
    paths = [Path(f"{index}.png") for index in range(len(views))]
    for path, view in zip(paths, views, strict=True):
        write_image(path, view)
    return paths


def listed(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*"))


def test_depth_honours_the_principal_points():
    Path("calib.txt").write_text(RIG)
    predict(model, saved(wall(6, (48, 64)) * 2), "out", PredictOptions(calibration=Path("calib.txt")))
    assert read_disparity(Path("out/depth/0.pfm")) == pytest.approx(100 * 0.12 / (6 + 6))


def test_kittis_calibration_download_beside_its_frames():
    rig("data_scene_flow/testing", 2, ("image_2", "image_3"), "000000_1{}.png")
    (folder := Path("data_scene_flow_calib/testing/calib_cam_to_cam")).mkdir(parents=True)
    (folder / "000000.txt").write_text(RIG)
    predict(model, [Path("data_scene_flow")], "out", PredictOptions())
    assert read_disparity(Path("out/depth/000000_10.pfm")) == pytest.approx(1)


def test_no_result_replaces_a_view():
    views = frames("out/flow", 1) * 4
    before = views[0].read_bytes()
    with refused("0.png is an input"):
        predict(model, views, "out", PredictOptions())
    assert views[0].read_bytes() == before


def test_an_earlier_runs_results_do_not_stay():
    predict(model, [rig("d", 4)], "out", PredictOptions(focal=100, baseline=0.1))
    shutil.rmtree("d")
    predict(model, [rig("d", 2)], "out", PredictOptions())
    assert sorted(path.name for path in Path("out").rglob("*.*")) == ["0.jpg"] * 3 + ["0.png"] * 5


@pytest.mark.parametrize(("shift", "fraction"), [(6, 0.9), (15, 0)])
def test_an_exports_answer_is_valid_where_the_views_bear_it_out(shift, fraction):
    predict(model, saved([picture(), picture(right=-shift)] * 2), "out", PredictOptions())
    assert read_png(Path("out/valid/0.png")).mean() / 255 == pytest.approx(fraction, abs=0.1)
    assert (read_disparity(Path("out/disp_0/0.png")) == 6).all()


def test_a_scene_flow_export_does_stereo():
    assert np.median(load("stereo", model)(picture(), picture(right=-6))) == 6


def test_a_raw_pair_becomes_depth_and_points():
    predict(load("stereo"), saved(raw_rig()[0]), "out", options := PredictOptions(calibration=write_ros()))
    pictures = ["pictures/disp_0/0.jpg", "rectified/0.png", "valid/0.png"]
    assert listed("out") == ["depth/0.pfm", "disp_0/0.png", *pictures]
    predict(load("stereo"), saved(raw_rig()[0]), "out", replace(options, save=("depth", "points", "valid")))
    assert listed("out") == ["depth/0.pfm", "points/0.ply", "valid/0.png"]
    header, body = Path("out/points/0.ply").read_bytes().split(b"end_header\n")
    assert header.endswith(b"property uchar blue\nproperty uchar valid\n")
    points, depth = np.frombuffer(body, "3<f4, 3u1, u1"), read_disparity(Path("out/depth/0.pfm"))
    assert np.array_equal(points["f0"][:, 2], depth[np.isfinite(depth)])
    assert points["f2"].sum() == np.count_nonzero(read_png(Path("out/valid/0.png")))


@pytest.mark.parametrize(("name", "form"), [("d.pfm", None), ("d.NPY", None), ("d.png", Format.KITTI)])
def test_disparity_as_one_file_with_depth_beside_it(name, form):
    views = saved([picture(), picture(right=-5)])
    predict(load("stereo"), views, f"out/{name}", PredictOptions(form, focal=100, baseline=0.1))
    assert np.median(read_disparity(Path("out", name))) == pytest.approx(5, abs=0.1)
    assert np.median(read_disparity(Path("out/d.depth.pfm"))) == pytest.approx(2, abs=0.05)


def test_stereo_takes_every_pair_of_a_rig():
    predict(load("stereo"), [rig("d", 3)], "out", PredictOptions(Format.PFM))
    assert listed("out/disp_0") == ["0.pfm", "1.pfm", "2.pfm"]


def test_the_cameras_path_over_a_clip(capsys):
    predict(load("sceneflow"), [rig("d", 4)], "out", PredictOptions(focal=40, baseline=0.5))
    poses = np.loadtxt("out/poses/0.txt").reshape(-1, 3, 4)
    # At disparity 5, the wall's 2 px to the right are 0.4 baselines that the camera went left.
    assert poses[..., 3] == pytest.approx(np.outer(range(4), [-0.2, 0, 0]), abs=0.05)
    assert "The camera moved" in capsys.readouterr().err


def test_a_path_ends_where_the_motion_is_unknown(capsys):
    rig("d", 5)
    for side in ("left", "right"):
        write_image(Path(f"d/{side}/2.png"), 0 * picture())
    predict(load("sceneflow"), [Path("d")], "out", PredictOptions(focal=40, baseline=0.5))
    assert listed("out/poses") == ["0.txt", "3.txt"]
    assert "too few matches agree on the camera's motion after 1, 2" in capsys.readouterr().err


def steps(count=5):
    """Disparity 5, and flow (2, 0)."""
    return [[picture(right=2 * index + shift) for shift in (0, -5)] for index in range(count)]


def two_videos():
    for side, name in enumerate(("l.mp4", "r.mp4")):
        write_video(Path(name), (pair[side] for pair in steps()), Fraction(10))
    return "l.mp4 r.mp4"


def one_video():
    write_video(Path("both.mp4"), map(np.hstack, steps()), Fraction(10))
    return "both.mp4 --side-by-side"


def named(*patterns, inputs="d"):
    def write():
        for index, pair in enumerate(steps()):
            for pattern, view in zip(
                patterns, pair if len(patterns) == 2 else [np.hstack(pair)], strict=True
            ):
                write_image(Path("d", pattern(index) if callable(pattern) else pattern.format(index)), view)
        return inputs

    return write


def timed(side, late):
    return lambda index: f"{side}{1_700_000_000_100_000_000 + 33_333_000 * index + late}.png"


@pytest.mark.parametrize(
    "write",
    [
        two_videos,
        one_video,
        named("{}.png", inputs="d --side-by-side"),
        named("left{}.png", "right{}.png"),
        named("{}_L.png", "{}_R.png"),
        named("a/{}.png", "b/{}.png", inputs="d/a d/b"),
        named(timed("left/", 0), timed("right/", 12_000)),
        named(timed("left_", 0), timed("right_", -900_000)),
    ],
)
def test_recordings_as_rigs_make_them(cli, write):
    given = write().split()
    cli("predict", *given, "--stereo", "--frames", "1:4", "--save", "Disparity", "-o", "out")
    assert [np.median(read_disparity(Path("out", x))) for x in listed("out")] == pytest.approx(
        [5] * 3, abs=0.3
    )
    cli(
        "predict",
        *given,
        "--sceneflow",
        "--stride",
        2,
        "--focal",
        40,
        "--baseline",
        0.5,
        "--save",
        "poses",
        "-o",
        "path",
    )
    [poses] = listed("path")
    assert np.loadtxt(Path("path", poses))[:, 3] == pytest.approx([0, -0.4, -0.8], abs=0.1)


def test_a_frame_that_one_camera_dropped_is_left_out(capsys):
    named(timed("left/", 0), timed("right/", 12_000))()
    Path("d", timed("right/", 12_000)(1)).unlink()
    two_videos()
    write_timed_video(Path("r.mp4"), ((Fraction(n, 10), steps()[n][1]) for n in (0, 2, 3, 4)), Fraction(10))
    for index, inputs in enumerate((["d"], ["l.mp4", "r.mp4"])):
        predict(load("stereo"), list(map(Path, inputs)), f"{index}", PredictOptions(save=("disparity",)))
        found = [np.median(read_disparity(Path(f"{index}", name))) for name in listed(f"{index}")]
        assert found == pytest.approx([5] * 4, abs=0.3) and "left out" in capsys.readouterr().err


def test_cameras_that_are_out_of_step():
    named(timed("left/", 0), timed("right/", 16_000_000))()
    with refused("triggered together"):
        predict(load("stereo"), [Path("d")], "out", PredictOptions())


def test_one_frame_with_both_views():
    predict(load("stereo"), saved([np.hstack(wall())]), "d.pfm", PredictOptions(side_by_side=True))
    found = read_disparity(Path("d.pfm"))
    assert (found.shape, np.median(found)) == ((120, 160), pytest.approx(8, abs=0.1))


@pytest.mark.parametrize(("task", "shape"), [("stereo", (5, 48, 64, 3)), ("sceneflow", (4, 96, 64, 3))])
def test_a_video_of_depth(task, shape):
    predict(load(task), list(map(Path, two_videos().split())), "depth.mp4", PredictOptions())
    assert (np.shape(list(Video(Path("depth.mp4")))), Video(Path("depth.mp4")).rate) == (shape, 10)


def test_disparity_beyond_kittis_format_is_not_clipped():
    predict(load("stereo", Dis(0.5)), saved(wall(300, (64, 640))), "out", PredictOptions(save=("disparity",)))
    assert listed("out") == ["disp_0/0.pfm"]
    assert np.median(read_disparity(Path("out/disp_0/0.pfm"))) == pytest.approx(300, abs=0.5)


@pytest.mark.parametrize(("cameras", "depth"), [(("image_0", "image_1"), 2), (("image_2", "image_3"), 3)])
def test_kitti_odometrys_calibration_is_that_of_the_cameras_read(cameras, depth):
    lines = [f"P{n}: 100 0 32 {x} 0 100 24 0 0 0 1 0\n" for n, x in enumerate((0, -10, 2, -13))]
    (rig("d/06", 2, cameras) / "calib.txt").write_text("".join(lines))
    predict(load("stereo"), [Path("d/06")], "out", PredictOptions())
    assert np.median(read_disparity(Path("out/depth/0.pfm"))) == pytest.approx(depth, rel=0.03)


def test_a_baseline_that_no_rig_has_until_it_is_stated(cli):
    Path("c.txt").write_text("P0: 200 0 80 0 0 200 60 0 0 0 1 0\nP1: 200 0 80 -1600 0 200 60 0 0 0 1 0")
    given = ["predict", *saved(wall()), "--stereo", "--calibration", "c.txt", "-o", "out"]
    assert "centimetres (0.08 m)" in cli(*given, fails=True)
    assert "focal length of 200 px and a baseline of 0.08 m" in cli(*given, "--baseline", 0.08).err
    assert np.median(read_disparity(Path("out/depth/0.pfm"))) == pytest.approx(2, rel=0.02)
    scene = load("stereo").reconstruct(*wall(), "c.txt", baseline=0.08)
    assert np.median(scene.depth) == pytest.approx(2, rel=0.02)


def test_the_command_on_a_stereo_benchmark(cli):
    cli("predict", stereo_benchmark(), "--stereo", "-o", "out")
    assert "samples        2" in cli("score", "out", "d").out
    with refused("Add --stereo"):
        predict(model, [Path("d")], "out", PredictOptions())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("0.png --stereo -o out", "takes LEFT RIGHT"),
        ("0.png 1.png --stereo -o out.flo", "must end in .pfm"),
        ("0.png 1.png --stereo -o 1.png", "is an input"),
        ("0.png 1.png --stereo --raw -o out", "needs --calibration"),
        ("1.png 0.png --stereo -o out", "1.png and 0.png: the left and right views look swapped"),
        ("0.png 1.png --stereo --save depth -o out", "needs --calibration"),
        ("0.png 1.png --stereo --save poses -o out", "takes --sceneflow"),
        ("0.png 1.png --stereo --save dept -o out", "--save takes disparity,"),
        ("0.png 1.png --stereo --frames 1: -o out", "needs videos or a folder"),
        (". --stereo --side-by-side --frames 2: -o out", "too few frames"),
        (". --stereo --side-by-side -o out.pfm", "several results"),
        ("0.png 1.png --stereo -o out.avi", "must end in .pfm"),
        ("0.png 1.png --sceneflow -o out", "takes LEFT1"),
        (". --stereo --sceneflow -o out", "exclude each other"),
        ("0.png 1.png --raw -o out.flo", "needs --stereo"),
        ("0.png 1.png 0.png 1.png -o out.pfm", "must name a folder"),
    ],
)
def test_what_the_command_refuses(cli, arguments, message):
    saved([picture(), picture(right=-5)])
    assert message in cli("predict", *arguments.split(), fails=True)
    assert listed(".") == ["0.png", "1.png"]
