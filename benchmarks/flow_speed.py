"""Time this tree's pretrained flow beside another checkout's, and beside OpenCV's DIS-medium.

Run `python -m benchmarks.flow_speed OTHER_CHECKOUT` on an idle machine.
"""

import argparse
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from vection.data.flow.synthetic.scenes import scene

SIZE = (436, 1024)
"""The height and width of Sintel's frames."""
MAX_SPEED_PX = 40
METHODS = ("First answer", "Default", "Fast", "DIS-medium")
"""The first includes loading the model, but not importing the libraries."""

# Each checkout runs this in a process of its own, so it uses only the public interface.
_WORKER = """
import sys, time, timeit
import cv2, numpy, vection

frames, threads = numpy.load(sys.argv[1]), int(sys.argv[2])
clock = getattr(time, sys.argv[3])
cv2.setNumThreads(threads)
default, fast = (vection.load(fast=fast, device="cpu", threads=threads) for fast in (False, True))
dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
methods = {
    "First answer": lambda: vection.load(device="cpu", threads=threads)(*frames),
    "Default": lambda: default(*frames),
    "Fast": lambda: fast(*frames),
    "DIS-medium": lambda: dis.calc(*(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames), None),
}
for line in sys.stdin:
    runs = 1 if line.startswith("First") else 3
    print(min(timeit.repeat(methods[line.strip()], timer=clock, number=1, repeat=runs)), flush=True)
"""


def _seconds(worker: subprocess.Popen, method: str) -> float:
    """Ask a worker process to time one of `METHODS`, and wait for its answer."""
    assert worker.stdin and worker.stdout
    print(method, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def side_by_side(other: Path, threads: int, turns: int, clock: str) -> pd.DataFrame:
    """Tabulate each method's least milliseconds here and in `other`, which take turns, and their ratio."""
    checkouts = {"Other": other.resolve(), "This": Path(__file__).resolve().parents[1]}
    pair = scene(0, SIZE, MAX_SPEED_PX)
    table = pd.DataFrame(np.inf, list(METHODS), list(checkouts))
    with TemporaryDirectory() as folder, ExitStack() as stack:
        frames = Path(folder, "frames.npy")
        np.save(frames, [pair["frame1"], pair["frame2"]])
        workers = {}
        for name, checkout in checkouts.items():
            command = [sys.executable, "-c", _WORKER, str(frames), str(threads), clock]
            environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
            worker = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
            )
            workers[name] = stack.enter_context(worker)
        for method in METHODS * turns:
            for name, worker in workers.items():
                table.loc[method, name] = min(table.loc[method, name], 1000 * _seconds(worker, method))
    return table.assign(Ratio=table["This"] / table["Other"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.flow_speed", description=__doc__)
    parser.add_argument("other", type=Path, help="the root of another checkout of vection")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, as on a busy machine")
    given = parser.parse_args()
    if not (given.other / "src/vection").is_dir():
        parser.error(f"{given.other} has no src/vection")
    clock = "process_time" if given.cpu_time else "perf_counter"
    tables = {count: side_by_side(given.other, count, given.turns, clock) for count in given.threads}
    print(pd.concat(tables, names=["Threads", "ms"]).round(2).to_string())
