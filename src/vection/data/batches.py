"""A run's examples. Example n depends on the seed and on n, and on nothing else.

So a run resumes exactly, and any number of worker processes makes the same batches.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import cv2
import numpy as np

from vection.core.memory import keep_freed_pages
from vection.core.tasks import Arrays
from vection.data.manifest import Manifest
from vection.data.model_labels import as_targets
from vection.data.sampling import Sampler, strata
from vection.data.tasks import DATA
from vection.data.workers import in_workers
from vection.params.schema import Params

MAX_WORKERS = 32
"""Of `auto`. Each takes a few hundred megabytes."""
FEW_EXAMPLES = 1000
"""A run with fewer would not win back the seconds that workers take to start."""

keep_freed_pages()  # Here, so that each worker does it too.


def worker_count(params: Params) -> int:
    """How many processes make the examples. With none, a thread of the trainer's does."""
    if params.runtime.workers != "auto":
        return params.runtime.workers
    few = params.iterations * params.batch_size < FEW_EXAMPLES
    return 0 if few or cv2.getNumberOfCPUs() == 1 else min(cv2.getNumberOfCPUs(), MAX_WORKERS)


@dataclass(frozen=True)
class Batches:
    """
    Attributes:
        labels, reads: as in `Loss`.
    """

    params: Params
    samples: Manifest
    labels: str = "all"
    reads: tuple[str, ...] | None = None

    def example(self, position: int) -> Arrays:
        row = self.samples.row(index := self._sampler[position])
        rng = np.random.default_rng([self.params.seed, 1, position])
        sample = as_targets(self.samples.load(index, self.labels == "all"), rng)
        augment = self.params.augment.of_format(row["source"].split(":", 1)[-1])
        params = self.params.model_copy(update={"augment": augment})
        return DATA[params.task].example(sample, rng, params, self.reads)

    def stacked(self, positions: range) -> Arrays:
        examples = [self.example(position) for position in positions]
        return {name: np.stack([example[name] for example in examples]) for name in examples[0]}

    def positions(self, step: int) -> range:
        """Of the batch at `step`, counted from 0."""
        return range(step * self.params.batch_size, (step + 1) * self.params.batch_size)

    def ids(self, step: int) -> list[str]:
        return [self.samples.row(self._sampler[position])["id"] for position in self.positions(step)]

    def stream(self, start: int, part: slice = slice(None)) -> AbstractContextManager[Iterator[Arrays]]:
        """This `part` of each step's batch, from step `start` on. The workers end with the block."""
        parts = (self.positions(step)[part] for step in count(start))
        if not (workers := worker_count(self.params)):
            return nullcontext(map(self.stacked, parts))
        return in_workers(self.example, parts, len(self.positions(0)[part]), workers)

    @cached_property
    def _sampler(self) -> Sampler:
        table = self.samples.table
        levels = [table["source"].to_numpy(), *DATA[self.params.task].balance(table, self.params)]
        return Sampler(strata(table["weight"].to_numpy(), levels), self.params.seed)
