"""Noticing that a run should save and stop."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def stop_requests() -> Iterator[Callable[[], int]]:
    """Hold back Ctrl-C and SIGTERM. Gives a function that returns the signal received, or 0."""
    received: list[int] = []
    parent = os.getppid()

    def note(number: int, frame: FrameType | None) -> None:
        received.append(number)

    def requested() -> int:
        # `dvc` does not pass on the signal that ends it, so its trainer has to notice by itself.
        orphaned = "DVC_STAGE" in os.environ and os.getppid() != parent
        return received[0] if received else signal.SIGTERM * orphaned

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requested
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
