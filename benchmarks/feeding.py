"""The input pipeline's throughput by number of workers: `python -m benchmarks.feeding FLYINGCHAIRS`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import cv2

from vection.data.batches import Batches
from vection.data.preparing import prepare
from vection.params.recipes import load_recipe

BATCHES = 40


def per_second(folder: Path, workers: int) -> float:
    """Measure how many of RAFT's training examples this many workers deliver in a second."""
    changes = {"data": {"path": folder, "validationShare": 0}, "runtime": {"workers": workers}}
    params = load_recipe("raft", None).changed(changes).params
    with TemporaryDirectory() as scratch:
        samples = prepare(params.task, params.data, Path(scratch), limit=200)
        with Batches(params, samples, reads=("flow",)).stream(range(10**9)) as stream:
            _starting, *runs = repeat(lambda: next(stream), number=BATCHES, repeat=4)
    return BATCHES * params.batch_size / min(runs)


if __name__ == "__main__":
    cv2.setNumThreads(0)  # As in a worker.
    for count in (0, 1, 2):
        print(f"{count} workers: {per_second(Path(sys.argv[1]), count):.0f} examples/s")
