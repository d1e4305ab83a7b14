"""Procedural pictures for the `rich` style.

They add what a dozen photographs lack: clutter at every scale, repeated patterns, and roads.
"""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.layers import SUBPIXEL_BITS, fixed_point
from vection.data.flow.synthetic.textures import photos

_SIDE = 320  # Of a drawing, in pixels.
_DRAWINGS_PER_KIND = 10


@cache
def pictures() -> list[np.ndarray]:
    """Return the pictures that textures are cut from: the photographs and 50 drawings, as RGB uint8."""
    rng = np.random.default_rng(0)
    kinds = (_dead_leaves, _dead_leaves, _dead_leaves, _clouds, _facade)
    return photos() + [draw(rng) for draw in kinds for _ in range(_DRAWINGS_PER_KIND)]


def _clouds(rng: Generator) -> np.ndarray:
    """Draw fractal noise, whose amplitude is a power of its wavelength."""
    slope = rng.uniform(0, 1)
    total = np.zeros((_SIDE, _SIDE, 3), np.float32)
    for cells in (4, 10, 25, 60, 140, _SIDE):
        octave = rng.standard_normal((cells, cells, 1), np.float32) + rng.normal(0, 0.25, (cells, cells, 3))
        total += cv2.resize(octave, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC) * cells**-slope
    return (128 + total * (35 / total.std())).clip(0, 255).astype(np.uint8)


def _dead_leaves(rng: Generator) -> np.ndarray:
    """Draw overlapping shapes of all sizes, which have the statistics of natural images (Lee et al. 2001)."""
    image = _clouds(rng)
    count = int(2000 * 12 ** -rng.random())
    saturation = rng.uniform(3, 40)
    radii = np.sort(rng.uniform(1.5, 4) * rng.uniform(0.002, 1, count) ** -0.5)[::-1]
    min_aspect = rng.uniform(0.1, 1)
    upright = rng.random() < 0.4
    for radius, centre in zip(radii, rng.uniform(0, _SIDE, (count, 2)), strict=True):
        colour = (rng.uniform(20, 235) + rng.normal(0, saturation, 3)).tolist()
        angle = 90 * rng.integers(2) if upright else rng.uniform(0, 180)
        box = (tuple(centre), (2 * radius, 2 * radius * rng.uniform(min_aspect, 1)), float(angle))
        if upright or rng.random() < 0.5:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour, cv2.LINE_AA)
        else:
            cv2.ellipse(image, box, colour, -1, cv2.LINE_AA)
    return cv2.addWeighted(image, 0.8, _clouds(rng), 0.2, 0)


def _facade(rng: Generator) -> np.ndarray:
    """Draw one tile repeated, like windows or a fence, with a little dirt to tell the copies apart."""
    height, width = rng.integers(8, 48, 2)
    tile = np.full((height, width, 3), rng.uniform(30, 220, 3), np.uint8)
    paint = rng.uniform(30, 220) + rng.normal(0, 9, 3)
    tile[rng.integers(height // 2) :, rng.integers(2, width - 2) :] = paint
    tiled = cv2.GaussianBlur(np.tile(tile, (_SIDE // 8, _SIDE // 8, 1))[:_SIDE, :_SIDE], (3, 3), 0.6)
    dirt = rng.uniform(0.1, 0.4)
    return cv2.addWeighted(tiled, 1 - dirt, _clouds(rng), dirt, 0)


def as_road(rng: Generator, texture: np.ndarray, vanishing: np.ndarray) -> np.ndarray:
    """Fade a texture to asphalt, and paint lane markings that run to the point `vanishing`, (x, y)."""
    contrast = rng.uniform(0.03, 0.4)
    asphalt_grey = rng.uniform(50, 150)
    road = cv2.addWeighted(texture, contrast, texture, 0, (1 - contrast) * asphalt_grey)
    for _ in range(rng.integers(5)):
        sides = rng.uniform(-3, 3) + np.array([0, rng.uniform(0.03, 0.15)])
        rays = np.column_stack([sides, [1, 1]])
        paint = [rng.uniform(20, 255)] * 3
        dash = 1 if rng.random() < 0.5 else 0.4  # The painted fraction of the line: 1 is a solid line.
        for depth in np.arange(rng.uniform(0.3, 1.3), 12):
            near = len(texture) / 2 / depth
            far = len(texture) / 2 / (depth + dash)
            corners = vanishing + np.vstack([rays * near, rays[::-1] * far])
            cv2.fillConvexPoly(road, fixed_point(corners), paint, cv2.LINE_AA, SUBPIXEL_BITS)
    return road
