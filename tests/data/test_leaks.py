"""Nothing is trained on and scored too, and nothing stale is used."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from vection import write_flow
from vection.data.manifest import read_prepared, write_prepared
from vection.evaluation.selection import select

from tests.support import clip, frames, labelled_pairs, params, prepared, refused, uniform


def stored(samples):
    Path("prepared").mkdir(exist_ok=True)
    write_prepared(Path("prepared"), samples)
    return read_prepared("train", Path("prepared"))


@pytest.mark.parametrize("kind", ["video", "frames"])
@pytest.mark.parametrize("later", [{"maxSide": 32}, {}, {"maxSide": 48, "step": 3}])
def test_training_frames_are_recognised_whatever_the_settings(kind, later):
    Path("d").mkdir()
    clip("d/a.mp4", 9) if kind == "video" else frames("d", 9)
    train = prepared("flow", "d", footage={"maxSide": 48, "step": 4})
    seen = np.array([key for keys in train.frame_keys() for key in keys], np.uint64)
    shutil.copytree("d", "other")
    frames("other/new", 4, seed=1)
    options = params(changes={"evaluate.path": "other", "data.footage": later})
    samples, left_out = select(options, train, train, seen, Path("scratch"))
    assert (set(samples.table["scene"]), left_out) == ({"new/0.png"}, 8 // later.get("step", 1))


def test_frames_of_a_video_are_also_recognised_as_image_files():
    """Older checkpoints know a video's frames only by the files that `prepare` extracted from it."""
    from_video = prepared("flow", clip("a.mp4", 2))
    Path("copies").mkdir()
    for name in ("frame1", "frame2"):
        extracted = from_video.row(0)[name]
        shutil.copy(extracted, Path("copies", name + extracted.suffix))
    [file_keys] = prepared("flow", "copies").frame_keys()
    assert len(file_keys) == 2
    assert set(file_keys) < set(from_video.frame_keys()[0])


@pytest.mark.parametrize("copy", [os.link, shutil.copy, lambda a, b: os.symlink(os.path.abspath(a), b), None])
def test_links_and_copies_stay_on_one_side(copy):
    frames("d/a", 4)
    frames("d/b", 4, seed=1)
    shutil.copytree("d/a", "d/c", copy_function=copy) if copy else os.symlink("a", "d/c")
    table = prepared("flow", "d").table
    sides = table.groupby("split")["digest"].agg(set)
    assert (len(table), len(sides["train"]), len(sides["validation"])) == (9 if copy else 6, 3, 3)
    assert not sides["train"] & sides["validation"]


def test_a_table_may_repeat_a_row():
    table = labelled_pairs("d", 2) / "pairs.csv"
    table.write_text(table.read_text() + "s0/0.png,s0/1.png,s0/flow.flo\n")
    assert len(prepared("flow", "d")) == 3


def test_a_table_that_lists_a_pair_through_a_link():
    table = labelled_pairs("d", 2) / "pairs.csv"
    os.symlink("s0", "d/latest")
    table.write_text(table.read_text() + "latest/0.png,latest/1.png,latest/flow.flo\n")
    assert list(prepared("flow", "d").table["id"]) == ["s0/0.png", "s1/0.png"]


def test_a_mixture_does_not_train_on_what_it_holds_out():
    frames("d/long", 8)
    frames("d/short", 8)
    frames("d/short/more", 2, seed=1)
    table = prepared("flow", "d", mix=[{"subdir": "long"}, {"subdir": "short"}]).table
    sides = table.groupby("split")["digest"].agg(set)
    assert sides["train"] and sides["validation"] and not sides["train"] & sides["validation"]


@pytest.mark.parametrize("link", ["raw/set", "raw/more/clip"])
def test_a_linked_folder_is_refused_with_the_path_to_use(link):
    frames("real", 3) if "clip" in link else labelled_pairs("real", 3)
    Path(link).parent.mkdir(parents=True)
    os.symlink(real := Path("real").resolve(), link)
    with refused(f"{link} is reached through a link.*Set data.path to {real}\\."):
        prepared("flow", "raw")
    assert len(prepared("flow", real)) > 1


def test_a_link_is_refused_while_it_is_still_empty_but_not_beside_the_dataset():
    frames("raw/own", 3)
    Path("later").mkdir()
    os.symlink("../later", "raw/later")
    with refused("raw/later is reached through a link"):
        prepared("flow", "raw")
    assert len(prepared("flow", "raw", mix=[{"subdir": "own"}])) == 2


def test_a_change_beside_a_table_is_noticed():
    stored(prepared("flow", labelled_pairs("d", 3) / "pairs.csv"))
    write_flow("d/s1/flow.flo", uniform(3, 0))
    with refused("d/s1/flow.flo changed"):
        read_prepared("validation", Path("prepared"))


def test_links_that_dvc_follows_need_no_warning(capsys):
    labelled_pairs("real", 3)
    os.symlink("real", "linked")
    shutil.copytree("real", "files", copy_function=lambda a, b: os.symlink(os.path.abspath(a), b))
    assert prepared("flow", "linked").unwatched == prepared("flow", "files").unwatched == []
    assert "warning" not in capsys.readouterr().err


def test_a_folder_name_that_is_not_utf8():
    frames(os.fsdecode(b"d/caf\xe9"), 3)
    frames(os.fsdecode(b"d/th\xe9"), 3, seed=1)
    assert stored(prepared("flow", "d")).load(0)["frame1"].shape == (48, 64, 3)
