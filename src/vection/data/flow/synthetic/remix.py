"""Synthetic pairs with exact flow, cut from a frame of the user's own: their texture, light and noise."""

import cv2
import numpy as np
from numpy.random import Generator

from vection.core.tasks import Arrays
from vection.data.flow.synthetic.layers import Layer, displacement, render, shift
from vection.data.flow.synthetic.rich_scenes import rich_scene
from vection.data.flow.synthetic.scenes import STILL, motion
from vection.data.flow.synthetic.textures import outline
from vection.geometry.image.warping import pixels

_RELIT = 0.9  # The share of scenes that a picture of nothing but noise only lights.
_STRAIN = 0.12  # The usual slope of a swirl, at most. Steeper ones would fold the picture over.


def remix(
    seed: int, picture: np.ndarray, size: tuple[int, int], speed: float, noise: tuple[float, float]
) -> Arrays:
    """Draw the scene with this seed.

    Args:
        picture: RGB uint8, of any size.
        size: the scene's (height, width).
        speed: of the footage's faster parts, in pixels.
        noise: the spread of the footage's noise in brightness, and in colour, in grey levels.

    Returns:
        `frame1`, `frame2` and `flow`, as `scenes.scene` does.
    """
    rng = np.random.default_rng(seed)
    noisiness = min(1, noise[0] / (_detail(picture).mean(-1).std() + 1e-3))
    # A picture's own noise moves with it and passes for texture, so a noisy one mostly lends its exposure.
    if rng.random() < _RELIT * noisiness**2:
        scene = _relit(rng, picture, size, speed)
    else:
        zoom = 2 ** -(0.5 * rng.random() ** 3 + noisiness * rng.uniform(0.3, 1))  # Shrinking calms it.
        scene = _cut_from(rng, picture, size, speed, max(zoom, min(1, 64 / min(picture.shape[:2]))))
    spreads = np.multiply(noise, rng.uniform(0.7, 1.4))
    return {name: _grainy(rng, scene[name], *spreads) for name in ("frame1", "frame2")} | {
        "flow": scene["flow"]
    }


def _relit(rng: Generator, picture: np.ndarray, size: tuple[int, int], speed: float) -> Arrays:
    """A synthetic scene that is about as dark as `picture`."""
    scene = rich_scene(int(rng.integers(2**31, 2**32)), size, min(3 * speed, min(size) / 2))
    gain = min(1, rng.uniform(0.6, 1.2) * picture.mean() / (scene["frame1"].mean() + 1))
    return scene | {name: scene[name] * np.float32(gain) for name in ("frame1", "frame2")}


def _cut_from(
    rng: Generator, picture: np.ndarray, size: tuple[int, int], speed: float, zoom: float
) -> Arrays:
    """A backdrop that moves and swirls, and in half of the scenes a few objects in front of it."""
    extent = np.array(size[::-1])
    picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    speed *= zoom * 2 ** rng.uniform(-2, 1)

    camera, start = motion(rng, extent / 2, extent, speed * rng.random()), pixels(*size)
    flow = cv2.perspectiveTransform(start, camera) - start + _swirl(rng, size, speed * rng.random())
    corner = (rng.random(2) * (picture.shape[1::-1] - extent)).astype(np.float32)
    backdrops = [_sample(picture, start + corner + flow), _sample(picture, start + corner)]
    objects = [_cutout(rng, picture, extent, camera, speed) for _ in range(rng.choice([0, 0, 0, 1, 2, 4]))]

    scenes = [[Layer(backdrop, None, STILL, (STILL, STILL)), *objects] for backdrop in backdrops]
    (frame1, owner), (frame2, _) = (render(layers, view, size) for view, layers in enumerate(scenes))
    flow = np.where(owner[..., None] == 0, flow, displacement(scenes[0], 1, owner))
    loss = max(0, rng.uniform(-0.1, 0.15))
    return {"frame1": _twinkling(rng, frame1, loss), "frame2": _twinkling(rng, frame2, loss), "flow": flow}


def _sample(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(picture, *cv2.split(places), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def _swirl(rng: Generator, size: tuple[int, int], speed: float) -> np.ndarray:
    """[height, width, 2]: smooth random flow, with eddies of 30 to 240 pixels."""
    eddy = 30 * 8 ** rng.random()
    knots = rng.normal(
        0, min(speed, _STRAIN * eddy * rng.uniform(0.2, 1)), (*(round(side / eddy) + 2 for side in size), 2)
    )
    return cv2.resize(knots.astype(np.float32), size[::-1], interpolation=cv2.INTER_CUBIC)


def _cutout(
    rng: Generator, picture: np.ndarray, extent: np.ndarray, camera: np.ndarray, speed: float
) -> Layer:
    radius, centre = rng.uniform(0.07, 0.4) * extent.mean(), rng.random(2) * extent
    side = int(2 * radius) + 4
    corner = np.floor(rng.random(2) * (np.array(picture.shape[1::-1]) - side)).astype(np.float32)
    moves = (STILL, motion(rng, centre, extent, speed * rng.uniform(0.1, 1)) @ camera)
    mask = outline(rng, side, np.full(2, side / 2), radius)
    return Layer(_sample(picture, pixels(side, side) + corner), mask, shift(centre - side / 2), moves)


def _detail(picture: np.ndarray) -> np.ndarray:
    return picture.astype(np.float32) - cv2.medianBlur(picture, 5)


def _twinkling(rng: Generator, frame: np.ndarray, loss: float) -> np.ndarray:
    """Without this share of its finest details. Glints and specks come and go between real frames."""
    gone = (rng.random([side // 5 + 1 for side in frame.shape[:2]]) < loss).astype(np.float32)
    return (
        frame
        - _detail(frame) * cv2.resize(gone, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST)[..., None]
    )


def _grainy(rng: Generator, frame: np.ndarray, brightness: float, colour: float) -> np.ndarray:
    """A sensor's channels are each noisy, but video keeps little noise in the colours."""
    grain = rng.standard_normal(frame.shape, np.float32)
    shared = cv2.transform(grain, np.full((3, 3), 1 / 3))
    grain = float(brightness * 3**0.5) * shared + float(colour * 1.5**0.5) * (grain - shared)
    return ((frame + grain).clip(0, 255) + 0.5).astype(np.uint8)
