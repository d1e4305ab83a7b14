"""Streets and rooms: planes at many depths, whose flow is the parallax of a camera that moves among them.

`nearness` is inverse depth, scaled so that a point of the floor has a nearness equal to its number of rows
below the horizon. A `plane` is the three coefficients of (x, y, 1) that give its nearness at each pixel.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.full import things
from vection.data.flow.synthetic.full.drawings import PLAIN_CHANCE, smooth_noise, surface
from vection.data.flow.synthetic.full.sprites import Sprite, corners, cut_out, moved
from vection.data.flow.synthetic.layers import SUBPIXEL_BITS, fixed_point, shift
from vection.data.flow.synthetic.scenes import MAX_ADVANCE, STILL, motion
from vection.geometry.image.warping import pixels

# The chance that the two frames are the left and right views of a stereo rig, and not two moments.
STREET_STEREO_CHANCE = 0.22
ROOM_STEREO_CHANCE = 0.6

STILL_CAMERA_CHANCE = 0.1  # In a street.
OPEN_ROAD_CHANCE = 0.35  # No object is near the camera.
PLAIN_ROAD_CHANCE = 0.75  # The asphalt has little or no texture.
WORN_ROAD_CHANCE = 0.65  # The asphalt is streaked along the lanes.
MAX_BEND_PX = 12  # The limit on the parallax that a surface's relief adds.

# Half of the width and half of the height of each kind of object, in units of the camera's height.
CAR_RADII = (0.9, 0.45)
POLE_RADII = (0.05, 1.5)
TREE_RADII = (1.2, 1.8)
VAN_HALF_WIDTH = 0.55
PERSON_RADIUS = 0.6

_Groups = list[tuple[float, list[Sprite]]]
"""Groups of sprites, each with a number that is greater for a group that is painted later."""


@dataclass(frozen=True)
class TravellingCamera:
    """The viewpoint of a synthetic scene, and how it moves between the two frames.

    Attributes:
        extent: the frame's (width, height).
        vanishing: the pixel that lies straight ahead.
        travel: its translation (right, down, forward), as the parallax of something with a nearness of 1.
        turn: its rotation, as the homography of what is infinitely far.
    """

    extent: np.ndarray
    vanishing: np.ndarray
    travel: np.ndarray
    turn: np.ndarray

    def move(self, plane: np.ndarray, own_travel: np.ndarray | float = 0) -> np.ndarray:
        """Return the homography that takes a scene plane from the first frame to the second.

        `own_travel` is the plane's own translation, besides the camera's.
        """
        right, down, forward = self.travel - own_travel
        return self.turn @ (STILL - np.outer([*([right, down] + forward * self.vanishing), forward], plane))

    def bend(self, rng: Generator, centre: np.ndarray, relief: float) -> np.ndarray:
        """Choose a random distortion for a sprite, to imitate the parallax of an uneven surface.

        `relief` is how much the surface's inverse depth varies. The result is a `Sprite.bend`.
        """
        parallax = relief * (self.travel[:2] - self.travel[2] * (centre - self.vanishing))
        return np.array([parallax.clip(-MAX_BEND_PX, MAX_BEND_PX) * rng.random(), [0, 0]])

    def facet(
        self,
        rng: Generator,
        polygon: np.ndarray,
        plane: np.ndarray,
        own_travel: np.ndarray | float = 0,
        road: bool = False,
    ) -> list[Sprite]:
        """Make the sprite of a flat polygon, with a random texture in perspective.

        Args:
            rng: decides the texture.
            polygon: [corners, 2], convex, in the first frame's pixels.
            plane: the plane in which it lies.
            own_travel: its own translation, in the units of `travel`.
            road: make it look like asphalt, with lane markings.

        Returns:
            One sprite, cropped to what either frame shows; or none, if neither frame shows it.
        """
        move = self.move(plane, own_travel)
        frame = corners(np.zeros(2), self.extent)
        both_frames = np.vstack([frame, moved(frame, np.linalg.inv(move))])
        low = np.max([polygon.min(0), both_frames.min(0), -0.35 * self.extent], 0) - 2 - rng.random(2)
        high = np.min([polygon.max(0), both_frames.max(0), 1.35 * self.extent], 0) + 2
        if (high < low + 5).any():
            return []
        size = tuple((high - low).astype(int).tolist())
        mask = np.zeros(size[::-1], np.uint8)
        cv2.fillConvexPoly(mask, fixed_point(polygon - low), 255, cv2.LINE_AA, SUBPIXEL_BITS)
        view = _texture_perspective(plane, low, high)
        colour = surface(rng, size, view, plain=PLAIN_ROAD_CHANCE if road else PLAIN_CHANCE)
        if road:
            if rng.random() < WORN_ROAD_CHANCE:
                colour = _worn(rng, colour, self.vanishing - low)
            _paint_markings(rng, colour, self.vanishing - low, self.extent[1])
        return [cut_out(colour, mask, low, move)]


def _texture_perspective(plane: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return the homography that foreshortens a plane's texture, in the box from `low` to `high`.

    It is milder than true perspective, which would squeeze the texture without limit at the horizon.
    """
    nearness = corners(low, high) @ plane[:2] + plane[2]
    nearer_plane = plane - [0, 0, min(nearness.min(), 0) - 0.15 * nearness.max() - 1e-3]
    slant = nearer_plane / (np.ptp(nearness) + nearness.max() + 1e-3) * 1.5
    return np.vstack([shift(-(low + high) / 2)[:2], slant]) @ shift(low)


def _worn(rng: Generator, road: np.ndarray, vanishing: np.ndarray) -> np.ndarray:
    """Fade a road's texture, and add streaks that run to the vanishing point.

    Such a road looks almost the same in both frames, as a real one does when speed blurs it.
    """
    x, y = cv2.split(pixels(*road.shape[:2]) - vanishing.astype(np.float32))
    by_angle = sum(smooth_noise(rng, (2048, 1), (count, 1)) for count in (25, 90, 400))
    streaks = cv2.remap(by_angle, cv2.phase(x, y) * (1024 / np.pi), 0 * y, cv2.INTER_LINEAR)
    contrast = 0.5 * 20 ** -rng.random()
    mean_colour = road[::8, ::8].mean((0, 1))
    streaks = cv2.merge([streaks * 0.4 * 10 ** rng.random()] * 3)
    streaked = cv2.addWeighted(road, contrast, streaks, 1, 0, dtype=cv2.CV_32F)
    return cv2.add(streaked, (*(1 - contrast) * mean_colour, 0), dtype=cv2.CV_8U)


def _paint_markings(rng: Generator, road: np.ndarray, vanishing: np.ndarray, height: float) -> None:
    """Paint up to five solid or dashed lane markings onto `road`, in a frame `height` pixels high."""
    for _ in range(rng.integers(6)):
        rays = np.column_stack([rng.uniform(-3.5, 3.5) + np.array([0, rng.uniform(0.03, 0.15)]), [1, 1]])
        paint = [rng.uniform(100, 255)] * 3
        period = rng.uniform(1, 3)
        length = period * rng.choice([1, 0.5, 0.25])
        for depth in np.arange(rng.uniform(0.5, 0.5 + period), 25, period):
            dash = vanishing + height * np.vstack([rays / depth, rays[::-1] / (depth + length)])
            cv2.fillConvexPoly(road, fixed_point(dash), paint, cv2.LINE_AA, SUBPIXEL_BITS)


def _camera(
    rng: Generator, extent: np.ndarray, vanishing: np.ndarray, nearest: float, speed: float, stereo: float
) -> TravellingCamera:
    """Choose how a synthetic scene's camera moves: sideways as in stereo, along its axis, or freely.

    A point with the inverse depth `nearest` moves by about `speed` pixels. `stereo` is the probability of the
    sideways motion.
    """
    if rng.random() < stereo:
        baseline = speed / nearest * rng.choice([1, -1], p=[0.7, 0.3])
        return TravellingCamera(extent, vanishing, np.array([baseline, 0, 0]), STILL)
    driving_chance = 1.3 - 2 * stereo  # This is 0.86 in a street, and 0.1 in a room.
    if rng.random() < driving_chance:
        forward = min(speed / extent.mean() * 1.6, MAX_ADVANCE) * rng.choice([1, -0.7], p=[0.85, 0.15])
        travel = forward * np.array([*rng.normal(0, [0.06, 0.02]) * extent[0], 1])
    else:
        travel = speed * rng.normal(0, [0.7, 0.35, 0.5 / extent[0]]).clip(-1, 1)
        travel[2] = travel[2].clip(-0.25, 0.25)
    turn = motion(rng, extent / 2, 3 * extent, 0.6 * speed * 30 ** -rng.random())
    return TravellingCamera(extent, vanishing, travel / nearest, turn)


def road_surface(rng: Generator, camera: TravellingCamera) -> list[Sprite]:
    """Make the road's surface: a slightly tilted plane that fills the frame below the horizon."""
    width, height = camera.extent
    horizon = camera.vanishing[1]
    tilt = rng.normal(0, 0.03)
    plane = np.array([tilt, 1, -horizon - tilt * camera.vanishing[0]])
    polygon = corners(np.array([-width, horizon]), np.array([2 * width, 2 * height]))
    polygon[:2, 1] -= tilt * (polygon[:2, 0] - camera.vanishing[0])
    return camera.facet(rng, polygon, plane, road=True)


def _wall(
    rng: Generator,
    camera: TravellingCamera,
    feet: np.ndarray,
    height: float,
    own_travel: np.ndarray | float = 0,
) -> list[Sprite]:
    """Make a vertical wall between two points of the floor, or nothing if it is seen edge-on.

    `feet` is [2, 2]: each point's distance to the right of the camera, and its nearness. That distance and
    `height` are in units of the camera's height.
    """
    right, nearness = feet.T
    x = camera.vanishing[0] + right * nearness
    if abs(x[1] - x[0]) < 3:
        return []
    rows = camera.vanishing[1] + np.array([*nearness, *(1 - height) * nearness[::-1]])
    slope = (nearness[1] - nearness[0]) / (x[1] - x[0])
    plane = np.array([slope, 0, nearness[0] - slope * x[0]])
    return camera.facet(rng, np.column_stack([[*x, *x[::-1]], rows]), plane, own_travel)


def standing(
    rng: Generator,
    camera: TravellingCamera,
    centre: np.ndarray,
    radii: np.ndarray,
    nearness: float,
    own_travel: np.ndarray | float = 0,
) -> Sprite:
    """Make the sprite of an object that faces the camera, and moves with the parallax of its depth.

    Its surface is often slightly uneven.
    """
    slope = rng.normal(0, 0.1 * nearness / max(radii.max(), 0.1 * camera.extent[0]), 2)
    plane = np.array([*slope, nearness - slope @ centre])
    sprite = things.thing(rng, centre, radii, camera.move(plane, own_travel))
    relief = min(0.08 * nearness, 0.4 * radii.min())
    return replace(sprite, bend=camera.bend(rng, centre, relief)) if rng.random() < 0.7 else sprite


def street(rng: Generator, extent: np.ndarray, speed: float) -> list[Sprite]:
    """Build a road between buildings, with cars, trees, poles and people, as sprites from back to front.

    The nearest part of the road moves by about `speed` pixels.
    """
    vanishing = rng.uniform([-0.1, 0.15], [1.1, 0.65]) * extent
    nearest = extent[1] - vanishing[1]
    camera = _camera(rng, extent, vanishing, nearest, speed, STREET_STEREO_CHANCE)
    max_own_travel = np.array([0.3, 0, 0.6 / extent.mean()]) * min(speed, 0.2 * extent.mean()) / nearest
    if rng.random() < STILL_CAMERA_CHANCE:
        camera = TravellingCamera(extent, vanishing, np.zeros(3), STILL)
    buildings = street_walls(rng, camera, nearest)
    nearest_object = 0.3 * nearest if rng.random() < OPEN_ROAD_CHANCE else nearest
    objects: _Groups = []
    for _ in range(rng.integers(4, 16)):
        nearness = nearest_object * 14 ** -rng.random()
        objects.append((nearness, _street_object(rng, camera, nearness, max_own_travel)))
    sky = camera.facet(rng, corners(-extent, 2 * extent), np.array([0, 0, rng.uniform(0, 0.04) * nearest]))
    return sky + road_surface(rng, camera) + back_to_front(buildings) + back_to_front(objects)


def street_walls(rng: Generator, camera: TravellingCamera, nearest: float) -> _Groups:
    """Make the sprites of up to three walls on each side of a synthetic road, each with a painting order.

    Those nearer to the road are painted later.
    """
    walls = []
    for side, frame_edge in ((-1, 0), (1, camera.extent[0])):
        for _ in range(rng.integers(4)):
            right = side * 1.5 * 6 ** rng.random()
            out_of_view = min(1.1 * abs(frame_edge - camera.vanishing[0]) / abs(right), 1.1 * nearest) + 1
            near_end = out_of_view * min(1, 1.5 * 4 ** -rng.random())
            far_end = near_end * rng.uniform(0.1, 0.7)
            feet = np.array([[right, near_end], [right, far_end]])
            walls.append((-abs(right), _wall(rng, camera, feet, height=0.4 * 20 ** rng.random())))
    return walls


def _street_object(
    rng: Generator, camera: TravellingCamera, nearness: float, max_own_travel: np.ndarray
) -> list[Sprite]:
    """Make the sprites of a van (25%), a person (10%), a car (25%), a pole (20%) or a tree (20%)."""
    foot = np.array([rng.uniform(0, camera.extent[0]), camera.vanishing[1] + nearness])
    kind = rng.random()
    # A rig's views show one moment, so nothing moves by itself between them.
    time_passes = bool(camera.travel[2]) or not camera.travel[0]
    keeps_up_with_camera = rng.integers(2)
    own_travel = camera.travel * keeps_up_with_camera + max_own_travel * rng.uniform(-1, 1, 3)
    is_moving = time_passes and rng.random() < 0.5
    own_travel *= is_moving
    if kind < 0.25:
        parts = _van(rng, camera, foot[0], nearness, own_travel)
    elif kind < 0.35:
        move = camera.move(np.array([0, 0, nearness]), own_travel)
        radius = PERSON_RADIUS * nearness
        parts = things.figure(rng, foot - [0, radius], radius, move, swing=0.15 * time_passes * rng.random())
    else:
        is_car = kind < 0.6
        usual_radii = CAR_RADII if is_car else POLE_RADII if kind < 0.8 else TREE_RADII
        radii = np.minimum(nearness * rng.uniform(0.6, 1.4, 2) * usual_radii, 0.4 * camera.extent)
        parts = [standing(rng, camera, foot - [0, 0.9 * radii[1]], radii, nearness, own_travel * is_car)]
    if parts and np.any(own_travel) and rng.random() < 0.5:
        parts.insert(0, things.shadow(rng, parts[-1], parts[-1].move))
    return parts


def _van(
    rng: Generator, camera: TravellingCamera, x: float, nearness: float, own_travel: np.ndarray
) -> list[Sprite]:
    """Make the sprites of a van's visible side and of its back, which is centred on pixel column `x`."""
    right = (x - camera.vanishing[0]) / nearness
    inner_edge = right - np.sign(right) * VAN_HALF_WIDTH
    height = rng.uniform(0.7, 1.6)
    side = [[inner_edge, nearness], [inner_edge, nearness / (1 + 1.5 * nearness / camera.extent[0])]]
    back = [[right - VAN_HALF_WIDTH, nearness], [right + VAN_HALF_WIDTH, nearness]]
    parts = [part for feet in (side, back) for part in _wall(rng, camera, np.array(feet), height, own_travel)]
    return [replace(part, sheen=rng.uniform(0, 0.4) * rng.integers(2)) for part in parts]


def room(rng: Generator, extent: np.ndarray, speed: float) -> list[Sprite]:
    """Build a room of objects in front of a wall, often with a floor, as sprites from back to front.

    The nearest objects move by about `speed` pixels.
    """
    wall_fraction = rng.uniform(0.15, 0.75)  # The wall's nearness, as a fraction of `nearest`.
    nearest = extent[1] * rng.uniform(0.7, 2)
    vanishing = np.array([rng.uniform(0.2, 0.8) * extent[0], extent[1] - nearest])
    camera = _camera(rng, extent, vanishing, nearest, speed, ROOM_STEREO_CHANCE)
    slope = rng.normal(0, 0.2, 2).clip(-0.4, 0.4) * wall_fraction * nearest / extent
    is_slanted = rng.random() < 0.7
    slope *= is_slanted
    wall_plane = np.array([*slope, wall_fraction * nearest - slope @ extent / 2])
    [wall] = camera.facet(rng, corners(-extent, 2 * extent), wall_plane)
    if rng.random() < 0.4:
        wall = replace(wall, bend=camera.bend(rng, extent / 2, 0.07 * nearest))
    sprites = [wall]
    if rng.random() < 0.5:
        sprites += _floor(rng, camera, wall_plane)
    for nearness in np.sort(rng.uniform(min(1.1 * wall_fraction, 0.9), 1, rng.integers(2, 18))) * nearest:
        radii = 0.33 * extent.mean() * 7 ** -rng.random() * np.minimum(1, np.exp(rng.normal(0, 0.9, 2)))
        sprite = standing(rng, camera, rng.random(2) * extent, radii, nearness)
        if rng.random() < 0.15:
            sprites.append(things.shadow(rng, sprite, wall.move))
        sprites.append(sprite)
    return sprites


def _floor(rng: Generator, camera: TravellingCamera, wall_plane: np.ndarray) -> list[Sprite]:
    """Make a room's floor, from below the frame to the line where it meets the wall."""
    width, height = camera.extent
    horizon = camera.vanishing[1]
    x = np.array([-1, 2]) * width
    rows = (wall_plane[0] * x + wall_plane[2] + horizon) / (1 - wall_plane[1])
    polygon = np.column_stack([[*x, *x[::-1]], [*rows, 3 * height, 3 * height]])
    return camera.facet(rng, polygon, np.array([0, 1, -horizon]))


def back_to_front(groups: _Groups) -> list[Sprite]:
    """Join groups of sprites in the order in which they must be painted."""
    return [sprite for _, sprites in sorted(groups, key=lambda group: group[0]) for sprite in sprites]
