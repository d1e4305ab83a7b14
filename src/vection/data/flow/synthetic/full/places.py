"""Streets and rooms: planes at many depths, whose flow is the parallax of a camera that moves among them.

Nearness is inverse depth, in units that make it a floor's number of rows below the horizon. A plane is
the factors of (x, y, 1) that give its nearness.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.full import things
from vection.data.flow.synthetic.full.drawings import smooth_noise, surface
from vection.data.flow.synthetic.full.sprites import Sprite, corners, cut_out, moved
from vection.data.flow.synthetic.layers import shift
from vection.data.flow.synthetic.scenes import STILL, motion
from vection.geometry.image.warping import pixels


@dataclass(frozen=True)
class Camera:
    """
    Attributes:
        extent: the frame's size.
        vanishing: the point straight ahead.
        travel: right, down and forward, for each unit of nearness.
        turn: the homography of what is infinitely far.
    """

    extent: np.ndarray
    vanishing: np.ndarray
    travel: np.ndarray
    turn: np.ndarray

    def move(self, plane: np.ndarray, own: np.ndarray | float = 0) -> np.ndarray:
        """The homography of a plane that itself travels by `own`."""
        right, down, forward = self.travel - own
        return self.turn @ (STILL - np.outer([*([right, down] + forward * self.vanishing), forward], plane))

    def bend(self, rng: Generator, centre: np.ndarray, nearness: float) -> np.ndarray:
        """The `Sprite.bend` of a surface with a relief of this nearness."""
        along = nearness * (self.travel[:2] - self.travel[2] * (centre - self.vanishing))
        return np.array([along.clip(-12, 12) * rng.random(), [0, 0]])

    def facet(
        self,
        rng: Generator,
        polygon: np.ndarray,
        plane: np.ndarray,
        own: np.ndarray | float = 0,
        road: bool = False,
    ) -> list[Sprite]:
        """The part of a polygon that either frame shows, if any, textured in perspective."""
        move = self.move(plane, own)
        both = np.vstack([(frame := corners(np.zeros(2), self.extent)), moved(frame, np.linalg.inv(move))])
        low = np.max([polygon.min(0), both.min(0), -0.35 * self.extent], 0) - 2 - rng.random(2)
        high = np.min([polygon.max(0), both.max(0), 1.35 * self.extent], 0) + 2
        if (high < low + 5).any():
            return []
        size, points = tuple((high - low).astype(int).tolist()), (16 * (polygon - low)).astype(np.int32)
        mask = cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), points, 255, cv2.LINE_AA, 4)
        # Softer than true perspective, which would squeeze the texture without end at the horizon.
        nearness = corners(low, high) @ plane[:2] + plane[2]
        slant = (
            (plane - [0, 0, min(nearness.min(), 0) - 0.15 * nearness.max() - 1e-3])
            / (np.ptp(nearness) + nearness.max() + 1e-3)
            * 1.5
        )
        view = np.vstack([shift(-(low + high) / 2)[:2], slant]) @ shift(low)
        colour = surface(rng, size, view, plain=0.75 if road else 0.2)
        if road:
            if rng.random() < 0.65:
                colour = _worn(rng, colour, self.vanishing - low)
            _paint_markings(rng, colour, self.vanishing - low, self.extent[1])
        return [cut_out(colour, mask, low, move)]


def _worn(rng: Generator, road: np.ndarray, vanishing: np.ndarray) -> np.ndarray:
    """Smooth, and streaked along the lanes. Like a road that speed blurs, it looks the same as it passes."""
    x, y = cv2.split(pixels(*road.shape[:2]) - vanishing.astype(np.float32))
    streaks = sum(smooth_noise(rng, (2048, 1), (count, 1)) for count in (25, 90, 400))
    shade = cv2.remap(streaks, cv2.phase(x, y) * (1024 / np.pi), 0 * y, cv2.INTER_LINEAR)
    kept, tar = 0.5 * 20 ** -rng.random(), road[::8, ::8].mean((0, 1))
    shade = cv2.merge([shade * 0.4 * 10 ** rng.random()] * 3)
    return cv2.add(
        cv2.addWeighted(road, kept, shade, 1, 0, dtype=cv2.CV_32F), (*(1 - kept) * tar, 0), dtype=cv2.CV_8U
    )


def _paint_markings(rng: Generator, road: np.ndarray, vanishing: np.ndarray, height: float) -> None:
    for _ in range(rng.integers(6)):
        rays = np.column_stack([rng.uniform(-3.5, 3.5) + np.array([0, rng.uniform(0.03, 0.15)]), [1, 1]])
        paint, period = [rng.uniform(100, 255)] * 3, rng.uniform(1, 3)
        length = period * rng.choice([1, 0.5, 0.25])
        for depth in np.arange(rng.uniform(0.5, 0.5 + period), 25, period):
            quad = vanishing + height * np.vstack([rays / depth, rays[::-1] / (depth + length)])
            cv2.fillConvexPoly(road, (16 * quad).astype(np.int32), paint, cv2.LINE_AA, 4)


def _camera(
    rng: Generator, extent: np.ndarray, vanishing: np.ndarray, nearest: float, speed: float, stereo: float
) -> Camera:
    """What is `nearest` moves by about `speed`. With the chance `stereo`, the views are a rig's."""
    if rng.random() < stereo:
        baseline = speed / nearest * rng.choice([1, -1], p=[0.7, 0.3])
        return Camera(extent, vanishing, np.array([baseline, 0, 0]), STILL)
    if rng.random() < 1.3 - 2 * stereo:
        forward = min(speed / extent.mean() * 1.6, 0.42) * rng.choice([1, -0.7], p=[0.85, 0.15])
        travel = forward * np.array([*rng.normal(0, [0.06, 0.02]) * extent[0], 1])
    else:
        travel = speed * rng.normal(0, [0.7, 0.35, 0.5 / extent[0]]).clip(-1, 1)
        travel[2] = travel[2].clip(-0.25, 0.25)
    turn = motion(rng, extent / 2, 3 * extent, 0.6 * speed * 30 ** -rng.random())
    return Camera(extent, vanishing, travel / nearest, turn)


def _floor(rng: Generator, camera: Camera, road: bool) -> list[Sprite]:
    (width, height), horizon = camera.extent, camera.vanishing[1]
    tilt = rng.normal(0, 0.03)
    plane = np.array([tilt, 1, -horizon - tilt * camera.vanishing[0]])
    polygon = corners(np.array([-width, horizon]), np.array([2 * width, 2 * height]))
    polygon[:2, 1] -= tilt * (polygon[:2, 0] - camera.vanishing[0])
    return camera.facet(rng, polygon, plane, road=road)


def _upright(
    rng: Generator, camera: Camera, feet: np.ndarray, height: float, own: np.ndarray | float = 0
) -> list[Sprite]:
    """A wall between two `feet`, [2, 2]: each is (right, nearness). Lengths are in heights of the camera."""
    right, nearness = feet.T
    x = camera.vanishing[0] + right * nearness
    if abs(x[1] - x[0]) < 3:
        return []
    rows = camera.vanishing[1] + np.array([*nearness, *(1 - height) * nearness[::-1]])
    slope = (nearness[1] - nearness[0]) / (x[1] - x[0])
    plane = np.array([slope, 0, nearness[0] - slope * x[0]])
    return camera.facet(rng, np.column_stack([[*x, *x[::-1]], rows]), plane, own)


def _standing(
    rng: Generator,
    camera: Camera,
    centre: np.ndarray,
    radii: np.ndarray,
    nearness: float,
    own: np.ndarray | float = 0,
) -> Sprite:
    slope = rng.normal(0, 0.1 * nearness / max(radii.max(), 0.1 * camera.extent[0]), 2)
    sprite = things.thing(rng, centre, radii, camera.move(np.array([*slope, nearness - slope @ centre]), own))
    relief = min(0.08 * nearness, 0.4 * radii.min())
    return replace(sprite, bend=camera.bend(rng, centre, relief)) if rng.random() < 0.7 else sprite


def street(rng: Generator, extent: np.ndarray, speed: float) -> list[Sprite]:
    """A road between buildings, with cars, trees, poles and people."""
    vanishing = rng.uniform([-0.1, 0.15], [1.1, 0.65]) * extent
    nearest = extent[1] - vanishing[1]
    camera = _camera(rng, extent, vanishing, nearest, speed, stereo=0.22)
    pace = np.array([0.3, 0, 0.6 / extent.mean()]) * min(speed, 0.2 * extent.mean()) / nearest
    if rng.random() < 0.1:
        camera = Camera(extent, vanishing, np.zeros(3), STILL)
    walls, others = [], []
    for side in (-1, 1):
        for _ in range(rng.integers(4)):
            right = side * 1.5 * 6 ** rng.random()
            edge = min(1.1 * abs((side > 0) * extent[0] - vanishing[0]) / abs(right), 1.1 * nearest) + 1
            near = edge * min(1, 1.5 * 4 ** -rng.random())
            feet = np.array([[right, near], [right, near * rng.uniform(0.1, 0.7)]])
            walls.append((-abs(right), _upright(rng, camera, feet, 0.4 * 20 ** rng.random())))
    clear = 0.3 if rng.random() < 0.35 else 1  # On an open road, nothing is near.
    for _ in range(rng.integers(4, 16)):
        nearness, x, chance = clear * nearest * 14 ** -rng.random(), rng.uniform(0, extent[0]), rng.random()
        foot, right = np.array([x, vanishing[1] + nearness]), (x - vanishing[0]) / nearness
        moving = bool(camera.travel[2]) or not camera.travel[0]  # A rig's views are of one moment.
        own = camera.travel * rng.integers(2) + pace * rng.uniform(-1, 1, 3)
        own *= moving and rng.random() < 0.5
        if chance < 0.25:  # A van: its side, and then its back.
            inner, height = right - np.sign(right) * 0.55, rng.uniform(0.7, 1.6)
            faces = (
                [[inner, nearness], [inner, nearness / (1 + 1.5 * nearness / extent[0])]],
                [[right - 0.55, nearness], [right + 0.55, nearness]],
            )
            parts = [part for feet in faces for part in _upright(rng, camera, np.array(feet), height, own)]
            parts = [replace(part, sheen=rng.uniform(0, 0.4) * rng.integers(2)) for part in parts]
        elif chance < 0.35:
            move = camera.move(np.array([0, 0, nearness]), own)
            parts = things.figure(
                rng, foot - [0, 0.6 * nearness], 0.6 * nearness, move, 0.15 * moving * rng.random()
            )
        else:  # A car, a pole or a tree.
            kind = 0 if chance < 0.6 else 1 if chance < 0.8 else 2
            radii = np.minimum(
                nearness * rng.uniform(0.6, 1.4, 2) * [(0.9, 0.45), (0.05, 1.5), (1.2, 1.8)][kind],
                0.4 * extent,
            )
            parts = [_standing(rng, camera, foot - [0, 0.9 * radii[1]], radii, nearness, own * (kind == 0))]
        if parts and np.any(own) and rng.random() < 0.5:
            parts.insert(0, things.shadow(rng, parts[-1], parts[-1].move))
        others.append((nearness, parts))
    sky = camera.facet(rng, corners(-extent, 2 * extent), np.array([0, 0, rng.uniform(0, 0.04) * nearest]))
    return sky + _floor(rng, camera, road=True) + _back_to_front(walls) + _back_to_front(others)


def room(rng: Generator, extent: np.ndarray, speed: float) -> list[Sprite]:
    """Objects before a wall, and often on a table or a floor."""
    far, nearest = rng.uniform(0.15, 0.75), extent[1] * rng.uniform(0.7, 2)
    vanishing = np.array([rng.uniform(0.2, 0.8) * extent[0], extent[1] - nearest])
    camera = _camera(rng, extent, vanishing, nearest, speed, stereo=0.6)
    slope = rng.normal(0, 0.2, 2).clip(-0.4, 0.4) * far * nearest / extent * (rng.random() < 0.7)
    wall = np.array([*slope, far * nearest - slope @ extent / 2])
    [back] = camera.facet(rng, corners(-extent, 2 * extent), wall)
    sprites = [
        replace(back, bend=camera.bend(rng, extent / 2, 0.07 * nearest)) if rng.random() < 0.4 else back
    ]
    if rng.random() < 0.5:  # The floor ends where it is as far as the wall.
        floor, x = np.array([0, 1, -vanishing[1]]), np.array([-1, 2]) * extent[0]
        rows = (wall[0] * x + wall[2] + vanishing[1]) / (1 - wall[1])
        sprites += camera.facet(rng, np.column_stack([[*x, *x[::-1]], [*rows, *[3 * extent[1]] * 2]]), floor)
    for nearness in np.sort(rng.uniform(min(1.1 * far, 0.9), 1, rng.integers(2, 18))) * nearest:
        radii = 0.33 * extent.mean() * 7 ** -rng.random() * np.minimum(1, np.exp(rng.normal(0, 0.9, 2)))
        sprite = _standing(rng, camera, rng.random(2) * extent, radii, nearness)
        sprites += [things.shadow(rng, sprite, back.move), sprite] if rng.random() < 0.15 else [sprite]
    return sprites


def _back_to_front(groups: list[tuple[float, list[Sprite]]]) -> list[Sprite]:
    return [sprite for _, sprites in sorted(groups, key=lambda group: group[0]) for sprite in sprites]
