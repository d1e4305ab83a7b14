"""The CPU time to read and augment one training example: `python -m benchmarks.examples FLYINGCHAIRS`."""

import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import cv2

from vection.data.batches import Batches
from vection.data.preparing import prepare
from vection.params.recipes import load_recipe

EXAMPLES = 200


def milliseconds(recipe: str, folder: Path) -> float:
    """Measure the CPU time that one training example of a recipe takes, on the dataset in `folder`."""
    params = load_recipe(recipe, None).changed({"data": {"path": folder, "validationShare": 0}}).params
    with TemporaryDirectory() as scratch:
        samples = prepare(params.task, params.data, Path(scratch), limit=EXAMPLES)
        batches = Batches(params, samples, reads=("flow",))
        positions = count()
        runs = repeat(lambda: batches.example(next(positions)), timer=time.process_time, number=EXAMPLES)
    return 1000 * min(runs) / EXAMPLES


if __name__ == "__main__":
    cv2.setNumThreads(0)  # As in a worker.
    for name in ("raft", "pwcnet"):
        print(f"{name}: {milliseconds(name, Path(sys.argv[1])):.1f} ms")
