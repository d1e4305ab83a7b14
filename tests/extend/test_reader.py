"""A user's own dataset reader: what it may return, and the errors when it returns something else."""

import sys
from pathlib import Path

import numpy as np
import pytest

from vection.data.manifest import read_prepared
from vection.formats.images import write_image

from tests.support import configure, picture, prepared, refused, stages, uniform

READER = """
import numpy as np
from vection.extend import Dataset, Options

class Mine(Dataset):
    class Options(Options):
        count: int = 1

    def samples(self, root):
        return [{sample} for n in range(self.options.count)]
"""


def read(src, task, sample, **options):
    """Prepare data with a reader whose samples are the Python expression `sample`."""
    write_image(Path("raw/a.png"), picture())
    (src / "mine.py").write_text(READER.format(sample=sample))
    return prepared(task, "raw", format="mine:Mine", Mine=options)


def test_arrays_are_stored_so_that_later_stages_need_no_reader(src):
    configure(changes={"data": {"format": "archives:Archives", "validationShare": 0.5}})
    for name, seed, time in (("a0", 0, 0), ("a1", 0, 1), ("b0", 1, 0), ("b1", 1, 1)):
        first, second = (picture(right=2 * n, seed=seed) for n in (time, time + 1))
        np.savez(f"data/raw/{name}", first=first, second=second, motion=uniform(2, 0))
    stages("prepare")
    del sys.modules["archives"]
    train, validation = read_prepared("train"), read_prepared("validation")
    assert sorted(" ".join(part.table["id"]) for part in (train, validation)) == ["a0 a1", "b0 b1"]
    sample = train.load(0)
    np.testing.assert_array_equal(sample["frame2"], np.roll(sample["frame1"], 2, 1))
    np.testing.assert_array_equal(sample["flow"], uniform(2, 0))
    assert "archives" not in sys.modules


def test_paths_words_and_options(src):
    sample = "{'image': [root / 'a.png', 'a.png'][n], 'steer': np.float32(n / 2), 'command': 'left'}"
    found = read(src, "driving", sample, count=2)
    assert [(x["steer"], x["command"]) for x in map(found.load, (0, 1))] == [(0, 1), (0.5, 1)]


def test_a_brake_may_be_on_or_off(src):
    found = read(src, "driving", "{'image': 'a.png', 'steer': 0, 'brake': n == 1}", count=2)
    assert [x["brake"] for x in map(found.load, (0, 1))] == [0, 1]


@pytest.mark.parametrize(
    ("task", "sample", "message"),
    [
        ("flow", "('a.png', 'a.png')", "sample 0 must be a dictionary"),
        ("flow", "{'frame1': 'a.png'}", "sample 0 has no frame2"),
        ("flow", "{'frame1': 'a.png', 'frame2': 'a.png', 'flo': 1}", "has the key flo"),
        ("flow", "{'frame1': 'a.png', 'frame2': 'b.png'}", "raw/b.png does not exist"),
        ("flow", "{'frame1': 'a.png', 'frame2': np.zeros((48, 64, 3))}", "frame2 must be a path, or uint8"),
        ("flow", "{'frame1': 'a.png', 'frame2': 'a.png', 'flow': np.zeros((2, 48, 64))}", "height, width, 2"),
        ("driving", "{'image': 'a.png', 'steer': 25}", "steer must be from -1 to 1, not 25"),
    ],
)
def test_a_wrong_sample_is_named(src, task, sample, message):
    with refused(message):
        read(src, task, sample)


def test_keys_of_the_users_own_are_kept_as_text(src):
    found = read(src, "flow", "{'frame1': 'a.png', 'frame2': 'a.png', 'user.camera': 7}")
    assert found.row(0)["user.camera"] == "7"
