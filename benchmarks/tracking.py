"""Tracked points against their true paths, beside OpenCV's pyramidal Lucas–Kanade.

`python -m benchmarks.tracking [DATA]`. With the folder of the real samples, it scores BADJA's horse too.
"""

import json
import sys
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
LOST = 4
"""Pixels from the truth."""
Track = Callable[[list[np.ndarray], np.ndarray], Tracks]


@dataclass(frozen=True)
class Clip:
    """`owners` is the index of the layer seen at each pixel of each frame."""

    frames: list[np.ndarray]
    layers: list[Layer]
    owners: list[np.ndarray]

    def truth(self, points: np.ndarray) -> Tracks:
        own = self.owners[0][tuple(points.round().astype(int).T[::-1])]
        moves = np.array([layer.moves for layer in self.layers])[own]
        paths = np.einsum("ntij,nj->tni", moves, np.column_stack([points, np.ones(len(points))]))[..., :2]
        seen = [
            cv2.remap(owner, path[None].astype(np.float32), None, cv2.INTER_NEAREST, borderValue=255)[0]
            for owner, path in zip(self.owners, paths, strict=True)
        ]
        return Tracks(paths, np.array(seen) == own)

    def corners(self, count: int = 100) -> np.ndarray:
        """The points that Lucas–Kanade is made for."""
        return cv2.goodFeaturesToTrack(_grey(self.frames[0]), count, 0.01, 8)[:, 0]

    def grid(self, spacing: int = 20) -> np.ndarray:
        rows, columns = (range(spacing // 2, side, spacing) for side in self.owners[0].shape)
        return np.float32([(x, y) for y in rows for x in columns])


def generate(seed: int, length: int = 30, speed: float = 3) -> Clip:
    """A background and three objects that swerve, turn and grow, under changing light and sensor noise."""
    rng, (height, width) = np.random.default_rng(seed), SIZE
    times = np.arange(length)[:, None]

    def wander(rates: Iterable[float]) -> np.ndarray:
        """[length, rates]: smooth curves from 0, which change by about their rate in each frame."""
        rates = np.array(rates)
        pace, phase = rng.uniform(0.05, 0.2, len(rates)), rng.uniform(0, 2 * np.pi, len(rates))
        return rng.normal(0, rates) * (np.sin(pace * times + phase) - np.sin(phase)) / pace

    def moves(centre: np.ndarray) -> tuple[np.ndarray, ...]:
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
    """From each frame to the next, with OpenCV's defaults: a window of 21 px, and four levels."""
    paths, visible = [points], [np.ones(len(points), bool)]
    for first, second in pairwise(map(_grey, frames)):
        found, status, _ = cv2.calcOpticalFlowPyrLK(first, second, paths[-1], None)
        paths.append(found)
        visible.append(visible[-1] & (status[:, 0] == 1))
    return Tracks(np.array(paths), np.array(visible))


def _grey(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)


def compare(trackers: dict[str, Track], cases: list[tuple[Clip, np.ndarray]]) -> pd.DataFrame:
    """Drift is the error in the last frame, over the points that no tracker lost.

    A point that can be seen in the last frame is lost if it is reported hidden there, or is `LOST` px off.
    """

    def joined(found: Iterable[Tracks]) -> Tracks:
        return Tracks(*(np.concatenate(parts, 1) for parts in zip(*found, strict=True)))

    truth = joined(clip.truth(points) for clip, points in cases)
    found = {name: joined(track(c.frames, points) for c, points in cases) for name, track in trackers.items()}
    errors = {name: np.linalg.norm(one.paths - truth.paths, axis=-1)[-1] for name, one in found.items()}
    held = {name: found[name].visible[-1] & (errors[name] < LOST) for name in found}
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
    clips = [generate(seed) for seed in seeds]
    trackers = {"vection": vection.load().track, "OpenCV's Lucas–Kanade": lucas_kanade}
    tables = {
        name: compare(trackers, [(clip, choose(clip)) for clip in clips])
        for name, choose in (("corners", Clip.corners), ("a grid", Clip.grid))
    }
    return pd.concat(table.rename(index=f"{{}}, {name}".format) for name, table in tables.items())


def chained(frames: list[np.ndarray], points: np.ndarray) -> Tracks:
    """The pretrained network's flow, added up."""
    paths = [points]
    for step in vection.load().stream(frames):
        paths.append(paths[-1] + sample(step.flow, *paths[-1].T[..., None])[:, 0])
    return Tracks(np.array(paths), np.ones((len(paths), len(points)), bool))


def on_the_horse(data: Path, track: Track) -> dict[str, float]:
    """From the first frame: TAP-Vid's position accuracy on the joints; and a grid on the horse and rider."""
    frames = list(vection.frames(data / "badja/DAVIS/JPEGImages/480p/horsejump-high"))
    masks = [image.any(-1) for image in vection.frames(data / "badja/DAVIS/Annotations/480p/horsejump-high")]
    labels = json.loads((data / "badja/joint_annotations/horsejump-high.json").read_text())
    times, seen = (
        [int(Path(x["image_path"]).stem) for x in labels],
        np.array([x["visibility"] for x in labels]),
    )
    joints = np.array([x["joints"] for x in labels])[:, seen[0], ::-1] / (1920, 1080)
    size, count = np.array(masks[0].shape[::-1]), seen[0].sum()
    grid = 20 * np.argwhere(masks[0][::20, ::20])[:, ::-1]
    paths, visible = track(frames, np.vstack([joints[0] * size, grid]).astype(np.float32))
    errors = 256 * np.linalg.norm(paths[times, :count] / size - joints, axis=-1)[1:][seen[1:, seen[0]]]
    on = np.array(
        [sample(m.view(np.uint8), *p[count:].T[..., None])[:, 0] for m, p in zip(masks, paths, strict=True)]
    )
    return {
        "Position accuracy, %": 100 * np.mean(errors[:, None] < [1, 2, 4, 8, 16]),
        "Grid on the horse, %": 100 * on.mean(),
        "Visible and on it, %": 100 * np.mean(visible[:, count:] & (on > 0)),
        "Visible but off it, %": 100 * np.mean(visible[:, count:] & (on == 0)),
    }


if __name__ == "__main__":
    print(beside_lucas_kanade().round(2).to_string())
    for folder in sys.argv[1:]:
        trackers = {
            "vection": vection.load().track,
            "Its flow, chained": chained,
            "Lucas–Kanade": lucas_kanade,
        }
        table = pd.DataFrame({name: on_the_horse(Path(folder), track) for name, track in trackers.items()})
        print(table.T.round(1).to_string())
