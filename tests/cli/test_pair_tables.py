"""One table of pairs serves `prepare`, `predict` and `score`."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from vection import read_flow, write_flow
from vection.formats.disparity import write_disparity
from vection.formats.images import write_image

from tests.support import frames, labelled_pairs, picture, prepared, uniform


def table(*lines, name="d/pairs.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def written(folder="out"):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*"))


def score(cli, *arguments):
    return json.loads(cli("score", *arguments, "--json").out)


@pytest.fixture
def without_scipy(monkeypatch):
    """The small install has none."""
    monkeypatch.setitem(sys.modules, "scipy.cluster.hierarchy", None)


@pytest.mark.parametrize("given", ["d", "d/pairs.csv"])
def test_score_takes_what_predict_wrote(cli, given, without_scipy):
    frames("d", 4)
    write_flow("d/near.png", uniform(2, 0))
    write_flow("d/far.png", uniform(6, 0))
    table("frame1,frame2,flow", "0.png,1.png,near.png", "0.png,3.png,far.png", "1.png,2.png,near.png")
    cli("predict", given, "-o", "out/")
    assert written() == ["0+1.flo", "0+3.flo", "1.flo"]
    assert np.median(read_flow("out/0+3.flo"), (0, 1)) == pytest.approx([6, 0], abs=0.3)
    assert score(cli, "out", given)["epe"] < 0.5


def test_each_prediction_meets_its_own_truth(cli):
    labelled_pairs("d", 3)
    for index in range(3):
        write_flow(f"d/s{index}/flow.flo", uniform(10 * index, 0))
        write_flow(f"out/s{index}/0.npy", uniform(10 * index, 1))
    assert score(cli, "out", "d")["epe"] == 1
    Path("out/s1/0.npy").unlink()
    assert "no prediction named out/s1/0" in cli("score", "out", "d", fails=True)


def test_predictions_may_still_be_named_after_the_truth_files(cli):
    frames("d/images", 2)
    write_flow("d/flow/a.flo", uniform(2, 0))
    table("frame1,frame2,flow", "images/0.png,images/1.png,flow/a.flo")
    write_flow("out/a.flo", uniform(2, 3))
    assert score(cli, "out", "d")["epe"] == 3


def test_rows_without_truth_are_predicted_but_not_scored(cli):
    frames("d", 3)
    write_flow("d/a.flo", uniform(2, 0))
    table("frame1,frame2,flow", "0.png,1.png,a.flo", "1.png,2.png,")
    cli("predict", "d", "-o", "out/")
    assert written() == ["0.flo", "1.flo"]
    assert "rows without truth are not scored (1 " in cli("score", "out", "d").err


def test_results_stay_in_the_output_folder_and_never_replace_the_truth(cli):
    frames("shots", 2)
    write_flow("shots/0.flo", uniform(7, 7))
    name = table("frame1,frame2,flow", "../shots/0.png,../shots/1.png,../shots/0.flo")
    cli("predict", name, "-o", "out/")
    assert written() == ["shots/0.flo"]
    assert "is an input" in cli("predict", name, "-o", "./", fails=True)
    assert (read_flow("shots/0.flo") == 7).all()


def test_a_table_of_timestamps_is_not_a_table_of_pairs(cli):
    frames("d", 3, "frame{}.png")
    table("file,seconds", "frame0.png,0", "frame1.png,0.1", "frame2,0.2", name="d/times.csv")
    assert "1 clip, 2 pairs" in cli("predict", "d", "-o", "out/").err


def test_an_empty_table_does_not_turn_its_folder_into_footage(cli):
    labelled_pairs("d", 1)
    table()
    assert "d/pairs.csv is empty" in cli("predict", "d", "-o", "out/", fails=True)


def test_a_table_further_down_is_pointed_out(cli):
    labelled_pairs("d/set", 1)
    assert "To predict the pairs in d/set/pairs.csv" in cli("predict", "d", "-o", "out/").err


def test_a_table_of_stereo_views(cli, without_scipy):
    lines = ["left,right,disparity"]
    for shift in (4, 9):
        write_image(Path(f"d/l{shift}.png"), picture(64, 96, right=shift))
        write_image(Path(f"d/r{shift}.png"), picture(64, 96))
        write_disparity(Path(f"d/{shift}.pfm"), np.full((64, 96), shift, np.float32))
        lines.append(f"l{shift}.png,r{shift}.png,{shift}.pfm")
    cli("predict", table(*lines), "--stereo", "-o", "out/")
    assert score(cli, "out", "d/pairs.csv")["d1"] < 15


def test_the_users_own_columns_reach_the_manifest_as_text():
    frames("d", 3)
    table("frame1,Time of day,frame2,camera", "0.png,dusk,1.png,007", "1.png,,2.png,1.020")
    found = prepared("flow", "d")
    own = [{key: cell for key, cell in found.row(n).items() if key.startswith("user.")} for n in (0, 1)]
    assert own == [{"user.Time of day": "dusk", "user.camera": "007"}, {"user.camera": "1.020"}]
