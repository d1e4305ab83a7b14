"""The train stage: find out where to start, then step until the end or a request to stop."""

import sys
from collections.abc import Callable
from contextlib import closing, nullcontext

import numpy as np

from vection.core.console import say
from vection.data.batches import Batches
from vection.data.manifest import read_prepared
from vection.metrics.scoring import NotFiniteError
from vection.models.failures import diverged
from vection.params.schema import Params
from vection.training import workspace
from vection.training.feeding import feed
from vection.training.fingerprint import fingerprint
from vection.training.outcome import conclude
from vection.training.recording import Recorder
from vection.training.starting import begin, check_labels, check_rate, new_trainer, origin_of, resume
from vection.training.stopping import stop_requests
from vection.training.trained import publish
from vection.training.trainer import Trainer


def run(params: Params) -> None:
    samples, validation, origin = read_prepared("train"), read_prepared("validation"), origin_of(params)
    trainer = new_trainer(params, origin)
    params, devices = trainer.params, trainer.devices
    check_labels(trainer, samples)
    check_rate(params)
    batches = Batches(params, samples, trainer.loss.labels, trainer.loss.reads)
    model = f"{params.model.name} ({trainer.model.count_params():,} parameters)"
    say(
        f"Training {model} on {samples.describe()}, on {devices.description} in {devices.precision}"
        if params.iterations
        else f"iterations is 0, so {model} is saved as it starts"
    )
    if not devices.chief:
        steps = range(trainer.follow_chief(0), params.iterations)
        with feed(batches, devices.strategy, steps) as stream:
            for step, (batch, _) in zip(steps, stream, strict=True):
                trainer.step(batch, step)
        return

    begun, start_weights = begin(trainer, origin, samples)
    identity = fingerprint(params, devices.precision, origin)
    with workspace.claim(identity) as folder, stop_requests() as stop:
        if not (resumed := resume(trainer, folder)):
            start = f" from {params.resume_from or params.init_from}" if origin else ""
            say(f"Starting afresh{start}: {workspace.why_afresh(identity)}")
        step, history, seen = resumed or begun
        recorder = Recorder(trainer, folder, history, seen, batches, validation)
        with closing(recorder.summaries):
            if not resumed:
                recorder.begin(step, from_weights=origin is not None)
            if trainer.follow_chief(step) < params.iterations:
                _steps(trainer, recorder, step, start_weights, stop)
        publish(folder, recorder.validator.model, conclude(recorder, origin is not None))


def _steps(
    trainer: Trainer,
    recorder: Recorder,
    start: int,
    start_weights: dict[str, np.ndarray],
    stop: Callable[[], int],
) -> None:
    params = trainer.params

    def due(frequency: int) -> bool:
        return step % frequency == 0 or step == params.iterations

    with feed(recorder.batches, trainer.devices.strategy, range(start, params.iterations)) as stream:
        for step, (batch, waited) in enumerate(stream, start + 1):
            with recorder.rehearsing(batch) if step == start + 1 else nullcontext():
                terms = trainer.step(batch, step - 1)
            recorder.note(step, terms, waited)
            if due(params.print_freq):
                recorder.report(step)
            if step == params.iterations and params.optimizer.blend:
                trainer.blend(start_weights, params.optimizer.blend)
                say(f"Averaged the trained weights with {params.optimizer.blend:.0%} of the starting ones")
            try:
                improved = due(params.val_freq) and recorder.validate(step)
                if due(params.vis_freq):
                    recorder.draw(step)
            except NotFiniteError:  # Weights can be finite, and still so large that the layers overflow.
                raise diverged("the predictions are", step) from None
            if (signal := stop()) or due(params.snap_freq) or improved:
                recorder.save(step)
            if signal:
                say(f"Stopped and saved at step {step}. `dvc repro` continues from there.")
                sys.exit(128 + signal)  # After exit 0, DVC would record the run as finished.
