"""A trip as a map, and as a video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from vection.data.driving.simulator.environment import RATE
from vection.data.driving.simulator.trials import Trip
from vection.formats.video import write_video
from vection.metrics.driving.pictures import dashboard

MAP_SIDE = 220


def route_map(trip: Trip) -> np.ndarray:
    """The route in grey from its black start; the path driven in blue, or in red if it failed."""
    route = trip.route.outline()
    middle, scale = (route.min(0) + route.max(0)) / 2, (MAP_SIDE - 24) / np.ptp(route, axis=0).max()
    planned, driven = (
        (16 * ((points - middle) * scale + MAP_SIDE / 2)).astype(np.int32)
        for points in (route, np.array(trip.path))
    )
    image = np.full((MAP_SIDE, MAP_SIDE, 3), 255, np.uint8)
    cv2.polylines(image, [planned], False, (205, 205, 205), 7, cv2.LINE_AA, 4)
    cv2.polylines(
        image, [driven], False, (30, 100, 220) if trip.success else (220, 40, 30), 2, cv2.LINE_AA, 4
    )
    return cv2.circle(image, planned[0].tolist(), 64, (0, 0, 0), -1, cv2.LINE_AA, 4)


def write_clip(path: Path, trips: Iterable[Trip]) -> None:
    """What the camera saw on filmed trips, with the command and the controls, in real time."""
    write_video(path, (dashboard(moment, moment) for trip in trips for moment in trip.film), Fraction(RATE))
