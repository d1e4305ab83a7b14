"""Benchmark stereo, scene flow and the camera's motion: `python -m benchmarks.stereo DATA`."""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import vection
from benchmarks.boxes import Room
from benchmarks.obstacles import SHAPES, Obstacle, paste_obstacle
from benchmarks.tables import as_markdown
from vection.core.console import clear_errors
from vection.core.tasks import SCENEFLOW, Predict
from vection.data.manifest import Manifest
from vection.data.preparing import prepare
from vection.evaluation.stereo_baselines import classical, sgbm
from vection.formats.disparity import read_grey_disparity
from vection.formats.files import subfolders
from vection.formats.images import read_frames, read_image
from vection.metrics.scoring import score
from vection.params.data import DataParams

DEVELOPMENT_SETS = ("kitti2015_stereo", "middlebury_2005_2006", "middlebury_stereo")
TEST_ONLY_SETS = ("test_only/middlebury_2014/trainingQ",)
"""These are for confirming a finished change. No setting may be chosen on them."""
ROOM_SEEDS = range(1000, 1020)
PRETRAINED = {"Pretrained": False, "Pretrained, fast": True}
"""Each row's name, and its value of `fast`."""

Method = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray | None]]
"""A function from a left and a right view to their disparity and, if it has one, a valid mask."""


def _dataset(path: Path) -> Manifest:
    """List all samples of a stereo or scene-flow dataset."""
    with TemporaryDirectory() as scratch:
        return prepare("sceneflow", DataParams(format="auto", path=path), Path(scratch), "evaluate")


def pairs_of(folder: Path) -> Iterator[list[np.ndarray]]:
    """Read the left view, the right view and the true disparity of each pair in a dataset."""
    if folder.name == "middlebury_2005_2006":
        for scene in subfolders(folder):
            views = read_frames([scene / "view1.png", scene / "view5.png"])
            yield [*views, read_grey_disparity(scene / "disp1.png", 3)]
        return
    samples = _dataset(folder)
    for index, name in enumerate(samples.table["id"]):
        sample = samples.load(index)
        truth = sample["disparity1"]
        mask = folder / name / "mask0nocc.png"
        if mask.is_file():  # Middlebury's mask is white where both views see a pixel.
            truth = np.where(read_image(mask)[..., 0] == 255, truth, np.nan)
        yield [sample["left1"], sample["right1"], truth]


def disparity(root: Path, datasets: tuple[str, ...] = DEVELOPMENT_SETS) -> pd.DataFrame:
    """Score disparity on each real stereo set, beside SGBM."""
    methods: dict[str, Method] = {
        name: vection.load(task="stereo", fast=fast, threads=1).estimate for name, fast in PRETRAINED.items()
    }
    methods["SGBM"] = lambda left, right: (sgbm(left, right), None)
    table = {}
    for dataset in datasets:
        pairs = list(pairs_of(root / dataset))
        for name, method in methods.items():
            table[f"`{dataset}`: {name}"] = disparity_scores(method, pairs)
    return pd.DataFrame(table).T


def disparity_scores(method: Method, pairs: list[list[np.ndarray]]) -> dict[str, float]:
    """Score a method over all pixels with truth of all pairs together. Its time is CPU time per pair."""
    columns = []
    start = time.process_time()
    for left, right, truth in pairs:
        found, valid = method(left, right)
        per_pixel = np.stack([np.abs(found - truth), truth, np.zeros_like(truth) if valid is None else valid])
        columns.append(per_pixel[:, np.isfinite(truth)])
    seconds = time.process_time() - start

    error, truth, valid = np.hstack(columns)
    outliers = {"`d1`": (error > 3) & (error > 0.05 * truth), "Over 2 px": error > 2}
    line = {f"{title}, %": 100 * wrong.mean() for title, wrong in outliers.items()}
    line["Error, px"] = error.mean()
    line["ms"] = 1000 * seconds / len(pairs)
    if valid.any():
        line["Valid, %"] = 100 * valid.mean()
        line |= {f"{title} of those": 100 * wrong[valid > 0].mean() for title, wrong in outliers.items()}
    return line


def pasted_obstacles(root: Path) -> Iterator[tuple[str, Obstacle]]:
    """Yield 50 real pairs with an obstacle pasted into each, after the name of its shape."""
    backgrounds = [*pairs_of(root / "middlebury_stereo"), *pairs_of(root / "kitti2015")]
    rng = np.random.default_rng(0)
    for left, right, truth in 2 * backgrounds:
        for shape in SHAPES:
            yield shape, paste_obstacle(left, right, np.nanpercentile(truth, 99), shape, rng)


def valid_but_wrong(method: Method, obstacle: Obstacle) -> float:
    """Return the percentage of an obstacle that is marked valid, but is over 3 px from its true disparity."""
    found, valid = method(obstacle.left, obstacle.right)
    wrong = valid & (np.abs(found - obstacle.disparity) > 3)
    return 100 * wrong[obstacle.mask].mean()


def obstacles(root: Path) -> pd.DataFrame:
    """Tabulate `valid_but_wrong` for each shape of obstacle."""
    models = {name: vection.load(task="stereo", fast=fast, threads=1) for name, fast in PRETRAINED.items()}
    lines = [
        {"case": f"{name}: {shape}", "wrong": valid_but_wrong(model.estimate, obstacle)}
        for shape, obstacle in pasted_obstacles(root)
        for name, model in models.items()
    ]
    cases = pd.DataFrame(lines).groupby("case")["wrong"]
    columns = {"Obstacles": cases.size(), "Mean, %": cases.mean(), "Worst, %": cases.max()}
    return pd.DataFrame(columns | {"Over 5%": cases.agg(lambda wrong: (wrong > 5).sum())})


def pretrained(fast: bool) -> Predict:
    """Load the pretrained scene-flow model as a predictor of samples."""
    model = vection.load(task="sceneflow", fast=fast, threads=1)
    return lambda sample: model(*(sample[view] for view in SCENEFLOW.inputs))._asdict()


def scene_flow_scores(root: Path, predict: Predict) -> pd.Series:
    """Return the percentages of outliers in the KITTI 2015 samples: `d1`, `d2`, `fl` and `sf`."""
    return pd.Series(score(_dataset(root / "kitti2015"), predict))[["d1", "d2", "fl", "sf"]].astype(float)


def scene_flow(root: Path) -> pd.DataFrame:
    """Score scene flow on the KITTI 2015 samples, beside SGBM with DIS."""
    methods = {name: pretrained(fast) for name, fast in PRETRAINED.items()} | {"SGBM and DIS": classical}
    return pd.DataFrame({name: scene_flow_scores(root, predict) for name, predict in methods.items()}).T


def room_scores(seeds: Iterable[int]) -> pd.DataFrame:
    """Score the camera's motion and the mask of a moving box in generated rooms, with a row for each."""
    model = vection.load(task="sceneflow", threads=1)
    lines = []
    for room in map(Room.drawn, seeds):
        scene = model.reconstruct(*room.views(), room.rig)
        miss = np.linalg.inv(room.camera) @ (np.eye(4) if scene.camera is None else scene.camera)
        box = room.cast(0, 0)[2] == len(room.boxes) - 1
        lines.append(
            {
                "Translation error, %": 100
                * np.linalg.norm(miss[:3, 3])
                / np.linalg.norm(room.camera[:3, 3]),
                "Rotation error, °": np.degrees(np.arccos(min(1, (np.trace(miss[:3, :3]) - 1) / 2))),
                "Box marked moving, %": 100 * scene.moving[box].mean(),
                "The rest marked moving, %": 100 * scene.moving[~box].mean(),
            }
        )
    return pd.DataFrame(lines)


def rooms(root: Path) -> pd.DataFrame:
    """Summarise the scores of the generated rooms, which need no data."""
    return room_scores(ROOM_SEEDS).agg(["min", "median", "max"]).T


def odometry(root: Path) -> pd.DataFrame:
    """Measure how far the streamed path is from the true one, on the start of KITTI's sequence 06."""
    folder = root / "kitti_odometry/sequences/06"
    truth = np.loadtxt(root / "kitti_odometry/poses/06.txt").reshape(-1, 3, 4)[..., 3]
    lengths = np.linalg.norm(np.diff(truth, axis=0), axis=1).cumsum()
    table = {}
    # Scene flow yields its first scene after one step, and stereo before any.
    for task, first_step in (("sceneflow", 1), ("stereo", 0)):
        pairs = zip(*(vection.frames(folder / camera) for camera in ("image_0", "image_1")), strict=True)
        scenes = vection.load(task=task, threads=1).stream(pairs, folder / "calib.txt")
        start = time.process_time()
        for step, scene in enumerate(scenes, first_step):
            if step == 15 or (step and step % 25 == 0):
                miss = np.linalg.norm(scene.pose[:3, 3] - truth[step])
                table[f"`{task}`, {step} steps"] = {
                    "Length, m": lengths[step - 1],
                    "Miss, m": miss,
                    "Miss, %": 100 * miss / lengths[step - 1],
                    "ms a step": 1000 * (time.process_time() - start) / step,
                }
    return pd.DataFrame(table).T


TABLES = {
    "disparity": disparity,
    "obstacles": obstacles,
    "sceneflow": scene_flow,
    "rooms": rooms,
    "odometry": odometry,
}
ON_REQUEST = {"test-only": lambda root: disparity(root, TEST_ONLY_SETS)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.stereo", description=__doc__)
    parser.add_argument("data", type=Path, help="holds the KITTI and Middlebury samples")
    parser.add_argument("--only", nargs="+", choices=[*TABLES, *ON_REQUEST], default=list(TABLES))
    given = parser.parse_args()
    with clear_errors():
        for title in given.only:
            print(f"\n{title}\n\n{as_markdown((TABLES | ON_REQUEST)[title](given.data))}", flush=True)
