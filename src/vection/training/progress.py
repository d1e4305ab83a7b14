"""The progress line."""

import time
from datetime import datetime, timedelta

import cv2

from vection.core.console import clock, say, warn
from vection.data.batches import Batches, worker_count

STARVED, NOTICEABLE = 0.2, 10
"""Waiting for input is worth a warning from this share of the time, and from so many seconds."""


def input_advice(workers: int) -> str:
    if workers < (cores := cv2.getNumberOfCPUs()) > 1:
        return f"Raise runtime.workers from {workers}, to at most {cores}."
    return "Every core makes examples already. Use more cores, a faster disk, or smaller frames."


class Progress:
    def __init__(self, batches: Batches) -> None:
        self._params, self._samples = batches.params, len(batches.samples)
        self._since: tuple[int, float] | None = None
        self._waited, self._warned = 0.0, False

    def tick(self, step: int, waited: float) -> None:
        """Speed is measured from the end of the first step, which also compiles."""
        self._waited += waited if self._since else 0
        self._since = self._since or (step, time.monotonic())

    def report(self, step: int, loss: float, elapsed: float) -> None:
        total, batch = self._params.iterations, self._params.batch_size
        parts = [f"step {step:>{len(str(total))}}/{total}", f"epoch {step * batch / self._samples:.2f}"]
        parts += [f"loss {loss:#.4g}", f"{clock(elapsed)} elapsed"]
        if self._since and step > self._since[0]:
            pace = (time.monotonic() - self._since[1]) / (step - self._since[0])
            left = pace * (total - step)
            end = (datetime.now() + timedelta(seconds=left)).strftime(
                "%H:%M" if left < 43_200 else "%d %b %H:%M"
            )
            parts += [f"{batch / pace:.1f} examples/s", f"{clock(left)} left", f"ends {end}"]
        say("  ".join(parts))
        spent = time.monotonic() - self._since[1] if self._since else 0
        if not self._warned and self._waited > max(STARVED * spent, NOTICEABLE):
            self._warned = True
            advice = input_advice(worker_count(self._params))
            warn(f"training waits for its input {self._waited / spent:.0%} of the time. {advice}")
