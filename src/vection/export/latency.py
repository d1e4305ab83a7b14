"""Timing an exported file while nothing else of ours is running."""

import platform
import re
import time
from pathlib import Path

import numpy as np

from vection.core.console import counted
from vection.core.tasks import Arrays, Figures, Predict
from vection.models.cpu import cpu_flags

_IDLE_WINDOW_SECONDS = 0.01
"""How long the process is watched for. Linux may count another thread's time in steps of up to this."""
_IDLE_LOAD = 0.1
"""The fraction of one core below which the process is idle. A spinning thread takes all of one."""
_MAX_WAIT_SECONDS = 2
"""A thread that is still busy after this long is no runtime's, and may never stop."""
_BUDGETS = ((3, np.inf), (5, 2), (50, 0.1))
"""Pairs of (runs, seconds). Timing goes on while it has used up neither of a pair."""


def measure_latency(predict: Predict, batch: Arrays) -> Figures:
    """Time predictions of `batch`, once the other threads of this process have stopped working.

    The runtime must have run on a batch of this size before, since its first run is far slower.

    Returns:
        `latencyMs`, the median; `latencySpreadMs`, the interquartile range; and `latencyRuns`, their number.
    """
    _wait_until_idle()
    seconds: list[float] = []
    while any(len(seconds) < runs and sum(seconds) < limit for runs, limit in _BUDGETS):
        start = time.perf_counter()
        predict(batch)
        seconds.append(time.perf_counter() - start)
    low, median, high = (1000 * np.percentile(seconds, [25, 50, 75])).tolist()
    return {
        "latencyMs": round(median, 2),
        "latencySpreadMs": round(high - low, 2),
        "latencyRuns": len(seconds),
    }


def _wait_until_idle() -> None:
    """Sleep until this process uses no CPU time.

    After a prediction, a runtime's threads spin for a while in case more work comes. They would take cores
    from the runtime that is timed next.
    """
    deadline = time.monotonic() + _MAX_WAIT_SECONDS
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(_IDLE_WINDOW_SECONDS)
        if time.process_time() - before < _IDLE_LOAD * _IDLE_WINDOW_SECONDS:
            return


def describe_device(figures: Figures) -> str:
    """Describe the device that an exported file was timed on: a GPU's name, or a number of threads."""
    return figures.get("gpu") or counted(figures["threads"], "thread")


def describe_cpu() -> str:
    """Name this machine's CPU, and say if it has VNNI, the x86 instructions that make int8 fast."""
    description = Path("/proc/cpuinfo")
    named = re.search(r"(?m)^model name\s*: (.+)", description.read_text() if description.exists() else "")
    name = named[1] if named else platform.machine()
    if "sse2" not in cpu_flags():
        return name
    return f"{name}, {'with' if cpu_flags() & {'avx_vnni', 'avx512_vnni'} else 'without'} VNNI"
