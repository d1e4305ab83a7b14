"""What an export is checked on, and what it costs in error and in time."""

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
"""Upright, and divisible by nothing: where a converter's padding and rounding of sizes go wrong."""


def read_check_samples(path: Path) -> list[Arrays]:
    samples: dict[str, Arrays] = defaultdict(dict)
    with np.load(require(path), allow_pickle=False) as archive:
        for key in archive:
            index, name = key.split("/")
            samples[index][name] = archive[key]
    return list(samples.values())


def check_batches(task: str, samples: list[Arrays], size: tuple[int, int]) -> list[Arrays]:
    """Each sample at `size`, which every format takes; then what only some do.

    That is each sample at its own size; and, since those may all be alike, a batch of two at `ODD_SIZE`.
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
    """Reduced precision cannot agree exactly, so it is judged by what it adds to the error."""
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
    """The median of up to five runs, in milliseconds. The parity check has warmed the runtime up."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        start = time.perf_counter()
        predict(batch)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))
