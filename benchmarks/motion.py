"""Score `step.motion()` on generated clips: its masks, its camera along a shaken clip, and its time.

Run `python -m benchmarks.motion`. For real footage, see `benchmarks.traffic`.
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
_SHAKE_MARGIN_PX = 48
"""What is cropped from each side of a shaken photograph, so that its border never shows."""
_INTRINSICS = np.array([[260, 0, WIDTH / 2], [0, 260, HEIGHT / 2], [0, 0, 1]])
_STREET = [
    ((-45, -40, 50), (90, 0, 0), (0, 90, 0), 512),
    ((-7, -9, 50), (0, 0, -46), (0, 10.5, 0), 256),
    ((8, -9, 50), (0, 0, -46), (0, 10.5, 0), 256),
    ((-7, 1.5, 50), (15, 0, 0), (0, 0, -47), 256),
    ((-4.5, 0, 12), (2, 0, 0), (0, 1.5, 0), 48),
]
"""The far end, two walls, the road and a parked van.

Each is a corner and two edges, in metres, and the side of its texture, in pixels.
"""


def street(
    camera: str, seed: int, objects: int = 2, length: int = 4
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Render a street that discs cross, with noise, flicker and H.264's losses.

    Args:
        camera: one of `CAMERAS`.
        seed: decides the textures and all motion.
        objects: how many discs there are.
        length: how many frames there are.

    Returns:
        The RGB frames, and for each a bool mask of the discs.
    """
    rng = np.random.default_rng(seed)
    # Both are per frame: a rotation vector in radians, and metres.
    rotation = rng.normal(0, [0.004, 0.015, 0.003]) * {"still": 0, "pan": 1, "forward": 0.2}[camera]
    forward_speed = rng.uniform(0.15, 0.4)
    travel = np.array([0, 0, forward_speed if camera == "forward" else 0])

    def layer(plane: Iterable, mask: np.ndarray, velocity: np.ndarray) -> Layer:
        """Texture a plane, given as in `_STREET`, and work out its homography in each frame."""
        corner, across, down = map(np.array, plane)
        views = [
            _INTRINSICS
            @ cv2.Rodrigues(n * rotation)[0]
            @ np.column_stack([across / len(mask), down / len(mask), corner + n * (velocity - travel)])
            for n in range(length)
        ]
        picture = cv2.GaussianBlur(texture(rng, len(mask)), (0, 0), 0.7)
        return Layer(picture, mask, views[0], tuple(view @ np.linalg.inv(views[0]) for view in views))

    layers = [layer(plane, np.full((side, side), 255, np.uint8), np.zeros(3)) for *plane, side in _STREET]
    for _ in range(objects):
        ellipse = ((40, 40), (rng.uniform(48, 78), 78), rng.uniform(0, 180))
        disc = cv2.ellipse(np.zeros((80, 80), np.uint8), ellipse, 255, cv2.FILLED)
        corner = rng.uniform((-4, -3.5, 8), (2, -0.6, 10))
        angle = rng.uniform(0, 2 * np.pi)
        velocity = rng.uniform(0.08, 0.25) * np.array([np.cos(angle), np.sin(angle), 0])
        layers.append(layer((corner, (2.2, 0, 0), (0, 2.2, 0)), disc, velocity))
    images, owners = zip(*(render(layers, view, SIZE) for view in range(length)), strict=True)
    return _filmed(images, rng), [owner >= len(_STREET) for owner in owners]


def _filmed(images: Iterable[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """Add flicker and sensor noise to rendered images, and pass them through H.264."""
    noisy = (image * rng.normal(1, 0.03) + rng.normal(0, 3, image.shape) for image in images)
    with TemporaryDirectory() as folder:
        path = Path(folder, "a.mp4")
        write_video(path, (image.clip(0, 255).astype(np.uint8) for image in noisy), Fraction(25))
        return list(vection.frames(path))


def overlap(found: np.ndarray, true: np.ndarray) -> float:
    """Return the intersection over union (IoU) of two bool masks."""
    return (found & true).sum() / (found | true).sum()


def masks(model: Model, camera: str, seeds: Iterable[int]) -> dict[str, float]:
    """Score the masks: their mean IoU with the discs, and the most that is marked in a clip without discs."""

    def pairs(seed: int, objects: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the found mask and the true one, for each pair of a clip."""
        frames, truth = street(camera, seed, objects)
        return ((step.motion().moving, truth[step.index]) for step in model.stream(frames))

    overlaps = [overlap(found, true) for seed in seeds for found, true in pairs(seed, 2)]
    marked = [np.mean([found for found, _ in pairs(seed, 0)]) for seed in seeds]
    return {"IoU": np.mean(overlaps), "Marked where nothing moves, %": 100 * max(marked)}


def shaken(model: Model, photograph: np.ndarray, length: int = 100, seed: int = 0) -> float:
    """Shake a photograph, compose the cameras found, and return the worst error of any corner in pixels."""
    rng = np.random.default_rng(seed)
    size = np.array(photograph.shape[1::-1]) - 2 * _SHAKE_MARGIN_PX
    turns = (
        cv2.getRotationMatrix2D(size / 2, rng.normal(0, 0.7), rng.normal(1, 0.005)) for _ in range(length)
    )
    views = [np.vstack([turn, (0, 0, 1)]) @ shift(rng.normal(-_SHAKE_MARGIN_PX, 5, 2)) for turn in turns]
    images = (cv2.warpPerspective(photograph, view, size, flags=cv2.INTER_CUBIC) for view in views)
    frames = (
        (image + rng.normal(0, 2, image.shape)).round().clip(0, 255).astype(np.uint8) for image in images
    )
    corners = np.array([[[0.0, 0], [0, 1], [1, 0], [1, 1]]]) * size
    composed = views[0]
    errors = []
    for step, view in zip(model.stream(frames), views[1:], strict=True):
        composed = step.motion().camera @ composed
        errors.append(cv2.perspectiveTransform(corners, composed @ np.linalg.inv(view)) - corners)
    return np.linalg.norm(errors, axis=-1).max()


def added_time(model: Model, frames: Iterable[np.ndarray]) -> float:
    """Return the CPU time that `motion` takes on a clip, as a percentage of the flow's."""
    start = time.process_time()
    spent = 0.0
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
