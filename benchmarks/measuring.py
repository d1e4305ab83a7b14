"""Measuring time and memory, for the other benchmarks."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from timeit import repeat

import psutil


def seconds(*works: Callable[[], object], turns: int) -> list[float]:
    """Time several functions in turn, and return each one's fastest run in seconds.

    Other load on the machine only adds time, and taking turns lets it fall on all of them alike.
    """
    # A turn is three runs, because the threads of the turn before may still be spinning in the first.
    times = [[min(repeat(work, number=1, repeat=3)) for work in works] for _ in range(turns)]
    return [min(own) for own in zip(*times, strict=True)]


def cost(*command: object, folder: Path) -> dict[str, float]:
    """Run a command in `folder`, and measure its wall time and peak resident memory. It needs Linux."""
    start = time.perf_counter()
    peak = 0
    process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
    # getrusage would count this process's own memory, which a child inherits until it starts.
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
        peak = int(status.split()[0]) if status else peak
        time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return {"Seconds": time.perf_counter() - start, "Peak MiB": peak / 1024}
