"""A scene's seed decides its kind, its speed, and what spoils its frames."""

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


def full_scene(seed: int, size: tuple[int, int], max_speed: float) -> dict[str, np.ndarray]:
    """As `scenes.scene`, without `occluded`. The slowest scenes move by 1/300 of `max_speed`."""
    rng, extent = np.random.default_rng([seed, 3]), np.array(size[::-1])
    kind = rng.choice(["street", "room", "action"], p=[0.3, 0.25, 0.45])
    if kind == "street":
        sprites = places.street(rng, extent, max_speed * 0.9 * 25 ** -(rng.random() ** 1.4))
    elif kind == "room":
        sprites = places.room(rng, extent, max_speed * 0.55 * 60 ** -(rng.random() ** 2))
    else:
        sprites = _action(rng, extent, max_speed * 0.6 * 180 ** -(rng.random() ** 1.45), max_speed)
    if rng.random() < 0.55:
        sprites += [_darting(rng, extent, max_speed) for _ in range(rng.integers(2, 12))]
    if rng.random() < (0.1 if kind == "room" else 0.3):
        shutter = rng.random() ** 1.5
        sprites = [blurred(sprite, shutter) for sprite in sprites]
    if rng.random() < 0.08:
        sprites.append(_veil(rng, extent, max_speed * 30 ** -rng.random() / 4))
    if kind == "street" and rng.random() < 0.6:
        sprites.append(_windscreen(rng, extent))
    if rng.random() < 0.06:
        sprites.append(_overlay(rng, extent))
    views, flow = render(rng, sprites, extent)
    frame1, frame2 = recorded(rng, views, video=kind == "street")
    return {"frame1": frame1, "frame2": frame2, "flow": flow}


def _action(rng: Generator, extent: np.ndarray, speed: float, max_speed: float) -> list[Sprite]:
    """Things that move by themselves, before a camera that is still, drifts, or pans by `max_speed`."""
    chance, scale = rng.random(), extent.mean()
    turn = STILL if chance < 0.15 else motion(rng, extent / 2, extent, speed * rng.random())
    if chance > 0.82:
        turn = shift(rng.uniform(-1, 1, 2) * max_speed * extent / extent.max()) @ turn
    camera = places.Camera(extent, extent / 2, np.zeros(3), turn)
    sprites = camera.facet(rng, corners(-extent, 2 * extent), np.array([0, 0, 1.0]))
    if turn is not STILL and rng.random() < 0.4:
        sprites = [replace(sprites[0], bend=np.eye(2) * min(0.3 * speed, 6) * rng.random())]

    def own(centre: np.ndarray, speed: float) -> np.ndarray:
        return turn @ motion(rng, centre, extent * rng.uniform(0.4, 1), speed)

    for _ in range(rng.integers(2, 11)):
        centre, radius = rng.uniform(-0.05, 1.05, 2) * extent, 0.42 * scale * 6 ** -rng.random()
        move = own(centre, speed * rng.uniform(0.1, 1))
        if rng.random() < 0.25:
            parts = things.figure(rng, centre, radius, move, min(0.35, speed / radius * rng.random()))
        else:
            parts = [things.thing(rng, centre, radius * np.minimum(1, np.exp(rng.normal(0, 0.6, 2))), move)]
            if rng.random() < 0.5:
                parts = [replace(parts[0], bend=np.eye(2) * min(0.25 * speed, 0.08 * radius) * rng.random())]
        sprites += [things.shadow(rng, parts[-1], move), *parts] if rng.random() < 0.25 else parts
    for _ in range(rng.integers(9) if rng.random() < 0.6 else 0):
        centre, radii = rng.random(2) * extent, 5 * 5 ** rng.random() * rng.uniform(0.7, 1.4, 2)
        sprites.append(
            things.thing(
                rng, centre, radii, own(centre, rng.choice([speed, 0.15 * max_speed]) * rng.random())
            )
        )
    return sprites


def _darting(rng: Generator, extent: np.ndarray, max_speed: float) -> Sprite:
    """A small thing that moves by about its own size or more, which coarse levels would lose."""
    centre, radii = rng.random(2) * extent, 9 * 3.5 ** rng.random() * np.exp(rng.uniform(-0.5, 0.5, 2))
    angle, speed = rng.uniform(0, 2 * np.pi), 0.4 * max_speed * 7 ** -rng.random()
    leap = shift(speed * np.array([np.cos(angle), np.sin(angle)]))
    return things.thing(rng, centre, radii, leap @ motion(rng, centre, extent, 0.1 * speed))


def _veil(rng: Generator, extent: np.ndarray, speed: float) -> Sprite:
    """Mist, smoke or glare, which drifts in its own way."""
    size = tuple((1.2 * extent).astype(int).tolist())
    clouds = smooth_noise(rng, size, (int(rng.integers(3, 24)),) * 2)
    density = clouds * rng.uniform(5, 35) + rng.uniform(10, 100)
    colour = cv2.resize(surface(rng, (8, 8)) // 2 + 110, size)
    veil = cut_out(
        colour, density.clip(0, 180).astype(np.uint8), -0.1 * extent, motion(rng, extent / 2, extent, speed)
    )
    return replace(veil, mask=None)


def _windscreen(rng: Generator, extent: np.ndarray) -> Sprite:
    """The dashboard's faint reflection, which stands still while the road moves behind it."""
    size = (int(extent[0]), int(extent[1] * rng.uniform(0.25, 0.7)))
    stretched = np.diag([12 ** -rng.random(), 1, 1])
    opacity = np.linspace(0, 6 * 4 ** rng.random(), size[1]).astype(np.uint8)[:, None].repeat(size[0], 1)
    glass = cut_out(
        surface(rng, size, stretched, plain=0), opacity, np.array([0.0, extent[1] - size[1]]), STILL
    )
    return replace(glass, mask=None)


def _overlay(rng: Generator, extent: np.ndarray) -> Sprite:
    """What stands still in the frame: a black bar, a bonnet or a logo."""
    if rng.random() < 0.3:
        bar = np.full((int(rng.uniform(0.03, 0.15) * extent[1]) + 1, extent[0]), 255, np.uint8)
        top = rng.integers(2) * (extent[1] - len(bar))
        return cut_out(np.dstack([0 * bar] * 3), bar, np.array([0.0, top]), STILL)
    if rng.random() < 0.5:
        return things.thing(rng, extent * [0.5, 1], extent * [0.6, rng.uniform(0.05, 0.25)], STILL)
    return things.thing(rng, rng.random(2) * extent, rng.uniform(0.02, 0.1, 2) * extent, STILL)
