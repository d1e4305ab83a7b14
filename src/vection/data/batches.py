"""A run's training examples and batches.

Example number n depends on the seed and on n, and on nothing else. So a run resumes exactly, and any number
of worker processes makes the same batches.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property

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
"""The most workers that `runtime.workers: auto` starts. Each takes a few hundred megabytes."""
FEW_EXAMPLES = 1000
"""A run with fewer examples would not win back the seconds that workers take to start."""
ECHO_GAP = 48
"""With `augment.echo`, a batch's samples return after this many steps. Many numbers of workers divide it."""

keep_freed_pages()  # On import, so that each worker does it too.


def worker_count(params: Params) -> int:
    """Decide how many worker processes make training examples. 0 means that a thread makes them."""
    count = params.runtime.workers
    if count == "auto":
        few = params.iterations * params.batch_size < FEW_EXAMPLES
        count = 0 if few or cv2.getNumberOfCPUs() == 1 else min(cv2.getNumberOfCPUs(), MAX_WORKERS)
    if count and params.augment.echo > 1:
        # Workers take the steps in turn, and an echo must come to the one that holds its samples.
        return max(divisor for divisor in range(1, count + 1) if ECHO_GAP % divisor == 0)
    return count


def small_steps(params: Params) -> int:
    """Count the steps at the start of a run that train on smaller frames, as `augment.smallStart` asks."""
    return round(params.augment.small_start.until * params.iterations)


def phases(params: Params, start: int) -> list[range]:
    """Split the remaining training steps into ranges that each use one frame size: small, and then full."""
    growth = max(start, small_steps(params))
    return [steps for steps in (range(start, growth), range(growth, params.iterations)) if steps]


@dataclass(frozen=True)
class Batches:
    """The augmented examples that a run draws from `samples`, by their position in the run.

    Attributes:
        labels: whether the loss needs truth, as in `Loss.labels`.
        reads: the arrays that the loss reads, as in `Loss.reads`. Others need not be made.
        small_steps: how many steps at the start have smaller frames.
    """

    params: Params
    samples: Manifest
    labels: str = "all"
    reads: tuple[str, ...] | None = None
    small_steps: int = 0
    _kept: dict[int, tuple[tuple[int, float], Arrays]] = field(default_factory=dict, init=False, repr=False)
    """The samples that will be echoed, each with its index and scale, by their place in the gap."""

    def example(self, position: int) -> Arrays:
        """Load and augment the run's example number `position`, which counts from 0."""
        index = self._index(position)
        source = self.samples.row(index)["source"].split(":", 1)[-1]
        augment = self.params.augment.of_format(source)
        scale = 1.0
        if position < self.small_steps * self.params.batch_size:
            scale = augment.small_start.scale
            augment = augment.model_copy(update={"crop": tuple(round(side * scale) for side in augment.crop)})
        rng = np.random.default_rng([self.params.seed, 1, position])
        sample = as_targets(self._load(position, scale), rng)
        params = self.params.model_copy(update={"augment": augment})
        return DATA[params.task].example(sample, rng, params, self.reads)

    def stacked(self, positions: range) -> Arrays:
        """Make the training examples with these numbers, and stack them into a batch."""
        examples = [self.example(position) for position in positions]
        return {name: np.stack([example[name] for example in examples]) for name in examples[0]}

    def positions(self, step: int) -> range:
        """Give the positions of the examples in the batch of `step`, which counts from 0."""
        return range(step * self.params.batch_size, (step + 1) * self.params.batch_size)

    def ids(self, step: int) -> list[str]:
        """List the ids of the samples in the batch of training step `step`."""
        return [self.samples.row(self._index(position))["id"] for position in self.positions(step)]

    def stream(self, steps: range, part: slice = slice(None)) -> AbstractContextManager[Iterator[Arrays]]:
        """Return a context manager that gives an iterator over the training batches of `steps`.

        Any worker processes make the batches ahead of their use, and end with the `with` block.

        Args:
            steps: must all have one frame size; see `phases`.
            part: the examples of each batch that this machine trains on.
        """

        def positions(step: int) -> range:
            return self.positions(step)[part]

        if workers := worker_count(self.params):
            return in_workers(self.example, steps, positions, workers)
        return nullcontext(self.stacked(positions(step)) for step in steps)

    def _index(self, position: int) -> int:
        """Find which sample the example at `position` is made from.

        With `augment.echo`, each `ECHO_GAP` batches of samples are gone through that many times before
        the next are drawn. This is data echoing (Choi et al. 2019).
        """
        gap = ECHO_GAP * self.params.batch_size
        passes, place = divmod(position, gap)
        return self._sampler[passes // self.params.augment.echo * gap + place]

    def _load(self, position: int, scale: float) -> Arrays:
        """Read or draw the sample of the example at `position`, unless it is an echo of one in memory."""
        index = self._index(position)
        place = position % (ECHO_GAP * self.params.batch_size)
        key, sample = self._kept.get(place, (None, {}))
        if key != (index, scale):
            sample = self.samples.load(index, self.labels == "all", scale)
            if self.params.augment.echo > 1:
                self._kept[place] = ((index, scale), sample)
        return sample

    @cached_property
    def _sampler(self) -> Sampler:
        """The map from the number of a draw to the index of its sample."""
        table = self.samples.table
        levels = [table["source"].to_numpy(), *DATA[self.params.task].balance(table, self.params)]
        return Sampler(strata(table["weight"].to_numpy(), levels), self.params.seed)
