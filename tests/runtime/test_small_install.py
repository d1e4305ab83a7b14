"""The small install, in runtime/."""

import os
import re
import runpy
import shutil
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import tomllib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import vection
from vection.core import paths
from vection.formats.disparity import read_disparity
from vection.formats.images import write_image
from vection.formats.video import Video

from tests.projects import UV, find_python, run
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
FULL_INSTALL_COMMANDS = [
    "init new",
    "use",
    "upgrade",
    "check",
    "keep a",
    "compare",
    "import a b",
    "export pretrained -o a",
    "drive",
]
POSIX_ONLY = {"curses", "fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty"}
IMPORT_ALL = """
import importlib, pkgutil, vection
for module in pkgutil.walk_packages(vection.__path__, "vection.", onerror=importlib.import_module):
    if module.name != "vection.__main__":
        print(importlib.import_module(module.name).__file__)
for name in vection.__all__:
    getattr(vection, name)
"""
RUN_ALL = f"""
from vection.cli import main
for command in {COMMANDS + FULL_INSTALL_COMMANDS}:
    sys.argv = ["vection", *command.split()]
    try:
        main()
    except SystemExit as stop:
        print(command, "->", stop.code)
"""


@cache
def shipped():
    """The small install's files, by their paths in the package."""
    choose = runpy.run_path(str(ROOT / "runtime/contents.py"))["small_install_files"]
    return {path.relative_to(paths.PACKAGE).as_posix(): path for path in choose(paths.PACKAGE)}


def modules_that_it_lacks():
    """The top-level modules that are installed here, but that none of its dependencies brings."""
    brought, pending = set(), list(SMALL["project"]["dependencies"])
    while pending:
        needed = Requirement(pending.pop())
        name = canonicalize_name(needed.name)
        if name not in brought and (not needed.marker or needed.marker.evaluate({"extra": ""})):
            brought.add(name)
            pending += metadata.requires(name) or []
    return [
        module
        for module, owners in metadata.packages_distributions().items()
        if not brought & set(map(canonicalize_name, owners)) and module != "vection"
    ]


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


def test_it_holds_nothing_for_training_and_nothing_that_windows_lacks():
    assert {"py.typed", "pretrained/exports/default.onnx", "runtime/flow/track.py"} <= shipped().keys()
    unwanted = "simulator|synthetic|augment|batches|workers|training/|models/|checkpoint|cli/(check|drive)"
    assert [name for name in shipped() if re.search(unwanted, name)] == []
    for path in (path for name, path in shipped().items() if name.endswith(".py")):
        assert not POSIX_ONLY & set(re.findall(r"(?m)^ *(?:from|import) (\w+)", path.read_text())), path


def test_its_modules_and_commands_work_with_only_its_own_libraries(inputs):
    for name, path in shipped().items():
        Path("site/vection", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, Path("site/vection", name))
    hide = f"import sys; sys.modules.update(dict.fromkeys({modules_that_it_lacks()}))"
    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    printed = run(sys.executable, "-c", hide + IMPORT_ALL + RUN_ALL, env=environment)

    imported = set(re.findall(r"(?m)^.*/site/vection/(.*\.py)$", printed))
    assert imported == {name for name in shipped() if name.endswith(".py")} - {"__init__.py", "__main__.py"}
    for command in COMMANDS:
        assert f"{command} -> 0" in printed
    for command in FULL_INSTALL_COMMANDS:
        assert f"{command} -> error: this needs the full install" in printed
    check_results()


@pytest.mark.slow
def test_installed_alone_it_is_small_and_works(inputs, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run(UV, "build", "--out-dir", "dist", ROOT / "runtime")  # The wheel is built from the source archive.
    run(UV, "venv", "--seed", "--python", find_python("3.10") or sys.executable, "alone")
    run(UV, "pip", "install", "--compile-bytecode", "--python", "alone", *Path("dist").glob("*.whl"))
    assert sum(path.lstat().st_size for path in Path("alone").rglob("*")) < 500e6
    [package] = Path("alone").glob("lib/*/site-packages/vection")
    installed = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert {path.relative_to(package).as_posix() for path in installed} == shipped().keys()
    run("alone/bin/python", "-c", IMPORT_ALL)
    for command in COMMANDS:
        run("alone/bin/vection", *command.split())
    check_results()
    for command in FULL_INSTALL_COMMANDS:
        assert "needs the full install" in run("alone/bin/vection", *command.split(), fails=True)
