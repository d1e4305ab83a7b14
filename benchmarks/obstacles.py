"""Thin obstacles pasted into real stereo pairs, in front of everything that the pairs show."""

from dataclasses import dataclass

import cv2
import numpy as np

SHAPES = ("bar", "pole", "wire", "fence", "mesh")
THICKNESSES_PX = (1, 2, 3, 5, 8, 12)
LEAD_PX = (5, 35)
"""The range of disparity by which an obstacle is nearer than the nearest part of its background."""
FENCE_GAP_PX = (10, 40)
"""The range of a fence's period, beyond three times the thickness of its bars."""
TEXTURE_GREY = (0, 0, 7, 35)
"""Standard deviations of an obstacle's texture. Half of the obstacles are plain."""
SENSOR_NOISE_GREY = 1.5
"""The standard deviation of the noise that each view gets on the obstacle."""


@dataclass(frozen=True)
class Obstacle:
    """A stereo pair with an obstacle in it.

    Attributes:
        left, right: [height, width, 3] uint8.
        mask: [height, width] bool, the obstacle's pixels in the left view.
        disparity: the obstacle's, in pixels.
    """

    left: np.ndarray
    right: np.ndarray
    mask: np.ndarray
    disparity: float


def paste_obstacle(
    left: np.ndarray, right: np.ndarray, nearest: float, shape: str, rng: np.random.Generator
) -> Obstacle:
    """Paste one of `SHAPES`, of a random colour and thickness, in front of the disparity `nearest`."""
    height, width = left.shape[:2]
    mask = _outline(shape, height, width, rng)
    texture = cv2.GaussianBlur(rng.normal(size=(height, width)), (0, 0), 1.2)
    paint = rng.uniform(20, 235, 3) + rng.choice(TEXTURE_GREY) * texture[..., None] / texture.std()
    disparity = nearest + rng.uniform(*LEAD_PX)

    views = []
    for view, shift in ((left, 0), (right, disparity)):
        move = np.array([[1.0, 0, -shift], [0, 1, 0]])
        cover = cv2.warpAffine(mask.astype(float), move, (width, height))[..., None]
        colours = cv2.warpAffine(paint, move, (width, height)) + rng.normal(0, SENSOR_NOISE_GREY, view.shape)
        views.append(np.rint(view * (1 - cover) + colours * cover).clip(0, 255).astype(np.uint8))
    return Obstacle(views[0], views[1], mask, disparity)


def _outline(shape: str, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a shape as a [height, width] mask, clear of the left edge, which the right view does not see."""
    mask = np.zeros((height, width), np.uint8)
    thickness = int(rng.choice(THICKNESSES_PX))
    area = mask[height // 5 : -height // 5, width // 3 : -width // 10]
    rows, columns = area.shape
    period = 3 * thickness + rng.integers(*FENCE_GAP_PX)
    if shape == "bar":
        area[rng.integers(rows - thickness) :][:thickness] = 1
    if shape == "pole":
        area[:, rng.integers(columns - thickness) :][:, :thickness] = 1
    if shape == "wire":
        angle = rng.uniform(0, np.pi)
        y, x = np.mgrid[:rows, :columns]
        across = (x - columns / 2) * np.sin(angle) + (y - rows / 2) * np.cos(angle)
        area[np.abs(across) < thickness / 2] = 1
    if shape in ("fence", "mesh"):
        area[:, np.arange(columns) % period < thickness] = 1
    if shape == "mesh":
        area[np.arange(rows) % period < thickness] = 1
    return mask > 0
