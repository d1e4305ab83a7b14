"""The standard paths of files and folders, in a user's project and in the installed package."""

import os
from pathlib import Path

PARAMS = Path("params.yaml")
LOCK = Path("dvc.lock")
SOURCE = Path("src")
PREPARED = Path("data/prepared")
MODELS = Path("models")
KEPT_CHECKPOINT = "checkpoint.npz"
"""The name of the checkpoint in a kept model's folder."""
METRICS = Path("metrics")
CHECKPOINTS = Path("outputs/checkpoints")
MODEL = Path("outputs/model.keras")
LOGS = Path("outputs/logs")
EVALUATION = Path("outputs/evaluation")
EXPORT = Path("outputs/export")

PACKAGE = Path(__file__).parents[1]
PRETRAINED = PACKAGE / "pretrained"
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
"""The files of a new project. A wheel carries copies; a checkout is its own template."""


def work_root() -> Path:
    """Find the project's `work` folder, which holds unfinished runs and the cache.

    `dvc exp run --temp` runs in a copy of the project. The original project's folder, found through DVC_ROOT,
    is returned then too.
    """
    if "DVC_ROOT" not in os.environ:
        return Path("work")
    here = Path.cwd()  # A project that joined a repository lies below its root, in the copy too.
    top = next((folder for folder in (here, *here.parents) if (folder / ".dvc").is_dir()), here)
    return Path(os.environ["DVC_ROOT"], here.relative_to(top), "work")
