"""Rendering what the car's forward camera sees.

The ground is painted once as a map, and each frame is one perspective warp of that map. Cars and traffic
lights are then drawn over it, from far to near.
"""

from collections.abc import Iterable, Sequence
from itertools import permutations

import cv2
import numpy as np
from highway_env.road.lane import AbstractLane

from vection.data.driving.simulator.roads import LANE_WIDTH, SPACING, Node, Town
from vection.data.driving.simulator.solids import Placed
from vection.data.driving.simulator.weather import CLEAR, Weather

HEIGHT, WIDTH = 88, 200
"""The size of a frame, which is that of CARLA's imitation-learning dataset."""
HORIZON = 16
"""The number of rows above the horizon."""
ELEVATION = 2.2
"""The camera's height above the ground, in metres."""
FIELD_OF_VIEW = np.radians(100)
"""The horizontal angle that a frame covers."""
PIXELS_PER_METRE = 8
"""The resolution of the map of the ground."""
GRASS, ROAD, PAINT = 0, 128, 255
"""The map's grey levels, which a palette turns into colours."""

_FOCAL = WIDTH / 2 / np.tan(FIELD_OF_VIEW / 2)  # In pixels.
_OVERSAMPLE = 2  # The ground is rendered at this multiple of the frame's size, against aliasing.
# For each row of the frame, how many metres ahead its ground is.
_AHEAD = _FOCAL * ELEVATION / (np.arange(HEIGHT) - HORIZON + 0.5).clip(1e-3)
_NEAREST = 0.5  # A corner that is fewer metres ahead than this is moved to here, which is out of the frame.
_MAP_MARGIN = 1.7 * CLEAR.sight  # In metres. The frame's corners see further than its middle does.
_SHIFT = 4  # OpenCV takes fractions of a pixel as this many bits.
# The homography from a pixel of the oversampled ground to metres (ahead, right) of the car.
_RAYS = np.array(
    [[0, 0, _FOCAL * _OVERSAMPLE], [1, 0, 0.5 - WIDTH * _OVERSAMPLE / 2], [0, 1 / ELEVATION, 0.5 / ELEVATION]]
)


class ForwardCamera:
    """The simulated car's camera, with a map of the part of the town that it can see along one route.

    Attributes:
        ground: [height, width] uint8, the map, in the levels `GRASS`, `ROAD` and `PAINT`.
        origin: the position of the map's first pixel, in metres.
    """

    def __init__(
        self, town: Town, area: np.ndarray, rng: np.random.Generator, weather: Weather = CLEAR
    ) -> None:
        """Set up the simulated camera, and paint a top-down map of the roads around a route.

        `area` is the [points, 2] places that the car will visit. The colours are random.
        """
        low = np.floor(area.min(0) - _MAP_MARGIN)
        high = area.max(0) + _MAP_MARGIN
        self.origin = low
        self.ground = np.full(((high - low) * PIXELS_PER_METRE).astype(int)[::-1], GRASS, np.uint8)
        for node, centre in town.centres.items():
            if (centre > low - SPACING).all() and (centre < high + SPACING).all():
                self._paint_junction(town, node)

        grass = rng.uniform([30, 80, 20], [150, 170, 90])
        paint = rng.uniform([200, 200, 120], 255)
        asphalt = rng.uniform(35, 110) + rng.uniform(-8, 8, 3)
        stops = np.array([grass, asphalt, paint])
        shades = [np.interp(np.arange(256), [GRASS, ROAD, PAINT], channel) for channel in stops.T]
        self._palette = weather.lit(np.dstack(shades)).astype(np.uint8).reshape(256, 1, 3)
        sky = weather.sky(rng.uniform([130, 160, 190], [210, 220, 255]))
        self._sky = np.full((HEIGHT, WIDTH, 3), sky, np.uint8)
        self._haze = np.tile(weather.haze(_AHEAD)[:, None], WIDTH).astype(np.float32)
        self._weather = weather

    def _paint_junction(self, town: Town, node: Node) -> None:
        """Paint a junction's asphalt, and two of its roads with their markings, on the top-down map.

        Those are the roads in directions 0 and 1. The other two are painted with the junctions that they lead
        to.
        """
        for entry, way in permutations(town.exits(node), 2):
            if entry < way:
                crossing = town.crossing(node, entry + 2, (way - entry) % 4 - 2, 0)
                self._strip(crossing, 0, 2 * LANE_WIDTH, ROAD)
        for way in {0, 1} & set(town.exits(node)):
            road = town.road(node, way, 0)
            self._strip(road, 0, 2 * LANE_WIDTH, ROAD)
            for offset in (0.15 - LANE_WIDTH, 0, LANE_WIDTH - 0.15):
                self._strip(road, offset, 0.2, PAINT)

    def paint_stop_lines(self, lines: Iterable[AbstractLane]) -> None:
        """Paint stop lines on the top-down map. Each is given as a short piece of the lane it crosses."""
        for line in lines:
            self._strip([line], 0, LANE_WIDTH, PAINT)

    def _strip(self, lanes: list[AbstractLane], offset: float, width: float, shade: int) -> None:
        """Paint a strip along `lanes` on the top-down map, `width` m wide and `offset` m to their right."""
        places = [
            (lane, along)
            for lane in lanes
            for along in np.linspace(0, lane.length, 12 if hasattr(lane, "radius") else 2)
        ]
        left = [lane.position(along, offset - width / 2) for lane, along in places]
        right = [lane.position(along, offset + width / 2) for lane, along in places]
        corners = (np.array(left + right[::-1]) - self.origin) * PIXELS_PER_METRE * 2**_SHIFT
        cv2.fillPoly(self.ground, [corners.round().astype(np.int32)], (shade,), shift=_SHIFT)

    def view(
        self, position: np.ndarray, heading: float, things: Sequence[Placed] = (), moment: int = 0
    ) -> np.ndarray:
        """Render the frame that the camera sees from one pose.

        Args:
            position: (x, y) in metres.
            heading: in radians.
            things: the cars and traffic lights to draw.
            moment: seeds the places of the raindrops.

        Returns:
            [88, 200, 3] RGB uint8.
        """
        image = self._ground(position, heading)
        self._draw(image, things, complex(*position), complex(np.cos(heading), -np.sin(heading)))
        drops = self._weather.drops
        if drops:
            tops = np.random.default_rng(moment).integers((WIDTH, HEIGHT), size=(drops, 1, 2))
            streaks = (tops + np.array([(0, -3), (1, 3)])).astype(np.int32)
            wet = cv2.polylines(image.copy(), streaks, False, (215, 220, 230))
            image = cv2.addWeighted(image, 0.6, wet, 0.4, 0)
        return image

    def _ground(self, position: np.ndarray, heading: float) -> np.ndarray:
        """Render the ground in perspective, fading with distance into the colour of the sky."""
        x, y = position - self.origin
        cos, sin = np.cos(heading), np.sin(heading)
        to_map = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1 / PIXELS_PER_METRE]]) @ _RAYS
        size = (WIDTH * _OVERSAMPLE, (HEIGHT - HORIZON) * _OVERSAMPLE)
        ground = cv2.warpPerspective(self.ground, to_map, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        ground = cv2.resize(ground, (WIDTH, HEIGHT - HORIZON), interpolation=cv2.INTER_AREA)
        colours = cv2.applyColorMap(cv2.copyMakeBorder(ground, HORIZON, 0, 0, 0, 0), self._palette)
        return cv2.blendLinear(self._sky, colours, self._haze, 1 - self._haze)

    def _draw(self, image: np.ndarray, things: Sequence[Placed], eye: complex, turn: complex) -> None:
        """Draw the visible cars and traffic lights onto the camera's `image`, from far to near.

        `eye` is the camera's position. Multiplying by `turn` rotates the map's axes into the camera's, in
        which a place is ahead + 1j * right.
        """
        around = (((position - eye) * turn, direction * turn, solid) for solid, position, direction in things)
        seen = [
            (place, direction, solid)
            for place, direction, solid in around
            if -2 < place.real < self._weather.sight and abs(place.imag) < 1.2 * place.real + 5
        ]
        if not seen:
            return
        seen.sort(key=lambda thing: -abs(thing[0]))
        faces = np.concatenate([solid for _, _, solid in seen])
        poses = np.repeat([thing[:2] for thing in seen], [len(solid) for _, _, solid in seen], 0)
        corners = poses[:, :1] + poses[:, 1:] * faces["corners"]
        normals = poses[:, 1] * faces["normal"]
        faces_camera = (corners[:, 0] * normals.conj()).real <= 0
        shown = faces_camera & (corners.real.max(1) > _NEAREST)
        faces = faces[shown]
        corners = corners[shown]

        scale = _FOCAL / np.maximum(corners.real, _NEAREST)
        x = WIDTH / 2 + scale * corners.imag
        y = HORIZON + scale * (ELEVATION - faces["heights"])
        outlines = ((np.dstack([x, y]) - 0.5) * 2**_SHIFT).astype(np.int32)
        haze = self._weather.haze(corners.real[:, :1].clip(0))
        colours = np.where(faces["glows"][:, None], faces["colour"], self._weather.lit(faces["colour"]))
        colours = colours + haze * (self._sky[0, 0] - colours)
        for outline, colour in zip(outlines, colours.tolist(), strict=True):
            cv2.fillConvexPoly(image, outline, colour, cv2.LINE_AA, _SHIFT)
