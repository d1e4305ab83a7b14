"""Setting up a training run: from random weights, from a stored model, or from where it was stopped."""

import math
from pathlib import Path

import numpy as np

from vection.checkpoints.archive import History, checkpoints_in, named_checkpoint, read_checkpoint
from vection.core import paths
from vection.core.console import VectionError, say, warn
from vection.core.tasks import TASKS
from vection.data.manifest import Manifest
from vection.models.building import settled
from vection.models.cpu import share_cores
from vection.models.tasks import LOSSES
from vection.models.weights import start_from
from vection.params.schema import Params
from vection.training.devices import choose_devices
from vection.training.provenance import provenance
from vection.training.trainer import Trainer

_RunState = tuple[int, History, np.ndarray]
"""Where a run stands: its step, its history, and the images that it has seen."""
MAX_FINE_TUNING_RATE = 5e-4
"""The highest `baseLR` that suits trained weights. Fine-tuning recipes, published ones too, are below it."""


def origin_of(params: Params) -> Path | None:
    """Find the checkpoint that `resumeFrom` or `initFrom` names; None if neither is set."""
    key, name = ("resumeFrom", params.resume_from) if params.resume_from else ("initFrom", params.init_from)
    if params.optimizer.blend and not name:
        raise VectionError(
            "params.yaml: optimizer.blend averages with the weights of initFrom, which is null"
        )
    return named_checkpoint(key, name, params.model.name) if name else None


def new_trainer(params: Params, origin: Path | None) -> Trainer:
    """Create a trainer on the devices that `params` name.

    Args:
        origin: the checkpoint that the run will start from. Model options that `params` leave out are taken
            from it.
    """
    share_cores(params.batch_size * math.prod(params.augment.crop))
    devices = choose_devices(params.runtime, params.batch_size)
    return Trainer(settled(params, read_checkpoint(origin) if origin else None), devices)


def resume(trainer: Trainer, folder: Path) -> _RunState | None:
    """Load the latest readable checkpoint in a run's work `folder` into the trainer.

    Returns:
        The step, the history and the images seen so far; None if there is no checkpoint.
    """
    for path in reversed(checkpoints_in(folder / "checkpoints").values()):
        try:
            checkpoint = read_checkpoint(path)
        except VectionError:
            warn(f"{path} is damaged, so the checkpoint before it is used")
            path.rename(path.with_name(f".damaged-{path.name}"))
            continue
        trainer.restore(checkpoint, path)
        trainer.mean_weights = checkpoint.mean_weights
        say(f"Resuming at step {checkpoint.step}. To start afresh, stop and delete work/{folder.name}.")
        return checkpoint.step, checkpoint.history, checkpoint.seen
    return None


def begin(
    trainer: Trainer, origin: Path | None, samples: Manifest
) -> tuple[_RunState, dict[str, np.ndarray]]:
    """Set up a new run, and load its `initFrom` or `resumeFrom` checkpoint if it has one.

    Returns:
        The run's first step, history and images seen; and the weights that came from `origin`, by name.
    """
    params = trainer.params
    weights = {}
    step = 0
    history = History()
    seen = np.empty(0, np.uint64)
    if origin:
        checkpoint = read_checkpoint(origin)
        seen = checkpoint.seen
        history.source = checkpoint.history.source
        history.teachers = checkpoint.history.teachers
        history.provenance = checkpoint.history.provenance
        if not params.resume_from:
            weights = start_from(trainer.model, checkpoint, origin)
        elif checkpoint.step > params.iterations:
            raise VectionError(
                f"params.yaml: resumeFrom is at step {checkpoint.step}, past iterations "
                f"({params.iterations}), which counts from the start of the first run."
            )
        else:
            trainer.restore(checkpoint, origin)
            step = checkpoint.step
            history = checkpoint.history
            weights = trainer.weights()
            history.best = None  # The earlier run's best checkpoint is not among this run's.
            if step < params.iterations:  # This step is validated again, since the data may differ.
                history.validation = [point for point in history.validation if point["step"] < step]
    if step < params.iterations or not origin:  # Otherwise the weights stay those of the earlier run.
        history.provenance = provenance()
    if step < params.iterations:
        seen = np.union1d(seen, np.array([key for keys in samples.frame_keys() for key in keys], np.uint64))
        if samples.teacher and trainer.loss.labels == "all" and samples.teacher not in history.teachers:
            history.teachers.append(samples.teacher)
    history.frame_size = list(samples.load(0, labels=False)[TASKS[params.task].frames[0]].shape[:2])
    return (step, history, seen), weights


def check_rate(params: Params, origin: Path | None) -> None:
    """Warn if `baseLR` is too high for fine-tuning `origin`, the weights of `initFrom`.

    A run that sees over half as many pixels as the one that made them is no fine-tuning: it has time to learn
    again what a high rate undoes. Imported weights are at step 0, and their run counts as far longer.
    """
    if not origin or params.resume_from or not params.iterations or params.base_lr <= MAX_FINE_TUNING_RATE:
        return
    earlier = read_checkpoint(origin)
    earlier_pixels = earlier.step * earlier.params["batchSize"] * math.prod(earlier.params["augment"]["crop"])
    if not 0 < earlier_pixels < 2 * params.iterations * params.batch_size * math.prod(params.augment.crop):
        warn(
            f"baseLR {params.base_lr:g} is a rate for training from scratch, and may undo what "
            f"{params.init_from} has learnt. To fine-tune, try 1e-4."
        )


def check_labels(trainer: Trainer, samples: Manifest) -> None:
    """Refuse unlabelled samples if the loss needs labels, and warn if it ignores a teacher's."""
    params = trainer.params
    unlabelled = int((~samples.table["labelled"]).sum())
    if samples.teacher and trainer.loss.labels != "all":
        warn(f"loss.name {params.loss.name} reads no labels, so it learns nothing from data.teacher")
    if unlabelled and trainer.loss.labels == "all" and params.iterations:
        if params.data.teacher:
            raise VectionError(f"data.teacher has not labelled {paths.PREPARED}. Run `dvc repro prepare`.")
        losses = LOSSES[params.task]
        others = " or ".join(name for name, loss in losses.items() if loss.labels != "all")
        raise VectionError(
            f"loss.name {params.loss.name} needs truth, which {unlabelled:,} of the {len(samples):,} "
            f"training samples in {samples.root} lack. "
            + (f"Without labels, use loss.name {others}. " if others else "")
            + (
                "Each row of a driving log needs its recorded steering."
                if params.task == "driving"
                else "Or let a model label them: set data.teacher."
            )
        )
