"""The `fixed` style of synthetic scene: things of all sizes move before a fixed camera.

It teaches that ground stays still although light moves over it, and that a small thing may move far.
"""

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.detailed.details import details
from vection.data.flow.synthetic.full import things
from vection.data.flow.synthetic.full.drawings import smooth_noise, surface
from vection.data.flow.synthetic.full.recording import recorded
from vection.data.flow.synthetic.full.sprites import Sprite, cut_out, render
from vection.data.flow.synthetic.layers import shift
from vection.data.flow.synthetic.scenes import STILL, motion

PLAIN_GROUND_CHANCE = 0.5
"""The chance of ground like asphalt or a floor. Otherwise the background is cluttered."""
SHAKE_CHANCE = 0.15
"""The chance that the camera shakes by about a pixel. Otherwise it is quite still."""
SHADE_CHANCE = 0.6
"""The chance that a moving thing darkens plain ground far around it. Among clutter it is a third of that."""
CAST_SHADOW_CHANCE = 0.35
DETAILS_CHANCES = {"plain": 0.35, "cluttered": 1}
"""The chance that small and thin things are scattered over each kind of background."""
FILMED_CHANCE = 0.9
"""The chance that the frames have a camera's flaws. Otherwise they are exact, as a computer's are."""


def fixed_camera_scene(seed: int, size: tuple[int, int], max_speed: float) -> dict[str, np.ndarray]:
    """Draw a pair of frames in the `fixed` style, with its exact flow.

    The arguments and the result are those of `full_scene`.
    """
    rng = np.random.default_rng([seed, 6])
    extent = np.array(size[::-1])
    kind = "plain" if rng.random() < PLAIN_GROUND_CHANCE else "cluttered"
    shake = motion(rng, extent / 2, extent, rng.random()) if rng.random() < SHAKE_CHANCE else STILL
    if kind == "plain":
        sprites = [_backdrop(_plain_ground(rng, extent), shake)]
        sprites += [_parked(rng, extent, shake) for _ in range(int(12 * rng.random() ** 2))]
        sprites += _movers(rng, extent, shake, 0.25 * max_speed * 12 ** -rng.random(), SHADE_CHANCE)
    else:
        sprites = [_backdrop(surface(rng, tuple(extent.tolist()), plain=0.1), shake)]
        sprites += [_parked(rng, extent, shake) for _ in range(rng.integers(4, 20))]
        sprites += _movers(rng, extent, shake, 0.4 * max_speed * 3 ** -rng.random(), SHADE_CHANCE / 3)
    if rng.random() < DETAILS_CHANCES[kind]:
        sprites += details(rng, extent, sprites)

    frames, flow = render(rng, sprites, extent)
    if rng.random() < FILMED_CHANCE:
        frames = recorded(rng, frames, video=kind == "plain")
    return {"frame1": frames[0], "frame2": frames[1], "flow": flow}


def _backdrop(picture: np.ndarray, shake: np.ndarray) -> Sprite:
    """Make the background's sprite from an RGB picture of the frame's size."""
    return cut_out(picture, np.full(picture.shape[:2], 255, np.uint8), np.zeros(2), shake)


def _plain_ground(rng: Generator, extent: np.ndarray) -> np.ndarray:
    """Draw ground of one colour, as RGB uint8, with faint stains and up to seven painted lines."""
    size = tuple(extent.tolist())
    stains = sum(
        8 * 20 ** -rng.random() * smooth_noise(rng, size, tuple((extent / wavelength).astype(int)))
        for wavelength in 8 * 20 ** rng.random(2)
    )
    colour = rng.uniform(35, 200) + rng.normal(0, 8, 3)
    ground = (np.dstack([stains] * 3) + colour).clip(0, 255).astype(np.uint8)
    paint = [rng.uniform(0, 255)] * 3
    for _ in range(rng.integers(8)):
        start = rng.random(2) * extent
        end = start + rng.normal(0, 0.5 * extent.mean() * 12 ** -rng.random(), 2)
        cv2.line(ground, start.astype(int), end.astype(int), paint, int(rng.integers(1, 6)), cv2.LINE_AA)
    return ground


def _radii(rng: Generator, largest: float, spread: float) -> np.ndarray:
    """Choose a thing's half width and half height: from `largest` pixels, to `spread` times less."""
    return 3 + largest * spread ** -rng.random() * np.minimum(1, np.exp(rng.normal(0, 0.6, 2)))


def _parked(rng: Generator, extent: np.ndarray, shake: np.ndarray) -> Sprite:
    """Make the sprite of a thing that stands still, so that a thing's look does not give away its motion."""
    return things.thing(rng, rng.random(2) * extent, _radii(rng, 0.25 * extent.mean(), 8), shake)


def _movers(
    rng: Generator, extent: np.ndarray, shake: np.ndarray, speed: float, shade_chance: float
) -> list[Sprite]:
    """Make the sprites of one to twelve things that move by up to `speed` pixels, over their shadows."""
    count = int(13 ** rng.random())
    shadows = []
    movers = []
    for _ in range(count):
        centre = rng.uniform(0.05, 0.95, 2) * extent
        angle = rng.uniform(0, 2 * np.pi)
        jump = speed * rng.uniform(0.3, 1) * np.array([np.cos(angle), np.sin(angle)])
        move = shake @ shift(jump) @ motion(rng, centre, extent, 0.1 * speed)
        # The fewer the things, the larger they may be.
        mover = things.thing(rng, centre, _radii(rng, 0.25 * extent.mean() / count**0.3, 4), move)
        movers.append(mover)
        if rng.random() < shade_chance:
            shadows.append(shade(rng, mover))
        if rng.random() < CAST_SHADOW_CHANCE:
            shadows.append(things.shadow(rng, mover, move))
    return shadows + movers


def shade(rng: Generator, caster: Sprite) -> Sprite:
    """Make the wide, soft shade that a thing has around it under an open sky. The ground keeps its own flow.

    It is faintly mottled, as when a video codec drags the blocks of plain ground along with a vehicle.
    """
    opacity = caster.image[..., 3]
    window = 3 + int(np.mean(opacity.shape) * 0.8 * 8 ** -rng.random())
    margin = 3 * window // 2
    soft = np.pad(opacity, margin).astype(np.float32)
    for _ in range(3):  # Three box filters make nearly a Gaussian, at a cost that does not grow with it.
        soft = cv2.blur(soft, (window, window))
    size = soft.shape[::-1]
    cells = tuple((np.array(size) / rng.uniform(3, 16)).astype(int))
    mottling = 1 + 0.15 * 10 ** -rng.random() * smooth_noise(rng, size, cells)
    darkness = cv2.convertScaleAbs(soft * mottling, alpha=0.8 * 8 ** -(rng.random() ** 1.5))
    black = np.zeros_like(darkness)
    corner = caster.corner - margin + rng.normal(0, 0.15, 2) * opacity.shape[::-1]
    return Sprite(cv2.merge([black, black, black, darkness]), None, corner, caster.move)
