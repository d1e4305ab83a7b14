"""Create a pipeline project that uses the installed package: `vection init`."""

import os
import sysconfig
from pathlib import Path

from vection.core.console import VectionError, say, some, warn
from vection.core.platforms import require_posix
from vection.formats.files import atomically
from vection.project.repository import commit_only, dvc_root, git, git_root, ignored
from vection.project.requirements import requirement_files
from vection.project.rule_files import RULE_FILES, with_rules
from vection.project.template import project_files


def create_project(folder: Path) -> None:
    """Write a new project's files into `folder`, and commit them.

    If `folder` lies in a git repository, the project joins it, and uses its DVC set-up if it has one.
    Otherwise the project gets a repository of its own. No file of the user's is replaced.
    """
    require_posix()
    if (folder / "dvc.yaml").exists():
        raise VectionError(
            f"{folder} already holds a DVC pipeline (dvc.yaml). Choose another folder; one inside it will do."
        )
    place = Path(os.path.realpath(folder))
    repository = git_root(place)
    shared_dvc = dvc_root(place, repository or place)

    requirements = "requirements-vection.txt" if (place / "requirements.txt").exists() else "requirements.txt"
    files = project_files(place.name, requirements, sysconfig.get_python_version())
    files |= requirement_files(requirements)
    if shared_dvc:
        files = {name: content for name, content in files.items() if not name.startswith(".dvc/")}
    written = _write_files(folder, files)

    if not repository and git(folder, "init").returncode:
        raise VectionError(
            f"`git init` failed in {folder}. The files are in place: run it yourself to see why."
        )
    hidden = ignored(folder, written)
    if hidden:
        warn(
            f"git ignores {some(hidden)}, which a clone and a queued experiment need. "
            f"`git check-ignore -v {hidden[0]}` in {folder} shows the rule to change."
        )
    to_commit = [name for name in written if name not in hidden]
    committed = commit_only(folder, to_commit, "Start a vection project")

    kind = "git and DVC" if shared_dvc else "git"
    joined = f" in the {kind} repository at {repository}" if repository else ""
    say(f"Created {folder}{joined}. In it, run `dvc repro`.")
    if not committed:
        say("Commit its files before the first `dvc exp run`, which needs a commit to start from.")


def _write_files(folder: Path, files: dict[str, bytes]) -> list[str]:
    """Write the project `files` that do not yet exist in `folder`, and return their names.

    An existing file is kept, except that a rule file such as `.gitignore` gains our rules.
    """
    new = [name for name in files if not os.path.lexists(folder / name)]
    with atomically(folder) as draft:
        for name in new:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(files[name])

    kept = []
    for name in (name for name in files if name not in new):
        path = folder / name
        if path.name in RULE_FILES and not path.is_symlink():
            rules = with_rules(path.name, path.read_bytes(), files[name])
            if rules != path.read_bytes():
                with atomically(path) as draft:
                    draft.write_bytes(rules)
                say(f"Added our rules to {path}, for you to commit")
        else:
            kept.append(name)
    if kept:
        warn(
            f"kept your own {some(kept, 6)}. Compare with a project in an empty folder to see what ours hold."
        )
    return new
