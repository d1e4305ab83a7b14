"""Small and thin things to scatter over a scene: specks, poles, wires and fences."""

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.full import things
from vection.data.flow.synthetic.full.drawings import surface
from vection.data.flow.synthetic.full.sprites import Sprite, cut_out, moved
from vection.data.flow.synthetic.layers import SUBPIXEL_BITS, fixed_point, shift

PIXELS_PER_SPECK = 3000
"""A scene has at most one speck for so many of its pixels."""
PIXELS_PER_LINE = 8000
"""The same for poles and wires."""
FENCE_CHANCE = 0.15
PAINTED_CHANCE = 0.15
"""The chance that a detail moves with what is behind it, so that its look does not give away its motion."""
_MARGIN_PX = 6  # Around a line, for its width and its soft edge.


def details(rng: Generator, extent: np.ndarray, scene: list[Sprite]) -> list[Sprite]:
    """Make sprites to paint over `scene`. Most move 1.5 to 24 pixels more than what is behind them."""
    is_stereo = _is_stereo(scene)

    def move_at(centre: np.ndarray) -> np.ndarray:
        behind = _flow_at(scene, centre)
        if is_stereo:  # A nearer thing has more disparity, and stays in its rows.
            direction = np.array([np.sign(behind[0]), 0])
        else:
            direction = _unit_vector(rng.uniform(0, 2 * np.pi))
        own_speed = 0 if rng.random() < PAINTED_CHANCE else 24 * 16 ** -(rng.random() ** 1.3)
        return shift(behind + own_speed * direction)

    def centres(pixels_each: int) -> np.ndarray:
        return rng.random((rng.integers(extent.prod() // pixels_each + 2), 2)) * extent

    sprites = []
    if rng.random() < FENCE_CHANCE:
        centre = rng.random(2) * extent
        sprites.append(_fence(rng, centre, extent * rng.uniform(0.2, 0.8, 2), move_at(centre)))
    sprites += [_line(rng, centre, move_at(centre)) for centre in centres(PIXELS_PER_LINE)]
    for centre in centres(PIXELS_PER_SPECK):
        radii = 3.5 * 3 ** rng.random() * np.exp(rng.uniform(-0.3, 0.3, 2))
        sprites.append(things.thing(rng, centre, radii, move_at(centre)))
    return sprites


def _unit_vector(angle: float) -> np.ndarray:
    """Return the (x, y) of length 1 at `angle` radians from the x axis."""
    return np.array([np.cos(angle), np.sin(angle)])


def _is_stereo(scene: list[Sprite]) -> bool:
    """Tell whether a scene's background moves along its rows only, as between the views of a stereo rig."""
    move = scene[0].move
    return np.array_equal(move[1:], np.eye(3)[1:]) and not np.array_equal(move, np.eye(3))


def _flow_at(scene: list[Sprite], point: np.ndarray) -> np.ndarray:
    """Return the flow, (right, down), of the frontmost sprite that covers a point of the first frame."""

    def covers(sprite: Sprite) -> bool:
        x, y = np.floor(point - sprite.corner).astype(int)
        mask = sprite.mask
        return mask is not None and 0 <= y < mask.shape[0] and 0 <= x < mask.shape[1] and mask[y, x] >= 128

    return moved(point, next(filter(covers, reversed(scene)), scene[0]).move) - point


def _line(rng: Generator, centre: np.ndarray, move: np.ndarray) -> Sprite:
    """Make an upright pole (45%), or a stick or wire at any angle: 1 to 8 pixels wide, and 25 to 250 long."""
    angle = rng.normal(np.pi / 2, 0.08) if rng.random() < 0.45 else rng.uniform(0, np.pi)
    span = 25 * 10 ** (rng.random() ** 1.5) * _unit_vector(angle)
    size = np.abs(span).astype(int) + 2 * _MARGIN_PX
    ends = fixed_point(size / 2 + np.array([-span, span]) / 2)
    mask = np.zeros(size[::-1], np.uint8)
    cv2.line(mask, *ends, 255, int(rng.integers(1, 8)), cv2.LINE_AA, SUBPIXEL_BITS)
    return cut_out(surface(rng, tuple(size.tolist())), mask, centre - size / 2, move)


def _fence(rng: Generator, centre: np.ndarray, extent: np.ndarray, move: np.ndarray) -> Sprite:
    """Make a row of equal bars, with crossbars or as a mesh, in a box of this (width, height)."""
    width, height = (int(side) + 2 * _MARGIN_PX for side in extent)
    bar = rng.uniform(1.5, 6)
    period = bar + 6 * 5 ** rng.random()

    def bars(length: int, spacing: float) -> np.ndarray:
        from_centre_of_bar = np.abs((np.arange(length) + rng.uniform(0, spacing)) % spacing - spacing / 2)
        return np.clip(bar / 2 + 0.5 - from_centre_of_bar, 0, 1)

    opacity = np.maximum.outer(bars(height, period * rng.choice([1, 6])), bars(width, period))
    mask = np.pad((255 * opacity[1:-1, 1:-1]).astype(np.uint8), 1)
    return cut_out(surface(rng, (width, height), plain=0.6), mask, centre - extent / 2, move)
