"""Recording which version of the project trained a model."""

import os
from typing import Any

from vection.core import paths
from vection.core.git import git

MAX_LISTED = 20
"""The most uncommitted files that a checkpoint names."""
_RESULTS = (paths.LOCK, paths.METRICS)
"""Files in git that the pipeline itself changes."""


def provenance() -> dict[str, Any]:
    """Describe the project's git state at the start of a run, for its checkpoints to record.

    Returns:
        `commit`, which is checked out; `uncommitted`, the files that differ from it; and `experiment`, the
        name that DVC gave this run. Each is None where it does not apply.
    """
    found = {"commit": None, "uncommitted": None, "experiment": os.environ.get("DVC_EXP_NAME")}
    commit = _git_text("rev-parse", "--verify", "HEAD").strip()
    if not commit:
        return found
    project = (".", *(f":(exclude){path}" for path in _RESULTS))
    changed = _git_text("diff", "--name-only", "--relative", "-z", "HEAD", "--", *project)
    new = _git_text("ls-files", "--others", "--exclude-standard", "-z", "--", str(paths.SOURCE))
    return found | {"commit": commit, "uncommitted": sorted((changed + new).split("\0")[:-1])[:MAX_LISTED]}


def _git_text(*arguments: str) -> str:
    """Run a git command, and return its output as text, which is empty if it fails."""
    return (git(*arguments) or b"").decode(errors="backslashreplace")
