"""Random textures and outlines for synthetic scenes."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

# Each is in scikit-image's wheel, which documents it as CC0 or free of known restrictions.
PHOTOS = (
    *("astronaut", "brick", "camera", "cat", "clock", "coffee"),
    *("coins", "grass", "gravel", "immunohistochemistry", "rocket", "text"),
)
SIZES_PER_PHOTO = 8
"""Each photograph is shrunk to this many sizes in advance, so that sampling it never aliases."""
THIN_CHANCE = 0.3
"""The chance that an outline is squeezed, at most to the width of a pole."""
FLAT_CHANCE = 0.2
"""The chance that a patch has almost no contrast, so that its flow must be inferred from its edges."""


@cache
def photos() -> list[np.ndarray]:
    """Load the source photographs, each at `SIZES_PER_PHOTO` sizes from small to large, as RGB uint8."""
    import skimage.data  # The small install has no scikit-image, and draws no scenes.

    originals = [getattr(skimage.data, name)() for name in PHOTOS]
    colour = [cv2.cvtColor(photo, cv2.COLOR_GRAY2RGB) if photo.ndim == 2 else photo for photo in originals]
    return [
        cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        for photo in colour
        for zoom in np.geomspace(0.15, 1, SIZES_PER_PHOTO)
    ]


def outline(rng: Generator, size: int, centre: np.ndarray, radius: float) -> np.ndarray:
    """Draw the mask of a random polygon within `radius` pixels of `centre`, as [size, size] uint8."""
    corners = rng.integers(3, 14)
    angle = np.sort(rng.uniform(0, 2 * np.pi, corners))
    points = np.stack([np.cos(angle), np.sin(angle)], -1) * rng.uniform(0.5, 1, (corners, 1))
    if rng.random() < THIN_CHANCE:
        points[:, 0] *= rng.uniform(0.08, 1)
    points = points @ cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), radius)[:, :2] + centre
    mask = np.zeros((size, size), np.uint8)
    return cv2.fillPoly(mask, [points.astype(np.int32)], (255,), cv2.LINE_AA)


def _patch(rng: Generator, size: int, pictures: list[np.ndarray]) -> np.ndarray:
    """Cut a rotated square from one of the pictures, and give it a random contrast and colour."""
    photo = pictures[rng.integers(len(pictures))]
    centre = rng.uniform(0.25, 0.75, 2) * photo.shape[1::-1]
    angle = rng.uniform(0, 360) if rng.random() < 0.5 else rng.normal(0, 3)
    turn = cv2.getRotationMatrix2D(tuple(centre), angle, rng.uniform(0.8, 1.2))
    turn[:, 2] += size / 2 - centre
    patch = cv2.warpAffine(photo, turn, (size, size), flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    contrast = rng.uniform(0.03, 0.3) if rng.random() < FLAT_CHANCE else rng.uniform(0.4, 1.8)
    tint = np.eye(3)[rng.permutation(3)] * contrast * rng.uniform(0.8, 1.2, 3)
    mean_colour = rng.uniform(10, 200) + rng.normal(0, 20, 3)
    return cv2.transform(patch, np.column_stack([tint, mean_colour - tint @ cv2.mean(patch)[:3]]))


def texture(rng: Generator, size: int, pictures: list[np.ndarray] | None = None) -> np.ndarray:
    """Make a random texture, [size, size, 3] uint8, from `pictures` or else from the photographs.

    Up to two further patches are pasted onto it, so that not every edge is a motion boundary.
    """
    pictures = pictures or photos()
    image = _patch(rng, size, pictures)
    for _ in range(rng.integers(3)):
        side = int(size * rng.uniform(0.3, 0.7)) + 1
        top, left = rng.integers(size - side + 1, size=2)
        shape = outline(rng, side, np.full(2, side / 2), side / 2)
        region = np.s_[top : top + side, left : left + side]
        image[region] = cv2.copyTo(_patch(rng, side, pictures), shape, image[region].copy())
    return image
