"""vection outside its checkout. test_team.py trains from the wheel."""

import os
import re
import zipfile
from pathlib import Path

import pytest
import tomllib

from vection import read_flow

from tests.projects import UV, build_wheel, commit, copy_checkout, find_python, install, run
from tests.support import ROOT, TINY, configure, frames, metrics

pytestmark = pytest.mark.slow


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.startswith("vection/")}


def test_installed_from_git_it_works_and_repacks_to_the_built_wheel(tmp_path, monkeypatch, cli):
    cli("init", "from-checkout")
    checkout = tmp_path / "checkout"
    copy_checkout(checkout)
    monkeypatch.chdir(checkout)
    commit("release")
    monkeypatch.chdir(tmp_path)
    install(tmp_path / "environment", monkeypatch, f"git+{checkout.as_uri()}")

    run("vection", "predict", *frames("frames", 2), "-o", "flow.flo")
    assert read_flow("flow.flo").shape == (48, 64, 2)
    run("vection", "init", "from-git")
    built = contents(build_wheel(tmp_path / "dist"))
    assert "vection/py.typed" in built
    for project in ("from-checkout", "from-git"):
        assert [contents(wheel) for wheel in Path(project).glob("wheels/*")] == [built]

    monkeypatch.chdir("from-git")
    assert str(tmp_path) not in Path("requirements.txt").read_text()
    configure(changes=TINY)
    run("dvc", "repro", "prepare")
    assert metrics("prepare") == {"train": 8, "validation": 1}


def declared_pythons():
    """The oldest and the newest Python that pyproject.toml allows."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    oldest, beyond = re.fullmatch(r">=3\.(\d+),<3\.(\d+)", declared).groups()
    return [f"3.{oldest}", f"3.{int(beyond) - 1}"]


@pytest.mark.parametrize("python", declared_pythons())
def test_with_the_newest_libraries_that_it_allows_every_stage_runs(python, tmp_path, monkeypatch):
    interpreter = find_python(python)
    if not interpreter:
        pytest.skip(f"Python {python} is not installed")
    environment = tmp_path / "environment"
    run(UV, "venv", "--python", interpreter, environment)
    run(UV, "pip", "install", "--python", environment, build_wheel(tmp_path / "dist"))
    monkeypatch.setenv("PATH", str(environment / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    run("vection", "init", "project")
    monkeypatch.chdir("project")
    assert "up to date" in run("vection", "upgrade")
    # The versions that `init` pinned can be installed together.
    run(UV, "pip", "install", "--dry-run", "--python", environment, "-r", "requirements.txt")
    configure(changes=TINY | {"export": {"formats": ["savedmodel", "onnx", "litert"], "size": [32, 48]}})
    run("dvc", "repro")
    assert metrics("evaluate")["epe"] > 0
    assert {"saved_model", "model.onnx", "model.tflite"} <= set(os.listdir("outputs/export"))
