"""Clocks and memory gauges."""

import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import psutil


def seconds(work: Callable[[], object], runs: int = 5) -> float:
    """The median, after one run to warm up."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def cost(*command: object, folder: Path) -> dict[str, float]:
    """A command's wall time and peak resident memory. Linux only."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
    # getrusage would count this process's own memory, which a child inherits until it starts.
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
        peak = int(status.split()[0]) if status else peak
        time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return {"Seconds": time.perf_counter() - start, "Peak MiB": peak / 1024}
