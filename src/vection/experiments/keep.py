"""`vection keep`: copying a run's model into `models/`, with the figures and verdicts that belong to it."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from vection.checkpoints.archive import Checkpoint, checkpoints_in, read_checkpoint, weights_digest
from vection.core import paths
from vection.core.console import VectionError, say, warn
from vection.core.verdicts import repeat_verdicts
from vection.experiments.finding import WORKSPACE, Finder
from vection.experiments.runs import CARD, FIGURES, RESULTS, TRAINING, PipelineRun
from vection.formats.files import atomically
from vection.training import workspace


def keep(name: str, step: str | None, source: str | None = None) -> None:
    """Copy a run's checkpoint to `models/NAME`, with its figures and verdicts, and version it with DVC.

    Args:
        step: a number, `best` or `latest`. By default, that of a finished run's model, or else the latest.
        source: an experiment or a git revision. By default, the experiment called `name` if there is one,
            and otherwise the run in this folder.
    """
    target = new_model_folder(name)
    with TemporaryDirectory() as scratch:
        finder = Finder(Path(scratch))
        run = _named_run(finder, source or (name if finder.experiments_named(name) else WORKSPACE))
        unfinished = None if source or run.name != WORKSPACE else _unfinished_run()
        file = _step_in(unfinished, step or "latest") if unfinished else _step_of(run, step)
        with versioned(target):
            with atomically(target) as draft:
                draft.mkdir()
                shutil.copyfile(file, draft / paths.KEPT_CHECKPOINT)
                checkpoint = read_checkpoint(draft / paths.KEPT_CHECKPOINT)
                evaluated = not unfinished and _copy_results(run, checkpoint, draft)
            origin = unfinished or ("the run in this folder" if run.name == WORKSPACE else run.name)
            say(
                f"Kept step {checkpoint.step:,} of {origin} as {target}. "
                f"Use it with initFrom: {name}, resumeFrom: {name} or --model {name}."
            )
            if evaluated:
                repeat_verdicts({"metrics": run.json(FIGURES)})
            else:
                say("These weights have not been evaluated, so no figures or verdicts are kept with them.")


def new_model_folder(name: str) -> Path:
    """Return the path `models/NAME`, after checking that the name is valid and not taken."""
    target = paths.MODELS / name
    reserved = name in ("pretrained", WORKSPACE) or name.endswith((".dvc", ".md"))
    if reserved or not re.fullmatch(r"\w[\w.-]*", name):
        raise VectionError(
            f'"{name}" cannot name a model. Use letters, digits, "-" and "_", '
            'and neither "pretrained" nor "workspace".'
        )
    if target.exists() or Path(f"{target}.dvc").exists():
        raise VectionError(
            f"{target} already exists. Choose another name, or `dvc remove --outs {target}.dvc`."
        )
    return target


@contextmanager
def versioned(target: Path) -> Iterator[None]:
    """Version the model folder `target` with `dvc add`, after the `with` block has written it.

    The prepare and train stages depend on `models/`. If they were up to date, they are recorded again, so
    that DVC does not rerun them.
    """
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


def _named_run(finder: Finder, name: str) -> PipelineRun:
    """Find the training run that `vection keep --from` names, and fail unless there is exactly one."""
    first, *others = finder.find(name)
    if others or not isinstance(first, PipelineRun):
        raise VectionError(f'--from must name one experiment or git revision, which "{name}" does not')
    return first


def _unfinished_run() -> Path | None:
    """Find the checkpoint folder of a training run that has not finished; None if there is none.

    A run that is still going is preferred. A stopped run counts only if no run has finished.
    """
    unfinished = workspace.unfinished()
    candidates = [folder for folder in unfinished if workspace.is_running(folder)]
    if not checkpoints_in(paths.CHECKPOINTS):
        candidates += unfinished
    return candidates[0] / "checkpoints" if candidates else None


def _step_in(folder: Path, step: str) -> Path:
    """Choose among the checkpoints in a folder, by a step number, `best` or `latest`."""
    found = checkpoints_in(folder)
    if not found:
        raise VectionError("there is no checkpoint here. Run `dvc repro` first, in the project's top folder.")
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


def _step_of(run: PipelineRun, step: str | None) -> Path:
    """Fetch a finished run's checkpoint, by a step number, `best` or `latest`; by default, its model's."""
    training = run.json(TRAINING)
    if run.name == WORKSPACE:
        return _step_in(paths.CHECKPOINTS, step or str(training.get("modelStep", "latest")))
    named: dict[str | None, int | None] = {
        None: run.model_step,
        "latest": training.get("steps"),
        "best": training.get("bestStep"),
    }
    number = int(step) if step and step.isdecimal() else named.get(step)
    file = None if number is None else run.checkpoint_file(number)
    if not file:
        raise VectionError(
            f"{run.name} has no checkpoint {f'of step {step} ' if step else ''}here. "
            "--step takes best, latest or a saved step, and `dvc pull --all-commits` fetches earlier runs."
        )
    return file


def _copy_results(run: PipelineRun, kept: Checkpoint, folder: Path) -> bool:
    """Copy a run's scores, model card and ONNX file to `folder`, if they are of the `kept` checkpoint.

    Returns:
        Whether they do.
    """
    figures = run.json(FIGURES)
    digest = weights_digest(kept.weights.values())
    is_its_model = kept.step == run.model_step
    if not (figures and is_its_model and figures.get("weights", digest) == digest):
        return False
    exported = run.json(CARD).get("metrics") == figures
    for name, origin in RESULTS.items():
        if origin == paths.EXPORT and not exported:
            continue
        if file := run.result(name):
            shutil.copyfile(file, folder / name)
    return True


def _dvc(*arguments: str) -> bool:
    """Run a DVC command quietly, and tell whether it succeeded."""
    done = subprocess.run([sys.executable, "-m", "dvc", *arguments], capture_output=True, check=False)
    return done.returncode == 0
