"""Predicting on small samples in batches, since one at a time they cost mostly overhead."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import numpy as np

from vection.core.tasks import TASKS, Arrays, Predict, one_at_a_time
from vection.data.manifest import Manifest
from vection.metrics.tasks import SCORES

BATCH_PIXELS = 2**18
"""The most pixels in a batch of several samples. It needs less memory than one ordinary frame does."""


def in_batches(
    task: str, predict_batch: Predict, samples: Iterable[Arrays]
) -> Iterator[tuple[Arrays, Arrays]]:
    """Yield each sample with its prediction, in order. Neighbours of equal size share a batch."""
    inputs = TASKS[task].inputs
    frame = TASKS[task].frames[0]
    for size, same_size in groupby(samples, lambda sample: sample[frame].shape[:2]):
        while batch := list(islice(same_size, max(1, BATCH_PIXELS // math.prod(size)))):
            outputs = predict_batch({name: np.stack([sample[name] for sample in batch]) for name in inputs})
            for index, sample in enumerate(batch):
                yield sample, {name: values[index] for name, values in outputs.items()}


def measure_in_batches(samples: Manifest, predict_batch: Predict) -> list[dict[str, float]]:
    """Predict on every sample, and return each one's figures."""
    task = samples.task
    predict = one_at_a_time(samples.task, predict_batch)
    predicted = in_batches(task, predict_batch, map(samples.load, range(len(samples))))
    return [SCORES[task].measure(sample, prediction, predict) for sample, prediction in predicted]
