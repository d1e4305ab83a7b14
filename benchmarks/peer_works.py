"""The works that `benchmarks.peers` times in Python: each feature, and the same job done by its peer.

This file runs as a script, so that PYTHONPATH decides which checkout it imports. The features use only the
documented interface, which every checkout has. It reads one request on each line, and answers with the
wall and CPU seconds of one run.
"""

import json
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

import vection

Work = Callable[[], object]
"""A job whose inputs are loaded already, so that calling it does only what is to be timed."""

TRACKED_POINTS = 200
"""How many corners `track` and Lucas-Kanade follow."""
KITTI_RIG = {"focal": 721.5, "baseline": 0.54}
"""In pixels and metres. The times do not depend on these."""
MIN_TIMED_SECONDS = 0.05
"""A quicker work is repeated for this long, and its mean time is taken."""


@cache
def _model(task: str, fast: bool = False) -> Any:
    """Load the pretrained model for a task, with as many threads as OpenCV has."""
    return vection.load(task=task, fast=fast, threads=cv2.getNumThreads())


def _rig_pairs(folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Read the (left, right) views of a folder's stereo clip."""
    return list(zip(vection.frames(folder / "rig/left"), vection.frames(folder / "rig/right"), strict=True))


def _grey(frame: np.ndarray) -> np.ndarray:
    """Convert an RGB frame to grey."""
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)


def _corners(frame: np.ndarray) -> np.ndarray:
    """Choose the points to track in an RGB frame, as [points, 2]."""
    return cv2.goodFeaturesToTrack(_grey(frame), TRACKED_POINTS, 0.001, 3)[:, 0]


def _exhaust(results: Iterable[object]) -> None:
    """Compute every result, and keep none."""
    deque(results, 0)


def stereo(folder: Path, fast: bool = False) -> Work:
    """Estimate the disparity and the valid mask of each pair."""
    pairs = _rig_pairs(folder)
    model = _model("stereo", fast)
    return lambda: _exhaust(model.estimate(*pair) for pair in pairs)


def sgbm(folder: Path) -> Work:
    """Estimate the disparity of each pair with OpenCV's semi-global matching."""
    from vection.evaluation import stereo_baselines  # Peers run only in this checkout.

    pairs = _rig_pairs(folder)
    return lambda: _exhaust(stereo_baselines.sgbm(*pair) for pair in pairs)


def scene_flow(folder: Path) -> Work:
    """Estimate the scene flow of the first two pairs."""
    first, second, *_ = _rig_pairs(folder)
    model = _model("sceneflow")
    return lambda: model.estimate(*first, *second)


def sgbm_and_dis(folder: Path) -> Work:
    """Estimate the scene flow of the first two pairs with SGBM and DIS."""
    from vection.evaluation import stereo_baselines

    first, second, *_ = _rig_pairs(folder)
    sample = dict(zip(("left1", "right1", "left2", "right2"), (*first, *second), strict=True))
    return lambda: stereo_baselines.classical(sample)


def scene_flow_stream(folder: Path) -> Work:
    """Stream the scene flow and the camera's path through the stereo clip."""
    pairs = _rig_pairs(folder)
    model = _model("sceneflow")
    return lambda: _exhaust(model.stream(pairs, vection.Calibration(**KITTI_RIG)))


def sgbm_and_dis_stream(folder: Path) -> Work:
    """Run SGBM once on each pair of the stereo clip, and DIS between its left views."""
    match_pairs = sgbm(folder)
    lefts = [left for left, _ in _rig_pairs(folder)]
    return lambda: (match_pairs(), _dis(lefts))


def flow_video(folder: Path, fast: bool = False) -> Work:
    """Decode the road video, and estimate each pair's flow."""
    model = _model("flow", fast)
    return lambda: _exhaust(step.flow for step in model.stream(folder / "road.mp4"))


def dis_video(folder: Path) -> Work:
    """Decode the road video, and estimate each pair's flow with DIS."""
    return lambda: _dis(vection.frames(folder / "road.mp4"))


def _dis(frames: Iterable[np.ndarray]) -> None:
    """Run OpenCV's DIS, at its medium preset, on each pair of consecutive frames."""
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    _exhaust(matcher.calc(first, second, None) for first, second in pairwise(map(_grey, frames)))


def track(folder: Path) -> Work:
    """Follow corners through the traffic video."""
    frames = list(vection.frames(folder / "traffic.mp4"))
    points = _corners(frames[0])
    model = _model("flow")
    return lambda: model.track(frames, points)


def lucas_kanade(folder: Path) -> Work:
    """Follow the same corners with OpenCV's pyramidal Lucas-Kanade."""
    frames = list(vection.frames(folder / "traffic.mp4"))
    start = _corners(frames[0])

    def follow() -> None:
        """Carry the points from each frame to the next."""
        points = start
        for first, second in pairwise(map(_grey, frames)):
            points, _, _ = cv2.calcOpticalFlowPyrLK(first, second, points, None)

    return follow


def motion(folder: Path) -> Work:
    """Find what moves in each pair of the traffic video."""
    frames = list(vection.frames(folder / "traffic.mp4"))
    model = _model("flow")
    return lambda: _exhaust(step.motion() for step in model.stream(frames))


def mog2(folder: Path) -> Work:
    """Find what moves in the traffic video with OpenCV's background subtraction."""
    frames = list(vection.frames(folder / "traffic.mp4"))
    subtractor = cv2.createBackgroundSubtractorMOG2()
    return lambda: _exhaust(map(subtractor.apply, frames[1:]))


def policy(folder: Path) -> Work:
    """Decide the controls for one frame of the road video."""
    model = vection.load(folder / "policy.onnx", threads=cv2.getNumThreads())
    frame = next(vection.frames(folder / "road.mp4"))
    return lambda: model(frame, speed=5.0, command="follow")


def bare_policy(folder: Path) -> Work:
    """Run the policy's file on that frame in ONNX Runtime, with nothing around it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cv2.getNumThreads()
    session = onnxruntime.InferenceSession(folder / "policy.onnx", options)
    frame = next(vection.frames(folder / "road.mp4"))
    inputs = {"image": frame[None], "speed": np.full(1, 5, np.float32), "command": np.zeros(1, np.int32)}
    return lambda: session.run(None, inputs)


def mean_error(folder: Path) -> Work:
    """Read each prediction and its truth with OpenCV, and compute only their mean end-point error."""

    def error(name: str) -> np.floating:
        """Score one file."""
        truth, predicted = (cv2.readOpticalFlow(str(folder / part / name)) for part in ("truth", "predicted"))
        return cv2.magnitude(*cv2.split(truth - predicted)).mean()

    return lambda: _exhaust(error(path.name) for path in (folder / "truth").iterdir())


def read_dataset(folder: Path) -> Work:
    """Read every frame and label of the dataset with OpenCV, and check nothing."""

    def read() -> None:
        """Decode each file once."""
        _exhaust(cv2.imread(str(path)) for path in (folder / "frames").iterdir())
        _exhaust(cv2.readOpticalFlow(str(path)) for path in (folder / "truth").iterdir())

    return read


@lru_cache(1)
def _warmed_up(request: str) -> Work:
    """Prepare the work that a request names, and run it once if it asks for that."""
    name, folder, options, warm_up = json.loads(request)
    work: Work = globals()[name](Path(folder), **options)
    if warm_up:
        work()
    return work


def _seconds(work: Work) -> tuple[float, float]:
    """Return the wall and the CPU seconds of one run of a work."""
    start = time.perf_counter()
    cpu_start = time.process_time()
    runs = 0
    while time.perf_counter() - start < MIN_TIMED_SECONDS:
        work()
        runs += 1
    return (time.perf_counter() - start) / runs, (time.process_time() - cpu_start) / runs


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(_seconds(_warmed_up(line))), flush=True)
