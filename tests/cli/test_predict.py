import os
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image, ImageFile

from vection import load, read_flow
from vection.core import paths
from vection.formats.images import read_image, write_image
from vection.formats.video import Video, write_timed_video, write_video
from vection.runtime.onnx_runtime import Session

from tests.formats.test_video import encode
from tests.support import clip, frames, picture

DRIVER = """
<ir_version: 9, opset_import: ["": 18]>
net (uint8[b, h, w, 3] image, float[b] speed, int32[b] command)
=> (float[b] steer, float[b] throttle, float[b] brake)
{ steer = Identity(speed) throttle = Identity(speed) brake = Identity(speed) }
"""


def written(folder="out"):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*") if path.is_file())


@pytest.mark.parametrize("arguments", [["a.flo"], ["new/a.PFM"], ["a.npy"], ["a.png", "--format", "kitti"]])
def test_two_images(cli, arguments):
    assert (
        "the pretrained weights" in cli("predict", *frames("mes vidéos", 2, "é {}.JPG"), "-o", *arguments).err
    )
    assert np.median(read_flow(arguments[0]), (0, 1)) == pytest.approx([2, 0], abs=0.1)


def test_a_picture_beside_its_input_and_a_mask(cli):
    write_image(Path("a.png"), picture(96, 128))
    write_image(Path("b.png"), picture(96, 128, right=6))
    Path("outputs/export").mkdir(parents=True)
    assert (
        "--model outputs/export"
        in cli("predict", "a.png", "b.png", "-o", "c.png", "--side-by-side", "--mask").err
    )
    both, mask = read_image(Path("c.png")), read_image(Path("c.mask.png"))
    assert (both[:, :128] == picture(96, 128)).all()
    assert np.median(both[:, 128:], (0, 1)) == pytest.approx([255, 0, 0], abs=40)  # Red moves right.
    assert mask[:, -4:].mean() > 200  # These pixels leave the frame.
    assert mask[:, 10:100].mean() < 20


def test_a_folder_in_natural_order(cli):
    frames("in", 11)
    Path("in/._0.png").touch()
    cli("predict", "in", "-o", "out", "--format", "npy")
    assert written() == [f"{n}.npy" for n in range(10)]
    assert [round(float(np.median(read_flow(f"out/{n}.npy")[..., 0]))) for n in range(10)] == [2] * 10


def motions(folder="out"):
    return {name: round(float(np.median(read_flow(f"{folder}/{name}")[..., 0]))) for name in written(folder)}


def test_it_says_how_it_read_the_names(cli):
    for shot in range(3):
        write_image(Path(f"in/{shot}_a.png"), picture(right=5 * shot))
        write_image(Path(f"in/{shot}_b.png"), picture(right=5 * shot + 3))
    said = cli("predict", "in", "-o", "out").err
    assert "3 clips, 3 pairs, in pairs" in said and "--pairing camera" in said
    assert motions() == {"0_a.flo": 3, "1_a.flo": 3, "2_a.flo": 3}
    assert "2 clips, 4 pairs, by camera" in cli("predict", "in", "-o", "two", "--pairing", "camera").err
    assert motions("two") == {"0_a.flo": 5, "0_b.flo": 5, "1_a.flo": 5, "1_b.flo": 5}


def test_no_video_in_a_folder_is_passed_over(cli):
    Path("in").mkdir()
    for name in ("a.mp4", "b.h264", "c.m2ts", "d.flv", "e.mp4", "f.ts"):
        encode(f"in/{name}", times=range(2))
    Path("in/e.mp4").rename("in/e.lrv"), Path("in/f.ts").rename("in/f.dat")
    Path("in/notes.txt").write_text("Filmed on Monday.\n" * 999)
    np.save("in/poses.npy", np.random.default_rng(0).random(9999))
    said = cli("predict", "in", "-o", "out").err
    assert "4 clips, 4 pairs" in said and "videos named like in/e.lrv, in/f.dat. " in said
    assert list(motions().values()) == [2] * 4


def test_the_confidence_is_saved_beside_the_flow(cli):
    first, second, _ = frames("in", 3)
    cli("predict", first, second, "-o", "a.flo", "--save", "confidence")
    expected = load().estimate(read_image(first), read_image(second))[1]
    assert read_image(Path("a.confidence.png"))[..., 0] == pytest.approx(255 * expected, abs=1)
    cli("predict", "in", "-o", "out", "--save", "flow,confidence")
    assert written() == ["0.confidence.png", "0.flo", "1.confidence.png", "1.flo"]
    cli("predict", "in", "-o", "out")
    assert written() == ["0.flo", "1.flo"]


def test_a_gap_is_skipped_and_a_cut_is_named(cli):
    frames("in", 5)[2].unlink()
    assert "--keep-gaps" in cli("predict", "in", "-o", "out").err
    assert motions() == {"0.flo": 2, "3.flo": 2}
    cli("predict", "in", "-o", "out", "--keep-gaps")
    assert motions() == {"0.flo": 2, "1.flo": 4, "3.flo": 2}
    write_video(Path("a.mp4"), (picture(64, 96, n, seed=n // 3) for n in range(6)), Fraction(25))
    assert "cut between shots after frame 2 of a.mp4" in cli("predict", "a.mp4", "-o", "cut").err
    assert len(written("cut")) == 5


def test_a_range_and_a_stride_keep_the_frames_names_and_times(cli):
    frames("in", 12)[8].unlink()
    assert "2 pairs" in cli("predict", "in", "-o", "out", "--frames", "1:10", "--stride", "3").err
    assert motions() == {"1.flo": 6, "4.flo": 6}
    assert (
        "2 pairs" in cli("predict", "in", "-o", "late", "--frames", "4:", "--stride", "2").err
    )  # And a gap.
    assert motions("late") == {"4.flo": 4, "9.flo": 4}
    cli("predict", clip("a.mp4", 9, rate=12), "-o", "video", "--frames", "2:8", "--stride", "2")
    assert motions("video") == {"000002.flo": 4, "000004.flo": 4}
    cli("predict", "a.mp4", "-o", "flow.mp4", "--stride", "3", "--max-flow", "4")
    assert [time for time, _ in Video(Path("flow.mp4")).timed()] == [0, Fraction(1, 4)]


def test_pairs_side_by_side_give_what_each_gives_alone(cli):
    shown = [picture(right=n * (n - 1) // 8) for n in range(14)]
    for index, frame in enumerate(shown):
        write_image(Path(f"in/{index}.png"), frame)
    cli("predict", "in", "-o", "out", "--threads", "3", "--max-side", "48")
    model = load(max_side=48, threads=1)
    for index in range(13):
        np.testing.assert_array_equal(read_flow(f"out/{index}.flo"), model(*shown[index : index + 2]))


def test_a_fast_video_has_the_colours_of_the_full_size_flow(cli):
    cli(
        "predict",
        clip("a.mp4", 3, height=96, width=128),
        "-o",
        "flow.mp4",
        "--max-side",
        "64",
        "--max-flow",
        "4",
    )
    for frame in Video(Path("flow.mp4")):
        assert frame.shape == (96, 128, 3)
        assert np.median(frame, (0, 1)) == pytest.approx([255, 128, 128], abs=20)  # Half of 4 px, rightwards.


@pytest.mark.parametrize("kind", ["tif", "png", "webp", "gif"])
def test_each_stack_is_a_clip(cli, kind):
    Path("in").mkdir()
    first, *others = (Image.fromarray(picture(right=2 * n)) for n in range(3))
    for name in "ab":
        first.save(f"in/{name}.{kind}", save_all=True, append_images=others, lossless=True)
    assert "2 clips, 4 pairs" in cli("predict", "in", "-o", "out").err
    assert motions() == {f"{name}.{kind}/00000{n}.flo": 2 for name in "ab" for n in (0, 1)}
    assert "several frames" in cli("predict", f"in/a.{kind}", f"in/b.{kind}", "-o", "a.flo", fails=True)


def test_thermal_frames_as_files_and_as_arrays(cli):
    pair = [7900 + picture(right=right)[..., 0].astype(np.uint16) for right in (0, 3)]
    pair[1][5, 5] = 65535
    for index, frame in enumerate(pair):
        cv2.imwrite(f"{index}.png", frame)
    cli("predict", "0.png", "1.png", "-o", "a.flo")
    assert np.median(read_flow("a.flo"), (0, 1)) == pytest.approx([3, 0], abs=0.1)
    assert (load()(*pair) == read_flow("a.flo")).all()


def test_a_video_keeps_its_pauses(cli):
    times = [Fraction(n, 10) for n in (0, 1, 2, 20, 21)]
    write_timed_video(Path("a.mp4"), zip(times, map(read_image, frames("in", 5)), strict=True), Fraction(10))
    cli("predict", "a.mp4", "-o", "flow.mp4", "--max-flow", "4")
    assert [time for time, _ in Video(Path("flow.mp4")).timed()] == pytest.approx(times[:-1], abs=0.002)


@pytest.mark.parametrize(
    "arguments",
    [
        "in/0.png in/1.png -o in --format png",
        "in/0.png in/1.png -o link --format kitti",
        "in -o in/logo.png",
        "v -o v/ok.mp4",
        "in/0.png b.mask.png -o b.flo --mask",
        "in/0.png in/1.png -o m.npy --model m.npy",
    ],
)
def test_no_output_replaces_an_input(cli, arguments):
    frames("in", 2)
    write_image(Path("in/logo.png"), picture())
    write_image(Path("b.mask.png"), picture())
    Path("v").mkdir()
    clip("v/ok.mp4", 2)
    os.symlink("in", "link")
    Path("m.npy").write_bytes((paths.PRETRAINED / "exports/default.onnx").read_bytes())
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert "overwritten" in cli("predict", *arguments.split(), fails=True)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_shorter_clip_leaves_nothing_stale(cli):
    cli("predict", clip("long.mp4", 4), "-o", "out", "--mask")
    Path("out/notes.txt").touch()
    cli("predict", clip("short.mp4", 2), "-o", "out")
    assert written() == ["000000.flo", "notes.txt"]


def test_results_among_the_frames_are_not_frames(cli):
    frames("in", 3)
    cli("predict", "in", "-o", "in/colours", "--format", "png", "--mask", "--max-flow", "4")
    cli("predict", "in", "-o", "in/kitti", "--format", "kitti")
    cli("predict", "in", "-o", "in/flow.mp4", "--max-flow", "4")
    assert len(list(Video(Path("in/flow.mp4")))) == 2
    assert "1 clip, 2 pairs, by number" in cli("predict", "in", "-o", "out").err


def test_a_strip_wider_than_opencv_remaps(cli):
    write_image(Path("a.png"), np.tile(picture(1, 100), (1, 400, 1)))
    cli("predict", "a.png", "a.png", "-o", "a.flo", "--mask", "--max-side", "256")
    assert read_image(Path("a.mask.png")).shape == (1, 40000, 3)


def test_what_the_model_cannot_take_is_not_decoded(cli, monkeypatch):
    Image.new("1", (5000, 4000)).save("a.png")
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    assert "--max-side" in cli("predict", "a.png", "a.png", "-o", "a.flo", fails=True)


def test_a_video_keeps_its_rate(cli):
    cli("predict", clip("a.mp4", 5, rate=12), "-o", "flow.mp4", "--side-by-side")
    video = Video(Path("flow.mp4"))
    assert (video.rate, [frame.shape for frame in video]) == (12, [(48, 128, 3)] * 4)


def test_a_clip_has_one_colour_scale(cli):
    for index, shift in enumerate([0, 8, 16, 20, 20]):
        write_image(Path(f"in/{index}.png"), picture(96, 128, shift))
    cli("predict", "in", "-o", "out", "--format", "png")
    palest = [np.median(read_image(Path(f"out/{n}.png")).min(-1)) for n in range(4)]
    assert palest[1] < 50
    assert palest[2] == pytest.approx(140, abs=25)
    assert palest[3] > 245


@pytest.mark.parametrize(
    ("folder", "pattern", "expected"),
    [
        ("testing/image_2", "000007_1{}.png", "flow/000007_10.png"),
        ("testing/colored_0", "000007_1{}.png", "000007_10.png"),
        ("test/final/wall", "frame_000{}.png", "final/wall/frame_0000.flo"),
    ],
)
def test_submissions(cli, folder, pattern, expected):
    frames(f"in/{folder}", 2, pattern)
    frames("in/training/image_2", 2, "000001_1{}.png")
    assert "Taking the test set" in cli("predict", "in", "-o", "out").err
    assert written() == [expected]
    cli("predict", "in/training", "-o", "trial")
    assert Path("trial/flow/000001_10.png").is_file()
    assert read_flow(f"out/{expected}").shape == (48, 64, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in/0.png small.png -o out.flo", "same size"),
        ("in/0.png gone.png -o out.flo", "gone.png does not exist"),
        ("in/0.png -o out.flo", "two images"),
        ("in/0.png in/1.png in/0.png -o out", "two images"),
        ("in/0.png in/1.png -o out.flo --stride 2", "needs a video or a folder"),
        ("in -o out --frames 2", "such as 100:200"),
        ("in -o out --frames 2:1", "such as 100:200"),
        ("in -o out --frames 3:", "leave no pair"),
        ("one.mp4 -o out.mp4 --stride 2", "leave no pair"),
        ("in/0.png in/1.png -o out.flo --device tpu", "device must be"),
        ("in/0.png in/1.png -o out.flo --threads 0", "threads must be"),
        ("in/0.png in/1.png -o in/1.png", "overwritten"),
        ("in/0.png in/1.png -o out.txt", "must end in"),
        ("in/0.png in/1.png -o out.flo --side-by-side", "needs colours"),
        ("in/0.png in/1.png -o out.flo --model driver.onnx", "a driving model"),
        ("in/0.png in/1.png -o out.flo --keep-gaps", "needs a folder"),
        ("in/0.png in/1.png -o loop.flo", "leads nowhere"),
        ("in/0.png in/1.png -o loop.flo/", "leads nowhere"),
        ("in/0.png in/1.png -o out.flo --save depth", "not depth"),
        ("in -o out.mp4 --save confidence", "Name a folder"),
        ("in -o out.flo", "holds one pair"),
        ("in -o out", "3.png is damaged"),
        ("in -o out.mp4 --max-flow 5", "3.png is damaged"),
        ("empty -o out", "no two frames"),
        ("one.mp4 -o out.mp4", "only one frame"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_nothing(cli, arguments, message):
    last = frames("in", 4)[-1]
    last.write_bytes(last.read_bytes()[:200])
    write_image(Path("small.png"), picture(9, 9))
    Path("empty").mkdir()
    os.symlink("loop.flo", "loop.flo")
    clip("one.mp4", 1)
    onnx.save(onnx.parser.parse_model(DRIVER), "driver.onnx")
    before = set(Path().rglob("*"))
    assert message in cli("predict", *arguments.split(), fails=True)
    assert set(Path().rglob("*")) == before


def test_the_pairs_that_decide_the_colour_scale_are_not_run_again(cli, monkeypatch):
    runs = []
    predict = Session.predict
    monkeypatch.setattr(Session, "predict", lambda *arguments: runs.append(1) or predict(*arguments))
    for index, right in enumerate((0, 2, 0, 2, 4, 2, 4, 2, 0)):
        write_image(Path(f"in/{index}.png"), picture(right=right))
    cli("predict", "in", "-o", "out/", "--format", "png")
    assert len(runs) == 8
    red = [np.median(read_image(Path(f"out/{index}.png"))[..., 0]) > 250 for index in range(8)]
    assert red == [True, False, True, True, False, True, False, False]  # Red moves right.
