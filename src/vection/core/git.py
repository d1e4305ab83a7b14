"""Asking git about the project's repository."""

import shutil
import subprocess


def git(*arguments: str) -> bytes | None:
    """Run a git command that only reads, and return its output; None if it fails or git is absent."""
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", "--no-optional-locks", *arguments], capture_output=True, check=False)
    return None if done.returncode else done.stdout
