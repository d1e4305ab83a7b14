"""Recording which version of the project trained a model."""

import os
import shutil
import subprocess
from typing import Any

from vection.core import paths

MAX_LISTED = 20
"""The most uncommitted files that a checkpoint names."""
_RESULTS = (paths.LOCK, paths.METRICS)
"""Files in git that the pipeline itself changes."""


def provenance() -> dict[str, Any]:
    """Describe the project as it is now, at the start of a run.

    Returns:
        `commit`, which is checked out; `uncommitted`, the files that differ from it; and `experiment`, the
        name that DVC gave this run. Each is None where it does not apply.
    """
    found = {"commit": None, "uncommitted": None, "experiment": os.environ.get("DVC_EXP_NAME")}
    if not (commit := _git("rev-parse", "--verify", "HEAD").strip()):
        return found
    project = (".", *(f":(exclude){path}" for path in _RESULTS))
    changed = _git("diff", "--name-only", "--relative", "-z", "HEAD", "--", *project)
    new = _git("ls-files", "--others", "--exclude-standard", "-z", "--", str(paths.SOURCE))
    return found | {"commit": commit, "uncommitted": sorted((changed + new).split("\0")[:-1])[:MAX_LISTED]}


def _git(*arguments: str) -> str:
    """Run git and give its output, which is empty without git or outside a repository."""
    if not shutil.which("git"):
        return ""
    done = subprocess.run(["git", "--no-optional-locks", *arguments], capture_output=True, check=False)
    return done.stdout.decode(errors="backslashreplace")
