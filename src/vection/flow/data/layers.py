"""Flat textured layers seen in several views, and the exact correspondences between the views."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np


@dataclass(frozen=True)
class Layer:
    """
    Attributes:
        texture: [size, size, 3] uint8.
        mask: [size, size] uint8 coverage, or None for a background without end.
        place: the homography from the texture to the first view.
        moves: for each view, the homography from the first view to it.
    """

    texture: np.ndarray
    mask: np.ndarray | None
    place: np.ndarray
    moves: tuple[np.ndarray, ...]


def shift(offset: np.ndarray) -> np.ndarray:
    """The homography that moves by (right, down)."""
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]])


@lru_cache(4)
def pixels(height: int, width: int) -> np.ndarray:
    """[height, width, 2]: each pixel's (x, y). Shared between callers, so read-only."""
    grid = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype(np.float32)
    grid.flags.writeable = False
    return grid


def render(layers: list[Layer], view: int, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Paint the layers, back to front.

    Returns:
        The image, [height, width, 3] uint8; and the index of the layer seen at each pixel.
    """
    image, owner = np.zeros((*size, 3), np.uint8), np.zeros(size, np.uint8)
    for index, layer in enumerate(layers):
        matrix = layer.moves[view] @ layer.place
        drawn = cv2.warpPerspective(layer.texture, matrix, size[::-1], borderMode=cv2.BORDER_REFLECT)
        if layer.mask is None:
            image = drawn
            continue
        cover = cv2.warpPerspective(layer.mask, matrix, size[::-1]) * np.float32(1 / 255)
        image = cv2.blendLinear(drawn, image, cover, 1 - cover)
        owner[cover > 0.5] = index
    return image, owner


def displacement(layers: list[Layer], view: int, owner: np.ndarray) -> np.ndarray:
    """[height, width, 2]: how far (right, down) each pixel of the first view has moved in `view`."""
    start = pixels(*owner.shape)
    end = np.empty_like(start)
    for index, layer in enumerate(layers):
        cv2.copyTo(cv2.perspectiveTransform(start, layer.moves[view]), (owner == index).view(np.uint8), end)
    return end - start


def hidden(flow: np.ndarray, owner1: np.ndarray, owner2: np.ndarray) -> np.ndarray:
    """[height, width] bool: pixels that land outside the other view, or under another layer."""
    x, y = cv2.split(flow + pixels(*owner1.shape))
    return cv2.remap(owner2, x, y, cv2.INTER_NEAREST, borderValue=(255,)) != owner1
