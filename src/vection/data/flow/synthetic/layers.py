"""Flat textured layers seen in several views, and the exact correspondences between the views."""

from dataclasses import dataclass

import cv2
import numpy as np

from vection.geometry.image.warping import pixels

SUBPIXEL_BITS = 4
"""The `shift` to give OpenCV's drawing functions, with points from `fixed_point`."""


@dataclass(frozen=True)
class Layer:
    """A flat, textured cut-out, and its position in each view of a scene.

    Attributes:
        texture: [size, size, 3] uint8.
        mask: [size, size] uint8 opacity, or None for a background that fills every view.
        place: the homography from the texture to the first view.
        moves: for each view, the homography from the first view to that view.
    """

    texture: np.ndarray
    mask: np.ndarray | None
    place: np.ndarray
    moves: tuple[np.ndarray, ...]


def shift(offset: np.ndarray) -> np.ndarray:
    """Return the 3×3 homography that translates by `offset`, (right, down) in pixels."""
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]])


def fixed_point(points: np.ndarray) -> np.ndarray:
    """Convert pixel coordinates to the integers with which OpenCV draws between pixels."""
    return (2**SUBPIXEL_BITS * points).astype(np.int32)


def render(
    layers: list[Layer], view: int, size: tuple[int, int], bounded: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Paint one view of the layers, from back to front.

    Args:
        layers: the background first.
        view: an index into each layer's `moves`.
        size: the view's (height, width).
        bounded: warp each layer only within its bounding box. That is quicker, but it rounds differently,
            so a style must keep the choice that it was released with.

    Returns:
        The image, [height, width, 3] uint8; and the index of the layer that each pixel shows.
    """
    image = np.zeros((*size, 3), np.uint8)
    owner = np.zeros(size, np.uint8)
    for index, layer in enumerate(layers):
        matrix = layer.moves[view] @ layer.place
        (left, top), (right, bottom) = _bounds(layer, matrix, size) if bounded else ((0, 0), size[::-1])
        if left == right or top == bottom:
            continue
        box = np.s_[top:bottom, left:right]
        extent = (right - left, bottom - top)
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
    """Return the bounding box of a warped layer within the image, as (left, top) and (right, bottom)."""
    side = len(layer.texture)
    corners = matrix @ np.array([[0, side, 0, side], [0, 0, side, side], [1, 1, 1, 1]])
    passes_behind_camera = (corners[2] < 0.1).any()
    if layer.mask is None or passes_behind_camera:
        return [[0, 0], [size[1], size[0]]]
    points = corners[:2] / corners[2]
    return np.clip([points.min(1) - 1, points.max(1) + 2], 0, size[::-1]).astype(int).tolist()


def displacement(layers: list[Layer], view: int, owner: np.ndarray) -> np.ndarray:
    """Compute the exact flow from the first view to another.

    Args:
        layers: the scene.
        view: the index of the other view.
        owner: [height, width], the index of the layer that each pixel of the first view shows.

    Returns:
        [height, width, 2], (right, down) in pixels.
    """
    start = pixels(*owner.shape)
    end = np.empty_like(start)
    for index, layer in enumerate(layers):
        shown = (owner == index).view(np.uint8)
        left, top, width, height = cv2.boundingRect(shown)
        if width:
            box = np.s_[top : top + height, left : left + width]
            cv2.copyTo(cv2.perspectiveTransform(start[box], layer.moves[view]), shown[box], end[box])
    return end - start


def hidden(flow: np.ndarray, owner1: np.ndarray, owner2: np.ndarray) -> np.ndarray:
    """Find the occluded pixels: those that land outside the other view, or under another layer.

    Args:
        flow: [height, width, 2], from the first view to the other.
        owner1: [height, width], the index of the layer that each pixel of the first view shows.
        owner2: the same for the other view.

    Returns:
        [height, width] bool.
    """
    x, y = cv2.split(flow + pixels(*owner1.shape))
    return cv2.remap(owner2, x, y, cv2.INTER_NEAREST, borderValue=(255,)) != owner1
