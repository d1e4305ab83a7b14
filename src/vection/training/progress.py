"""The progress line."""

import time
from datetime import datetime, timedelta

from vection.params.schema import Params


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


class Progress:
    def __init__(self, params: Params, samples: int) -> None:
        self._params, self._samples = params, samples
        self._since: tuple[int, float] | None = None

    def tick(self, step: int) -> None:
        """Speed is measured from the end of the first step, which also compiles."""
        self._since = self._since or (step, time.monotonic())

    def line(self, step: int, loss: float, elapsed: float) -> str:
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
        return "  ".join(parts)
