"""Composing a synthetic flow scene of the `full` style: its layout, its speed, and overlays like mist."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.full import places, things
from vection.data.flow.synthetic.full.drawings import smooth_noise, surface
from vection.data.flow.synthetic.full.recording import recorded
from vection.data.flow.synthetic.full.sprites import Sprite, blurred, corners, cut_out, render
from vection.data.flow.synthetic.layers import shift
from vection.data.flow.synthetic.scenes import STILL, motion

KIND_CHANCES = {"street": 0.3, "room": 0.25, "action": 0.45}

# The chance that a scene has each of these.
FAST_SMALL_OBJECTS_CHANCE = 0.55
MOTION_BLUR_CHANCES = {"street": 0.3, "room": 0.1, "action": 0.3}
MIST_CHANCE = 0.08
WINDSCREEN_CHANCE = 0.6  # Among streets.
OVERLAY_CHANCE = 0.06


def full_scene(seed: int, size: tuple[int, int], max_speed: float) -> dict[str, np.ndarray]:
    """Draw a pair of frames in the `full` style, with its exact flow.

    Args:
        seed: decides everything in the scene.
        size: (height, width).
        max_speed: the fastest scenes move by about this many pixels, and the slowest by 1/300 of it.

    Returns:
        `frame1` and `frame2`, [height, width, 3] uint8; and `flow`, [height, width, 2], in pixels.
    """
    rng = np.random.default_rng([seed, 3])
    extent = np.array(size[::-1])
    kind, sprites = layout(rng, extent, max_speed)
    views, flow = render(rng, sprites, extent)
    frame1, frame2 = recorded(rng, views, video=kind == "street")
    return {"frame1": frame1, "frame2": frame2, "flow": flow}


def layout(rng: Generator, extent: np.ndarray, max_speed: float) -> tuple[str, list[Sprite]]:
    """Choose a kind of scene, which is a key of `KIND_CHANCES`, and make its sprites from back to front."""
    kind = rng.choice(list(KIND_CHANCES), p=list(KIND_CHANCES.values()))
    # Each speed is about log-uniform. The power of the random number makes the faster ones likelier.
    if kind == "street":
        sprites = places.street(rng, extent, max_speed * 0.9 * 25 ** -(rng.random() ** 1.4))
    elif kind == "room":
        sprites = places.room(rng, extent, max_speed * 0.55 * 60 ** -(rng.random() ** 2))
    else:
        sprites = _action(rng, extent, max_speed * 0.6 * 180 ** -(rng.random() ** 1.45), max_speed)
    if rng.random() < FAST_SMALL_OBJECTS_CHANCE:
        sprites += [_fast_small_object(rng, extent, max_speed) for _ in range(rng.integers(2, 12))]
    if rng.random() < MOTION_BLUR_CHANCES[kind]:
        shutter = rng.random() ** 1.5
        sprites = [blurred(sprite, shutter) for sprite in sprites]
    if rng.random() < MIST_CHANCE:
        sprites.append(_mist(rng, extent, max_speed * 30 ** -rng.random() / 4))
    if kind == "street" and rng.random() < WINDSCREEN_CHANCE:
        sprites.append(_windscreen(rng, extent))
    if rng.random() < OVERLAY_CHANCE:
        sprites.append(_overlay(rng, extent))
    return kind, sprites


def _action(rng: Generator, extent: np.ndarray, speed: float, max_speed: float) -> list[Sprite]:
    """Make the sprites of a synthetic scene of independently moving objects before a flat background.

    The camera is still (15%), drifts by up to `speed` pixels (67%), or pans by up to `max_speed` (18%).
    """
    camera_kind = rng.random()
    turn = STILL if camera_kind < 0.15 else motion(rng, extent / 2, extent, speed * rng.random())
    if camera_kind > 0.82:
        turn = shift(rng.uniform(-1, 1, 2) * max_speed * extent / extent.max()) @ turn
    camera = places.TravellingCamera(extent, extent / 2, np.zeros(3), turn)
    sprites = camera.facet(rng, corners(-extent, 2 * extent), np.array([0, 0, 1.0]))
    if turn is not STILL and rng.random() < 0.4:
        sprites = [replace(sprites[0], bend=np.eye(2) * min(0.3 * speed, 6) * rng.random())]

    for _ in range(rng.integers(2, 11)):
        sprites += _large_object(rng, extent, turn, speed)
    if rng.random() < 0.6:
        sprites += [_small_object(rng, extent, turn, speed, max_speed) for _ in range(rng.integers(9))]
    return sprites


def _large_object(rng: Generator, extent: np.ndarray, turn: np.ndarray, speed: float) -> list[Sprite]:
    """Make the sprites of a large jointed figure or rigid object, whose motion adds to the camera's.

    Its radius is from 0.07 to 0.42 of the frame's mean side. It may bend, and it may cast a shadow.
    """
    centre = rng.uniform(-0.05, 1.05, 2) * extent
    radius = 0.42 * extent.mean() * 6 ** -rng.random()
    move = turn @ _own_motion(rng, centre, extent, speed * rng.uniform(0.1, 1))
    if rng.random() < 0.25:
        parts = things.figure(rng, centre, radius, move, swing=min(0.35, speed / radius * rng.random()))
    else:
        body = things.thing(rng, centre, radius * np.minimum(1, np.exp(rng.normal(0, 0.6, 2))), move)
        if rng.random() < 0.5:
            body = replace(body, bend=np.eye(2) * min(0.25 * speed, 0.08 * radius) * rng.random())
        parts = [body]
    return [things.shadow(rng, parts[-1], move), *parts] if rng.random() < 0.25 else parts


def _small_object(
    rng: Generator, extent: np.ndarray, turn: np.ndarray, speed: float, max_speed: float
) -> Sprite:
    """Make the sprite of an object of about 5 to 25 pixels' radius, whose motion adds to the camera's."""
    centre = rng.random(2) * extent
    radii = 5 * 5 ** rng.random() * rng.uniform(0.7, 1.4, 2)
    own_speed = rng.choice([speed, 0.15 * max_speed]) * rng.random()
    return things.thing(rng, centre, radii, turn @ _own_motion(rng, centre, extent, own_speed))


def _own_motion(rng: Generator, centre: np.ndarray, extent: np.ndarray, speed: float) -> np.ndarray:
    """Choose a random homography for an object's own motion, with more rotation and zoom than a camera's."""
    return motion(rng, centre, extent * rng.uniform(0.4, 1), speed)


def _fast_small_object(rng: Generator, extent: np.ndarray, max_speed: float) -> Sprite:
    """Make the sprite of a small, fast object, of the kind that coarse-to-fine flow methods miss."""
    centre = rng.random(2) * extent
    radii = 9 * 3.5 ** rng.random() * np.exp(rng.uniform(-0.5, 0.5, 2))
    angle = rng.uniform(0, 2 * np.pi)
    speed = 0.4 * max_speed * 7 ** -rng.random()
    jump = shift(speed * np.array([np.cos(angle), np.sin(angle)]))
    return things.thing(rng, centre, radii, jump @ motion(rng, centre, extent, 0.1 * speed))


def _mist(rng: Generator, extent: np.ndarray, speed: float) -> Sprite:
    """Make a translucent layer of mist, smoke or glare, which drifts without changing the true flow."""
    size = tuple((1.2 * extent).astype(int).tolist())
    cells = int(rng.integers(3, 24))
    density = smooth_noise(rng, size, (cells, cells)) * rng.uniform(5, 35) + rng.uniform(10, 100)
    colour = cv2.resize(surface(rng, (8, 8)) // 2 + 110, size)
    opacity = density.clip(0, 180).astype(np.uint8)
    mist = cut_out(colour, opacity, -0.1 * extent, motion(rng, extent / 2, extent, speed))
    return replace(mist, mask=None)


def _windscreen(rng: Generator, extent: np.ndarray) -> Sprite:
    """Make the sprite of a dashboard's faint reflection in a windscreen, which stays still in the frame."""
    width = int(extent[0])
    height = int(extent[1] * rng.uniform(0.25, 0.7))
    stretched = np.diag([12 ** -rng.random(), 1, 1])
    opacity = np.linspace(0, 6 * 4 ** rng.random(), height).astype(np.uint8)[:, None].repeat(width, 1)
    colour = surface(rng, (width, height), stretched, plain=0)
    glass = cut_out(colour, opacity, np.array([0.0, extent[1] - height]), STILL)
    return replace(glass, mask=None)


def _overlay(rng: Generator, extent: np.ndarray) -> Sprite:
    """Make something opaque that stands still in the frame: a black bar, a car's bonnet or a logo."""
    if rng.random() < 0.3:
        bar = np.full((int(rng.uniform(0.03, 0.15) * extent[1]) + 1, extent[0]), 255, np.uint8)
        top = rng.integers(2) * (extent[1] - len(bar))
        return cut_out(np.zeros((*bar.shape, 3), np.uint8), bar, np.array([0.0, top]), STILL)
    if rng.random() < 0.5:
        return things.thing(rng, extent * [0.5, 1], extent * [0.6, rng.uniform(0.05, 0.25)], STILL)
    return things.thing(rng, rng.random(2) * extent, rng.uniform(0.02, 0.1, 2) * extent, STILL)
