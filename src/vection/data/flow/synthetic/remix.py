"""Synthetic pairs with exact flow, cut from a user's own frame to have its texture, light and noise."""

import cv2
import numpy as np
from numpy.random import Generator

from vection.core.tasks import FLOW, Arrays
from vection.data.flow.synthetic.layers import Layer, displacement, render, shift
from vection.data.flow.synthetic.rich_scenes import rich_scene
from vection.data.flow.synthetic.scenes import STILL, motion
from vection.data.flow.synthetic.textures import outline
from vection.geometry.image.warping import pixels

MAX_RELIT_CHANCE = 0.9
"""The chance that a picture whose fine detail is all noise gives a scene only its exposure."""
MIN_PICTURE_SIDE_PX = 64
"""A picture is not shrunk to less than this."""
MAX_SWIRL_STRAIN = 0.12
"""The limit on a swirl's typical slope, in pixels per pixel. Steeper ones would fold the picture over."""
OBJECT_COUNTS = (0, 0, 0, 1, 2, 4)
"""A scene's number of objects is drawn from these, so half of the scenes have none."""
OBJECT_RADIUS = (0.07, 0.4)
"""The range of an object's radius, as a fraction of the frame's mean side."""


def remix(
    seed: int, picture: np.ndarray, size: tuple[int, int], speed: float, noise: tuple[float, float]
) -> Arrays:
    """Make a pair of frames with exact flow out of one real picture.

    Args:
        seed: decides everything in the scene.
        picture: RGB uint8, of any size.
        size: the scene's (height, width).
        speed: how far the faster parts of the footage move, in pixels.
        noise: the standard deviation of the footage's noise in brightness, and in colour, in grey levels.

    Returns:
        `frame1`, `frame2` and `flow`, as `scenes.scene` does.
    """
    rng = np.random.default_rng(seed)
    noisiness = min(1, noise[0] / (_detail(picture).mean(-1).std() + 1e-3))
    # A picture's own noise would move with it and pass for texture. So a noisy picture mostly gives only
    # its exposure, and is otherwise shrunk, which averages the noise away.
    if rng.random() < MAX_RELIT_CHANCE * noisiness**2:
        scene = _relit(rng, picture, size, speed)
    else:
        zoom = 2 ** -(0.5 * rng.random() ** 3 + noisiness * rng.uniform(0.3, 1))
        min_zoom = min(1, MIN_PICTURE_SIDE_PX / min(picture.shape[:2]))
        scene = _cut_from(rng, picture, size, speed, max(zoom, min_zoom))
    deviations = np.multiply(noise, rng.uniform(0.7, 1.4))
    frames = {name: _with_noise(rng, scene[name], *deviations) for name in FLOW.frames}
    return frames | {"flow": scene["flow"]}


def _relit(rng: Generator, picture: np.ndarray, size: tuple[int, int], speed: float) -> Arrays:
    """Draw a scene in the `rich` style, and darken it to about the brightness of `picture`."""
    scene = rich_scene(int(rng.integers(2**31, 2**32)), size, min(3 * speed, min(size) / 2))
    gain = min(1, rng.uniform(0.6, 1.2) * picture.mean() / (scene["frame1"].mean() + 1))
    return scene | {name: scene[name] * np.float32(gain) for name in FLOW.frames}


def _cut_from(
    rng: Generator, picture: np.ndarray, size: tuple[int, int], speed: float, zoom: float
) -> Arrays:
    """Cut a scene from `picture`: a backdrop that moves and swirls, and perhaps objects in front of it."""
    extent = np.array(size[::-1])
    picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    speed *= zoom * 2 ** rng.uniform(-2, 1)

    camera = motion(rng, extent / 2, extent, speed * rng.random())
    start = pixels(*size)
    flow = cv2.perspectiveTransform(start, camera) - start + _swirl(rng, size, speed * rng.random())
    corner = (rng.random(2) * (picture.shape[1::-1] - extent)).astype(np.float32)
    # The second frame is a plain crop, and the first is sampled where the flow points. So the flow is exact.
    backdrop1 = Layer(_sample(picture, start + corner + flow), None, STILL, (STILL, STILL))
    backdrop2 = Layer(_sample(picture, start + corner), None, STILL, (STILL, STILL))
    objects = [_cutout(rng, picture, extent, camera, speed) for _ in range(rng.choice(OBJECT_COUNTS))]

    frame1, owner = render([backdrop1, *objects], 0, size)
    frame2, _ = render([backdrop2, *objects], 1, size)
    flow = np.where(owner[..., None] == 0, flow, displacement([backdrop1, *objects], 1, owner))
    lost = max(0, rng.uniform(-0.1, 0.15))
    return {"frame1": _twinkling(rng, frame1, lost), "frame2": _twinkling(rng, frame2, lost), "flow": flow}


def _sample(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Sample a picture bicubically at `places`, [height, width, 2], mirroring it beyond its edges."""
    return cv2.remap(picture, *cv2.split(places), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def _swirl(rng: Generator, size: tuple[int, int], speed: float) -> np.ndarray:
    """Draw a smooth random flow, [height, width, 2], with eddies that are 30 to 240 pixels wide."""
    eddy = 30 * 8 ** rng.random()
    deviation = min(speed, MAX_SWIRL_STRAIN * eddy * rng.uniform(0.2, 1))
    rows, columns = (round(side / eddy) + 2 for side in size)
    knots = rng.normal(0, deviation, (rows, columns, 2))
    return cv2.resize(knots.astype(np.float32), size[::-1], interpolation=cv2.INTER_CUBIC)


def _cutout(
    rng: Generator, picture: np.ndarray, extent: np.ndarray, camera: np.ndarray, speed: float
) -> Layer:
    """Cut a random polygon from `picture`, as the layer of an object that moves by itself."""
    radius = rng.uniform(*OBJECT_RADIUS) * extent.mean()
    centre = rng.random(2) * extent
    side = int(2 * radius) + 4
    corner = np.floor(rng.random(2) * (np.array(picture.shape[1::-1]) - side)).astype(np.float32)
    moves = (STILL, motion(rng, centre, extent, speed * rng.uniform(0.1, 1)) @ camera)
    mask = outline(rng, side, np.full(2, side / 2), radius)
    return Layer(_sample(picture, pixels(side, side) + corner), mask, shift(centre - side / 2), moves)


def _detail(picture: np.ndarray) -> np.ndarray:
    """Return a picture's finest details: what a 5×5 median filter removes from it, as float32."""
    return picture.astype(np.float32) - cv2.medianBlur(picture, 5)


def _twinkling(rng: Generator, frame: np.ndarray, fraction: float) -> np.ndarray:
    """Remove the finest details from a random fraction of a frame's 5×5 blocks.

    Glints and small particles come and go between real frames in the same way.
    """
    blocks = (rng.random([side // 5 + 1 for side in frame.shape[:2]]) < fraction).astype(np.float32)
    removed = cv2.resize(blocks, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return frame - _detail(frame) * removed[..., None]


def _with_noise(rng: Generator, frame: np.ndarray, brightness: float, colour: float) -> np.ndarray:
    """Add Gaussian noise with these standard deviations in brightness and in colour, and round to uint8.

    They are separate because each channel of a sensor is noisy, but video keeps little noise in the colours.
    """
    grain = rng.standard_normal(frame.shape, np.float32)
    shared = cv2.transform(grain, np.full((3, 3), 1 / 3))
    grain = float(brightness * 3**0.5) * shared + float(colour * 1.5**0.5) * (grain - shared)
    return ((frame + grain).clip(0, 255) + 0.5).astype(np.uint8)
