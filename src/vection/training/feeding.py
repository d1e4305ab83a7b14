"""Keeping the next batches ready on the devices."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import tensorflow as tf

from vection.core.tasks import Arrays
from vection.data.batches import Batches
from vection.models.loss import Batch

PREFETCHED = 2
"""How many batches wait on the devices."""


@contextmanager
def feed(
    batches: Batches, strategy: tf.distribute.Strategy, steps: range
) -> Iterator[Iterator[tuple[Batch, float]]]:
    """Copy batches to the devices ahead of their use. In a cluster, each machine makes only its own part.

    Yields:
        An iterator that gives, for each of `steps`, its batch and the seconds that it was waited for.
    """
    size = batches.params.batch_size // strategy.num_replicas_in_sync
    replicas = _local_replicas(strategy)
    part = slice(replicas[0] * size, (replicas[-1] + 1) * size)
    # The workers end before the thread is joined, so the thread is never left waiting for them.
    with ThreadPoolExecutor(1) as thread, batches.stream(steps, part) as stream:

        def prefetched() -> Iterator[tuple[Batch, float]]:
            def fetch() -> Batch:
                return _distribute(next(stream), strategy, size, replicas)

            coming = deque(thread.submit(fetch) for _ in steps[:PREFETCHED])
            for step in steps:
                asked = time.monotonic()
                batch = coming.popleft().result()
                if step + PREFETCHED in steps:
                    coming.append(thread.submit(fetch))
                yield batch, time.monotonic() - asked

        yield prefetched()


def example_batch(batches: Batches, strategy: tf.distribute.Strategy, step: int) -> Batch:
    """Make a dummy batch on the devices, shaped like that of `step`, for tracing the training step."""
    size = batches.params.batch_size // strategy.num_replicas_in_sync
    replicas = _local_replicas(strategy)
    example = batches.example(batches.positions(step)[0])
    arrays = {name: np.stack([values] * (size * len(replicas))) for name, values in example.items()}
    return _distribute(arrays, strategy, size, replicas)


def _local_replicas(strategy: tf.distribute.Strategy) -> list[int]:
    """List the numbers of the model's replicas that run on this machine."""
    numbered = strategy.experimental_distribute_values_from_function(lambda own: own.replica_id_in_sync_group)
    return [int(number) for number in strategy.experimental_local_results(numbered)]


def _distribute(arrays: Arrays, strategy: tf.distribute.Strategy, size: int, replicas: list[int]) -> Batch:
    """Split a batch among this machine's `replicas`, copying `size` examples to each one's device."""
    devices = strategy.extended.worker_devices if tf.distribute.get_strategy() is not strategy else [None]

    def part_of(replica: tf.distribute.experimental.ValueContext) -> Batch:
        index = replicas.index(replica.replica_id_in_sync_group)
        with tf.device(devices[index]):  # `identity` is what copies a constant to the GPU.
            return {name: tf.identity(x[index * size :][:size]) for name, x in arrays.items()}

    return strategy.experimental_distribute_values_from_function(part_of)
