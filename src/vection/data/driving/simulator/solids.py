"""The shapes of cars and traffic lights, as flat faces in the order in which to paint them.

A place on the ground is a complex number. In a solid's own frame, that is forward + 1j * right.
"""

from functools import cache

import numpy as np

from vection.data.driving.simulator.junctions import Light

CAR_LENGTH, CAR_WIDTH = 4.4, 1.8
FACE = np.dtype(
    [
        ("corners", complex, 4),
        ("heights", float, 4),
        ("normal", complex),
        ("colour", float, 3),
        ("glows", bool),
    ]
)
"""One flat face. A horizontal one has a normal of 0, so it is always drawn: the camera is above them all."""

Placed = tuple[np.ndarray, complex, complex]
"""A solid in the town: its array of `FACE`, its position, and its unit direction."""
Span = tuple[float, float]
Colour = tuple[float, float, float] | np.ndarray

_DARK = (25, 25, 28)
_GLASS = (40, 52, 66)
_LAMPS = {Light.RED: (255, 30, 20), Light.AMBER: (255, 190, 0), Light.GREEN: (20, 255, 110)}


def car(paint: np.ndarray) -> np.ndarray:
    """Build the faces of a car, with its lamps and its cabin. `paint` is its RGB colour, from 0 to 255."""
    front = CAR_LENGTH / 2
    side = CAR_WIDTH / 2
    faces = _box((0.1 - front, front - 0.1), (-side, side), (0, 0.3), _DARK)
    faces += _box((-front, front), (-side, side), (0.3, 0.95), paint, top=paint)
    for lamp in ((-0.8, -0.45), (0.45, 0.8)):
        faces.append(_panel(-front, lamp, (0.65, 0.8), -1, (170, 20, 20)))
        faces.append(_panel(front, lamp, (0.65, 0.8), 1, (245, 245, 220)))
    return np.array(faces + _box((-1.5, 0.8), (-0.75, 0.75), (0.95, 1.5), _GLASS, top=paint), FACE)


@cache
def traffic_light(light: Light) -> np.ndarray:
    """Build the faces of a traffic light that shows `light` to the cars that approach it.

    Its lamps are side by side, with red nearest the road. They are 0.8 m wide, to show in a small frame.
    """
    left = 0.85 * list(_LAMPS).index(light) - 1.25
    faces = _box((0, 0.15), (-0.08, 0.08), (0, 2.4), _DARK) + _box((0, 0.3), (-1.3, 1.3), (2.4, 3.3), _DARK)
    return np.array([*faces, _panel(0, (left, left + 0.8), (2.45, 3.25), -1, _LAMPS[light])], FACE)


def _box(along: Span, across: Span, up: Span, colour: Colour, top: Colour | None = None) -> list[tuple]:
    """Build a box's four shaded sides from its range along each axis, and its top if that has a colour."""
    back, front = along
    left, right = across
    low, high = up
    plan = [complex(back, left), complex(front, left), complex(front, right), complex(back, right)]
    faces: list[tuple] = [
        ((a, b, b, a), (low, low, high, high), (a - b) * 1j, np.multiply(colour, shade), False)
        for a, b, shade in zip(plan, plan[1:] + plan[:1], (0.7, 0.85, 0.7, 0.85), strict=True)
    ]
    return faces if top is None else [*faces, (plan, (high,) * 4, 0, top, False)]


def _panel(along: float, across: Span, up: Span, normal: int, colour: Colour) -> tuple:
    """Build one glowing face, for a lamp. It faces forwards if `normal` is 1, and backwards if it is -1."""
    a, b = (complex(along, side) for side in across)
    return (a, b, b, a), (up[0], up[0], up[1], up[1]), normal, colour, True
