"""The small install, in runtime/."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import tomllib

import vection
from vection.formats.disparity import read_disparity
from vection.formats.images import write_image
from vection.formats.video import Video

from tests.projects import UV, run
from tests.support import ROOT, clip, picture

FULL, SMALL = (tomllib.loads((ROOT / top / "pyproject.toml").read_text()) for top in ("", "runtime"))
COMMANDS = [
    "predict a.mp4 -o flow.mp4 --fast",
    "track a.mp4 -o tracks.csv --points points.csv",
    "predict left.png right.png -o a.flo --mask",
    "motion a.mp4 -o motion",
    "score a.flo a.flo",
    "predict left.png right.png --stereo -o depth --focal 100 --baseline 0.4",
    "predict left.png right.png left.png right.png -o scene --focal 100 --baseline 0.4",
]
RUN_ALL = f"""
import sys
for name in "tensorflow keras dvc pandas scipy skimage onnx h5py ruamel psutil jinja2 gymnasium".split():
    sys.modules[name] = None
from vection.cli.app import app
for command in {COMMANDS}:
    app(command.split(), standalone_mode=False)
print(*(module.__file__ for name, module in sys.modules.items() if name.startswith("vection.")), sep="\\n")
"""


@pytest.fixture
def inputs():
    clip("a.mp4", 3)
    write_image(Path("left.png"), picture(64, 96, right=4))
    write_image(Path("right.png"), picture(64, 96))
    Path("points.csv").write_text("x,y\n20,20\n")


def check_results():
    assert len(list(Video(Path("flow.mp4")))) == 2
    [depth] = Path("depth").glob("depth/*.pfm")
    assert np.nanmedian(read_disparity(depth)) == pytest.approx(100 * 0.4 / 4, rel=0.05)


def test_it_is_the_same_release_with_fewer_libraries():
    def names(project):
        return {re.split("[<>=~]", line)[0] for line in project["project"]["dependencies"]}

    assert SMALL["project"]["version"] == FULL["project"]["version"] == vection.__version__
    assert names(SMALL) < names(FULL)


def test_its_commands_import_nothing_that_it_leaves_out(inputs):
    imported = re.findall(r"(?m)^.*/vection/(.*\.py)$", run(sys.executable, "-c", RUN_ALL))
    folders = SMALL["tool"]["hatch"]["build"]["hooks"]["custom"]["folders"]
    assert "runtime/flow/track.py" in imported
    assert [name for name in imported if name.partition("/")[0] not in folders] == []
    check_results()


@pytest.mark.slow
def test_installed_alone_it_is_small_and_works(inputs, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run(UV, "build", "--out-dir", "dist", ROOT / "runtime")  # The wheel is built from the source archive.
    run(UV, "venv", "--seed", "--python", sys.executable, "alone")
    run(UV, "pip", "install", "--compile-bytecode", "--python", "alone", *Path("dist").glob("*.whl"))
    assert sum(path.lstat().st_size for path in Path("alone").rglob("*")) < 500e6
    for command in COMMANDS:
        run("alone/bin/vection", *command.split())
    check_results()
    for command in (
        "init new",
        "use",
        "upgrade",
        "check",
        "keep a",
        "import a b",
        "export pretrained -o a",
        "drive",
    ):
        assert "needs the full install" in run("alone/bin/vection", *command.split(), fails=True)
