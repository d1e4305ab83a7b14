"""Timing the running pipeline stage, so that `vection compare` can show what a run cost."""

import time

_started = time.monotonic()


def start_stage() -> None:
    """Start the stage's clock."""
    global _started
    _started = time.monotonic()


def stage_seconds() -> int:
    """Return the whole seconds since the running pipeline stage started."""
    return round(time.monotonic() - _started)
