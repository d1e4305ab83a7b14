"""Flat textured layers seen in several views, and the exact correspondences between the views."""

from dataclasses import dataclass

import cv2
import numpy as np

from vection.geometry.image.warping import pixels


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


def render(
    layers: list[Layer], view: int, size: tuple[int, int], bounded: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Paint the layers, back to front. Drawing each within its bounds is quicker, but rounds otherwise.

    Returns:
        The image, [height, width, 3] uint8; and the index of the layer seen at each pixel.
    """
    image, owner = np.zeros((*size, 3), np.uint8), np.zeros(size, np.uint8)
    for index, layer in enumerate(layers):
        matrix = layer.moves[view] @ layer.place
        (left, top), (right, bottom) = _bounds(layer, matrix, size) if bounded else ((0, 0), size[::-1])
        if left == right or top == bottom:
            continue
        box, extent = np.s_[top:bottom, left:right], (right - left, bottom - top)
        matrix = shift(-np.array([left, top])) @ matrix
        drawn = cv2.warpPerspective(layer.texture, matrix, extent, borderMode=cv2.BORDER_REFLECT)
        if layer.mask is None:
            image = drawn
            continue
        cover = cv2.warpPerspective(layer.mask, matrix, extent) * np.float32(1 / 255)
        image[box] = cv2.blendLinear(drawn, image[box], cover, 1 - cover)
        owner[box][cover > 0.5] = index
    return image, owner


def _bounds(layer: Layer, matrix: np.ndarray, size: tuple[int, int]) -> list[list[int]]:
    """(left, top) and (right, bottom) of the part of the view that the layer may cover."""
    corners = matrix @ (
        np.array([[0, 1, 0, 1], [0, 0, 1, 1], [0] * 4]) * len(layer.texture) + [[0], [0], [1]]
    )
    if layer.mask is None or (corners[2] < 0.1).any():
        return [[0, 0], [size[1], size[0]]]
    points = corners[:2] / corners[2]
    return np.clip([points.min(1) - 1, points.max(1) + 2], 0, size[::-1]).astype(int).tolist()


def displacement(layers: list[Layer], view: int, owner: np.ndarray) -> np.ndarray:
    """[height, width, 2]: how far (right, down) each pixel of the first view has moved in `view`."""
    start = pixels(*owner.shape)
    end = np.empty_like(start)
    for index, layer in enumerate(layers):
        left, top, width, height = cv2.boundingRect(own := (owner == index).view(np.uint8))
        if width:
            box = np.s_[top : top + height, left : left + width]
            cv2.copyTo(cv2.perspectiveTransform(start[box], layer.moves[view]), own[box], end[box])
    return end - start


def hidden(flow: np.ndarray, owner1: np.ndarray, owner2: np.ndarray) -> np.ndarray:
    """[height, width] bool: pixels that land outside the other view, or under another layer."""
    x, y = cv2.split(flow + pixels(*owner1.shape))
    return cv2.remap(owner2, x, y, cv2.INTER_NEAREST, borderValue=(255,)) != owner1
