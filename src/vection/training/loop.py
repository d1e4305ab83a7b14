"""The train stage's main loop: start or resume a run, and train until it ends or is asked to stop."""

import sys
from collections.abc import Generator
from contextlib import closing

import numpy as np

from vection.core.console import say, set_status
from vection.core.timing import stage_seconds
from vection.data.batches import Batches, phases, small_steps
from vection.data.manifest import read_prepared
from vection.metrics.scoring import NotFiniteError
from vection.models.cpu import without_opencv_threads
from vection.models.failures import diverged
from vection.models.loss import Terms
from vection.params.schema import Params
from vection.training import workspace
from vection.training.feeding import example_batch, feed
from vection.training.fingerprint import fingerprint
from vection.training.outcome import conclude
from vection.training.recording import Recorder
from vection.training.starting import begin, check_labels, check_rate, new_trainer, origin_of, resume
from vection.training.stopping import StopRequests, stop_requests
from vection.training.trained import publish
from vection.training.trainer import Trainer
from vection.training.xla_cache import use_xla_cache


@without_opencv_threads()
def run(params: Params) -> None:
    """Train the model that `params` describe, and write the train stage's outputs."""
    samples = read_prepared("train")
    validation = read_prepared("validation")
    origin = origin_of(params)
    use_xla_cache()
    trainer = new_trainer(params, origin)
    params = trainer.params
    check_labels(trainer, samples)
    check_rate(params, origin)
    batches = Batches(params, samples, trainer.loss.labels, trainer.loss.reads, small_steps(params))
    _announce(trainer, batches)
    if not trainer.devices.chief:
        _follow_chief(trainer, batches)
        return

    fresh_start, start_weights = begin(trainer, origin, samples)
    identity = fingerprint(params, trainer.devices.precision, origin)
    with workspace.claim(identity) as folder, stop_requests() as stop:
        resumed = resume(trainer, folder)
        if not resumed:
            source = f" from {params.resume_from or params.init_from}" if origin else ""
            say(f"Starting afresh{source}: {workspace.why_afresh(identity)}")
        step, history, seen = resumed or fresh_start
        earlier_seconds = history.seconds if resumed else 0
        with closing(Recorder(trainer, folder, history, seen, batches, validation)) as recorder:
            if not resumed:
                recorder.begin(step, from_weights=origin is not None)
            if trainer.follow_chief(step) < params.iterations:
                _train(trainer, recorder, step, start_weights, stop)
            model_step = conclude(recorder, from_weights=origin is not None)
        publish(folder, recorder.validator.model, model_step, earlier_seconds + stage_seconds())


def _announce(trainer: Trainer, batches: Batches) -> None:
    """Print which model is trained, on which data and on which devices."""
    devices = trainer.devices
    model = f"{trainer.params.model.name} ({trainer.model.count_params():,} parameters)"
    if trainer.params.iterations:
        data = batches.samples.describe()
        say(f"Training {model} on {data}, on {devices.description} in {devices.precision}")
    else:
        say(f"iterations is 0, so {model} is saved as it starts")


def _follow_chief(trainer: Trainer, batches: Batches) -> None:
    """Train as a cluster worker other than the chief. Only the chief logs and saves."""
    for steps in phases(trainer.params, trainer.follow_chief(0)):
        with feed(batches, trainer.devices.strategy, steps) as stream:
            for step, (batch, _) in zip(steps, stream, strict=True):
                trainer.step(batch, step)


def _train(
    trainer: Trainer, recorder: Recorder, start: int, start_weights: dict[str, np.ndarray], stop: StopRequests
) -> None:
    """Train from step `start` to the end, and record, validate and save whenever that is due."""
    params = trainer.params

    def due(frequency: int) -> bool:
        return step % frequency == 0 or step == params.iterations

    with closing(_steps(trainer, recorder, start)) as steps:
        for step, terms, waited in steps:
            if step == start + 1:
                stop.hold()
            set_status(f"step {step:,} of {params.iterations:,}")
            recorder.note(step, terms, waited)
            if due(params.print_freq):
                recorder.report(step)
            trainer.average(step)
            if step == params.iterations and params.optimizer.blend:
                trainer.blend(start_weights, params.optimizer.blend)
                say(f"Averaged the trained weights with {params.optimizer.blend:.0%} of the starting ones")
            try:
                improved = due(params.val_freq) and recorder.validate(step)
                if due(params.vis_freq):
                    recorder.draw(step)
            except NotFiniteError:  # Weights can be finite, and still so large that the layers overflow.
                raise diverged("the predictions are", step) from None
            signal = stop.received()
            if signal or due(params.snap_freq) or improved:
                recorder.save(step)
            if signal:
                say(f"Stopped and saved at step {step}. `dvc repro` continues from there.")
                sys.exit(128 + signal)  # After exit 0, DVC would record the run as finished.


def _steps(
    trainer: Trainer, recorder: Recorder, start: int
) -> Generator[tuple[int, Terms, float], None, None]:
    """Take the optimiser steps from `start` on, lazily: one step for each item that is yielded.

    Yields:
        The number of steps taken so far, the loss's terms, and the seconds spent waiting for the batch.
    """
    batches = recorder.batches
    strategy = trainer.devices.strategy
    for steps in phases(trainer.params, start):
        with feed(batches, strategy, steps) as stream:
            say("Compiling the training step, which can take minutes")
            # Tracing comes before any batch is prefetched. Traced functions are numbered by a counter that
            # every new tensor advances, and XLA's cache finds them only under the same number.
            trainer.trace(example_batch(batches, strategy, steps.start))
            recorder.warm_up_validation()
            for step, (batch, waited) in zip(steps, stream, strict=True):
                yield step + 1, trainer.step(batch, step), waited
