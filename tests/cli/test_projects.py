from pathlib import Path

import yaml

from tests.projects import run
from tests.support import ROOT


def test_init_makes_a_project_that_depends_on_the_package(cli):
    cli("init", "my project")
    stages = yaml.safe_load(Path("my project/dvc.yaml").read_text())["stages"]
    for stage in stages.values():
        assert [dep for dep in stage["deps"] if dep.startswith(("src", "req"))] == ["requirements.txt"]
    assert not run("git", "status", "--porcelain", cwd="my project")
    assert "already holds" in cli("init", "my project", fails=True)


def test_init_overwrites_nothing(cli):
    Path("README.md").write_text("mine")
    assert "kept your own README.md" in cli("init", ".").err
    assert Path("README.md").read_text() == "mine"


def test_use_keeps_every_backup(cli):
    assert "no dvc.yaml" in cli("use", "cil", fails=True)
    cli("init", ".")
    assert "dwarf-cpu" in cli("use").out
    Path("params.yaml").write_text("mine")
    cli("use", "cil")
    cli("use", "adapt")
    assert Path("params.yaml").read_text() == (ROOT / "recipes/adapt.yaml").read_text()
    assert Path("params.yaml.backup").read_text() == "mine"
    assert Path("params.yaml.backup1").read_text() == (ROOT / "recipes/cil.yaml").read_text()
    assert "there are: adapt" in cli("use", "raft", fails=True)


def test_keep_refuses_what_it_cannot_do(cli):
    assert "cannot name a model" in cli("keep", "../up", fails=True)
    assert "no checkpoint" in cli("keep", "first", fails=True)
