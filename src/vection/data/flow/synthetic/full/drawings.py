"""Hundreds of drawn pictures, each decided by its number, and the surfaces that are cut from them."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.layers import shift
from vection.data.flow.synthetic.textures import outline, photos
from vection.geometry.image.warping import pixels

COUNT = 400
_SIDE = 384


def smooth_noise(
    rng: Generator, size: tuple[int, int], cells: tuple[int, int], channels: int = 1
) -> np.ndarray:
    """float32 with a spread of about 1, and so many `cells` across and down."""
    knots = rng.standard_normal((max(cells[1], 2), max(cells[0], 2), channels), np.float32)
    return cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC)


def _fractal(rng: Generator, slope: float, stretch: float = 1) -> np.ndarray:
    octaves = (3, 7, 16, 37, 85, 200, _SIDE)
    total = sum(smooth_noise(rng, (_SIDE, _SIDE), (int(n / stretch), n)) * n**-slope for n in octaves)
    return total / np.std(total)


def _paints(rng: Generator, count: int) -> list[list[float]]:
    return (rng.uniform(15, 240, (count, 1)) + rng.normal(0, rng.uniform(3, 45), (count, 3))).tolist()


def _clouds(rng: Generator) -> np.ndarray:
    """Stone, wood or plaster; sometimes with veins or patches."""
    stretch = 12 ** rng.random() if rng.random() < 0.4 else 1
    value, tint = (_fractal(rng, rng.uniform(-0.1, 1.2), stretch) for _ in range(2))
    if rng.random() < 0.35:
        value = np.tanh(rng.uniform(1, 8) * np.sin(rng.uniform(0.5, 4) * value))
    colours = np.column_stack([rng.normal(38, 7, 3), rng.normal(0, 12, 3), [128] * 3])
    return cv2.transform(cv2.merge([value, tint]), colours).clip(0, 255).astype(np.uint8)


def _dead_leaves(rng: Generator) -> np.ndarray:
    """Overlapping shapes of all sizes, which have the statistics of natural images (Lee et al. 2001)."""
    image, count, upright = _clouds(rng), int(2500 * 20 ** -rng.random()), rng.random() < 0.4
    radii = np.sort(rng.uniform(1.5, 5) * rng.uniform(0.002, 1, count) ** -0.5)[::-1]
    heights, squares = radii * rng.uniform(rng.uniform(0.05, 1), 1, count), upright or rng.random() < 0.3
    angles = 90.0 * rng.integers(2, size=count) if upright else rng.uniform(0, 180, count)
    centres = rng.uniform(0, _SIDE, (count, 2))
    for centre, *sides, angle, paint in zip(
        centres, 2 * radii, 2 * heights, angles, _paints(rng, count), strict=True
    ):
        box = (tuple(centre), sides, angle)
        if squares:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), paint, cv2.LINE_AA)
        else:
            cv2.ellipse(image, box, paint, -1, cv2.LINE_AA)
    return image


def _strokes(rng: Generator) -> np.ndarray:
    """Grass, hair or twigs; or, where they are very short, gravel and particles."""
    length = 60 ** rng.random()
    image, count = _clouds(rng) // int(rng.integers(1, 8)), int(rng.uniform(1500, 9000) / length**0.6)
    angles = rng.normal(0, 3 * 20 ** -rng.random(), (count, 1)) + rng.normal(0, 0.3, (count, 3))
    steps = np.stack([np.sin(angles), np.cos(angles)], -1) * rng.uniform(0, length / 2, (count, 1, 1))
    paths = (rng.uniform(-20, _SIDE, (count, 1, 2)) + steps.cumsum(1)).astype(np.int32)
    for group, paint in zip(np.array_split(paths, 24), _paints(rng, 24), strict=True):
        cv2.polylines(image, group, False, paint, int(rng.choice([1, 1, 2, 3])), cv2.LINE_AA)
    return image


def _tiles(rng: Generator) -> np.ndarray:
    """Windows, bricks, a fence or cloth: one tile repeated."""
    height, width = (4 * 18 ** rng.random(2)).astype(int)
    tile = np.full((height, width, 3), rng.uniform(30, 220), np.uint8)
    for paint in _paints(rng, int(rng.integers(1, 4))):
        cv2.rectangle(
            tile,
            (rng.integers(width // 2), rng.integers(height // 2)),
            (width - 2, int(height * rng.uniform(0.6, 1.3))),
            paint,
            -1,
        )
    tile = np.vstack([tile, np.roll(tile, rng.integers(2) * width // 2, 1)])
    return np.tile(tile, (_SIDE // height, _SIDE // width + 1, 1))[:_SIDE, :_SIDE]


def _panels(rng: Generator) -> np.ndarray:
    """What people make: plain rectangles within rectangles, some with lettering."""
    image, boxes = np.zeros((_SIDE, _SIDE, 3), np.uint8), [(np.zeros(2), np.full(2, float(_SIDE)))]
    for paint, ink in zip(_paints(rng, count := int(rng.integers(6, 90))), _paints(rng, count), strict=True):
        low, high = boxes[int(len(boxes) * rng.random() ** 2)]
        low, high = (low, high) if len(boxes) == 1 else np.sort(rng.uniform(low, high, (2, 2)), 0)
        boxes.append((low, high))
        cv2.rectangle(image, low.astype(int), high.astype(int), paint, -1)
        if rng.random() < 0.25:
            text = bytes(rng.integers(48, 123, rng.integers(2, 20)).tolist()).decode()
            cv2.putText(
                image, text, low.astype(int), rng.integers(5), 0.3 * 5 ** rng.random(), ink, 1, cv2.LINE_AA
            )
    return image


@cache
def drawing(number: int) -> np.ndarray:
    """uint8 RGB, a little dirty, and sometimes rippled."""
    rng, kinds = (
        np.random.default_rng([number, 3]),
        (_dead_leaves, _dead_leaves, _clouds, _clouds, _strokes, _tiles, _panels),
    )
    image, dirt = kinds[number % len(kinds)](rng), 0.4 * 12 ** -rng.random()
    if rng.random() < 0.3:
        ripple = rng.uniform(1, 8) * smooth_noise(rng, (_SIDE, _SIDE), (int(rng.integers(4, 20)),) * 2, 2)
        image = cv2.remap(
            image, pixels(_SIDE, _SIDE) + ripple, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )
    return cv2.addWeighted(cv2.GaussianBlur(image, (3, 3), 0.5), 1 - dirt, _clouds(rng), dirt, 0)


def _patch(rng: Generator, size: tuple[int, int], contrast: float, view: np.ndarray) -> np.ndarray:
    """Part of a picture, turned and recoloured. `view` maps the patch's pixels to the surface's own."""
    photo = rng.random() < 0.35
    picture = (
        photos()[8 * rng.integers(len(photos()) // 8) + rng.integers(5, 8)]
        if photo
        else drawing(int(rng.integers(COUNT)))
    )
    angle = rng.uniform(0, 360) if rng.random() < 0.4 else 90 * rng.integers(4) + rng.normal(0, 2)
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), angle, 1.5 * 4 ** -rng.random()), [0, 0, 1]])
    matrix = shift(rng.uniform(0.2, 0.8, 2) * picture.shape[1::-1]) @ turn @ view
    patch = cv2.warpPerspective(
        picture, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT
    )
    saturation = rng.uniform(0.1, 1.3)
    tint = contrast * (saturation * np.eye(3)[rng.permutation(3)] + (1 - saturation) / 3)
    colour = rng.uniform(10, 215) + rng.normal(0, 8 * 5 ** rng.random(), 3)
    return cv2.transform(patch, np.column_stack([tint, colour - tint @ patch[::8, ::8].mean((0, 1))]))


def surface(
    rng: Generator, size: tuple[int, int], view: np.ndarray | None = None, plain: float = 0.2
) -> np.ndarray:
    """uint8 RGB, unevenly lit. Some are collages, so that not every edge is a motion boundary.

    Args:
        view: a homography from its pixels to the surface's own, for one that is seen at a slant.
        plain: the chance that it has little contrast, or next to none.
    """
    view = shift(-np.array(size) / 2) if view is None else view

    def contrast() -> float:
        return 0.3 * 20 ** -rng.random() if rng.random() < plain else rng.uniform(0.3, 1.5)

    image = _patch(rng, size, contrast(), view)
    for _ in range(rng.integers(4) if min(size) > 24 else 0):
        side = int(min(size) * rng.uniform(0.2, 0.9))
        left, top = rng.integers(np.array(size) - side + 1)
        part = _patch(rng, (side, side), contrast(), view @ shift(np.array([left, top])))
        cv2.copyTo(
            part,
            outline(rng, side, np.full(2, side / 2), side / 2),
            image[top : top + side, left : left + side],
        )
    light = rng.normal(128, rng.uniform(0, 30), (*rng.integers(2, 7, 2), 1)).clip(40, 255).repeat(3, -1)
    return cv2.multiply(image, cv2.resize(light.astype(np.uint8), size), scale=1 / 128)
