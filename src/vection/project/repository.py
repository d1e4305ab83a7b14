"""The git and DVC repositories that a folder lies in."""

import subprocess
from collections.abc import Iterable
from pathlib import Path


def git_root(folder: Path) -> Path | None:
    """The repository that a project in `folder`, an absolute path, can join. `folder` need not exist."""
    root = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)
    if root and root != folder and ignored(root, [str(folder / "dvc.yaml")]):
        return None  # As in a scratch folder, or below a home folder that is a repository of dotfiles.
    return root


def dvc_root(folder: Path, top: Path) -> Path | None:
    """The nearest folder with DVC, from `folder` up to `top`."""
    parents = (parent for parent in (folder, *folder.parents) if parent.is_relative_to(top))
    return next((parent for parent in parents if (parent / ".dvc/config").is_file()), None)


def ignored(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of `names`, seen from `folder`, that git ignores."""
    return git(folder, "check-ignore", "--", *names).stdout.splitlines()


def commit_only(folder: Path, names: list[str], message: str) -> bool:
    """Commit these new files and nothing else, not even what is staged. Returns whether that worked."""
    if not names:
        return False
    git(folder, "add", "--", *names)
    if git(folder, "commit", "--only", "-m", message, "--", *names).returncode == 0:
        return True
    # `dvc exp run` stashes what is staged, and fails if that takes away the folder in which it runs.
    git(folder, "reset", "--", *names)
    return False


def git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["git", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
