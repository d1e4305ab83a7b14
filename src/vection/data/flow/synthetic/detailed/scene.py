"""Composing a synthetic flow scene of the `detailed` style."""

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.detailed import places
from vection.data.flow.synthetic.detailed.details import details
from vection.data.flow.synthetic.full.drawings import smooth_noise
from vection.data.flow.synthetic.full.recording import recorded
from vection.data.flow.synthetic.full.scene import layout
from vection.data.flow.synthetic.full.sprites import render

KIND_CHANCES = {"full": 0.62, "yard": 0.2, "bare room": 0.13, "screen": 0.05}
DETAILS_CHANCE = 0.75
"""The chance that small and thin things are scattered over a scene other than a screen."""
UNEQUAL_LIGHT_CHANCE = 0.12
FILMED_SCREEN_CHANCE = 0.3
"""The chance that a screen has a camera's flaws. Otherwise it is a recording, and exact."""


def detailed_scene(seed: int, size: tuple[int, int], max_speed: float) -> dict[str, np.ndarray]:
    """Draw a pair of frames in the `detailed` style, with its exact flow.

    The arguments and the result are those of `full_scene`.
    """
    rng = np.random.default_rng([seed, 5])
    extent = np.array(size[::-1])
    kind = rng.choice(list(KIND_CHANCES), p=list(KIND_CHANCES.values()))
    if kind == "full":
        kind, sprites = layout(rng, extent, max_speed)
    elif kind == "yard":
        sprites = places.yard(rng, extent, max_speed * 0.25 * 20 ** -rng.random())
    elif kind == "bare room":
        sprites = places.bare_room(rng, extent, max_speed * rng.uniform(0.2, 0.9))
    else:
        sprites = places.screen(rng, extent, max_speed * 0.6 * 15 ** -(rng.random() ** 2))
    if kind != "screen" and rng.random() < DETAILS_CHANCE:
        sprites += details(rng, extent, sprites)

    frames, flow = render(rng, sprites, extent)
    if kind != "screen" or rng.random() < FILMED_SCREEN_CHANCE:
        if rng.random() < UNEQUAL_LIGHT_CHANCE:
            frames[1] = _relit(rng, frames[1])
        frames = recorded(rng, frames, video=kind in ("street", "yard"))
    return {"frame1": frames[0], "frame2": frames[1], "flow": flow}


def _relit(rng: Generator, view: np.ndarray) -> np.ndarray:
    """Brighten some parts of a view and darken others, as when a lamp moves or a cloud passes."""
    cells = int(rng.integers(2, 7))
    gain = np.exp(rng.uniform(0.05, 0.3) * smooth_noise(rng, view.shape[1::-1], (cells, cells)))
    return cv2.multiply(view, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
