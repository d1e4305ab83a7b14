"""Stereo, scene flow and the camera's motion: `python -m benchmarks.stereo DATA`."""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import vection
from benchmarks.boxes import Room
from benchmarks.obstacles import SHAPES, paste_obstacle
from vection.core.console import clear_errors
from vection.core.tasks import SCENEFLOW, Arrays, Predict
from vection.data.manifest import Manifest
from vection.data.preparing import prepare
from vection.evaluation.stereo_baselines import classical, sgbm
from vection.formats.disparity import read_grey_disparity
from vection.formats.files import subfolders
from vection.formats.images import read_frames
from vection.metrics.scoring import score
from vection.params.data import DataParams

ROOMS = range(1000, 1020)
PRETRAINED = {"Pretrained": False, "Pretrained, fast": True}


def _dataset(path: Path) -> Manifest:
    with TemporaryDirectory() as scratch:
        return prepare("sceneflow", DataParams(format="auto", path=path), Path(scratch), "evaluate")


def _pairs(folder: Path) -> Iterator[list[np.ndarray]]:
    """Each left view, right view and true disparity."""
    if folder.name == "middlebury_2005_2006":
        for scene in subfolders(folder):
            views = read_frames([scene / "view1.png", scene / "view5.png"])
            yield [*views, read_grey_disparity(scene / "disp1.png", 3)]
        return
    samples = _dataset(folder)
    for sample in map(samples.load, range(len(samples))):
        yield [sample[name] for name in ("left1", "right1", "disparity1")]


def disparity(root: Path) -> pd.DataFrame:
    """Over the pixels with truth of all pairs together. Times are CPU time, on one thread."""
    methods: dict[str, Callable[..., tuple[np.ndarray, np.ndarray | None]]] = {
        name: vection.load(task="stereo", fast=fast, threads=1).estimate for name, fast in PRETRAINED.items()
    }
    methods["SGBM"] = lambda left, right: (sgbm(left, right), None)
    table = {}
    for dataset in ("kitti2015_stereo", "middlebury_2005_2006", "middlebury_stereo"):
        pairs = list(_pairs(root / dataset))
        for name, method in methods.items():
            columns, start = [], time.process_time()
            for left, right, truth in pairs:
                found, valid = method(left, right)
                known = np.stack([np.abs(found - truth), truth, 0 * truth if valid is None else valid])
                columns.append(known[:, np.isfinite(truth)])
            seconds, (error, truth, valid) = time.process_time() - start, np.hstack(columns)
            outliers = {"`d1`": (error > 3) & (error > 0.05 * truth), "Over 2 px": error > 2}
            line = {f"{title}, %": 100 * wrong.mean() for title, wrong in outliers.items()}
            line |= {"Error, px": error.mean(), "ms": 1000 * seconds / len(pairs)}
            if valid.any():
                line["Valid, %"] = 100 * valid.mean()
                line |= {
                    f"{title} of those": 100 * wrong[valid > 0].mean() for title, wrong in outliers.items()
                }
            table[f"`{dataset}`: {name}"] = line
    return pd.DataFrame(table).T


def obstacles(root: Path) -> pd.DataFrame:
    """Measure how much of a pasted obstacle is valid but over 3 px from its true disparity."""
    backgrounds = [*_pairs(root / "middlebury_stereo"), *_pairs(root / "kitti2015")]
    models = {name: vection.load(task="stereo", fast=fast, threads=1) for name, fast in PRETRAINED.items()}
    rng = np.random.default_rng(0)
    lines = []
    for left, right, truth in 2 * backgrounds:
        for shape in SHAPES:
            obstacle = paste_obstacle(left, right, np.nanpercentile(truth, 99), shape, rng)
            for name, model in models.items():
                found, valid = model.estimate(obstacle.left, obstacle.right)
                wrong = valid & (np.abs(found - obstacle.disparity) > 3)
                lines.append({"case": f"{name}: {shape}", "wrong": 100 * wrong[obstacle.mask].mean()})
    cases = pd.DataFrame(lines).groupby("case")["wrong"]
    columns = {"Obstacles": cases.size(), "Mean, %": cases.mean(), "Worst, %": cases.max()}
    return pd.DataFrame(columns | {"Over 5%": cases.agg(lambda wrong: (wrong > 5).sum())})


def _pretrained(fast: bool) -> Predict:
    model = vection.load(task="sceneflow", fast=fast, threads=1)

    def predict(sample: Arrays) -> Arrays:
        return model(*(sample[view] for view in SCENEFLOW.inputs))._asdict()

    return predict


def scene_flow(root: Path) -> pd.DataFrame:
    samples = _dataset(root / "kitti2015")
    methods = {name: _pretrained(fast) for name, fast in PRETRAINED.items()} | {"SGBM and DIS": classical}
    table = pd.DataFrame({name: score(samples, predict) for name, predict in methods.items()}).T
    return table[["d1", "d2", "fl", "sf"]].astype(float)


def rooms(root: Path) -> pd.DataFrame:
    """The camera's motion and the moving box, in generated scenes."""
    model, lines = vection.load(task="sceneflow", threads=1), []
    for room in map(Room.drawn, ROOMS):
        scene, truth = model.reconstruct(*room.views(), room.rig), room.camera
        miss = np.linalg.inv(truth) @ (np.eye(4) if scene.camera is None else scene.camera)
        box = room.cast(0, 0)[2] == len(room.boxes) - 1
        line = {"Translation error, %": 100 * np.linalg.norm(miss[:3, 3]) / np.linalg.norm(truth[:3, 3])}
        line["Rotation error, °"] = np.degrees(np.arccos(min(1, (np.trace(miss[:3, :3]) - 1) / 2)))
        line["Box marked moving, %"] = 100 * scene.moving[box].mean()
        lines.append(line | {"The rest marked moving, %": 100 * scene.moving[~box].mean()})
    return pd.DataFrame(lines).agg(["min", "median", "max"]).T


def odometry(root: Path) -> pd.DataFrame:
    """How far the streamed path ends from the true one, on the start of KITTI's sequence 06."""
    folder = root / "kitti_odometry/sequences/06"
    truth = np.loadtxt(root / "kitti_odometry/poses/06.txt").reshape(-1, 3, 4)[..., 3]
    lengths, table = np.linalg.norm(np.diff(truth, axis=0), axis=1).cumsum(), {}
    for task, first in (("sceneflow", 1), ("stereo", 0)):
        pairs = zip(*(vection.frames(folder / camera) for camera in ("image_0", "image_1")), strict=True)
        scenes, start = (
            vection.load(task=task, threads=1).stream(pairs, folder / "calib.txt"),
            time.process_time(),
        )
        for step, scene in enumerate(scenes, first):
            if (step and step % 25 == 0) or step == 15:
                miss, length = np.linalg.norm(scene.pose[:3, 3] - truth[step]), lengths[step - 1]
                line = {"Length, m": length, "Miss, m": miss, "Miss, %": 100 * miss / length}
                table[f"`{task}`, {step} steps"] = line | {
                    "ms a step": 1000 * (time.process_time() - start) / step
                }
    return pd.DataFrame(table).T


TABLES = {
    "disparity": disparity,
    "obstacles": obstacles,
    "sceneflow": scene_flow,
    "rooms": rooms,
    "odometry": odometry,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.stereo", description=__doc__)
    parser.add_argument("data", type=Path, help="holds the KITTI and Middlebury samples")
    parser.add_argument("--only", nargs="+", choices=list(TABLES), default=list(TABLES))
    given = parser.parse_args()
    with clear_errors():
        for title in given.only:
            cells = TABLES[title](given.data).map(
                lambda x: "" if np.isnan(x) else f"{x:,.0f}" if x >= 1000 else f"{x:.3g}"
            )
            lines = [
                ["", *cells.columns],
                ["---"] * (len(cells.columns) + 1),
                *cells.reset_index().to_numpy(),
            ]
            print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
