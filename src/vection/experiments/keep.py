"""Copying a checkpoint into `models/`, where other runs can start from it."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vection.checkpoints.archive import KEPT_NAME, checkpoints_in, read_checkpoint
from vection.core import paths
from vection.core.console import VectionError, say, warn
from vection.formats.files import atomically, read_json
from vection.training import workspace


def keep(name: str, step: str | None) -> None:
    """`step` is a number, `best` or `latest`; by default, that of a finished run's model, or the latest."""
    target = new_model_folder(name)
    source = _choose(_current_run(), step)
    with versioned(target):
        with atomically(target / KEPT_NAME) as draft:
            shutil.copyfile(source, draft)
            kept_step = read_checkpoint(draft).step
        say(
            f"Kept step {kept_step:,} of {source.parent} as {target}. "
            f"Use it with initFrom: {name} or resumeFrom: {name}."
        )


def new_model_folder(name: str) -> Path:
    """Where the model `name` will be, if that is a good name and still free."""
    target = paths.MODELS / name
    if not re.fullmatch(r"\w[\w.-]*", name) or name == "pretrained" or name.endswith((".dvc", ".md")):
        raise VectionError(
            f'"{name}" cannot name a model. Use letters, digits, "-" and "_", and not "pretrained".'
        )
    if target.exists() or Path(f"{target}.dvc").exists():
        raise VectionError(
            f"{target} already exists. Choose another name, or `dvc remove --outs {target}.dvc`."
        )
    return target


@contextmanager
def versioned(target: Path) -> Iterator[None]:
    """Hand the model that the block writes to DVC, without making the finished run stale."""
    current = [stage for stage in ("prepare", "train") if _dvc("status", "--quiet", stage)]
    yield
    if not _dvc("add", str(target)):
        warn(
            "DVC could not version it now; a run may be holding models/. As soon as that has finished, "
            f"`dvc add {target} && dvc commit --force prepare train` versions it without training again."
        )
    elif current:
        # A new name cannot have changed the finished run, so DVC need not prepare or train it again.
        _dvc("commit", "--force", *current)


def _current_run() -> Path:
    """The checkpoints of the run that is going, else of the finished one, else of a stopped one."""
    unfinished = workspace.unfinished()
    running = [folder / "checkpoints" for folder in unfinished if workspace.is_running(folder)]
    for folder in (*running, paths.CHECKPOINTS, *(folder / "checkpoints" for folder in unfinished)):
        if checkpoints_in(folder):
            return folder
    raise VectionError("there is no checkpoint here. Run `dvc repro` first, in the project's top folder.")


def _choose(folder: Path, step: str | None) -> Path:
    found, summary = checkpoints_in(folder), paths.METRICS / "train.json"
    if step is None:
        finished = read_json(summary) if folder == paths.CHECKPOINTS and summary.exists() else {}
        step = str(finished.get("modelStep", "latest"))
    if step == "latest":
        return found[max(found)]
    if step == "best":
        best = read_checkpoint(found[max(found)]).history.best
        if best is None:
            raise VectionError(
                f"the run in {folder} has not been validated, so it has no best step. Use --step latest."
            )
        step = str(best[0])
    if not step.isdecimal() or int(step) not in found:
        raise VectionError(
            f'--step must be best, latest, or one of {", ".join(map(str, found))}, not "{step}"'
        )
    return found[int(step)]


def _dvc(*arguments: str) -> bool:
    return (
        subprocess.run([sys.executable, "-m", "dvc", *arguments], capture_output=True, check=False).returncode
        == 0
    )
