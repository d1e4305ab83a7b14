"""Timing a few training steps, to estimate how long the whole run would take."""

import math
import resource
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tensorflow as tf

from vection.core.console import VectionError, say
from vection.data.batches import Batches, worker_count
from vection.data.dataset_format import is_empty
from vection.data.downloads import missing
from vection.data.manifest import Manifest
from vection.data.preparing import prepare
from vection.params.data import DataParams
from vection.params.schema import Params
from vection.training.feeding import feed
from vection.training.starting import new_trainer, origin_of
from vection.training.trainer import read_terms
from vection.training.validation import Validator

SAMPLES = 256
"""How many of a dataset's samples are read."""
STEP_SECONDS = 12
"""For how long training steps are timed."""
INPUT_SECONDS = 4
"""For how long the input pipeline is timed alone."""
WARM_UP_EXAMPLES = 100
"""How many examples each worker makes before it is timed. The first ones fill its caches."""
CPU_PIXELS = 2**19
"""The most pixels in a batch that is timed on a CPU. More could take minutes a step, and all the memory."""


def dry_run(params: Params) -> dict[str, Any]:
    """Time a few training steps, and estimate the time and memory of the whole run.

    Returns:
        What `vection check --json` prints. `peakMemory` is in bytes, and is the GPU's if there is one.
            `seconds` includes compiling and validating.
    """
    if params.runtime.devices == "cluster":
        raise VectionError(
            "params.yaml: a dry run is on one machine. Set runtime.devices to auto or gpus for it."
        )
    origin = None
    with suppress(VectionError):  # Starting weights that do not exist yet do not affect the timing.
        origin = origin_of(params)
    tried = _batch_to_try(params)
    workers = worker_count(params)
    scale = params.batch_size / tried
    runtime = params.runtime.model_copy(update={"workers": workers})
    trainer = new_trainer(params.model_copy(update={"batch_size": tried, "runtime": runtime}), origin)
    with TemporaryDirectory() as scratch:
        samples, described = _samples(params, Path(scratch))
        batches = Batches(trainer.params, samples, trainer.loss.labels, trainer.loss.reads)
        with feed(batches, trainer.devices.strategy, range(10**9)) as stream:
            deadline = time.perf_counter() + 5 * INPUT_SECONDS
            for _ in range(WARM_UP_EXAMPLES * max(workers, 1) // tried + 1):
                batch = next(stream)[0]
                if time.perf_counter() > deadline:
                    break
            per_batch = _mean_seconds(lambda: next(stream), INPUT_SECONDS, least=2 * workers)

            say("Compiling the training step, which can take minutes")
            before = _peak_memory()
            first = _mean_seconds(lambda: read_terms([trainer.step(batch, 0)]))
            per_step = _mean_seconds(lambda: read_terms([trainer.step(batch, 0)]), STEP_SECONDS / 3)
            # On a CPU, the step and the input pipeline compete for cores, so they are also timed together.
            # That is skipped for a very slow step, beside which the input costs almost nothing.
            together = per_step
            if per_step < STEP_SECONDS / 3:
                together = _mean_seconds(
                    lambda: read_terms([trainer.step(next(stream)[0], 0)]), STEP_SECONDS, least=3
                )
            memory = before + scale * (_peak_memory() - before)

        validator = Validator(trainer, samples.spread(min(trainer.replica_batch_size, 4)))
        first += _mean_seconds(lambda: validator.figures(0))
        per_sample = _mean_seconds(lambda: validator.figures(0)) / len(validator.samples)
    validating = (
        per_sample * params.runtime.validation_samples * math.ceil(params.iterations / params.val_freq)
    )
    return {
        "device": trainer.devices.description,
        "precision": trainer.devices.precision,
        "data": described,
        "workers": workers,
        "batchTried": tried,
        "stepsPerSecond": float(f"{1 / (scale * per_step):.4g}"),
        "inputPerSecond": round(tried / per_batch, 2),
        "peakMemory": max(round(memory), _peak_memory()),
        "seconds": round(first + params.iterations * scale * max(together, per_batch) + validating),
    }


def _batch_to_try(params: Params) -> int:
    """Choose the batch size for a timing trial: the run's own, or less if a CPU would be too slow."""
    if tf.config.list_physical_devices("GPU") or params.runtime.devices not in ("auto", "cpu"):
        return params.batch_size
    return min(params.batch_size, max(2, CPU_PIXELS // math.prod(params.augment.crop)))


def _samples(params: Params, scratch: Path) -> tuple[Manifest, str]:
    """Prepare a few samples to time the run on, and say where they come from.

    They are from the run's own dataset. If that is absent, they are synthetic scenes of the crop's size.
    """
    data = params.data
    if data.only_synthetic:
        few = data.synthetic.model_copy(update={"scenes": min(data.synthetic.scenes, SAMPLES), "routes": 1})
        return prepare(params.task, data.model_copy(update={"synthetic": few}), scratch), "synthetic"
    if data.path.exists() and not is_empty(data.path) and not missing(params.task, data):
        samples = prepare(params.task, data, scratch, limit=SAMPLES)
        return samples, f"{samples.name} in {data.path}"
    shaped = data.synthetic.model_copy(update={"scenes": SAMPLES, "routes": 1, "size": params.augment.crop})
    samples = prepare(params.task, DataParams().model_copy(update={"synthetic": shaped}), scratch)
    return samples, f"synthetic, since {data.path} lacks the data; files may be quicker or slower to read"


def _mean_seconds(work: Callable[[], object], seconds: float = 0, least: int = 1) -> float:
    """Call `work` for about `seconds` and at least `least` times, and return its mean duration."""
    start = time.perf_counter()
    count = 0
    while count < max(least, 1) or time.perf_counter() - start < seconds:
        work()
        count += 1
    return (time.perf_counter() - start) / count


def _peak_memory() -> int:
    """Return the most bytes used so far on any GPU, or by this process if there is no GPU."""
    if gpus := tf.config.list_logical_devices("GPU"):
        return max(tf.config.experimental.get_memory_info(gpu.name)["peak"] for gpu in gpus)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
