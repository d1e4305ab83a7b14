"""Measure the frame rate of `vection predict --fast` from a video to a video, including its start-up.

Run `python -m benchmarks.streaming VIDEO [OTHER_CHECKOUT...]`, on an idle machine.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from vection.core import paths
from vection.formats.video import Video

TURNS = 3
"""How often each checkout is timed."""


def _run(video: Path, source: Path) -> dict[str, float]:
    """Time one run on a video, with the package that is in the folder `source`."""

    def cpu_seconds() -> float:
        """Return the user and system time of all child processes that have ended."""
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "vection", "predict", str(video), "-o", "flow.mp4", "--fast"]
        start = time.perf_counter()
        spent = cpu_seconds()
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(source)}, check=True)
        seconds = time.perf_counter() - start
        frames = Video(Path(folder, "flow.mp4")).length
    return {"Frames a second": frames / seconds, "CPU ms a frame": 1000 * (cpu_seconds() - spent) / frames}


def frame_rates(video: Path, others: list[Path], turns: int = TURNS) -> pd.DataFrame:
    """Return a table of the fastest run of this checkout and of each of the `others`.

    They take turns, so that other load on the machine falls on all alike.
    """
    sources = {"This one": paths.PACKAGE.parent} | {str(top): top.absolute() / "src" for top in others}
    for source in sources.values():
        if not (source / "vection").is_dir():  # Python would quietly run this one instead.
            raise FileNotFoundError(source / "vection")
    runs = [{name: _run(video.absolute(), source) for name, source in sources.items()} for _ in range(turns)]
    best = {name: max((run[name] for run in runs), key=lambda x: x["Frames a second"]) for name in sources}
    return pd.DataFrame(best).T


if __name__ == "__main__":
    video, *others = map(Path, sys.argv[1:])
    print(frame_rates(video, others).round(1).to_string())
