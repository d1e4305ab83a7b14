"""Time each finished feature through the command and through Python, beside its peer.

Run `python -m benchmarks.peers DATA` on an idle Linux machine. Each figure is the fastest of several turns,
in milliseconds. A command's includes its start-up, reading and writing; Python's and the peer's do not.

A line's time is for its whole input: 3 stereo pairs (2 for `sceneflow`), 40 pairs of video, 5 pairs for
`track` and `motion`, and 20 for `score` and `prepare`. The policy's command takes 41 frames, and its
Python call one.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
import yaml

import vection
from benchmarks.tables import as_markdown
from vection.core.console import clear_errors
from vection.formats.images import shrink, write_image
from vection.formats.video import DEFAULT_RATE, write_video
from vection.geometry.image.classical import dis

DRIVE = "kitti_raw/2011_09_26/2011_09_26_drive_0001_sync"
SIZES = {"small": 384, "large": None}
"""Each input's longer side in pixels. The large ones are as recorded: 1242×375, 960×540 and 1280×720."""
STEREO_PAIRS = 3
ROAD_FRAMES = 41
TRAFFIC_FRAMES = 6
LABELLED_PAIRS = 20
THREAD_VARIABLES = ("OPENCV_FOR_THREADS_NUM", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")
_COMPILE_COMMANDS = "import vection.cli.predict, vection.cli.score, vection.cli.track, vection.cli.motion"


class Seconds(NamedTuple):
    """The time of one run."""

    wall: float
    cpu: float


@dataclass(frozen=True)
class Feature:
    """One line of the table, for each size.

    Attributes:
        command: the arguments of `python`, in the inputs' folder. `{checkout}` stands for the checkout.
        work: the function of `peer_works.py` that does it in Python, if there is one.
        peer: the function there that does it by other means, if there is one.
        options: the arguments of `work`.
        sizes: the inputs that it is timed on.
        warm_up: whether a first run is thrown away. A long work need not be run twice.
    """

    command: str | None
    work: str | None = None
    peer: str | None = None
    options: dict[str, bool] = field(default_factory=dict)
    sizes: tuple[str, ...] = tuple(SIZES)
    warm_up: bool = True


_STEREO = "-m vection predict rig/left rig/right --stereo -o out/"
_FOUR_VIEWS = "rig/left/0.png rig/right/0.png rig/left/1.png rig/right/1.png"
_STREAM = "-m vection predict rig/left rig/right --sceneflow --focal 721.5 --baseline 0.54 -o out/"
_VIDEO = "-m vection predict road.mp4 -o out/flow.mp4"
_TRACK = "-m vection track traffic.mp4 --corners 200 -o out/paths.csv"
FEATURES = {
    "stereo": Feature(_STEREO, "stereo", "sgbm"),
    "stereo-fast": Feature(f"{_STEREO} --fast", "stereo", "sgbm", {"fast": True}),
    "sceneflow": Feature(f"-m vection predict {_FOUR_VIEWS} -o out/", "scene_flow", "sgbm_and_dis"),
    "sceneflow-stream": Feature(_STREAM, "scene_flow_stream", "sgbm_and_dis_stream", warm_up=False),
    "video": Feature(_VIDEO, "flow_video", "dis_video", warm_up=False),
    "video-fast": Feature(f"{_VIDEO} --fast", "flow_video", "dis_video", {"fast": True}, warm_up=False),
    "track": Feature(_TRACK, "track", "lucas_kanade", warm_up=False),
    "motion": Feature("-m vection motion traffic.mp4 -o out/", "motion", "mog2", warm_up=False),
    "policy": Feature(
        "-m vection predict road.mp4 --model policy.onnx -o out/a.csv", "policy", "bare_policy"
    ),
    "score": Feature("-m vection score predicted truth", peer="mean_error"),
    "prepare": Feature("{checkout}/stages/prepare.py", peer="read_dataset"),
    # Each command's start-up is timed by an input that is too small to take any time itself.
    "start-help": Feature("-m vection --help", sizes=("small",)),
    "start-predict": Feature("-m vection predict tiny/0.png tiny/1.png -o out/a.flo", sizes=("small",)),
    "start-stereo": Feature("-m vection predict tiny/0.png tiny/0.png --stereo -o out/", sizes=("small",)),
    "start-track": Feature("-m vection track tiny --point 9,9 -o out/a.csv", sizes=("small",)),
    "start-motion": Feature("-m vection motion tiny -o out/", sizes=("small",)),
    "start-score": Feature("-m vection score predicted/0.flo truth/0.flo", sizes=("small",)),
    "start-opencv": Feature("-c __import__('cv2')", sizes=("small",)),
}


def _write_inputs(data: Path, folder: Path, max_side: int | None, policy: Path | None) -> None:
    """Write the inputs of every feature into a new folder, at one size."""

    def frames(source: str, count: int) -> list[np.ndarray]:
        """Read the first frames of a real clip, shrunk."""
        return [shrink(frame, max_side) for frame in islice(vection.frames(data / source), count)]

    for side, camera in (("left", "image_02"), ("right", "image_03")):
        for index, view in enumerate(frames(f"{DRIVE}/{camera}/data", STEREO_PAIRS)):
            write_image(folder / f"rig/{side}/{index}.png", view)
    road = frames("video/solidWhiteRight.mp4", ROAD_FRAMES)
    write_video(folder / "road.mp4", road, DEFAULT_RATE)
    write_video(folder / "traffic.mp4", frames("traffic/traffic_camera.mp4", TRAFFIC_FRAMES), DEFAULT_RATE)
    for index in range(2):
        write_image(folder / f"tiny/{index}.png", shrink(road[index], 64))
    _write_dataset(folder, road[: LABELLED_PAIRS + 1])
    if policy:
        shutil.copy(policy, folder / "policy.onnx")


def _write_dataset(folder: Path, frames: list[np.ndarray]) -> None:
    """Write a labelled dataset, predictions for it, and a params.yaml. Only their sizes matter."""
    for index, frame in enumerate(frames):
        write_image(folder / f"frames/{index}.jpg", frame)
    flow = dis({"frame1": frames[0], "frame2": frames[1]})["flow"]
    lines = ["frame1,frame2,flow"]
    for first, second in pairwise(range(len(frames))):
        vection.write_flow(folder / f"truth/{first}.flo", flow + first)
        vection.write_flow(folder / f"predicted/{first}.flo", flow)
        lines.append(f"frames/{first}.jpg,frames/{second}.jpg,truth/{first}.flo")
    (folder / "pairs.csv").write_text("\n".join(lines))
    params = {"task": "flow", "baseLR": 0.001, "batchSize": 1, "iterations": 1, "formatVersion": 2}
    params |= {"model": {"name": "kestrel"}, "loss": {"name": "sequence"}}
    params["data"] = {"format": "csv", "path": "pairs.csv"}
    (folder / "params.yaml").write_text(yaml.safe_dump(params))


class Checkout:
    """Runs commands and Python works with the code of one checkout, on some of the machine's cores."""

    def __init__(self, top: Path, cores: int, bytecode: Path, stack: ExitStack) -> None:
        """Start the checkout's process for Python works, which ends when `stack` closes.

        Args:
            bytecode: a folder for compiled modules, so that every checkout starts as an installed one does.
        """
        if not (top / "src/vection").is_dir():  # Python would quietly run the installed one instead.
            raise FileNotFoundError(top / "src/vection")
        self._top = top.absolute()
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        self._python = ["taskset", "--cpu-list", allowed, sys.executable]
        self._environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(cores))
        self._environment["PYTHONPATH"] = str(self._top / "src")
        self._environment |= {"PYTHONPYCACHEPREFIX": str(bytecode), "PYTHONDONTWRITEBYTECODE": ""}
        subprocess.run([sys.executable, "-c", _COMPILE_COMMANDS], env=self._environment, check=True)
        self._worker = stack.enter_context(
            subprocess.Popen(
                [*self._python, Path(__file__).with_name("peer_works.py")],
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        )

    def command(self, arguments: str, folder: Path) -> Seconds:
        """Time one run of `python` with these arguments, after removing what the last one wrote."""
        for written in ("out", "work"):
            shutil.rmtree(folder / written, ignore_errors=True)
        command = [*self._python, *(word.format(checkout=self._top) for word in arguments.split())]
        start = time.perf_counter()
        cpu_start = _children_cpu_seconds()
        run = subprocess.run(command, cwd=folder, env=self._environment, capture_output=True, text=True)
        if run.returncode:
            raise RuntimeError(f"{arguments} failed in {self._top}:\n{run.stderr}")
        return Seconds(time.perf_counter() - start, _children_cpu_seconds() - cpu_start)

    def work(self, name: str, folder: Path, options: dict[str, bool], warm_up: bool) -> Seconds:
        """Time one run of a function of `peer_works.py`."""
        assert self._worker.stdin and self._worker.stdout
        print(json.dumps([name, str(folder), options, warm_up]), file=self._worker.stdin, flush=True)
        return Seconds(*json.loads(self._worker.stdout.readline()))


def _children_cpu_seconds() -> float:
    """Return the user and system time of all child processes that have ended."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _timers(
    feature: Feature, folder: Path, checkouts: dict[str, Checkout], ways: list[str]
) -> list[dict[str, Callable[[], Seconds]]]:
    """List the groups of runs that take turns, each run under the title of its column.

    Args:
        checkouts: each under the ending of its columns' titles. This one's is empty.
        ways: which of `command`, `python` and `peer` to time.
    """
    groups: list[dict[str, Callable[[], Seconds]]] = []
    if feature.command and "command" in ways:
        groups.append(
            {
                f"Command{name}": partial(one.command, feature.command, folder)
                for name, one in checkouts.items()
            }
        )
    if feature.work and "python" in ways:
        request = (feature.work, folder, feature.options, feature.warm_up)
        groups.append({f"Python{name}": partial(one.work, *request) for name, one in checkouts.items()})
    if feature.peer and "peer" in ways:
        groups.append({"Peer": partial(checkouts[""].work, feature.peer, folder, {}, feature.warm_up)})
    return groups


def _fastest(group: dict[str, Callable[[], Seconds]], turns: int, clock: str) -> dict[str, float]:
    """Return each run's least milliseconds. They take turns, so that other load falls on all alike."""
    times = [{title: getattr(run(), clock) for title, run in group.items()} for _ in range(turns)]
    return {title: 1000 * min(turn[title] for turn in times) for title in group}


def table(given: argparse.Namespace) -> pd.DataFrame:
    """Time the features that the command line chose, and add the ratios between the columns."""
    lines: dict[str, dict[str, float]] = {}
    names = [name for name in given.only if name != "policy" or given.policy]
    tops = {"": Path(__file__).parents[1]} | ({", other": given.beside} if given.beside else {})
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        checkouts = {
            name: Checkout(top, given.cores, scratch / "bytecode", stack) for name, top in tops.items()
        }
        for size in given.sizes:
            _write_inputs(given.data, scratch / size, SIZES[size], given.policy)
        for name in names:
            for size in (size for size in FEATURES[name].sizes if size in given.sizes):
                line = lines[f"`{name}`, {size}"] = {}
                for group in _timers(FEATURES[name], scratch / size, checkouts, given.ways):
                    line |= _fastest(group, given.turns, given.clock)
    times = pd.DataFrame(lines).T
    for ours, theirs in (("Python", "Peer"), ("Command", "Command, other"), ("Python", "Python, other")):
        if ours in times and theirs in times:
            times[f"{ours} / {theirs.split()[-1].lower()}"] = times[ours] / times[theirs]
    return times


def _arguments() -> argparse.Namespace:
    """Read the command line."""
    ways = ["command", "python", "peer"]
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the real samples")
    parser.add_argument("--only", nargs="+", choices=list(FEATURES), default=list(FEATURES))
    parser.add_argument("--sizes", nargs="+", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--ways", nargs="+", choices=ways, default=ways)
    parser.add_argument("--beside", type=Path, help="another checkout, to time in turns with this one")
    parser.add_argument("--policy", type=Path, help="a driving export's ONNX file, for the policy's line")
    parser.add_argument("--cores", type=int, default=1, help="how many cores each run may use")
    parser.add_argument("--turns", type=int, default=2, help="how often each run is timed")
    parser.add_argument("--clock", choices=Seconds._fields, default="wall", help="cpu suits a busy machine")
    return parser.parse_args()


if __name__ == "__main__":
    with clear_errors():
        print(as_markdown(table(_arguments())))
