"""A stereo rig that moves through a room of textured boxes, drawn by casting rays. All truth is exact."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from vection.data.flow.synthetic.textures import texture
from vection.geometry.rig.calibration import Calibration

Paint = Callable[[np.random.Generator, int], np.ndarray]
"""A function that gives a square RGB texture with this side."""

TEXTURE_SIDE = 256
"""The side of each box's texture, in texels. It is mirrored to cover the box."""
WALL_TEXELS_PER_M = 25
BOX_TEXELS_PER_M = 60
"""Boxes are nearer than the walls, and so get a finer texture."""
WALLS_M = np.array([[-4, -2.5, -2], [4, 1.5, 10.0]])
"""The room's lowest and highest corner: (right, down, forward) from the first left camera."""
BOXES = 5
"""How many boxes the room holds. The last one moves."""
BASELINE_M = 0.25


def pose(translation: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Build a 4×4 pose from a translation in metres and a rotation vector in radians."""
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(np.asarray(rotation, float))[0]
    matrix[:3, 3] = translation
    return matrix


@dataclass(frozen=True)
class Box:
    """A textured box that is aligned with the first left camera's axes.

    Attributes:
        low: its lowest corner, in metres from that camera.
        high: its highest corner.
        motion: its translation between the frames, in metres.
        skin: its RGB texture.
    """

    low: np.ndarray
    high: np.ndarray
    motion: np.ndarray
    skin: np.ndarray


@dataclass(frozen=True)
class Room:
    """A room of boxes, and a stereo rig that takes one step through it.

    Attributes:
        boxes: the walls first, and the box that moves last.
        camera: [4, 4], the left camera's second pose in the frame of its first.
        rig: the rig's calibration.
    """

    boxes: list[Box]
    camera: np.ndarray
    rig: Calibration

    @classmethod
    def drawn(cls, seed: int, size: tuple[int, int] = (240, 320), paint: Paint = texture) -> "Room":
        """Draw a random room, in which the camera moves 10 to 30 cm and turns by a degree or two."""
        rng = np.random.default_rng(seed)
        centres = rng.uniform((-2.5, -0.8, 4), (2.5, 1, 8), (BOXES, 3))
        centres[-1] = rng.uniform((-0.8, -0.4, 2.8), (0.8, 0.4, 3.2))  # The moving box is in front.
        half_sides = rng.uniform(0.3, 0.5, (BOXES, 3))
        corners = [WALLS_M, *np.stack([centres - half_sides, centres + half_sides], 1)]
        own_motion = np.array([rng.choice([-0.15, 0.15]), 0, rng.uniform(-0.1, 0.1)])
        motions = [np.zeros(3)] * BOXES + [own_motion]
        boxes = [
            Box(low, high, motion, paint(rng, TEXTURE_SIDE))
            for (low, high), motion in zip(corners, motions, strict=True)
        ]

        heading = rng.normal(size=3)
        camera = pose(heading / np.linalg.norm(heading) * rng.uniform(0.1, 0.3), rng.normal(0, 0.015, 3))
        height, width = size
        centre = ((width - 1) / 2, (height - 1) / 2)
        return cls(boxes, camera, Calibration(width * rng.uniform(0.5, 1.1), BASELINE_M, centre, size=size))

    def views(self) -> list[np.ndarray]:
        """Render the four RGB views: left1, right1, left2 and right2."""
        return [self.cast(side, time)[0] for time in (0, 1) for side in (0, 1)]

    def cast(self, side: int, time: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Render one view by casting a ray through each pixel.

        Args:
            side: 0 for the left camera, and 1 for the right one.
            time: 0 before the step, and 1 after it.

        Returns:
            The RGB view, its depth in metres, and the index of the box at each pixel.
        """
        size = self.rig.size
        assert size and self.rig.centre
        left_camera = self.camera if time else np.eye(4)
        eye = left_camera @ pose(np.array([side * self.rig.baseline, 0, 0]), np.zeros(3))
        rows, columns = np.indices(size)
        plane = (np.dstack([columns, rows]) - self.rig.centre) / self.rig.focal
        # The tiny addition keeps a ray that is parallel to a face from dividing by zero.
        rays = np.dstack([plane, np.ones(size)]) @ eye[:3, :3].T + 1e-12

        image = np.zeros((*size, 3), np.uint8)
        depth = np.full(size, np.inf)
        owner = np.zeros(size, int)
        for index, box in enumerate(self.boxes):
            is_walls = index == 0
            origin = eye[:3, 3] - time * box.motion
            near, far = np.sort([(box.low - origin) / rays, (box.high - origin) / rays], 0)
            entry, leaving = near.max(-1), far.min(-1)
            reach = leaving if is_walls else entry  # The walls are seen from inside.
            hit = (entry < leaving) & (reach > 0) & (reach < depth)
            # The texture is projected obliquely, so that no face is parallel to the projection.
            places = (origin + reach[..., None] * rays) @ [[1, 0], [0, 1], [0.6, 0.6]]
            texels = (places * (WALL_TEXELS_PER_M if is_walls else BOX_TEXELS_PER_M)).astype(np.float32)
            colour = cv2.remap(box.skin, texels, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
            image[hit] = colour[hit]
            depth[hit] = reach[hit]
            owner[hit] = index
        return image, depth, owner
