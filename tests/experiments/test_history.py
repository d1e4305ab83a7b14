"""`vection compare` on real commits and DVC experiments, whose stages are stand-ins with known errors."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from dvc.cli import main as dvc_main

from vection.pipeline import compare

from tests.projects import commit, run
from tests.support import ROOT, TINY, configure, refused

PIPELINE = """
stages:
  train:
    cmd: python3 stages.py train
    params: [baseLR, seed, data]
    deps: [stages.py]
    outs: [outputs/model.keras]
    metrics: [metrics/train.json: {cache: false}]
    plots: [metrics/curves.csv: {cache: false}]
  evaluate:
    cmd: python3 stages.py evaluate
    params: [data]
    deps: [stages.py, outputs/model.keras]
    outs: [outputs/evaluation]
"""


def dvc(*arguments):
    assert dvc_main(["--quiet", *arguments]) == 0


def experiment(name, rate, seed=0):
    dvc("exp", "run", "-n", name, "-S", f"baseLR={rate}", "-S", f"seed={seed}")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """HEAD has a mean error of 9. `lr-low` has 4.5 and `lr-high` 18, and the workspace holds the latter."""
    folder = tmp_path_factory.mktemp("swept")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        configure(changes=TINY | {"baseLR": 2e-3, "seed": 0})
        Path("dvc.yaml").write_text(PIPELINE)
        Path(".dvc").mkdir()
        for name in (".gitignore", ".dvc/config", ".dvc/.gitignore"):
            shutil.copy(ROOT / name, name)
        shutil.copy(Path(__file__).with_name("fake_stages.py"), "stages.py")
        run("git", "init")
        dvc("repro")
        commit("The baseline")
        run("git", "tag", "v1")
        experiment("lr-low", "1e-3")
        experiment("lr-high", "4e-3")
    return folder


@pytest.fixture
def project(swept):
    shutil.copytree(swept, ".", dirs_exist_ok=True, symlinks=True)


def test_without_names_experiments_are_ranked_and_the_workspace_is_left_alone(project, cli):
    before = run("git", "status", "--porcelain"), Path("outputs/evaluation/samples.csv").read_text()
    lines = [" ".join(line.split()) for line in cli("compare").out.splitlines()]
    assert lines[:6] == [
        "epe on synthetic, 8 samples",
        "",
        "run changed seeds epe change model settings time",
        "HEAD 1 9.00 >1:05",
        "lr-low baseLR=0.001 1 4.50 -50% (-50 to -50) better too few to tell >1:05",
        "lr-high baseLR=0.004 1 18.0 +100% (+100 to +100) worse too few to tell >1:05",
    ]
    assert (run("git", "status", "--porcelain"), Path("outputs/evaluation/samples.csv").read_text()) == before


def test_the_printed_commands_give_the_seeds_that_decide(project, cli):
    queued = [line for line in cli("compare", "v1", "lr-low").out.splitlines() if "--queue" in line]
    assert [shlex.split(line)[4:] for line in queued] == [
        ["-S", "baseLR=0.002", "-S", "seed=1,2"],
        ["-S", "baseLR=0.001", "-S", "seed=1,2"],
    ]
    experiment("again", "2e-3", seed=1)
    apart = compare("HEAD", "again")
    assert apart.loc[1, ["changed", "model", "settings"]].tolist() == [{"seed": 1}, "worse", "the same"]

    experiment("more", "1e-3", seed=1)
    found = json.loads(cli("compare", "v1", "lr-low", "--json").out)
    assert (found["metric"], found["dataset"], found["samples"]) == ("epe", "synthetic", 8)
    base, low = found["runs"]
    assert (base["name"], base["seeds"], base["value"]) == ("v1", 2, pytest.approx(9 * 1.05))
    assert (low["seeds"], low["change"], low["settings"]) == (2, pytest.approx(-0.5), "better")
    assert low["settingsInterval"][0] < low["interval"][0]


def test_comparing_stored_scores_does_not_wait_for_tensorflow(project):
    imports = "import sys, vection.cli.compare, vection.pipeline"
    run(
        sys.executable, "-c", f"{imports}; vection.pipeline.compare(); assert 'tensorflow' not in sys.modules"
    )


def test_the_gate(project, cli):
    cli("compare", "HEAD", "lr-low", "--fail-if-worse")
    assert cli("compare", "HEAD", "lr-*", "--fail-if-worse", fails=True) == "error: worse than HEAD: lr-high"
    assert "workspace" in cli("compare", "HEAD", "workspace", "--fail-if-worse", fails=True)
    configure(changes=TINY | {"baseLR": 1e-3, "seed": 0})
    assert "workspace has not been run since baseLR changed" in cli("compare", "HEAD", "workspace").err


def test_other_code_is_other_settings_and_other_samples_never_share_a_column(project):
    Path("stages.py").write_text(Path("stages.py").read_text() + "# An edit.\n")
    experiment("edited", "2e-3")
    assert compare("HEAD", "edited").loc[1, "changed"] == {"code": "changed"}
    dvc("exp", "run", "-n", "faster", "-S", "data.synthetic.maxSpeed=9")
    with refused("a model has to be run on the samples that HEAD was scored on"):
        compare("HEAD", "faster")


def test_a_fresh_clone_compares_with_its_own_run_of_the_commit(swept, monkeypatch):
    run("git", "clone", swept, "clone")
    monkeypatch.chdir("clone")
    with refused("there are no scores of HEAD here"):
        compare()
    dvc("repro")
    experiment("half", "1e-3")
    assert compare()["value"].tolist() == [9, 4.5]


def test_an_evaluation_without_digests_is_recognised_by_its_baseline(project):
    table = Path("outputs/evaluation/samples.csv")
    early = [line.rsplit(",", 3)[0] for line in table.read_text().splitlines()]
    table.unlink()
    table.write_text("\n".join(early))
    assert compare("HEAD", "workspace").loc[1, ["change", "model"]].tolist() == [1, "worse"]


def test_an_unknown_name_lists_the_known_ones(project, cli):
    assert "workspace, pretrained, lr-" in cli("compare", "HEAD", "lr-medium", fails=True)
