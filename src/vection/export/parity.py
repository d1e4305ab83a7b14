"""The batches that an export is checked on, and the measurement of its error and latency."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import TASKS, Arrays, Predict
from vection.formats.files import require
from vection.metrics.scoring import summarise
from vection.metrics.tasks import SCORES, headline
from vection.runtime.rescaling import fit_within, resize_inputs

MAX_SIDE = 1280
"""Larger evaluation frames are shrunk for the check, to bound its memory."""
ODD_SIZE = (131, 97)
"""A portrait (height, width) of two primes, which exposes a converter's faults in padding and resizing."""
_MAX_TIMED_RUNS = 5
_MAX_TIMING_SECONDS = 2


def read_check_samples(path: Path) -> list[Arrays]:
    """Read the samples that the evaluate stage saved for checking exports."""
    samples: dict[str, Arrays] = defaultdict(dict)
    with np.load(require(path), allow_pickle=False) as archive:
        for key in archive:
            index, name = key.split("/")
            samples[index][name] = archive[key]
    return list(samples.values())


def check_batches(task: str, samples: list[Arrays], size: tuple[int, int]) -> list[Arrays]:
    """Make the batches that exports are checked on.

    The first are each sample at `size`, which every format takes. The rest are for the formats that take any
    size: each sample at its own size, and a batch of two at `ODD_SIZE`.
    """
    image = TASKS[task].frames[0]
    groups = [[resize_inputs(task, sample, size)] for sample in samples]
    groups += [[resize_inputs(task, sample, fit_within(sample[image], MAX_SIDE))] for sample in samples]
    first, last = (resize_inputs(task, samples[index], ODD_SIZE) for index in (0, -1))
    groups.append([first, {name: values[::-1] if values.ndim else values for name, values in last.items()}])
    return [{name: np.stack([sample[name] for sample in group]) for name in group[0]} for group in groups]


def check_cost(
    task: str, file: str, samples: list[Arrays], model: Predict, reduced: Predict, allowed: float
) -> dict[str, float]:
    """Raise an error if a reduced-precision export adds more than the `allowed` fraction to the error.

    Such an export cannot agree with the model exactly, so it is judged against the truth instead.

    Returns:
        The task's headline figure for the export, and for the float32 model.
    """
    measure = SCORES[task].measure
    before, after = (
        summarise(task, [measure(s, predict(s), predict) for s in samples]) for predict in (model, reduced)
    )
    name = headline(task, before) or ""
    if not after.get(name, np.inf) <= before.get(name, 0) * (1 + allowed):
        raise VectionError(
            f"{file} raises {name} from {before.get(name)} to {after.get(name)}, by more than "
            f"export.maxLoss ({allowed}). Nothing was exported. Allow more, or take this format out of "
            "export.formats."
        )
    return {name: after[name], f"{name}Float32": before[name]}


def latency(predict: Predict, batch: Arrays) -> float:
    """Time up to five predictions of a runtime that is already warm, and return the median milliseconds."""
    times: list[float] = []
    while len(times) < _MAX_TIMED_RUNS and sum(times) < _MAX_TIMING_SECONDS:
        start = time.perf_counter()
        predict(batch)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))
