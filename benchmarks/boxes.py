"""A stereo rig that moves through a room of textured boxes, drawn by casting rays. All truth is exact."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from vection.data.flow.synthetic.textures import texture
from vection.geometry.rig.calibration import Calibration

_TEXELS = 256
Paint = Callable[[np.random.Generator, int], np.ndarray]
"""Gives a square RGB texture with this side."""


def pose(translation: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """[4, 4], from metres and a rotation vector in radians."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(np.asarray(rotation, float))[0], translation
    return matrix


@dataclass(frozen=True)
class Box:
    """Its corners and its motion between the frames, in metres from the first left camera."""

    low: np.ndarray
    high: np.ndarray
    motion: np.ndarray
    skin: np.ndarray


@dataclass(frozen=True)
class Room:
    """`boxes` begins with the walls, and ends with the one that moves. `camera` is the second left pose."""

    boxes: list[Box]
    camera: np.ndarray
    rig: Calibration

    @classmethod
    def drawn(cls, seed: int, size: tuple[int, int] = (240, 320), paint: Paint = texture) -> "Room":
        """The camera moves 10 to 30 cm, in any direction, and turns by a degree or two."""
        rng = np.random.default_rng(seed)
        centres = rng.uniform((-2.5, -0.8, 4), (2.5, 1, 8), (5, 3))
        centres[-1] = rng.uniform((-0.8, -0.4, 2.8), (0.8, 0.4, 3.2))
        halves = rng.uniform(0.3, 0.5, (5, 3))
        corners = [
            np.array([[-4, -2.5, -2], [4, 1.5, 10.0]]),
            *np.stack([centres - halves, centres + halves], 1),
        ]
        motions = [np.zeros(3)] * 5 + [np.array([rng.choice([-0.15, 0.15]), 0, rng.uniform(-0.1, 0.1)])]
        boxes = [Box(*ends, move, paint(rng, _TEXELS)) for ends, move in zip(corners, motions, strict=True)]
        heading = rng.normal(size=3)
        camera = pose(heading / np.linalg.norm(heading) * rng.uniform(0.1, 0.3), rng.normal(0, 0.015, 3))
        centre = (size[1] - 1) / 2, (size[0] - 1) / 2
        return cls(boxes, camera, Calibration(size[1] * rng.uniform(0.5, 1.1), 0.25, centre, size=size))

    def views(self) -> list[np.ndarray]:
        """left1, right1, left2 and right2."""
        return [self.cast(side, time)[0] for time in (0, 1) for side in (0, 1)]

    def cast(self, side: int, time: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A view, its depth in metres, and the index of the box at each pixel."""
        assert self.rig.size and self.rig.centre
        eye = (self.camera if time else np.eye(4)) @ pose(
            np.array([side * self.rig.baseline, 0, 0]), np.zeros(3)
        )
        plane = (np.dstack(np.indices(self.rig.size)[::-1]) - self.rig.centre) / self.rig.focal
        rays = np.dstack([plane, np.ones(self.rig.size)]) @ eye[:3, :3].T + 1e-12
        image = np.zeros((*self.rig.size, 3), np.uint8)
        depth, owner = np.full(self.rig.size, np.inf), np.zeros(self.rig.size, int)
        for index, box in enumerate(self.boxes):
            origin = eye[:3, 3] - time * box.motion
            near, far = np.sort([(box.low - origin) / rays, (box.high - origin) / rays], 0)
            reach = near.max(-1) if index else far.min(-1)
            hit = (near.max(-1) < far.min(-1)) & (reach > 0) & (reach < depth)
            # An oblique projection, which stretches the skin on no face.
            texel = (origin + reach[..., None] * rays) @ [[1, 0], [0, 1], [0.6, 0.6]] * (60 if index else 25)
            colour = cv2.remap(box.skin, texel.astype("f4"), None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
            image[hit], depth[hit], owner[hit] = colour[hit], reach[hit], index
        return image, depth, owner
