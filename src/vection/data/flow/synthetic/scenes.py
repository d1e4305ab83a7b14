"""The `plain` style of synthetic scene, and the parts that the other styles share with it.

A scene is a stack of flat layers, each moved by its own homography, so its flow and occlusion are exact.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.layers import Layer, displacement, hidden, render, shift
from vection.data.flow.synthetic.textures import outline, texture
from vection.geometry.image.warping import pixels

STILL = np.eye(3)
"""The homography of something that does not move."""
SPEED_RATIO = 30
"""The fastest scenes move this many times as far as the slowest."""
STILL_CAMERA_CHANCE = 0.08
CORRIDOR_CHANCE = 0.35
"""The chance that the camera drives along a road between two walls."""
MAX_ADVANCE = 0.42
"""The farthest that a camera drives between frames, as a fraction of the depth of what is nearest."""
MAX_OBJECTS = 6
OBJECT_RADIUS = (0.07, 0.55)
"""The range of an object's radius, as a fraction of the frame's mean side."""
MAX_STRAIN = 0.14
"""The limit on a motion's rotation, zoom and shear, in pixels per pixel. More would fold the plane over."""
GREY_CHANCE = 0.15
"""The chance that a scene is filmed without colour."""


def scene(seed: int, size: tuple[int, int], max_speed: float) -> dict[str, np.ndarray]:
    """Draw a pair of frames in the `plain` style, with its exact flow and occlusion.

    Args:
        seed: decides everything in the scene.
        size: (height, width).
        max_speed: the fastest scenes move by about this many pixels, and the slowest by 1/30 of it.

    Returns:
        `frame1` and `frame2`, [height, width, 3] uint8; `flow`, [height, width, 2], (right, down)
        in pixels; and `occluded`, [height, width] bool, true where `frame2` hides a pixel.
    """
    rng = np.random.default_rng(seed)
    extent = np.array(size[::-1])
    speed = max_speed * SPEED_RATIO ** -(rng.random() ** 1.3)
    is_still = rng.random() < STILL_CAMERA_CHANCE
    camera = STILL if is_still else motion(rng, extent / 2, extent, speed * rng.random())

    layers = [backdrop(rng, extent, None, (STILL, camera))]
    if rng.random() < CORRIDOR_CHANCE:
        advance = min(MAX_ADVANCE, rng.uniform(0.1, 0.75) * max_speed / extent.mean() * 2.5)
        for mask, move, _ in corridor(rng, extent, advance):
            layers.append(backdrop(rng, extent, mask, (STILL, camera @ move)))
    for _ in range(rng.integers(MAX_OBJECTS + 1)):
        centre = rng.random(2) * extent
        own_motion = motion(rng, centre, extent, speed * rng.uniform(0.1, 1))
        layers.append(cutout(rng, centre, extent, (STILL, own_motion @ camera)))

    frame1, owner1 = render(layers, 0, size)
    frame2, owner2 = render(layers, 1, size)
    flow = displacement(layers, 1, owner1)
    frame1, frame2 = photograph(rng, [frame1, frame2])
    return {"frame1": frame1, "frame2": frame2, "flow": flow, "occluded": hidden(flow, owner1, owner2)}


def canvas_size(extent: np.ndarray) -> int:
    """Return the side, in pixels, of the square background texture for a frame of this (width, height)."""
    return int(1.5 * extent.max())


def backdrop(
    rng: Generator, extent: np.ndarray, mask: np.ndarray | None, moves: tuple[np.ndarray, ...]
) -> Layer:
    """Make a randomly textured layer that is centred on the first view and reaches past its edges."""
    size = canvas_size(extent)
    # The random fraction of a pixel blurs the first view as much as resampling blurs the others.
    return Layer(texture(rng, size), mask, shift((extent - size) / 2 + rng.random(2)), moves)


def cutout(rng: Generator, centre: np.ndarray, extent: np.ndarray, moves: tuple[np.ndarray, ...]) -> Layer:
    """Make the layer of an object with a random outline and texture, around the point `centre`."""
    radius = rng.uniform(*OBJECT_RADIUS) * extent.mean()
    size = int(2 * radius) + 4
    mask = outline(rng, size, np.full(2, size / 2), radius)
    return Layer(texture(rng, size), mask, shift(centre - size / 2), moves)


def motion(rng: Generator, centre: np.ndarray, extent: np.ndarray, speed: float) -> np.ndarray:
    """Draw a random homography that shifts, turns, zooms and tilts about `centre` by about `speed` pixels."""
    strain = min(speed / extent.mean(), MAX_STRAIN)
    turn, zoom = rng.normal(0, 0.8 * strain, 2)
    matrix = np.eye(3)
    matrix[:2, :2] += np.array([[zoom, -turn], [turn, zoom]]) + rng.normal(0, 0.35 * strain, (2, 2))
    matrix[2, :2] = rng.uniform(-0.6, 0.6, 2) * strain / extent.max()
    return shift(centre + rng.normal(0, 0.7 * speed, 2)) @ matrix @ shift(-centre)


def corridor(rng: Generator, extent: np.ndarray, advance: float) -> Iterator[tuple[np.ndarray, ...]]:
    """Lay out a road and two walls, as three planes seen from a moving car.

    Args:
        rng: decides the vanishing point, the planes' slopes, and whether the car reverses.
        extent: the frame's (width, height).
        advance: how far the car drives, as a fraction of the depth of what is nearest.

    Yields:
        For the road, the left wall and the right wall: its mask on a backdrop's texture; its homography;
        and its inverse depth, as the coefficients of (x, y, 1).
    """
    vanishing = rng.uniform([0, -0.15], [1, 0.65]) * extent
    advance *= rng.choice([1, -0.5], p=[0.8, 0.2])
    steepness = rng.uniform([0.3, 0, 0], [1, 0.5, 0.5])[:, None] / (1.15 * extent[::-1].clip(extent[0] / 2))
    normals = np.array([[0, 1], [-1, 0], [1, 0]]) * steepness
    size = canvas_size(extent)
    origin = (extent - size) / 2 - vanishing
    inverse_depths = cv2.transform(pixels(size, size), np.column_stack([normals, normals @ origin]))
    road, left, right = cv2.split(inverse_depths)
    nearest = np.maximum(np.maximum(road, left), right)
    sideways = advance * extent[0] * rng.normal(0, 0.25)
    for normal, inverse_depth in zip(normals, (road, left, right), strict=True):
        matrix = np.eye(3)
        matrix[0, :2] += sideways * normal
        matrix[2, :2] = -advance * normal
        move = shift(vanishing) @ matrix @ shift(-vanishing)
        # The masks overlap by a pixel, so that no crack opens between the planes.
        mask = cv2.dilate((inverse_depth == nearest) * np.uint8(255), np.ones((3, 3)))
        yield mask, move, np.array([*normal, -normal @ vanishing])


def photograph(rng: Generator, views: list[np.ndarray]) -> list[np.ndarray]:
    """Add a camera's flaws to RGB uint8 views: sharpening or blur, light that flickers, and noise."""
    height, width = views[0].shape[:2]
    is_grey = rng.random() < GREY_CHANCE
    sharpening = rng.uniform(-0.9, 1.5)
    flicker = rng.uniform(0, 0.08)
    noise = rng.uniform(0, 1.7) ** 2  # The standard deviation, in grey levels.
    photographs = []
    for view in views:
        image = sharpened(view.astype(np.float32), sharpening)
        light = rng.normal(1, flicker / 1.4, (3, 4, 1)).repeat(3, -1).astype(np.float32)
        image *= cv2.resize(light, (width, height), interpolation=cv2.INTER_CUBIC)
        image += (rng.random(image.shape, np.float32) - 0.5) * np.float32(noise * 12**0.5)
        if is_grey:
            image = cv2.transform(image, np.full((3, 3), 1 / 3))
        photographs.append((image.clip(0, 255) + 0.5).astype(np.uint8))
    return photographs


def sharpened(image: np.ndarray, amount: float) -> np.ndarray:
    """Sharpen an image with an unsharp mask. A negative `amount` blurs it instead."""
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 1), -amount, 0)


def compressed(views: list[np.ndarray], quality: int) -> list[np.ndarray]:
    """Give uint8 views the artefacts of JPEG compression at this quality, from 0 to 100."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    return [cv2.imdecode(cv2.imencode(".jpg", view, options)[1], cv2.IMREAD_COLOR) for view in views]
