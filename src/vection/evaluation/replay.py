"""Drawing a trip in the driving simulator as a map, and as a video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from vection.data.driving.simulator.environment import RATE
from vection.data.driving.simulator.trials import Trip
from vection.data.flow.synthetic.layers import SUBPIXEL_BITS, fixed_point
from vection.formats.video import write_video
from vection.metrics.driving.pictures import dashboard

MAP_SIDE_PX = 220
MAP_MARGIN_PX = 12
_ROUTE_COLOUR = (205, 205, 205)
_SUCCESS_COLOUR = (30, 100, 220)
_FAILURE_COLOUR = (220, 40, 30)


def route_map(trip: Trip) -> np.ndarray:
    """Draw an RGB map of a trip: its route in grey, and the path driven in blue, or in red if it failed.

    A black dot marks the start.
    """
    route = trip.route.outline()
    middle = (route.min(0) + route.max(0)) / 2
    scale = (MAP_SIDE_PX - 2 * MAP_MARGIN_PX) / np.ptp(route, axis=0).max()
    planned = fixed_point((route - middle) * scale + MAP_SIDE_PX / 2)
    driven = fixed_point((np.array(trip.path) - middle) * scale + MAP_SIDE_PX / 2)
    colour = _SUCCESS_COLOUR if trip.success else _FAILURE_COLOUR
    image = np.full((MAP_SIDE_PX, MAP_SIDE_PX, 3), 255, np.uint8)
    cv2.polylines(image, [planned], False, _ROUTE_COLOUR, 7, cv2.LINE_AA, SUBPIXEL_BITS)
    cv2.polylines(image, [driven], False, colour, 2, cv2.LINE_AA, SUBPIXEL_BITS)
    radius = 4 * 2**SUBPIXEL_BITS
    return cv2.circle(image, planned[0].tolist(), radius, (0, 0, 0), -1, cv2.LINE_AA, SUBPIXEL_BITS)


def write_clip(path: Path, trips: Iterable[Trip]) -> None:
    """Write a real-time video of simulated drives: the camera's view, navigation command and controls."""
    write_video(path, (dashboard(moment, moment) for trip in trips for moment in trip.film), Fraction(RATE))
