from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vection.formats.images import write_image
from vection.formats.video import Video

from tests.support import clip, frames, picture


@pytest.mark.parametrize("table", ["x,y\n10.5,20\n", "\ufeffMy points\r\nName;Y;X\r\nnose;20;10,5\r\n"])
def test_given_points_as_a_table(cli, table):
    frames("in", 8)
    Path("p.csv").write_bytes(table.encode())
    points = ("--points", "p.csv", "--point", "57,30")
    cli("track", "in", "-o", "t.csv", *points, "--frames", "1:6", "--stride", "2")
    found = pd.read_csv("t.csv")
    assert list(found) == ["frame", "point", "x", "y", "visible"]
    expected = [[1, 0, 10.5, 20, 1], [3, 0, 14.5, 20, 1], [5, 0, 18.5, 20, 1]]
    assert found[found.point == 0].to_numpy() == pytest.approx(np.array(expected), abs=0.1)
    assert found[found.point == 1].visible.tolist()[::2] == [1, 0]  # It leaves the frame.


def test_points_start_at_their_frame_in_a_box_and_on_a_mask(cli):
    frames("in", 6)
    Path("p.csv").write_text("frame,x,y\n3,20,20\n,10,30\n")
    write_image(Path("m.png"), np.pad(np.uint8([[255]]), [(12, 35), (40, 23)]))
    seeds = ("--points", "p.csv", "--box", "30,24,1,1", "--mask", "m.png")
    cli("track", "in", "-o", "t.csv", *seeds, "--frames", "1:", "--stride", "2")
    found = pd.read_csv("t.csv").groupby("point")
    assert found.frame.apply(list).tolist() == [[3, 5], *[[1, 3, 5]] * 3]
    assert found[["x", "y"]].last().to_numpy() == pytest.approx(
        np.array([[24, 20], [18, 30], [38, 24], [48, 12]]), abs=0.1
    )
    assert "line 2: --frames and --stride leave out frame 3" in cli(
        "track", "in", "-o", "t.csv", *seeds, "--stride", "2", fails=True
    )
    Path("p.csv").write_text("frame,x,y\n6,20,20\n")
    assert "last frame, which is 5" in cli("track", "in", "-o", "t.csv", *seeds, fails=True)


def test_new_corners_replace_those_that_leave(cli):
    wide = picture(48, 160)
    for index in range(11):
        write_image(Path(f"in/{index}.png"), wide[:, 4 * index :][:, :64])
    cli("track", "in", "-o", "t.csv", "--corners", "10")
    seen = pd.read_csv("t.csv").query("visible == 1")
    assert seen.groupby("frame").size()[[0, 10]].tolist() == [10, 10]
    assert seen.point.max() >= 12
    assert seen.groupby("point").x.diff().median() == pytest.approx(-4, abs=0.1)


def test_a_track_crosses_missing_frames_with_a_warning(cli):
    frames("in", 6)[2].unlink()
    assert "missing after in/1.png" in cli("track", "in", "-o", "t.csv", "--point", "20,20").err
    assert pd.read_csv("t.csv").x.tolist() == pytest.approx([20, 22, 26, 28, 30], abs=0.1)


def test_a_huge_table_is_refused_before_it_is_parsed(cli):
    frames("in", 2)
    Path("p.csv").write_text("x,y\n" + "1,2\n" * 100_000 + '"a quote that parsing would stumble on')
    assert "more than the 20,000 points" in cli("track", "in", "-o", "t.csv", "--points", "p.csv", fails=True)


def test_a_video_shows_the_points_on_every_frame(cli):
    cli("track", clip("a.mp4", 4, rate=12), "-o", "t.mp4", "--point", "20,24", "--point", "40,12")
    video = Video(Path("t.mp4"))
    assert (video.rate, video.length) == (12, 4)
    last = list(video)[-1]
    assert last[24, 26].tolist() == pytest.approx([0, 0, 255], abs=70)
    assert last[12, 46].tolist() == pytest.approx([160, 255, 0], abs=70)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in -o t.txt", "must end in .csv or .mp4"),
        ("in -o p.csv --points p.csv", "overwritten"),
        ("a.mp4 -o a.mp4", "overwritten"),
        ("v -o v/a.mp4", "overwritten"),
        ("in -o t.csv --point 3", "X,Y"),
        ("in -o t.csv --box 3,4", "X,Y,WIDTH,HEIGHT"),
        ("in -o t.csv --point 3,900", "not in the first frame"),
        ("in -o t.csv --points p.csv", 'line 3: "" is not a number'),
        ("in -o t.csv --point 3,3 --corners 5", "cannot go with"),
        ("in/0.png -o t.csv", "one picture"),
        ("in -o t.csv --frames 7:", "leave no pair"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_nothing(cli, arguments, message):
    frames("in", 2), clip("a.mp4", 2), Path("v").mkdir(), clip("v/a.mp4", 2)
    Path("p.csv").write_text("x,y\n1,2\n3,\n")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert message in cli("track", *arguments.split(), fails=True)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
