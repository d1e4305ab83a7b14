"""Changes of light, colour and noise."""

import cv2
import numpy as np
from numpy.random import Generator

from vection.params.schema import Augment

_LEVELS = np.linspace(0, 1, 256)[:, None]
_OWN = 0.1  # The share of a change by which each view also differs from the others.


def recolour(views: list[np.ndarray], rng: Generator, options: Augment) -> list[np.ndarray]:
    """Change all views of a sample in nearly the same way, each with its own noise."""
    spread = np.array([options.contrast, options.gamma, *[options.colour] * 3])
    shared, brightness = rng.uniform(-spread, spread), rng.normal(0, options.brightness)
    noise = 255 * rng.uniform(0, options.noise)
    changed = []
    for view in views:
        contrast, gamma, *gains = np.exp(shared + _OWN * rng.uniform(-spread, spread))
        curve = ((_LEVELS**gamma - 0.5) * contrast + 0.5) * gains + brightness
        image = cv2.LUT(view, (255 * curve[None]).astype(np.float32))
        if noise:
            image += noise * rng.standard_normal(image.shape, np.float32)
        changed.append((image.clip(0, 255) + 0.5).astype(np.uint8))
    return changed
