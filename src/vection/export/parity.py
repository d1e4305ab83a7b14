"""The batches that an export is checked on, and the measurement of the accuracy that it loses."""

import math

import numpy as np

from vection.core.tasks import TASKS, Arrays, Predict
from vection.evaluation.export_samples import MAX_SIDE, inputs_within_limit
from vection.export.formats import FormatError
from vection.metrics.scoring import summarise
from vection.metrics.tasks import SCORES, headline
from vection.runtime.rescaling import at_size, fit_within, resize_inputs

MAX_COMPARED = 4
"""The most samples on which an export's answers are compared with the model's."""
ODD_SIZE = (131, 97)
"""A portrait (height, width) of two primes, which exposes a converter's faults in padding and resizing."""


def few_of(samples: list[Arrays]) -> list[Arrays]:
    """Keep at most `MAX_COMPARED` samples, evenly spaced."""
    step = math.ceil(len(samples) / MAX_COMPARED)
    return samples[::step]


def batches_at(task: str, samples: list[Arrays], size: tuple[int, int] | None) -> list[Arrays]:
    """Make a batch of each sample's inputs, at (height, width) `size`; or with None, at its own size."""
    resized = (resize_inputs(task, s, size) if size else inputs_within_limit(task, s) for s in samples)
    return [{name: np.asarray(values)[None] for name, values in inputs.items()} for inputs in resized]


def working_at(task: str, predict: Predict, size: tuple[int, int] | None) -> Predict:
    """Wrap a predictor so that it runs on each sample resized to `size`, or with None to fit `MAX_SIDE`."""

    def rescaled(sample: Arrays) -> Arrays:
        return at_size(task, predict, size or fit_within(sample[TASKS[task].frames[0]], MAX_SIDE))(sample)

    return rescaled


def check_batches(task: str, samples: list[Arrays], size: tuple[int, int]) -> list[Arrays]:
    """Make the batches that exports are checked on.

    The first are each sample at `size`, which every format takes. The rest are for the formats that take any
    size: each sample at its own size, and a batch of two at `ODD_SIZE`.
    """
    first, last = (resize_inputs(task, samples[index], ODD_SIZE) for index in (0, -1))
    flipped = {name: values[::-1] if values.ndim else values for name, values in last.items()}
    pair = {name: np.stack([first[name], flipped[name]]) for name in first}
    return [*batches_at(task, samples, size), *batches_at(task, samples, None), pair]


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
        raise FormatError(
            file,
            f"raises {name} from {before.get(name)} to {after.get(name)}, by more than "
            f"export.maxLoss ({allowed})",
            "Allow more, or take this format out of export.formats.",
        )
    return {name: after[name], f"{name}Float32": before[name]}
