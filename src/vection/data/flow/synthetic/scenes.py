"""Synthetic frame pairs with exact flow and occlusion: layers, each moved by its own homography."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.layers import Layer, displacement, hidden, render, shift
from vection.data.flow.synthetic.textures import outline, texture
from vection.geometry.image.warping import pixels

STILL = np.eye(3)


def scene(seed: int, size: tuple[int, int], max_speed: float) -> dict[str, np.ndarray]:
    """Draw the scene with this seed.

    Args:
        size: (height, width).
        max_speed: the fastest scenes move by about this many pixels; the slowest by 1/30 of it.

    Returns:
        `frame1` and `frame2`, [height, width, 3] uint8; `flow`, [height, width, 2], (right, down)
        in pixels; and `occluded`, [height, width] bool, true where `frame2` hides a pixel.
    """
    rng = np.random.default_rng(seed)
    extent = np.array(size[::-1])
    speed = max_speed * 30 ** -(rng.random() ** 1.3)
    camera = STILL if rng.random() < 0.08 else motion(rng, extent / 2, extent, speed * rng.random())

    layers = [backdrop(rng, extent, None, (STILL, camera))]
    if rng.random() < 0.35:
        advance = min(0.42, rng.uniform(0.1, 0.75) * max_speed / extent.mean() * 2.5)
        for mask, move, _ in corridor(rng, extent, advance):
            layers.append(backdrop(rng, extent, mask, (STILL, camera @ move)))
    for _ in range(rng.integers(7)):
        centre = rng.random(2) * extent
        own = motion(rng, centre, extent, speed * rng.uniform(0.1, 1))
        layers.append(cutout(rng, centre, extent, (STILL, own @ camera)))

    (frame1, owner1), (frame2, owner2) = (render(layers, view, size) for view in (0, 1))
    flow = displacement(layers, 1, owner1)
    frame1, frame2 = photograph(rng, [frame1, frame2])
    return {"frame1": frame1, "frame2": frame2, "flow": flow, "occluded": hidden(flow, owner1, owner2)}


def canvas_size(extent: np.ndarray) -> int:
    """The side of a backdrop's texture, which is centred on the first view."""
    return int(1.5 * extent.max())


def backdrop(
    rng: Generator, extent: np.ndarray, mask: np.ndarray | None, moves: tuple[np.ndarray, ...]
) -> Layer:
    """A layer that reaches past the edges of a view whose (width, height) is `extent`."""
    size = canvas_size(extent)
    # The random fraction of a pixel blurs the first view as much as resampling blurs the others.
    return Layer(texture(rng, size), mask, shift((extent - size) / 2 + rng.random(2)), moves)


def cutout(rng: Generator, centre: np.ndarray, extent: np.ndarray, moves: tuple[np.ndarray, ...]) -> Layer:
    """An object around `centre`, (x, y)."""
    radius = rng.uniform(0.07, 0.55) * extent.mean()
    size = int(2 * radius) + 4
    mask = outline(rng, size, np.full(2, size / 2), radius)
    return Layer(texture(rng, size), mask, shift(centre - size / 2), moves)


def motion(rng: Generator, centre: np.ndarray, extent: np.ndarray, speed: float) -> np.ndarray:
    """A homography that shifts, turns, zooms and tilts about `centre` by about `speed` pixels."""
    strain = min(speed / extent.mean(), 0.14)  # More would fold the plane over.
    turn, zoom = rng.normal(0, 0.8 * strain, 2)
    matrix = np.eye(3)
    matrix[:2, :2] += np.array([[zoom, -turn], [turn, zoom]]) + rng.normal(0, 0.35 * strain, (2, 2))
    matrix[2, :2] = rng.uniform(-0.6, 0.6, 2) * strain / extent.max()
    return shift(centre + rng.normal(0, 0.7 * speed, 2)) @ matrix @ shift(-centre)


def corridor(rng: Generator, extent: np.ndarray, advance: float) -> Iterator[tuple[np.ndarray, ...]]:
    """A road and two walls, seen from a moving car.

    Yields:
        Each plane's mask; its motion; and its inverse depth, as the factors of (x, y, 1).
    """
    vanishing = rng.uniform([0, -0.15], [1, 0.65]) * extent
    advance *= rng.choice([1, -0.5], p=[0.8, 0.2])
    steepness = rng.uniform([0.3, 0, 0], [1, 0.5, 0.5])[:, None] / (1.15 * extent[::-1].clip(extent[0] / 2))
    normals = np.array([[0, 1], [-1, 0], [1, 0]]) * steepness
    size = canvas_size(extent)
    origin = (extent - size) / 2 - vanishing
    road, left, right = cv2.split(
        cv2.transform(pixels(size, size), np.column_stack([normals, normals @ origin]))
    )
    nearest = np.maximum(np.maximum(road, left), right)
    sideways = advance * extent[0] * rng.normal(0, 0.25)
    for normal, nearness in zip(normals, (road, left, right), strict=True):
        matrix = np.eye(3)
        matrix[0, :2] += sideways * normal
        matrix[2, :2] = -advance * normal
        move = shift(vanishing) @ matrix @ shift(-vanishing)
        mask = cv2.dilate((nearness == nearest) * np.uint8(255), np.ones((3, 3)))  # Overlap leaves no cracks.
        yield mask, move, np.array([*normal, -normal @ vanishing])


def photograph(rng: Generator, views: list[np.ndarray]) -> list[np.ndarray]:
    """What a camera adds: sharpening or blur, light that changes between the views, and noise."""
    height, width = views[0].shape[:2]
    grey, sharpen = rng.random() < 0.15, rng.uniform(-0.9, 1.5)
    flicker, noise = rng.uniform(0, 0.08), rng.uniform(0, 1.7) ** 2
    photographs = []
    for view in views:
        image = view.astype(np.float32)
        image = cv2.addWeighted(image, 1 + sharpen, cv2.GaussianBlur(image, (5, 5), 1), -sharpen, 0)
        light = rng.normal(1, flicker / 1.4, (3, 4, 1)).repeat(3, -1).astype(np.float32)
        image *= cv2.resize(light, (width, height), interpolation=cv2.INTER_CUBIC)
        image += (rng.random(image.shape, np.float32) - 0.5) * np.float32(noise * 12**0.5)
        if grey:
            image = cv2.transform(image, np.full((3, 3), 1 / 3))
        photographs.append((image.clip(0, 255) + 0.5).astype(np.uint8))
    return photographs
