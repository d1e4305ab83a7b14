"""Score tracked points against their true paths, beside OpenCV's pyramidal Lucas–Kanade.

`python -m benchmarks.tracking [DATA [--test-only]]`. With the folder of the real samples, it scores BADJA's
horse too. Its bear is for confirming a finished change, and no setting may be chosen on it.
"""

import argparse
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import vection
from vection.data.flow.synthetic.layers import Layer, render, shift
from vection.data.flow.synthetic.textures import outline, texture
from vection.geometry.image.warping import sample
from vection.runtime.flow.tracking import Tracks

SIZE = (192, 256)
LOST_PX = 4
"""A point that is this far from the truth is lost."""
TAP_VID_SIDE = 256
"""TAP-Vid measures errors as if the frames had this width and height."""
TAP_VID_THRESHOLDS_PX = [1, 2, 4, 8, 16]
BADJA_SIZE = (1920, 1080)
"""The width and height at which BADJA's joints are given."""
HORSE_GRID_PX = 20
Track = Callable[[list[np.ndarray], np.ndarray], Tracks]
"""A tracker: a function from RGB frames and [N, 2] starting points to their tracks."""


@dataclass(frozen=True)
class Clip:
    """A generated clip, with all that is needed to know any point's true path.

    Attributes:
        frames: RGB uint8.
        layers: the background and the objects, with their motion.
        owners: for each frame, the index of the layer that is seen at each pixel.
    """

    frames: list[np.ndarray]
    layers: list[Layer]
    owners: list[np.ndarray]

    def truth(self, points: np.ndarray) -> Tracks:
        """Return the true paths and visibility of [N, 2] points of the first frame."""
        own = self.owners[0][tuple(points.round().astype(int).T[::-1])]
        moves = np.array([layer.moves for layer in self.layers])[own]
        paths = np.einsum("ntij,nj->tni", moves, np.column_stack([points, np.ones(len(points))]))[..., :2]
        seen = [
            cv2.remap(owner, path[None].astype(np.float32), None, cv2.INTER_NEAREST, borderValue=255)[0]
            for owner, path in zip(self.owners, paths, strict=True)
        ]
        return Tracks(paths, np.array(seen) == own)

    def corners(self, count: int = 100) -> np.ndarray:
        """Return the first frame's strongest corners, which are the points that Lucas–Kanade is made for."""
        return cv2.goodFeaturesToTrack(_grey(self.frames[0]), count, 0.01, 8)[:, 0]

    def grid(self, spacing: int = 20) -> np.ndarray:
        """Return [N, 2] points that are `spacing` pixels apart, all over the first frame."""
        rows, columns = (range(spacing // 2, side, spacing) for side in self.owners[0].shape)
        return np.float32([(x, y) for y in rows for x in columns])


def generate(seed: int, length: int = 30, speed: float = 3) -> Clip:
    """Render a background and three objects that swerve, turn and grow, with changing light and noise."""
    rng = np.random.default_rng(seed)
    height, width = SIZE
    times = np.arange(length)[:, None]

    def wander(rates: Iterable[float]) -> np.ndarray:
        """Return [length, rates]: smooth curves from 0, which change by about their rate in each frame."""
        rates = np.array(rates)
        pace = rng.uniform(0.05, 0.2, len(rates))
        phase = rng.uniform(0, 2 * np.pi, len(rates))
        return rng.normal(0, rates) * (np.sin(pace * times + phase) - np.sin(phase)) / pace

    def moves(centre: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return a layer's homography in each frame, as it wanders, and turns and zooms about `centre`."""
        return tuple(
            shift((x, y)) @ np.vstack([cv2.getRotationMatrix2D(centre, degrees, np.exp(zoom)), (0, 0, 1)])
            for x, y, degrees, zoom in wander([speed, speed, 0.7, 0.007])
        )

    middle = np.array([width, height]) / 2
    layers = [Layer(texture(rng, 2 * width), None, shift(middle - width), moves(middle))]
    for centre in rng.uniform(0.15, 0.85, (3, 2)) * (width, height):
        mask = outline(rng, 128, np.full(2, 64), rng.uniform(35, 62))
        layers.append(Layer(texture(rng, 128), mask, shift(centre - 64), moves(centre)))
    images, owners = zip(*(render(layers, view, SIZE) for view in range(length)), strict=True)
    lit = (image * gain for image, gain in zip(images, np.exp(wander([0.01])), strict=True))
    frames = [(image + rng.normal(0, 2, image.shape)).round().clip(0, 255).astype(np.uint8) for image in lit]
    return Clip(frames, layers, list(owners))


def lucas_kanade(frames: list[np.ndarray], points: np.ndarray) -> Tracks:
    """Track with OpenCV's pyramidal Lucas–Kanade, with its defaults: a window of 21 px, and four levels."""
    paths = [points]
    visible = [np.ones(len(points), bool)]
    for first, second in pairwise(map(_grey, frames)):
        found, status, _ = cv2.calcOpticalFlowPyrLK(first, second, paths[-1], None)
        paths.append(found)
        visible.append(visible[-1] & (status[:, 0] == 1))
    return Tracks(np.array(paths), np.array(visible))


def _grey(frame: np.ndarray) -> np.ndarray:
    """Convert an RGB frame to grey."""
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)


def compare(trackers: dict[str, Track], cases: list[tuple[Clip, np.ndarray]]) -> pd.DataFrame:
    """Score each tracker on clips with given starting points, and return a table with a row for each.

    Drift is the error in the last frame, over the points that no tracker lost.
    A point that can be seen in the last frame is lost if it is reported hidden there, or is `LOST_PX` off.
    """

    def joined(found: Iterable[Tracks]) -> Tracks:
        """Join the tracks of several clips of one length."""
        return Tracks(*(np.concatenate(parts, 1) for parts in zip(*found, strict=True)))

    truth = joined(clip.truth(points) for clip, points in cases)
    found = {name: joined(track(c.frames, points) for c, points in cases) for name, track in trackers.items()}
    errors = {name: np.linalg.norm(one.paths - truth.paths, axis=-1)[-1] for name, one in found.items()}
    held = {name: found[name].visible[-1] & (errors[name] < LOST_PX) for name in found}
    common = np.all([truth.visible[-1], *held.values()], 0)
    table = {
        name: {
            "Mean drift, px": errors[name][common].mean(),
            "Median drift, px": np.median(errors[name][common]),
            "Lost, %": 100 * np.mean(~held[name][truth.visible[-1]]),
            "Lost though never hidden, %": 100 * np.mean(~held[name][truth.visible.all(0)]),
            "Visibility right, %": 100 * np.mean(found[name].visible == truth.visible),
        }
        for name in found
    }
    return pd.DataFrame(table).T


def beside_lucas_kanade(seeds: Iterable[int] = range(8)) -> pd.DataFrame:
    """Compare the pretrained tracker with Lucas–Kanade on generated clips, from corners and from a grid."""
    clips = [generate(seed) for seed in seeds]
    trackers = {"vection": vection.load().track, "OpenCV's Lucas–Kanade": lucas_kanade}
    tables = {
        name: compare(trackers, [(clip, choose(clip)) for clip in clips])
        for name, choose in (("corners", Clip.corners), ("a grid", Clip.grid))
    }
    return pd.concat(table.add_suffix(f", {name}", axis="index") for name, table in tables.items())


def chained(frames: list[np.ndarray], points: np.ndarray) -> Tracks:
    """Track by adding up the pretrained network's flow, with no correction."""
    paths = [points]
    for step in vection.load().stream(frames):
        paths.append(paths[-1] + sample(step.flow, *paths[-1].T[..., None])[:, 0])
    return Tracks(np.array(paths), np.ones((len(paths), len(points)), bool))


def position_accuracy(frames: list[np.ndarray], labels_path: Path, track: Track) -> float:
    """Follow an animal's joints from BADJA's first labelled frame, and return TAP-Vid's accuracy in %."""
    labels = json.loads(labels_path.read_text())
    labelled_frames = np.array([int(Path(label["image_path"]).stem) for label in labels])
    seen = np.array([label["visibility"] for label in labels])
    joints = np.array([label["joints"] for label in labels])[:, seen[0], ::-1] / BADJA_SIZE
    size = np.array(frames[0].shape[1::-1])

    start = labelled_frames[0]
    paths, _ = track(frames[start:], (joints[0] * size).astype(np.float32))
    errors = TAP_VID_SIDE * np.linalg.norm(paths[labelled_frames - start] / size - joints, axis=-1)
    errors = errors[1:][seen[1:, seen[0]]]
    return 100 * np.mean(errors[:, None] < TAP_VID_THRESHOLDS_PX)


def on_the_horse(data: Path, track: Track) -> dict[str, float]:
    """Score a tracker on BADJA's jumping horse: on its joints, and on a grid over the horse and its rider."""
    frames = list(vection.frames(data / "badja/DAVIS/JPEGImages/480p/horsejump-high"))
    masks = [image.any(-1) for image in vection.frames(data / "badja/DAVIS/Annotations/480p/horsejump-high")]
    grid = HORSE_GRID_PX * np.argwhere(masks[0][::HORSE_GRID_PX, ::HORSE_GRID_PX])[:, ::-1]
    paths, visible = track(frames, grid.astype(np.float32))
    on_horse = np.array(
        [
            sample(mask.view(np.uint8), *points.T[..., None])[:, 0]
            for mask, points in zip(masks, paths, strict=True)
        ]
    )
    labels = data / "badja/joint_annotations/horsejump-high.json"
    return {
        "Position accuracy, %": position_accuracy(frames, labels, track),
        "Grid on the horse, %": 100 * on_horse.mean(),
        "Visible and on it, %": 100 * np.mean(visible & (on_horse > 0)),
        "Visible but off it, %": 100 * np.mean(visible & (on_horse == 0)),
    }


def on_the_bear(data: Path, track: Track) -> dict[str, float]:
    """Score a tracker on the joints of BADJA's walking bear."""
    folder = data / "test_only/badja"
    frames = list(vection.frames(folder / "bear.mp4"))
    return {"Position accuracy, %": position_accuracy(frames, folder / "bear.json", track)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.tracking", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of the real samples")
    parser.add_argument("--test-only", action="store_true", help="score the bear instead of the horse")
    given = parser.parse_args()
    print(beside_lucas_kanade().round(2).to_string())
    if given.data:
        trackers = {
            "vection": vection.load().track,
            "Its flow, chained": chained,
            "Lucas–Kanade": lucas_kanade,
        }
        score = on_the_bear if given.test_only else on_the_horse
        table = pd.DataFrame({name: score(given.data, track) for name, track in trackers.items()})
        print(table.T.round(1).to_string())
