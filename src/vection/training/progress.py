"""Printing a training run's progress, speed and remaining time."""

import time
from datetime import datetime, timedelta

import cv2

from vection.core.console import clock, say, warn
from vection.data.batches import Batches, worker_count

STARVED_FRACTION = 0.2
"""A run that waits for its input for more than this fraction of the time gets a warning."""
NOTICEABLE_SECONDS = 10
"""That warning is held back until the run has waited this long in all."""
_HALF_A_DAY = 12 * 3600
"""In seconds. An end that is further away is shown with its date."""


def input_advice(workers: int) -> str:
    """Return advice on speeding up data loading, given the number of worker processes that it has now."""
    cores = cv2.getNumberOfCPUs()
    if cores > 1 and workers < cores:
        return f"Raise runtime.workers from {workers}, to at most {cores}."
    return "Every core makes examples already. Use more cores, a faster disk, or smaller frames."


class Progress:
    """Measures a run's speed, and prints its progress lines."""

    def __init__(self, batches: Batches) -> None:
        self._params = batches.params
        self._samples = len(batches.samples)
        self._small_steps = batches.small_steps
        self._since: tuple[int, float] | None = None
        self._waited = 0.0
        self._warned = False

    def tick(self, step: int, waited: float) -> None:
        """Note that `step` is done, after waiting `waited` seconds for its batch.

        Speed is measured from the end of the first step, because that step also compiles.
        """
        self._waited += waited if self._since else 0
        self._since = self._since or (step, time.monotonic())

    def report(self, step: int, loss: float, elapsed: float) -> None:
        """Print a progress line, and warn once if training spends much time waiting for input."""
        total = self._params.iterations
        batch = self._params.batch_size
        parts = [f"step {step:>{len(str(total))}}/{total}", f"epoch {step * batch / self._samples:.2f}"]
        parts += [f"loss {loss:#.4g}", f"{clock(elapsed)} elapsed"]
        if self._since and step > self._since[0]:
            first_step, started = self._since
            seconds = time.monotonic() - started
            pace = seconds / (step - first_step)
            left = seconds * self._work(step, total) / self._work(first_step, step)
            time_format = "%H:%M" if left < _HALF_A_DAY else "%d %b %H:%M"
            end = (datetime.now() + timedelta(seconds=left)).strftime(time_format)
            parts += [f"{batch / pace:.1f} examples/s", f"{clock(left)} left", f"ends {end}"]
        say("  ".join(parts))
        spent = time.monotonic() - self._since[1] if self._since else 0
        if not self._warned and self._waited > max(STARVED_FRACTION * spent, NOTICEABLE_SECONDS):
            self._warned = True
            advice = input_advice(worker_count(self._params))
            warn(f"training waits for its input {self._waited / spent:.0%} of the time. {advice}")

    def _work(self, start: int, end: int) -> float:
        """Count the steps from `start` to `end`, weighting one on small frames by its share of the pixels."""
        small = max(min(end, self._small_steps) - start, 0)
        return end - start - small + small * self._params.augment.small_start.scale**2
