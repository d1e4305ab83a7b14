"""Changes of light, colour, sharpness and noise, and cut-outs."""

import cv2
import numpy as np
from numpy.random import Generator

from vection.params.data import Augment

_LEVELS = np.linspace(0, 1, 256)[:, None]
_OWN = 0.1  # The share of a change by which each view also differs from the others.
# These three are the ranges that Codevilla et al. give for their driving policy.
_MAX_SIGMA = 1.5
_MAX_CUT = 0.1
_GRID = (0.08, 0.2)  # Blocks along a side, as a share of its pixels.
_ERASED = (50, 100)  # RAFT's range for the side of an erased box, in the sample's pixels.


def recolour(views: list[np.ndarray], rng: Generator, options: Augment) -> list[np.ndarray]:
    """Change all views of a sample in nearly the same way, each with its own noise and cut-outs."""
    spread = np.array([options.contrast, options.gamma, *[options.colour] * 3])
    shared, brightness = rng.uniform(-spread, spread), rng.normal(0, options.brightness)
    noise = 255 * rng.uniform(0, options.noise)
    # What is off draws nothing, so that it leaves the other changes of a seed as they are.
    sigma = rng.uniform(0, _MAX_SIGMA) if options.blur and rng.random() < options.blur else 0
    changed = []
    for view in views:
        contrast, gamma, *gains = np.exp(shared + _OWN * rng.uniform(-spread, spread))
        curve = ((_LEVELS**gamma - 0.5) * contrast + 0.5) * gains + brightness
        table = (255 * curve[None]).astype(np.float32)
        if not (sigma or noise or options.cutout):
            changed.append(cv2.LUT(view, _rounded(table)))
            continue
        image = cv2.LUT(view, table)
        if sigma:
            image = cv2.GaussianBlur(image, (0, 0), sigma)
        if noise:
            image += noise * _normal(image.shape, rng, options.quick_noise)
        if options.cutout:
            for fineness in (1, rng.uniform(*_GRID)):
                if rng.random() < options.cutout:
                    image *= _kept(image.shape[0], image.shape[1], fineness, rng)
        changed.append(_rounded(image))
    return changed


def erase(image: np.ndarray, size: tuple[int, ...], view: np.ndarray, rng: Generator) -> None:
    """Fill one or two boxes of a sample of `size` with the mean colour, in the `image` that is its `view`."""
    colour, to_crop = cv2.mean(image), np.linalg.inv(view)[:2]
    for _ in range(rng.integers(1, 3)):
        left, top = rng.integers(size[1::-1])
        right, bottom = (start + rng.integers(*_ERASED) - 1 for start in (left, top))
        corners = to_crop @ [[left, right, right, left], [top, top, bottom, bottom], [1, 1, 1, 1]]
        cv2.fillConvexPoly(image, corners.T.round().astype(np.int32, order="C"), colour)


def _rounded(levels: np.ndarray) -> np.ndarray:
    return (levels.clip(0, 255) + 0.5).astype(np.uint8)


def _normal(shape: tuple[int, ...], rng: Generator, quick: bool) -> np.ndarray:
    if not quick:
        return rng.standard_normal(shape, np.float32)
    cv2.setRNGSeed(int(rng.integers(1, 2**31)))  # Each thread has a generator of its own.
    return cv2.randn(np.empty((shape[0], np.prod(shape[1:])), np.float32), (0,), (1,)).reshape(shape)


def _kept(height: int, width: int, fineness: float, rng: Generator) -> np.ndarray:
    """A mask without some cells of a grid, which has `fineness` cells per pixel along each side.

    Half of the time, each colour channel loses its own cells.
    """
    rows, columns = (max(1, round(fineness * side)) for side in (height, width))
    cells = rng.random((rows, columns, rng.choice([1, 3])), np.float32) >= rng.uniform(0, _MAX_CUT)
    return cells[np.arange(height) * rows // height][:, np.arange(width) * columns // width]
