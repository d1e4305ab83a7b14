"""Photometric augmentation: changes of light, colour, sharpness and noise, and erased regions."""

import cv2
import numpy as np
from numpy.random import Generator

from vection.params.data import Augment

_LEVELS = np.linspace(0, 1, 256)[:, None]
PER_VIEW_FRACTION = 0.1
"""Each view also gets a change of its own, within this fraction of the range of the shared change."""
ERASED_SIDE_PX = (50, 100)
"""RAFT's range for the side of an erased box, in the sample's pixels."""

# These three are the ranges that Codevilla et al. give for their driving policy.
MAX_BLUR_SIGMA_PX = 1.5
MAX_CUTOUT_FRACTION = 0.1
CUTOUT_BLOCKS_PER_PX = (0.08, 0.2)


def recolour(views: list[np.ndarray], rng: Generator, options: Augment) -> list[np.ndarray]:
    """Apply random changes of light and colour, blur, noise and cut-outs to the RGB uint8 views of a sample.

    All views get nearly the same light, colour and blur. Each gets its own noise and cut-outs.
    """
    limits = np.array([options.contrast, options.gamma, *[options.colour] * 3])
    shared = rng.uniform(-limits, limits)
    brightness = rng.normal(0, options.brightness)
    noise = 255 * rng.uniform(0, options.noise)
    # An option that is off draws no random number, so that it leaves a seed's other changes as they are.
    sigma = rng.uniform(0, MAX_BLUR_SIGMA_PX) if options.blur and rng.random() < options.blur else 0
    changed = []
    for view in views:
        contrast, gamma, *gains = np.exp(shared + PER_VIEW_FRACTION * rng.uniform(-limits, limits))
        curve = ((_LEVELS**gamma - 0.5) * contrast + 0.5) * gains + brightness
        table = (255 * curve[None]).astype(np.float32)
        if not (sigma or noise or options.cutout):
            changed.append(cv2.LUT(view, _rounded(table)))
            continue
        image = cv2.LUT(view, table)
        if sigma:
            image = cv2.GaussianBlur(image, (0, 0), sigma)
        if noise:
            image += noise * _gaussian_noise(image.shape, rng, options.quick_noise)
        if options.cutout:
            # Single pixels may be cut out first, and then blocks.
            for cells_per_pixel in (1, rng.uniform(*CUTOUT_BLOCKS_PER_PX)):
                if rng.random() < options.cutout:
                    image *= _cutout_mask(image.shape[0], image.shape[1], cells_per_pixel, rng)
        changed.append(_rounded(image))
    return changed


def erase(image: np.ndarray, size: tuple[int, ...], view: np.ndarray, rng: Generator) -> None:
    """Fill one or two random boxes of a cropped image with its mean colour, in place, to imitate occlusion.

    Args:
        image: the crop.
        size: the (height, width) of the whole sample. The boxes lie anywhere in it, and may miss the crop.
        view: the 3×3 map from the crop's pixels to the sample's.
        rng: decides the boxes.
    """
    colour = cv2.mean(image)
    to_crop = np.linalg.inv(view)[:2]
    for _ in range(rng.integers(1, 3)):
        left, top = rng.integers(size[1::-1])
        right, bottom = (start + rng.integers(*ERASED_SIDE_PX) - 1 for start in (left, top))
        corners = to_crop @ [[left, right, right, left], [top, top, bottom, bottom], [1, 1, 1, 1]]
        cv2.fillConvexPoly(image, corners.T.round().astype(np.int32, order="C"), colour)


def _rounded(levels: np.ndarray) -> np.ndarray:
    """Round grey levels to uint8, clipping them to its range."""
    return (levels.clip(0, 255) + 0.5).astype(np.uint8)


def _gaussian_noise(shape: tuple[int, ...], rng: Generator, quick: bool) -> np.ndarray:
    """Draw standard normal float32 noise. With `quick` it comes from OpenCV's faster generator."""
    if not quick:
        return rng.standard_normal(shape, np.float32)
    cv2.setRNGSeed(int(rng.integers(1, 2**31)))  # OpenCV keeps one generator for each thread.
    return cv2.randn(np.empty((shape[0], np.prod(shape[1:])), np.float32), (0,), (1,)).reshape(shape)


def _cutout_mask(height: int, width: int, cells_per_pixel: float, rng: Generator) -> np.ndarray:
    """Draw a boolean mask that is false on random cells of a grid, to multiply an image by.

    Half of the time it has three channels, so that each colour loses its own cells.
    """
    rows, columns = (max(1, round(cells_per_pixel * side)) for side in (height, width))
    cells = rng.random((rows, columns, rng.choice([1, 3])), np.float32) >= rng.uniform(0, MAX_CUTOUT_FRACTION)
    return cells[np.arange(height) * rows // height][:, np.arange(width) * columns // width]
