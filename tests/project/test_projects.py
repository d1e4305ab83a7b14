import hashlib
import json
import shutil
import zipfile
from importlib.metadata import PathDistribution, version
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from vection.core import paths, platforms
from vection.project import requirements
from vection.project.template import project_pipeline

from tests.projects import add_remote, commit, run
from tests.support import ROOT


def write(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def dependencies(pipeline):
    return [stage["deps"] for stage in yaml.safe_load(pipeline)["stages"].values()]


def test_init_makes_a_project_that_depends_on_its_own_code_and_the_package(cli):
    cli("init", "my project")
    for listed in dependencies(Path("my project/dvc.yaml").read_text()):
        assert [dep for dep in listed if dep.startswith(("src", "req", "uv"))] == ["src", "requirements.txt"]
    assert "src/README.md" in run("git", "ls-files", cwd="my project")
    assert not run("git", "status", "--porcelain", "--ignored", cwd="my project")
    assert "already holds" in cli("init", "my project", fails=True)


def test_the_pipeline_is_derived_however_the_checkouts_is_written():
    checkout = """
    stages:
      a:
        deps:
          - &lock uv.lock
          # A comment
          - "src/vection/${task}"  # and another
          - ${data.path}
          - ./src/vection/ops
      b: {deps: [*lock, srcs.txt]}
    """
    assert dependencies(project_pipeline(checkout, "r.txt")) == [
        ["${data.path}", "src", "r.txt"],
        ["srcs.txt", "src", "r.txt"],
    ]


def test_a_project_names_nothing_of_this_machine(cli):
    cli("init", ".")
    [wheel] = Path("wheels").iterdir()
    first, *others = Path("requirements.txt").read_text().splitlines()
    assert first == f"./{wheel}  # sha256 {hashlib.sha256(wheel.read_bytes()).hexdigest()}"
    assert {f"{name}=={version(name)}" for name in ("tensorflow", "keras", "numpy")} <= set(others)

    with zipfile.ZipFile(wheel) as archive:
        packed = {name: archive.read(name) for name in archive.namelist()}
    assert packed["vection/core/paths.py"] == Path(paths.__file__).read_bytes()
    assert packed["vection/template/dvc.yaml"] == (ROOT / "dvc.yaml").read_bytes()
    for content in [*packed.values(), *(Path(name).read_bytes() for name in run("git", "ls-files").split())]:
        assert not any(place in content for place in (bytes(ROOT / "src"), bytes(Path.cwd()), b"file:///"))


COMMIT = {"vcs_info": {"vcs": "git", "commit_id": "abc123", "requested_revision": "main"}}


@pytest.mark.parametrize(
    ("origin", "start"),
    [
        ({"url": "https://example.com/v.git"} | COMMIT, "vection @ git+https://example.com/v.git@abc123\n"),
        (
            {"url": "ssh://git@example.com/all.git", "subdirectory": "v"} | COMMIT,
            "vection @ git+ssh://git@example.com/all.git@abc123#subdirectory=v\n",
        ),
        ({"url": "file:///home/me/vection"} | COMMIT, "./wheels/"),
        ({"url": "file:///gone/vection-1-py3-none-any.whl", "archive_info": {}}, "./wheels/"),
        ({}, "./wheels/"),
    ],
)
def test_only_a_remote_commit_is_required_by_its_address(origin, start, monkeypatch):
    needs = ["numpy>=2", "dvc", "not-installed", "keras[x]; extra == 'cuda'"]
    write("info/METADATA", "Name: vection\nVersion: 1\n" + "".join(f"Requires-Dist: {n}\n" for n in needs))
    write("info/direct_url.json", json.dumps(origin))
    monkeypatch.setattr(requirements, "distribution", lambda _: PathDistribution(Path("info")))
    files = requirements.requirement_files("r.txt")
    text = files.pop("r.txt").decode()
    assert text.startswith(start)
    assert text.endswith(f".\nnumpy=={version('numpy')}\n")
    assert len(files) == (start == "./wheels/")


def test_init_overwrites_nothing(cli):
    for name in ("README.md", "requirements.txt", ".gitignore"):
        write(name)
    assert "kept your own README.md" in cli("init", ".").err
    assert Path("README.md").read_text() == Path("requirements.txt").read_text() == "mine"
    assert Path(".gitignore").read_text().startswith("mine\n")
    assert run("git", "check-ignore", "mine", "work/run", "dist/a").split() == ["mine", "work/run"]
    assert "tensorflow==" in Path("requirements-vection.txt").read_text()
    assert all("requirements-vection.txt" in deps for deps in dependencies(Path("dvc.yaml").read_text()))


@pytest.mark.parametrize("folder", [".", "vision/flow"])
@pytest.mark.parametrize("has_dvc", [False, True])
def test_init_joins_a_repository_and_commits_only_its_own_files(folder, has_dvc, cli):
    run("git", "init")
    write("edited")
    if has_dvc:
        write(".dvc/config", "[core]\n    remote = theirs\n")
    commit("theirs")
    write("edited", "again")
    write(f"{folder}/untracked")
    write(f"{folder}/staged")
    run("git", "add", f"{folder}/staged")
    theirs = run("git", "status", "--porcelain")

    assert "repository at" in cli("init", folder).err
    assert list(Path().rglob(".git")) == [Path(".git")]
    assert list(Path().rglob(".dvc")) == [Path("." if has_dvc else folder, ".dvc")]
    assert run("git", "log", "--format=%s") == "Start a vection project\ntheirs\n"
    assert run("git", "status", "--porcelain") == theirs


def test_init_leaves_nothing_staged_when_it_cannot_commit(cli, monkeypatch):
    run("git", "init")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "")
    assert "Commit its files" in cli("init", "flow").err
    assert run("git", "status", "--porcelain") == "?? flow/\n"


def test_init_and_what_the_repository_ignores(cli):
    run("git", "init")
    write(".gitignore", "scratch/\n*.whl\n")
    assert "git ignores wheels/vection" in cli("init", "flow").err
    cli("init", "scratch/flow")
    assert Path("scratch/flow/.git").is_dir()


def test_git_keeps_of_a_dataset_only_what_dvc_add_leaves(cli, tmp_path_factory):
    cli("init", ".")
    added = ["data/raw/clip.mp4", "data/raw/drives/monday", "data/raw/kitti 2015"]
    for name in ("clip.mp4", "drives/monday/0.png", "kitti 2015/a/0.png", "kitti 2015/.gitignore"):
        write(f"data/raw/{name}", name)
    add_remote(tmp_path_factory.mktemp("remote"))
    run("dvc", "add", *added)
    for name in ("copied.mp4", "copied/a/0.png", "copied/README.md", "drives/tuesday/0.png"):
        write(f"data/raw/{name}")
    commit("data")
    kept = set(run("git", "ls-files", "data/raw").splitlines()) - {"data/raw/.gitignore"}
    assert kept == {"data/raw/README.md", *(f"{name}.dvc" for name in added)}

    clone = tmp_path_factory.mktemp("clone")
    run("dvc", "push", *added)
    run("git", "clone", ".", clone)
    run("dvc", "pull", "--allow-missing", cwd=clone)  # No stage has run yet.
    assert (clone / "data/raw/drives/monday/0.png").read_text() == "drives/monday/0.png"
    assert not run("git", "status", "--porcelain", cwd=clone)


def test_keep_refuses_what_it_cannot_do(cli):
    assert "cannot name a model" in cli("keep", "../up", fails=True)
    assert "no checkpoint" in cli("keep", "first", fails=True)


@pytest.mark.parametrize("origin", ["init", "upgrade", "checkout"])
def test_a_clone_with_autocrlf_has_the_same_bytes(origin, cli, tmp_path_factory):
    if origin == "init":
        cli("init", ".")
    elif origin == "upgrade":
        shutil.copytree(ROOT / "tests/stored/10c11d1/project", ".", dirs_exist_ok=True)
        cli("upgrade")
    else:
        for name in (".gitattributes", "uv.lock", "dvc.yaml"):
            shutil.copy(ROOT / name, name)
    files = {
        "src/notepad.py": b"a\r\nb\r\n",
        "metrics/curves.csv": b"a\r\n",
        "a.bin": b"\0\r\n\n",
        "rig": b"1\n",
    }
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)
    run("git", "init")
    commit("results")

    clone = tmp_path_factory.mktemp("clone")
    run("git", "clone", "-c", "core.autocrlf=true", ".", clone)
    names = run("git", "ls-files").split()
    assert set(names) > set(files)
    assert [name for name in names if (clone / name).read_bytes() != Path(name).read_bytes()] == []


def test_the_users_own_git_attributes_stay_in_force(cli):
    write(".gitattributes", "*.bat eol=crlf\n*.bag -text\n")
    cli("init", ".")
    found = run("git", "check-attr", "text", "eol", "--", "a.bat", "a.bag", "dvc.yaml").splitlines()
    assert {"a.bat: eol: crlf", "a.bag: text: unset", "dvc.yaml: eol: lf"} <= set(found)


def test_on_windows_init_says_that_it_needs_wsl(cli, monkeypatch):
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="win32"))
    assert "inside WSL" in cli("init", "new", fails=True)
    assert not Path("new").exists()
