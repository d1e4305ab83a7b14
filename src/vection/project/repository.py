"""Find the git and DVC repositories that a folder lies in, and commit to them."""

import subprocess
from collections.abc import Iterable
from pathlib import Path


def git_root(folder: Path) -> Path | None:
    """Return the top of the git repository that a project in `folder` can join, or None if there is none.

    `folder` is an absolute path, and need not exist yet. A repository that ignores it does not count.
    """
    root = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)
    if root and root != folder and ignored(root, [str(folder / "dvc.yaml")]):
        # This happens in an ignored scratch folder, or below a home folder that is a repository of dotfiles.
        return None
    return root


def dvc_root(folder: Path, top: Path) -> Path | None:
    """Return the nearest folder that DVC is set up in, from `folder` up to `top`; or None."""
    parents = (parent for parent in (folder, *folder.parents) if parent.is_relative_to(top))
    return next((parent for parent in parents if (parent / ".dvc/config").is_file()), None)


def ignored(folder: Path, names: Iterable[str]) -> list[str]:
    """Select the file names, relative to `folder`, that git ignores."""
    return git(folder, "check-ignore", "--", *names).stdout.splitlines()


def commit_only(folder: Path, names: list[str], message: str) -> bool:
    """Commit these new files and nothing else, not even what is already staged. Return whether it worked."""
    if not names:
        return False
    git(folder, "add", "--", *names)
    if git(folder, "commit", "--only", "-m", message, "--", *names).returncode == 0:
        return True
    # Leave nothing staged: `dvc exp run` stashes staged files, and fails if that removes its own folder.
    git(folder, "reset", "--", *names)
    return False


def git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run a git command in `folder` and capture its output. A failure raises nothing: check `returncode`."""
    command = ["git", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
