"""Procedural pictures, and the random textures that are cut from them for synthetic scenes."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.layers import shift
from vection.data.flow.synthetic.textures import SIZES_PER_PHOTO, outline, photos
from vection.geometry.image.warping import pixels

COUNT = 400
"""The number of different drawings."""
PHOTO_CHANCE = 0.35
"""The chance that a patch is cut from a photograph, and not from a drawing."""
PLAIN_CHANCE = 0.2
"""The usual chance that a patch has little or no contrast."""
_SIDE = 384  # Of a drawing, in pixels.


def smooth_noise(
    rng: Generator, size: tuple[int, int], cells: tuple[int, int], channels: int = 1
) -> np.ndarray:
    """Draw smooth noise by interpolating a coarse grid of Gaussian values.

    Args:
        rng: draws the grid.
        size: the result's (width, height).
        cells: the grid's (columns, rows).
        channels: the number of independent noises.

    Returns:
        float32 with a standard deviation of about 1: [height, width], or [height, width, channels].
    """
    knots = rng.standard_normal((max(cells[1], 2), max(cells[0], 2), channels), np.float32)
    return cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC)


def _fractal(rng: Generator, slope: float, stretch: float = 1) -> np.ndarray:
    """Draw fractal noise of unit variance. A greater `slope` smooths it, and `stretch` widens it."""
    octaves = (3, 7, 16, 37, 85, 200, _SIDE)
    total = sum(smooth_noise(rng, (_SIDE, _SIDE), (int(n / stretch), n)) * n**-slope for n in octaves)
    return total / np.std(total)


def _paints(rng: Generator, count: int) -> list[list[float]]:
    """Choose `count` RGB colours of any brightness, and of a similar saturation."""
    return (rng.uniform(15, 240, (count, 1)) + rng.normal(0, rng.uniform(3, 45), (count, 3))).tolist()


def _clouds(rng: Generator) -> np.ndarray:
    """Draw coloured fractal noise, like stone, wood or plaster, sometimes with veins or patches."""
    stretch = 12 ** rng.random() if rng.random() < 0.4 else 1
    value = _fractal(rng, rng.uniform(-0.1, 1.2), stretch)
    tint = _fractal(rng, rng.uniform(-0.1, 1.2), stretch)
    if rng.random() < 0.35:
        value = np.tanh(rng.uniform(1, 8) * np.sin(rng.uniform(0.5, 4) * value))
    colours = np.column_stack([rng.normal(38, 7, 3), rng.normal(0, 12, 3), [128] * 3])
    return cv2.transform(cv2.merge([value, tint]), colours).clip(0, 255).astype(np.uint8)


def _dead_leaves(rng: Generator) -> np.ndarray:
    """Draw overlapping shapes of all sizes, which have the statistics of natural images (Lee et al. 2001)."""
    image = _clouds(rng)
    count = int(2500 * 20 ** -rng.random())
    upright = rng.random() < 0.4
    radii = np.sort(rng.uniform(1.5, 5) * rng.uniform(0.002, 1, count) ** -0.5)[::-1]
    short_radii = radii * rng.uniform(rng.uniform(0.05, 1), 1, count)
    rectangular = upright or rng.random() < 0.3
    angles = 90.0 * rng.integers(2, size=count) if upright else rng.uniform(0, 180, count)
    centres = rng.uniform(0, _SIDE, (count, 2))
    paints = _paints(rng, count)
    for centre, *sides, angle, paint in zip(centres, 2 * radii, 2 * short_radii, angles, paints, strict=True):
        box = (tuple(centre), sides, angle)
        if rectangular:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), paint, cv2.LINE_AA)
        else:
            cv2.ellipse(image, box, paint, -1, cv2.LINE_AA)
    return image


def _strokes(rng: Generator) -> np.ndarray:
    """Draw many thin strokes, like grass, hair or twigs. Very short ones look like gravel or particles."""
    length = 60 ** rng.random()
    image = _clouds(rng) // int(rng.integers(1, 8))
    count = int(rng.uniform(1500, 9000) / length**0.6)
    angles = rng.normal(0, 3 * 20 ** -rng.random(), (count, 1)) + rng.normal(0, 0.3, (count, 3))
    steps = np.stack([np.sin(angles), np.cos(angles)], -1) * rng.uniform(0, length / 2, (count, 1, 1))
    paths = (rng.uniform(-20, _SIDE, (count, 1, 2)) + steps.cumsum(1)).astype(np.int32)
    for group, paint in zip(np.array_split(paths, 24), _paints(rng, 24), strict=True):
        cv2.polylines(image, group, False, paint, int(rng.choice([1, 1, 2, 3])), cv2.LINE_AA)
    return image


def _tiles(rng: Generator) -> np.ndarray:
    """Draw one tile repeated, like windows, bricks, a fence or cloth."""
    height, width = (4 * 18 ** rng.random(2)).astype(int)
    tile = np.full((height, width, 3), rng.uniform(30, 220), np.uint8)
    for paint in _paints(rng, int(rng.integers(1, 4))):
        top_left = (rng.integers(width // 2), rng.integers(height // 2))
        bottom_right = (width - 2, int(height * rng.uniform(0.6, 1.3)))
        cv2.rectangle(tile, top_left, bottom_right, paint, -1)
    stagger = rng.integers(2) * width // 2  # Every second row may be offset, as bricks are.
    tile = np.vstack([tile, np.roll(tile, stagger, 1)])
    return np.tile(tile, (_SIDE // height, _SIDE // width + 1, 1))[:_SIDE, :_SIDE]


def _panels(rng: Generator) -> np.ndarray:
    """Draw plain rectangles within rectangles, some with lettering, like signs and machines."""
    image = np.zeros((_SIDE, _SIDE, 3), np.uint8)
    boxes = [(np.zeros(2), np.full(2, float(_SIDE)))]
    count = int(rng.integers(6, 90))
    for paint, ink in zip(_paints(rng, count), _paints(rng, count), strict=True):
        low, high = boxes[int(len(boxes) * rng.random() ** 2)]
        if len(boxes) > 1:  # The first panel fills the picture. Each later one lies within an earlier one.
            low, high = np.sort(rng.uniform(low, high, (2, 2)), 0)
        boxes.append((low, high))
        cv2.rectangle(image, low.astype(int), high.astype(int), paint, -1)
        if rng.random() < 0.25:
            text = bytes(rng.integers(48, 123, rng.integers(2, 20)).tolist()).decode()
            font = rng.integers(5)
            cv2.putText(image, text, low.astype(int), font, 0.3 * 5 ** rng.random(), ink, 1, cv2.LINE_AA)
    return image


@cache
def drawing(number: int) -> np.ndarray:
    """Paint the procedural texture image that has this number as its seed, as RGB uint8.

    Faint stains are blended into it, and it is sometimes distorted by ripples.
    """
    rng = np.random.default_rng([number, 3])
    kinds = (_dead_leaves, _dead_leaves, _clouds, _clouds, _strokes, _tiles, _panels)
    image = kinds[number % len(kinds)](rng)
    dirt = 0.4 * 12 ** -rng.random()
    if rng.random() < 0.3:
        amplitude = rng.uniform(1, 8)
        cells = int(rng.integers(4, 20))
        rippled = pixels(_SIDE, _SIDE) + amplitude * smooth_noise(rng, (_SIDE, _SIDE), (cells, cells), 2)
        image = cv2.remap(image, rippled, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return cv2.addWeighted(cv2.GaussianBlur(image, (3, 3), 0.5), 1 - dirt, _clouds(rng), dirt, 0)


def _random_picture(rng: Generator) -> np.ndarray:
    """Choose a random source image for a texture: a procedural drawing, or a large photograph."""
    if rng.random() < PHOTO_CHANCE:
        smallest = SIZES_PER_PHOTO * rng.integers(len(photos()) // SIZES_PER_PHOTO)
        return photos()[smallest + rng.integers(SIZES_PER_PHOTO - 3, SIZES_PER_PHOTO)]
    return drawing(int(rng.integers(COUNT)))


def _patch(rng: Generator, size: tuple[int, int], contrast: float, view: np.ndarray) -> np.ndarray:
    """Cut a rotated texture patch from a random picture, warp it by the homography `view`, and tint it."""
    picture = _random_picture(rng)
    angle = rng.uniform(0, 360) if rng.random() < 0.4 else 90 * rng.integers(4) + rng.normal(0, 2)
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), angle, 1.5 * 4 ** -rng.random()), [0, 0, 1]])
    matrix = shift(rng.uniform(0.2, 0.8, 2) * picture.shape[1::-1]) @ turn @ view
    patch = cv2.warpPerspective(
        picture, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT
    )
    saturation = rng.uniform(0.1, 1.3)
    tint = contrast * (saturation * np.eye(3)[rng.permutation(3)] + (1 - saturation) / 3)
    mean_colour = rng.uniform(10, 215) + rng.normal(0, 8 * 5 ** rng.random(), 3)
    return cv2.transform(patch, np.column_stack([tint, mean_colour - tint @ patch[::8, ::8].mean((0, 1))]))


def surface(
    rng: Generator, size: tuple[int, int], view: np.ndarray | None = None, plain: float = PLAIN_CHANCE
) -> np.ndarray:
    """Make a random, unevenly lit texture, as RGB uint8.

    Up to three further patches are pasted onto it, so that not every edge is a motion boundary.

    Args:
        rng: decides the pictures, their colours and the light.
        size: (width, height).
        view: for a surface that is seen at a slant, the homography from the result's pixels to its plane.
        plain: the chance that each patch has little or no contrast.
    """
    view = shift(-np.array(size) / 2) if view is None else view

    def contrast() -> float:
        return 0.3 * 20 ** -rng.random() if rng.random() < plain else rng.uniform(0.3, 1.5)

    image = _patch(rng, size, contrast(), view)
    for _ in range(rng.integers(4) if min(size) > 24 else 0):
        side = int(min(size) * rng.uniform(0.2, 0.9))
        left, top = rng.integers(np.array(size) - side + 1)
        part = _patch(rng, (side, side), contrast(), view @ shift(np.array([left, top])))
        mask = outline(rng, side, np.full(2, side / 2), side / 2)
        cv2.copyTo(part, mask, image[top : top + side, left : left + side])
    light = rng.normal(128, rng.uniform(0, 30), (*rng.integers(2, 7, 2), 1)).clip(40, 255).repeat(3, -1)
    return cv2.multiply(image, cv2.resize(light.astype(np.uint8), size), scale=1 / 128)
