"""Geometric augmentation: crops, zooms, stretches, rotations and flips.

They are combined into one `view`: a 3×3 affine map from the crop's pixels (x, y) to the sample's.
"""

import cv2
import numpy as np
from numpy.random import Generator

from vection.params.data import Augment

STRETCH_CHANCE = 0.8
"""The chance that a zoomed sample is also stretched, as in RAFT."""


def _rotation(radians: float) -> np.ndarray:
    """Return the 2×2 matrix that rotates by this angle."""
    return np.array([[np.cos(radians), -np.sin(radians)], [np.sin(radians), np.cos(radians)]])


def _affine(linear: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Combine a 2×2 matrix and an offset into a 3×3 affine map."""
    return np.vstack([np.column_stack([linear, offset]), [0, 0, 1]])


def random_view(size: tuple[int, ...], rng: Generator, options: Augment) -> np.ndarray:
    """Choose a random crop, zoom, rotation and flip of an image whose (height, width) is `size`.

    Returns:
        The 3×3 map from the crop's pixels to the image's. The crop stays inside the image if it fits.
    """
    # An option that is off draws no number, so that a stored run resumes with the same examples.
    zoomed = options.zoom_chance == 1 or rng.random() < options.zoom_chance
    mirror = np.where(rng.random(2) < options.flip, -1, 1)
    min_zoom = min(1, max(np.divide(options.crop, size[:2]))) if options.fit else 0
    zoom = np.exp(rng.uniform(*np.log(np.maximum(options.zoom if zoomed else (1, 1), min_zoom))))
    if zoomed and options.stretch and rng.random() < STRETCH_CHANCE:
        zoom = np.maximum(zoom * np.exp(rng.uniform(-options.stretch, options.stretch, 2)), min_zoom)
    linear = _rotation(np.radians(rng.uniform(-options.rotate, options.rotate))) * mirror / zoom
    half_crop = (np.array(options.crop[::-1]) - 1) / 2
    half_image = (np.array(size[1::-1]) - 1) / 2
    half_padded = np.maximum(half_image, (np.array(options.pad or (1, 1))[::-1] - 1) / 2)
    slack = np.maximum(half_padded - np.abs(linear) @ half_crop, 0)
    centre = half_image + rng.uniform(-slack, slack)
    # An offset of whole pixels makes a plain crop copy pixels instead of blending them.
    return _affine(linear, np.round(centre - linear @ half_crop))


def nudged(view: np.ndarray, rng: Generator, options: Augment) -> np.ndarray:
    """Add a small random shift, rotation and zoom to a crop's affine map, for a pair's second frame."""
    turn, zoom, *shift = rng.uniform(-options.relative, options.relative, 4)
    linear = _rotation(turn) * np.exp(zoom)
    centre = (np.array(options.crop[::-1]) - 1) / 2
    return view @ _affine(linear, centre - linear @ centre + centre * shift)


def crop_image(
    image: np.ndarray, view: np.ndarray, crop: tuple[int, int], reflect: bool = False
) -> np.ndarray:
    """Resample an image bilinearly through `view`, to the (height, width) `crop`.

    Beyond the image's edges the result is black, or with `reflect` the image's mirror.
    """
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    border = cv2.BORDER_REFLECT_101 if reflect else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, view[:2], crop[::-1], flags=flags, borderMode=border)


def crop_truth(values: np.ndarray, view: np.ndarray, crop: tuple[int, int]) -> np.ndarray:
    """Crop float32 ground truth by the affine map `view`, at the nearest pixel, without scaling values.

    Beyond the image's edges the result is NaN. Interpolating would invent motion between two objects, and
    erode sparse truth.
    """
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, view[:2], crop[::-1], flags=flags, borderValue=(np.nan,) * 4)


def crop_flow(flow: np.ndarray, view1: np.ndarray, view2: np.ndarray, crop: tuple[int, int]) -> np.ndarray:
    """Transform true flow so that it leads from `view1` of the first frame to `view2` of the second.

    Returns:
        [height, width, 2], in the crop's pixels, and NaN where unknown.
    """
    back = np.linalg.inv(view2)
    moved = cv2.transform(crop_truth(flow, view1, crop), back[:2, :2])
    if np.array_equal(view1, view2):
        return moved
    y, x = np.indices(crop, np.float32)
    return moved + cv2.transform(cv2.merge([x, y]), (back @ view1 - np.eye(3))[:2])
