"""How long the running stage has taken so far, for `vection compare` to show what a run cost."""

import time

_started = time.monotonic()


def start_stage() -> None:
    """Start the stage's clock."""
    global _started
    _started = time.monotonic()


def stage_seconds() -> int:
    """Give the seconds since the stage started."""
    return round(time.monotonic() - _started)
