"""Reacting to Ctrl-C and SIGTERM while a run trains."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StopRequests:
    """Remembers a request to stop, so that the training loop can save before it exits."""

    def __init__(self) -> None:
        self._received = 0
        self._parent = os.getppid()

    def hold(self) -> None:
        """Make Ctrl-C and SIGTERM record a request to stop training, instead of exiting at once.

        `received` reports the request.
        """
        for number in _SIGNALS:
            signal.signal(number, self._remember)

    def received(self) -> int:
        """Give the number of the signal that asks the run to stop, or 0 if there is none."""
        # `dvc` does not pass on the signal that ends it, so its trainer has to notice by itself.
        orphaned = "DVC_STAGE" in os.environ and os.getppid() != self._parent
        return self._received or (signal.SIGTERM if orphaned else 0)

    def _remember(self, number: int, frame: FrameType | None) -> None:
        self._received = number


@contextmanager
def stop_requests() -> Iterator[StopRequests]:
    """Take over Ctrl-C and SIGTERM for the `with` block.

    Until `hold` is called there is nothing new to save, so either signal ends the process at once. Python's
    own handling of Ctrl-C would wait for the step to be compiled, which can take minutes.
    """
    before = {number: signal.signal(number, signal.SIG_DFL) for number in _SIGNALS}
    try:
        yield StopRequests()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
