"""`vection upgrade`, on the projects in tests/stored. test_stored.py runs them afterwards."""

import re
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo

import vection
from vection.params.loading import load_params
from vection.params.migrations import migrate_params
from vection.params.recipes import description, load_recipe
from vection.project import requirements
from vection.project.template import project_files

from tests.projects import run
from tests.support import ROOT
from tests.training.runs import edit

STORED = ROOT / "tests/stored"
WHEEL = f"vection-{vection.__version__}-py3-none-any.whl"
OWN_STAGE = """\
  # Sends the model to the car.
  deploy:
    cmd: python3 stages/deploy.py "to the car"  # after export
    deps: [outputs/export]
"""


@pytest.fixture(autouse=True)
def _without_packing(monkeypatch):
    """That takes half a second, and test_projects.py checks it."""
    monkeypatch.setattr(requirements, "repack", lambda installed: (WHEEL, b"wheel\r\n\n"))


@pytest.fixture(params=["3a5a1b2", "10c11d1"])
def project(request):
    shutil.copytree(STORED / request.param / "project", ".", dirs_exist_ok=True)
    shutil.copy("recipes/pwcnet-cpu.yaml", "params.yaml")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def stages_in(text):
    """Each stage's params, dependencies and output paths, in any order and under any kind of output."""
    found = {}
    for name, stage in yaml.safe_load(text)["stages"].items():
        outputs = [entry for kind in ("outs", "metrics", "plots") for entry in stage.get(kind, [])]
        paths = [next(iter(entry)) if isinstance(entry, dict) else entry for entry in outputs]
        found[name] = [sorted(map(str, entries)) for entries in (stage["params"], stage["deps"], paths)]
    return found


def test_it_gives_a_new_projects_pipeline_shows_each_change_and_is_safe_to_repeat(project, cli):
    Path("wheels").mkdir()
    Path("wheels/vection-0.1.0-py3-none-any.whl").touch()
    before, meant, new = everything(), load_params(), project_files("", "requirements.txt", "")
    shown, after = cli("upgrade").out, everything()

    assert {str(path): after[path] for path in Path("stages").iterdir()} == {
        name: content for name, content in new.items() if name.startswith("stages/")
    }
    assert stages_in(after[Path("dvc.yaml")]) == stages_in(new["dvc.yaml"])
    assert Path("src").is_dir() and not list(Path("recipes").iterdir())
    assert list(Path("wheels").iterdir()) == [Path("wheels", WHEEL)]
    assert Path("requirements.txt").read_text().count("vection") == 1
    assert load_params() == meant
    written = yaml.safe_load(Path("params.yaml").read_text())
    assert written["model"]["pwcnet"]["published"] is written["loss"]["multiscale"]["published"] is False
    assert "  pwcnet:\n    published: false\n" in Path("params.yaml").read_text()

    listed = {Path(line.split(" ", 1)[1]) for line in shown.splitlines() if not line.startswith(" ")}
    assert listed == {path for path in before | after if before.get(path) != after.get(path)}
    assert "+ published: false" in shown and "+ formatVersion: 2" in shown
    again = cli("upgrade")
    assert (again.out, again.err, everything()) == ("", "This project is up to date.\n", after)


def test_a_new_project_is_up_to_date(cli):
    cli("init", ".")
    assert "up to date" in cli("upgrade").err


def test_the_users_stages_dependencies_comments_and_requirements_stay(project, cli):
    edit("dvc.yaml", "  evaluate:\n    cmd", f"{OWN_STAGE}  evaluate:\n    cmd")
    text = Path("dvc.yaml").read_text()
    [line] = (line for line in text.splitlines(keepends=True) if line.endswith("- stages/train.py\n"))
    edit("dvc.yaml", line, line + line.replace("stages/train.py", "rig.txt # measured"))
    edit("params.yaml", "\nseed: 0", "\n# Lucky.\nseed: 7")
    Path("stages/deploy.py").write_text(
        "import environment\nfrom vection.training.models import load_trained\n"
    )
    Path("recipes/mine.yaml").write_text("# Mine.\n" + Path("recipes/unsupflownet-cpu.yaml").read_text())
    mine = ["# For plots", "seaborn>=0.13  # not 0.12", "-r more.txt", "./wheels/car-1-py3-none-any.whl"]
    with Path("requirements.txt").open("a") as file:
        file.write("\n".join([*mine, "TensorFlow[and-cuda]==2.0", "ruamel_yaml==0.1"]))
    lines = {name: Path(name).read_text().splitlines() for name in ("dvc.yaml", "params.yaml", ".gitignore")}
    meant = load_recipe("mine").params

    assert "stages/deploy.py imports vection.training.models, which has moved" in cli("upgrade").err
    for name, before in lines.items():
        after = iter(map(str.split, Path(name).read_text().replace("yaml: null #", "yaml: #").splitlines()))
        assert [line for line in before if "environment.py" not in line and line.split() not in after] == []
    required = Path("requirements.txt").read_text().splitlines()
    assert required[-5:] == [*mine, "TensorFlow[and-cuda]"]
    assert f"tensorflow=={version('tensorflow')}" in required
    assert Path("stages/environment.py").exists()
    assert "formatVersion: 2" in Path("recipes/mine.yaml").read_text()
    assert description(Path("recipes/mine.yaml")) == "Mine."
    assert load_recipe("mine").params == meant
    assert not cli("upgrade").out


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("stages/train.py", "with clear", "print(1)\nwith clear", "stages/train.py has edits of yours"),
        ("dvc.yaml", "  export:", "  ship:", "dvc.yaml has no stage export"),
        ("dvc.yaml", "${data.path}", "${absent}", "DVC cannot read dvc.yaml"),
        ("params.yaml", "\nseed: 0", "\nseed: 0\nformatVersion: 99", "Upgrade vection"),
        ("recipes/cil.yaml", "task: driving", "task: [", "recipes/cil.yaml, line"),
    ],
)
def test_a_refusal_changes_nothing(project, cli, name, old, new, message):
    edit(name, old, new)
    before = everything()
    assert message in cli("upgrade", fails=True)
    assert everything() == before


def test_a_stage_script_that_was_rewritten_for_the_public_module_stays(project, cli):
    Path("stages/train.py").write_text(mine := "from vection.pipeline import train\nprint(1)\ntrain()\n")
    cli("upgrade")
    assert Path("stages/train.py").read_text() == mine


def test_files_with_windows_line_ends_keep_them_and_get_the_same_changes(project, cli, monkeypatch):
    before = everything()
    cli("upgrade")
    expected = everything()
    Path("windows").mkdir()
    monkeypatch.chdir("windows")
    for path, content in before.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.replace(b"\n", b"\r\n"))
    cli("upgrade")
    assert everything() == {
        path: content.replace(b"\n", b"\r\n") if path in before else content
        for path, content in expected.items()
    }
    assert not cli("upgrade").out


def test_a_project_that_joined_a_repository_leaves_its_hosts_requirements_alone(project, cli):
    shutil.rmtree(".dvc")
    Path("requirements.txt").rename("requirements-vection.txt")
    Path("requirements.txt").write_text("numpy==1\n")
    edit("dvc.yaml", "requirements.txt", "requirements-vection.txt")
    cli("upgrade")
    assert Path("requirements.txt").read_text() == "numpy==1\n"
    assert WHEEL in Path("requirements-vection.txt").read_text()
    assert "requirements.txt" not in Path("dvc.yaml").read_text()
    assert not Path(".dvc").exists()


def test_the_adapt_loss_is_replaced_with_a_warning(cli):
    shutil.copytree(STORED / "3a5a1b2/project", ".", dirs_exist_ok=True)
    shutil.copy("recipes/adapt.yaml", "params.yaml")
    assert "the adapt loss is gone" in cli("upgrade").err
    assert load_params().loss.model_dump() == {"name": "census"}


def test_it_needs_a_project_that_is_not_the_checkout(cli):
    assert "no dvc.yaml" in cli("upgrade", fails=True)
    Path("dvc.yaml").touch()
    Path("src/vection").mkdir(parents=True)
    assert "git pull" in cli("upgrade", fails=True)


@pytest.mark.parametrize(("task", "chance"), [("flow", 1), ("sceneflow", 0.3)])
def test_the_first_formats_zoom_chance_was_only_for_scene_flow(task, chance):
    migrate_params(values := {"task": task, "augment": {"zoomChance": 0.3}})
    assert values["augment"] == {"zoomChance": chance}


def customise(change):
    """Apply `change` to dvc.yaml as a dictionary. Objects that it shares are written with anchors."""
    pipeline = yaml.safe_load(Path("dvc.yaml").read_text())
    change(pipeline, pipeline["stages"])
    Path("dvc.yaml").write_text(yaml.safe_dump(pipeline, sort_keys=False))


def as_dvc_sees_it():
    """Each stage's dependencies and outputs, once DVC has checked the file and the graph."""
    if not Path(".git").exists():
        run("git", "init")
    with Repo() as repo:
        repo.index.check_graph()
        return {
            stage.addressing: ({dep.def_path for dep in stage.deps}, {out.def_path for out in stage.outs})
            for stage in repo.index.stages
        }


@pytest.mark.parametrize("kind", ["foreach", "matrix"])
def test_a_repeated_stage_gains_dependencies_and_keeps_its_own_outputs(project, cli, kind):
    def repeat(_, stages):
        body = stages["evaluate"] | {"outs": ["scores/${item.set}"], "metrics": []}
        stages["evaluate"] = (
            {"foreach": {"day": {"set": "day"}, "night": {"set": "night"}}, "do": body}
            if kind == "foreach"
            else {"matrix": {"set": ["day", "night"]}} | body
        )
        stages["export"]["deps"] = ["scores/day", "outputs/model.keras"]
        stages["ship"] = {
            "foreach": ["car", "van"],
            "do": {"cmd": "echo ${item}", "deps": ["outputs/export"]},
        }

    customise(repeat)
    before = as_dvc_sees_it()
    cli("upgrade")
    after = as_dvc_sees_it()
    assert {name: outs for name, (_, outs) in after.items()} == {n: outs for n, (_, outs) in before.items()}
    assert all("src" in after[name][0] for name in ("evaluate@day", "evaluate@night", "export"))
    assert not after["export"][0] & {"outputs/evaluation", "metrics/evaluate.json"}
    assert after["ship@car"] == before["ship@car"]
    assert not cli("upgrade").out


def test_a_path_that_is_spelt_with_vars_is_not_added_again(project, cli):
    def use_vars(pipeline, stages):
        pipeline["vars"] = [{"results": "outputs", "code": "src"}]
        stages["export"]["outs"] = ["${results}/export"]
        stages["export"]["deps"] = ["${code}", "./${results}/model.keras"]
        stages["prepare"]["deps"] = ["data/raw"]

    customise(use_vars)
    cli("upgrade")
    stages = yaml.safe_load(Path("dvc.yaml").read_text())["stages"]
    assert stages["export"]["outs"] == ["${results}/export"]
    assert not {"src", "outputs/model.keras"} & set(stages["export"]["deps"])
    assert "${data.path}" not in stages["prepare"]["deps"]
    assert "stages/export.py" in as_dvc_sees_it()["export"][0]


def test_a_list_that_is_shared_through_an_anchor_changes_only_in_our_stage(project, cli):
    def share(_, stages):
        stages["train"]["deps"] = ["data/prepared"]
        stages["inspect"] = {"cmd": "echo", "deps": stages["train"]["deps"]}

    customise(share)
    with Path("dvc.yaml").open("a") as file:
        file.write("vars:\n- common: &common {deps: [outputs/model.keras]}\n")
    head, _, common = Path("dvc.yaml").read_text().partition("vars:")
    head = re.sub(r"(?s)(  export:\n.*?)    deps:\n(    - [^\n]*\n)+", r"\1    <<: *common\n", head)
    head = head.replace("  inspect:", "  plot: {<<: *common, cmd: echo}\n  inspect:")
    Path("dvc.yaml").write_text(f"vars:{common}{head}")

    cli("upgrade")
    after = as_dvc_sees_it()
    assert (after["inspect"][0], after["plot"][0]) == ({"data/prepared"}, {"outputs/model.keras"})
    assert {"src", "data/prepared"} <= after["train"][0]
    assert {"src", "outputs/model.keras"} <= after["export"][0]


def test_a_stage_in_another_folder_is_left_alone_with_a_warning(project, cli):
    customise(lambda _, stages: stages["export"].update(wdir="elsewhere"))
    before = yaml.safe_load(Path("dvc.yaml").read_text())["stages"]["export"]
    assert "export runs in another folder" in cli("upgrade").err
    assert yaml.safe_load(Path("dvc.yaml").read_text())["stages"]["export"] == before
