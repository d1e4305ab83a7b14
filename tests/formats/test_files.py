import errno
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from vection.core.console import clear_errors
from vection.formats.files import atomically, fresh_folder, walk, write_table
from vection.formats.outputs import results

from tests.support import refused


def write(folder, *names, text="new"):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def listed(folder):
    return {p.relative_to(folder).as_posix(): p.read_text() for p in Path(folder).rglob("*") if p.is_file()}


def test_each_folder_is_walked_once_under_its_own_name():
    write(".", "data/b/x", "elsewhere/c/x")
    for link, goal in {
        "a": "b",
        "b/up": "..",
        "out": "..",
        "e1": "../elsewhere",
        "e2": "../elsewhere",
    }.items():
        Path("data", link).symlink_to(goal)
    assert [path.as_posix() for path in walk(Path("data"))] == ["data", "data/b", "data/e1", "data/e1/c"]


def test_a_killed_runs_draft_is_removed_and_a_running_ones_is_not():
    code = "import os, pathlib; from vection.formats.files import atomically\n"
    code += "with atomically(pathlib.Path('a')) as draft: draft.touch(); os._exit(0)"
    with atomically(Path("b")) as running:
        running.touch()
        subprocess.run([sys.executable, "-c", code], check=True)
        assert len(list(Path().glob(".partial-*"))) == 2
        with fresh_folder(Path("c")):
            pass
        assert len(list(Path().glob(".partial-*"))) == 1
    assert sorted(os.listdir()) == ["b", "c"]


def test_a_full_disk_and_a_read_only_folder_name_the_users_path(monkeypatch):
    full = pytest.raises(SystemExit, match=r"^error: out/a.flo: No space left on device$")
    with full, clear_errors(), atomically(Path("out")) as folder, atomically(folder / "a.flo"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def read_only(prefix, dir):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), f"{dir}/{prefix}x")

    monkeypatch.setattr(tempfile, "mkdtemp", read_only)
    with pytest.raises(SystemExit, match=r"^error: out: Read-only"), clear_errors(), atomically(Path("out")):
        pass
    assert not os.listdir()


def test_a_name_that_is_not_utf8_and_want_of_memory_are_one_error_each():
    with pytest.raises(SystemExit, match=r"not UTF-8, in .clips/caf\\xe9/0.png"), clear_errors():
        os.fsdecode(b"id\nclips/caf\xe9/0.png\n").encode()
    with pytest.raises(SystemExit, match="out of memory"), clear_errors():
        raise MemoryError


def test_a_table_shows_a_name_that_is_not_utf8():
    write_table(Path("a.csv"), pd.DataFrame({"id": [os.fsdecode(b"caf\xe9")]}))
    assert Path("a.csv").read_text() == "id\ncaf\\udce9\n"


@pytest.mark.parametrize("given", ["out/a.png", "link.png", "out/../out/a.png"])
def test_no_result_replaces_an_input(given):
    write("out", "a.png", text="mine")
    Path("link.png").symlink_to("out/a.png")
    with refused("out/a.png is an input"), results(Path("out"), [Path(given)]) as draft:
        write(draft, "0.png", "a.png")
    with refused("out/a.png is an input"), results(Path("out/a.png"), [Path(given)]):
        pass
    assert listed("out") == {"a.png": "mine"}


def test_an_output_that_links_to_itself():
    Path("out").symlink_to("out")
    with refused("leads nowhere"), results(Path("out"), []):
        pass


def test_a_longer_clips_results_are_set_aside_and_the_users_files_stay(capsys):
    earlier = ["001.flo", "000.mask.png", "001.mask.png"]
    mine = ["notes.txt", "truth.flo", "000.png", "other/000.mask.png"]
    write("out", "000.flo", *earlier, *mine, text="old")
    with results(Path("out"), [], series=True, extras=["**/*.mask.png"]) as draft:
        write(draft, "000.flo")
    assert listed("out") == {"000.flo": "new"} | dict.fromkeys(mine, "old")
    assert listed("out.earlier") == dict.fromkeys(earlier, "old")
    assert "out.earlier" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "series"), [("0.flo", False), ("7.flo", True)])
def test_one_pair_again_or_further_frames_join_earlier_results(name, series):
    write("out", "0.flo", "1.flo", text="old")
    with results(Path("out"), [], series) as draft:
        write(draft, name)
    assert listed("out") == {"0.flo": "old", "1.flo": "old", name: "new"}
