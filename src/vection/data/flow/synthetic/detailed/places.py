"""Places with little texture, or with a texture that repeats: a yard, a bare room and a computer's screen."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.full import things
from vection.data.flow.synthetic.full.drawings import surface
from vection.data.flow.synthetic.full.places import room
from vection.data.flow.synthetic.full.sprites import Sprite, cut_out
from vection.data.flow.synthetic.layers import shift
from vection.data.flow.synthetic.scenes import STILL, motion

SHAKE_CHANCE = 0.2
"""The chance that a yard's camera shakes by about a pixel. Otherwise it is quite still."""
PLAIN_GROUND_CHANCE = 0.65
SHADOW_CHANCE = 0.7
BLANK_CHANCE = 0.35
"""The chance that a surface in a bare room has almost no texture."""


def yard(rng: Generator, extent: np.ndarray, speed: float) -> list[Sprite]:
    """Build the view of a fixed camera over mostly plain ground, where things move by about `speed` pixels.

    A third of the things are parked. Most cast a soft shadow, in which the ground keeps its own flow.
    """
    shake = motion(rng, extent / 2, extent, rng.random()) if rng.random() < SHAKE_CHANCE else STILL
    ground = surface(rng, tuple(extent.tolist()), plain=PLAIN_GROUND_CHANCE)
    sprites = [_opaque(ground, np.zeros(2), shake)]
    for _ in range(rng.integers(1, 9)):
        centre = rng.random(2) * extent
        radius = 0.3 * extent.mean() * 8 ** -rng.random()
        own_speed = speed * rng.uniform(0.3, 1) * (rng.random() > 1 / 3)
        move = shake @ motion(rng, centre, extent, own_speed)
        if rng.random() < 0.3:
            parts = things.figure(rng, centre, radius, move, swing=min(0.35, own_speed / radius))
        else:
            parts = [things.thing(rng, centre, radius * rng.uniform(0.4, 1, 2), move)]
        if rng.random() < SHADOW_CHANCE:
            sprites += [things.shadow(rng, part, part.move) for part in parts]
        sprites += parts
    return sprites


def bare_room(rng: Generator, extent: np.ndarray, speed: float) -> list[Sprite]:
    """Build a room, mostly as a stereo pair, in which many of the walls and objects are almost blank."""
    return [_faded(rng, part) if rng.random() < BLANK_CHANCE else part for part in room(rng, extent, speed)]


def _faded(rng: Generator, sprite: Sprite) -> Sprite:
    """Cover a sprite with one colour, through which 2 to 20% of its texture still shows."""
    colour = np.full_like(sprite.image[..., :3], rng.uniform(30, 220) + rng.uniform(-25, 25, 3))
    paint = cut_out(colour, sprite.image[..., 3].copy(), sprite.corner, sprite.move).image
    texture = 0.2 * 10 ** -rng.random()
    return replace(sprite, image=cv2.addWeighted(sprite.image, texture, paint, 1 - texture, 0))


def screen(rng: Generator, extent: np.ndarray, speed: float) -> list[Sprite]:
    """Build a page of text that scrolls by up to `speed` whole pixels, behind panels that stay."""
    scroll = np.array([0, 1] if rng.random() < 0.85 else [1, 0]) * round(speed * rng.uniform(-1, 1))
    margin = np.abs(scroll)
    sprites = [_opaque(_page(rng, extent + 2 * margin), -margin, shift(scroll))]
    for axis in rng.integers(2, size=rng.integers(4)):  # Each panel lies along one edge of the frame.
        size = extent.copy()
        size[axis] = 4 + extent[axis] * rng.uniform(0.03, 0.25)
        sprites.append(_opaque(_page(rng, size), rng.integers(2) * (extent - size), STILL))
    return sprites


def _page(rng: Generator, size: np.ndarray) -> np.ndarray:
    """Draw evenly spaced lines of random words, dark on light (70%) or light on dark, as RGB uint8."""
    dark, light = rng.uniform(0, 60, 3), rng.uniform(200, 255, 3)
    ink, paper = (dark, light) if rng.random() < 0.7 else (light, dark)
    page = np.full((*size[::-1], 3), paper, np.uint8)
    spacing = int(rng.integers(11, 36))
    scale = spacing * rng.uniform(0.018, 0.03)
    font, indent = int(rng.integers(4)), int(rng.integers(30))
    for baseline in range(int(rng.integers(spacing)), size[1] + spacing, spacing):
        letters = rng.integers(ord("a"), ord("z") + 1, int(size[0] / scale / 14 * rng.uniform(0.4, 1.2)) + 1)
        letters[rng.random(len(letters)) < 0.17] = ord(" ")
        text = bytes(letters.tolist()).decode()
        cv2.putText(page, text, (indent, baseline), font, scale, ink.tolist(), 1, cv2.LINE_AA)
    return page


def _opaque(colour: np.ndarray, corner: np.ndarray, move: np.ndarray) -> Sprite:
    """Make a sprite of a whole RGB image."""
    return cut_out(colour, np.full(colour.shape[:2], 255, np.uint8), corner.astype(float), move)
