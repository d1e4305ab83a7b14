"""`step.motion()` against the truth: its masks, its camera along a shaken clip, and its time.

`python -m benchmarks.motion`
"""

import time
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
import skimage.data

import vection
from vection.data.flow.synthetic.layers import Layer, render, shift
from vection.data.flow.synthetic.textures import texture
from vection.formats.video import write_video
from vection.runtime.model import Model

HEIGHT, WIDTH = SIZE = (240, 320)
CAMERAS = ("still", "pan", "forward")
_LENS = np.array([[260, 0, WIDTH / 2], [0, 260, HEIGHT / 2], [0, 0, 1]])
_STREET = [
    ((-45, -40, 50), (90, 0, 0), (0, 90, 0), 512),
    ((-7, -9, 50), (0, 0, -46), (0, 10.5, 0), 256),
    ((8, -9, 50), (0, 0, -46), (0, 10.5, 0), 256),
    ((-7, 1.5, 50), (15, 0, 0), (0, 0, -47), 256),
    ((-4.5, 0, 12), (2, 0, 0), (0, 1.5, 0), 48),
]
"""The far end, two walls, the road and a parked van: a corner, two edges (m) and a texture's side."""


def street(
    camera: str, seed: int, objects: int = 2, length: int = 4
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Frames with noise, flicker and H.264's losses; and the masks of the discs that cross them."""
    rng = np.random.default_rng(seed)
    turn = rng.normal(0, [0.004, 0.015, 0.003]) * {"still": 0, "pan": 1, "forward": 0.2}[camera]
    speed = np.array([0, 0, rng.uniform(0.15, 0.4) * (camera == "forward")])

    def layer(plane: Iterable, mask: np.ndarray, velocity: np.ndarray) -> Layer:
        corner, across, down = map(np.array, plane)
        views = [
            _LENS
            @ cv2.Rodrigues(n * turn)[0]
            @ np.column_stack([across / len(mask), down / len(mask), corner + n * (velocity - speed)])
            for n in range(length)
        ]
        picture = cv2.GaussianBlur(texture(rng, len(mask)), (0, 0), 0.7)
        return Layer(picture, mask, views[0], tuple(view @ np.linalg.inv(views[0]) for view in views))

    layers = [layer(plane, np.full((side, side), 255, np.uint8), np.zeros(3)) for *plane, side in _STREET]
    for _ in range(objects):
        disc = cv2.ellipse(
            np.zeros((80, 80), np.uint8), ((40, 40), (rng.uniform(48, 78), 78), rng.uniform(0, 180)), 255, -1
        )
        corner, angle = rng.uniform((-4, -3.5, 8), (2, -0.6, 10)), rng.uniform(0, 2 * np.pi)
        velocity = rng.uniform(0.08, 0.25) * np.array([np.cos(angle), np.sin(angle), 0])
        layers.append(layer((corner, (2.2, 0, 0), (0, 2.2, 0)), disc, velocity))
    images, owners = zip(*(render(layers, view, SIZE) for view in range(length)), strict=True)
    lit = (image * rng.normal(1, 0.03) + rng.normal(0, 3, image.shape) for image in images)
    with TemporaryDirectory() as folder:
        write_video(
            path := Path(folder, "a.mp4"), (x.clip(0, 255).astype(np.uint8) for x in lit), Fraction(25)
        )
        return list(vection.frames(path)), [owner >= len(_STREET) for owner in owners]


def masks(model: Model, camera: str, seeds: Iterable[int]) -> dict[str, float]:
    """The mean of the pairs' intersections over unions, and the worst clip in which nothing moves."""

    def pairs(seed: int, objects: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        frames, truth = street(camera, seed, objects)
        return ((step.motion().moving, truth[step.index]) for step in model.stream(frames))

    overlaps = [
        (found & true).sum() / (found | true).sum() for seed in seeds for found, true in pairs(seed, 2)
    ]
    marked = [np.mean([found for found, _ in pairs(seed, 0)]) for seed in seeds]
    return {"IoU": np.mean(overlaps), "Marked where nothing moves, %": 100 * max(marked)}


def shaken(model: Model, photograph: np.ndarray, length: int = 100, seed: int = 0) -> float:
    """The worst corner's error in pixels, at the worst frame, when the `camera`s are composed."""
    rng, size = np.random.default_rng(seed), np.array(photograph.shape[1::-1]) - 96
    turns = (
        cv2.getRotationMatrix2D(size / 2, rng.normal(0, 0.7), rng.normal(1, 0.005)) for _ in range(length)
    )
    views = [np.vstack([turn, (0, 0, 1)]) @ shift(rng.normal(-48, 5, 2)) for turn in turns]
    images = (cv2.warpPerspective(photograph, view, size, flags=cv2.INTER_CUBIC) for view in views)
    frames = (
        (image + rng.normal(0, 2, image.shape)).round().clip(0, 255).astype(np.uint8) for image in images
    )
    corners, composed, errors = np.array([[[0.0, 0], [0, 1], [1, 0], [1, 1]]]) * size, views[0], []
    for step, view in zip(model.stream(frames), views[1:], strict=True):
        composed = step.motion().camera @ composed
        errors.append(cv2.perspectiveTransform(corners, composed @ np.linalg.inv(view)) - corners)
    return np.linalg.norm(errors, axis=-1).max()


def added_time(model: Model, frames: Iterable[np.ndarray]) -> float:
    """The CPU time of `motion`, as a percentage of the flow's."""
    start, spent = time.process_time(), 0.0
    for step in model.stream(frames):
        before = time.process_time()
        step.motion()
        spent += time.process_time() - before
    return 100 * spent / (time.process_time() - start - spent)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    pretrained = vection.load(threads=1)
    table = {
        camera: masks(pretrained, camera, range(10))
        | {"Added time, %": np.mean([added_time(pretrained, street(camera, n)[0]) for n in range(10)])}
        for camera in CAMERAS
    }
    print(pd.DataFrame(table).T.round(2).to_string())
    for name in ("astronaut", "coffee", "rocket"):
        print(f"100 shaken frames of {name}: {shaken(pretrained, getattr(skimage.data, name)()):.2f} px")
