"""Training: find out where to start, then step until the end or a request to stop."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np
import tensorflow as tf

from vection import paths, tasks
from vection.console import VectionError, say, warn
from vection.datasets.manifest import Manifest
from vection.params.schema import Params
from vection.runs import workspace
from vection.runs.checkpoints import History, named_checkpoint, read_checkpoint, snapshots
from vection.runs.fingerprint import fingerprint
from vection.runs.outcome import validation_verdict
from vection.training.callbacks import Callbacks
from vection.training.cpu import share_cores
from vection.training.devices import choose_devices
from vection.training.failures import batch_too_large, diverged, is_out_of_memory
from vection.training.input_pipeline import InputPipeline
from vection.training.stopping import stop_requests
from vection.training.task import learning_of
from vection.training.trainer import Trainer
from vection.training.weights import start_from

_Place = tuple[int, History, np.ndarray]
"""Where a run stands: its step, its history, and the images that it has seen."""


def train(params: Params, samples: Manifest, validation: Manifest) -> None:
    """Train, resuming if this same run was interrupted, and write the stage's outputs."""
    key, name = ("resumeFrom", params.resume_from) if params.resume_from else ("initFrom", params.init_from)
    origin = named_checkpoint(key, name, params.model.name) if name else None
    if params.optimizer.blend and not origin:
        raise VectionError(
            "params.yaml: optimizer.blend averages with the weights of initFrom, which is null"
        )
    share_cores(params.batch_size * math.prod(params.augment.crop))
    devices = choose_devices(params.runtime, params.batch_size)
    trainer = Trainer(params, devices)
    _check_labels(trainer, samples)
    batches = InputPipeline(params, samples, trainer.loss.labels)
    model = f"{params.model.name} ({trainer.model.count_params():,} parameters)"
    say(
        f"Training {model} on {samples.describe()}, on {devices.description} in {devices.precision}"
        if params.iterations
        else f"iterations is 0, so {model} is saved as it starts"
    )
    if not devices.chief:
        _steps(trainer, batches, trainer.follow_chief(0), None, lambda: 0)
        return

    tasks.metrics(params.task), tasks.pictures(params.task)  # Imported now, to be in the fingerprint.
    begun, start_weights = _begin(trainer, origin, samples)
    identity = fingerprint(params, devices.precision, origin)
    with workspace.claim(identity) as folder, stop_requests() as stop:
        resumed = _resume(trainer, folder)
        if not resumed:
            start = f" from {origin.parent.name}" if origin else ""
            say(f"Starting afresh{start}: {workspace.why_afresh(identity)}")
        step, history, seen = resumed or begun
        with closing(
            Callbacks(trainer, folder, history, seen, batches, validation, start_weights)
        ) as callbacks:
            if not resumed:
                callbacks.begin(step, from_weights=origin is not None)
            _steps(trainer, batches, trainer.follow_chief(step), callbacks, stop)
        callbacks.publish()
    if verdict := validation_verdict(paths.CHECKPOINTS):
        verdict.announce()
    elif origin and params.iterations and not len(validation):
        say("No samples are held out, so there is no verdict on this run until `evaluate` has scored it")


def _steps(
    trainer: Trainer, batches: InputPipeline, start: int, callbacks: Callbacks | None, stop: Callable[[], int]
) -> None:
    if start == trainer.params.iterations:
        return
    if callbacks:
        say("Compiling the training step, which takes up to a minute")
    stream = batches.stream(trainer.devices.strategy, start)
    for step in range(start + 1, trainer.params.iterations + 1):
        try:
            asked = time.monotonic()
            batch = next(stream)
            waited = time.monotonic() - asked
            with callbacks.rehearsing(batch) if callbacks and step == start + 1 else nullcontext():
                terms = trainer.step(batch, step - 1)
        except tf.errors.OpError as error:
            raise batches.failure or _explain(error, trainer.params) from None
        if not math.isfinite(terms["loss"]):
            raise diverged("the loss is", step)
        if callbacks:
            callbacks.after(step, terms, waited)
            if number := stop():
                callbacks.snapshot(step)
                say(f"Stopped and saved at step {step}. `dvc repro` continues from there.")
                sys.exit(128 + number)  # After exit 0, DVC would record the run as finished.


def _resume(trainer: Trainer, folder: Path) -> _Place | None:
    """Restore this run's latest readable snapshot."""
    for path in reversed(snapshots(folder / "checkpoints").values()):
        try:
            checkpoint = read_checkpoint(path)
        except VectionError:
            warn(f"{path} is damaged, so the snapshot before it is used")
            path.rename(path.with_name(f".damaged-{path.name}"))
            continue
        trainer.restore(checkpoint, path)
        say(f"Resuming at step {checkpoint.step}. To start afresh, stop and delete work/{folder.name}.")
        return checkpoint.step, checkpoint.history, checkpoint.seen
    return None


def _begin(trainer: Trainer, origin: Path | None, samples: Manifest) -> tuple[_Place, dict[str, np.ndarray]]:
    """Load `initFrom` or `resumeFrom`, if there is one. Also returns the weights that came from it."""
    params, weights = trainer.params, {}
    step, history, seen = 0, History(), np.empty(0, np.uint64)
    if origin:
        checkpoint = read_checkpoint(origin)
        seen, history.source = checkpoint.seen, checkpoint.history.source
        history.teachers = checkpoint.history.teachers
        if not params.resume_from:
            weights = start_from(trainer.model, checkpoint, origin)
        elif checkpoint.step > params.iterations:
            raise VectionError(
                f"params.yaml: resumeFrom is at step {checkpoint.step}, past iterations "
                f"({params.iterations}), which counts from the start of the first run."
            )
        else:
            trainer.restore(checkpoint, origin)
            step, history, weights = checkpoint.step, checkpoint.history, trainer.weights()
            history.best = None  # The earlier run's best snapshot is not among this run's.
            if step < params.iterations:  # This step is validated again, since the data may differ.
                history.validation = [point for point in history.validation if point["step"] < step]
    if step < params.iterations:
        seen = np.union1d(seen, np.array([key for keys in samples.frame_keys() for key in keys], np.uint64))
        if samples.teacher and trainer.loss.labels == "all" and samples.teacher not in history.teachers:
            history.teachers.append(samples.teacher)
    history.frame_size = list(samples.load(0, labels=False)[tasks.data(params.task).FRAMES[0]].shape[:2])
    return (step, history, seen), weights


def _check_labels(trainer: Trainer, samples: Manifest) -> None:
    params, unlabelled = trainer.params, int((~samples.table["labelled"]).sum())
    if samples.teacher and trainer.loss.labels != "all":
        warn(f"loss.name {params.loss.name} reads no labels, so it learns nothing from data.teacher")
    if unlabelled and trainer.loss.labels == "all" and params.iterations:
        if params.data.teacher:
            raise VectionError(
                f"data.teacher is set, but has not labelled {paths.PREPARED}. Run `dvc repro prepare`. In an "
                "older project, first copy stages/prepare.py and dvc.yaml from a new one."
            )
        losses = learning_of(params.task).LOSSES
        others = " or ".join(name for name, loss in losses.items() if loss.labels != "all")
        raise VectionError(
            f"loss.name {params.loss.name} needs truth, which {unlabelled:,} of the {len(samples):,} "
            f"training samples in {samples.root} lack. "
            + (f"Without labels, use loss.name {others}. " if others else "")
            + (
                "Or let a model label them: set data.teacher."
                if tasks.has_part(params.task, "teaching")
                else "See docs/data.md."
            )
        )


def _explain(error: tf.errors.OpError, params: Params) -> Exception:
    if is_out_of_memory(error):
        return batch_too_large()
    if params.runtime.devices == "cluster":
        return VectionError("contact with another worker was lost. Start every worker again to resume.")
    return error
