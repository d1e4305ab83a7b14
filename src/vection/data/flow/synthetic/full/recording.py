"""The flaws that a lens, a sensor and a codec add to two views of a scene."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.scenes import GREY_CHANCE, compressed, sharpened

# The chance that a pair has each of these flaws.
DEFOCUS_CHANCE = 0.1
DARK_CHANCE = 0.08
HAZE_CHANCE = 0.15
STRONG_FLICKER_CHANCE = 0.08
STRONG_NOISE_CHANCE = 0.05

_LEVELS = np.linspace(0, 1, 256)[:, None]
_CODEC_BLOCK_PX = 16
_GRAIN_TILES = 12
_GRAIN_SIDE_PX = 512
_GRAIN_DEVIATION = 32  # Of a stored tile, in grey levels.


@cache
def _grain_tile(number: int) -> np.ndarray:
    """Draw a reusable tile of sensor noise, as RGB uint8 around 128.

    Tiles are reused because drawing new noise for each frame would take longer than drawing the scene.
    """
    rng = np.random.default_rng([number, 4])
    noise = rng.standard_normal((_GRAIN_SIDE_PX, _GRAIN_SIDE_PX, 1))
    noise = noise + rng.uniform(0, 1.5) * rng.standard_normal((_GRAIN_SIDE_PX, _GRAIN_SIDE_PX, 3))
    noise = cv2.GaussianBlur(noise, (5, 5), rng.uniform(0.2, 0.9))
    return (128 + _GRAIN_DEVIATION * noise / noise.std()).clip(0, 255).astype(np.uint8)


def _grain(rng: Generator, tile: int, like: np.ndarray) -> np.ndarray:
    """Make an image of sensor noise of the size of `like`, by tiling a noise pattern at a random offset."""
    matrix = np.column_stack([np.eye(2), rng.integers(_GRAIN_SIDE_PX, size=2)])
    return cv2.warpAffine(
        _grain_tile(tile), matrix, like.shape[1::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_WRAP
    )


def _with_grain(image: np.ndarray, grain: np.ndarray, deviation: float) -> np.ndarray:
    """Add `grain` to an image, scaled to a mean of 0 and this standard deviation in grey levels."""
    gain = deviation / _GRAIN_DEVIATION
    return cv2.addWeighted(image, 1, grain, gain, -128 * gain)


def recorded(rng: Generator, views: list[np.ndarray], video: bool) -> list[np.ndarray]:
    """Add a real camera's flaws to two views: uneven light, blur, noise and compression.

    Args:
        rng: decides which flaws the pair has, and how strong they are.
        views: two images, [height, width, 3] RGB uint8.
        video: make the flaws of a video likelier: compression, and noise that stands still while the
            scene moves beneath it.
    """
    sharpening = rng.uniform(-0.8, 1.3)
    defocus = _sometimes(rng, rng.uniform(0.8, 2.5), DEFOCUS_CHANCE)
    gain = rng.uniform(0.1, 0.5) if rng.random() < DARK_CHANCE else rng.uniform(0.8, 1.3)
    gamma = np.exp(rng.normal(0, 0.25))
    haze = _sometimes(rng, rng.uniform(0, 0.6), HAZE_CHANCE)
    flicker = 0.25 if rng.random() < STRONG_FLICKER_CHANCE else 0.05 * rng.random() ** 2
    noise = 0.3 * 12 ** rng.random()  # The standard deviation, in grey levels.
    if rng.random() < STRONG_NOISE_CHANCE:
        noise *= 3
    is_grey = rng.random() < GREY_CHANCE
    *own_tiles, shared_tile = rng.choice(_GRAIN_TILES, 3, replace=False).tolist()
    fixed_grain = _grain(rng, shared_tile, views[0]) if rng.random() < (0.3 if video else 0.08) else None
    squares = np.linspace(-1, 1, 5) ** 2
    vignette = 1 - rng.uniform(0, 0.15) * np.add.outer(squares, squares)
    tone_curve = (1 - haze) * _LEVELS**gamma + 0.7 * haze

    frames = []
    for view, tile in zip(views, own_tiles, strict=True):
        image = _unevenly_lit(rng, view, vignette, flicker)
        image = _exposed(rng, image, tone_curve, gain, flicker)
        if defocus:
            image = cv2.GaussianBlur(image, (0, 0), defocus * rng.uniform(0.5, 1))
        image = sharpened(image, sharpening)
        image = _with_grain(image, _grain(rng, tile, image), noise)
        if fixed_grain is not None:
            image = _with_grain(image, fixed_grain, min(2 * noise, 4))
        if is_grey:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        frames.append(image)

    if rng.random() < (0.35 if video else 0.15):
        frames = compressed(frames, quality=int(rng.integers(35, 95)))
    if rng.random() < (0.35 if video else 0.05):
        _skip_blocks(frames[0], frames[1], threshold=rng.uniform(1, 3) + 1.2 * noise)
    return frames


def _sometimes(rng: Generator, value: float, chance: float) -> float:
    """Return `value` with the probability `chance`, and otherwise 0."""
    return value if rng.random() < chance else 0.0


def _unevenly_lit(rng: Generator, view: np.ndarray, vignette: np.ndarray, flicker: float) -> np.ndarray:
    """Multiply a view by a smooth pattern of light: the lens's [5, 5] `vignette`, with random flicker."""
    light = 160 * vignette * rng.normal(1, min(flicker, 0.05) / 2, (5, 5))
    light = cv2.resize(np.dstack([light.astype(np.uint8)] * 3), view.shape[1::-1])
    return cv2.multiply(view, light, scale=1 / 150)


def _exposed(
    rng: Generator, image: np.ndarray, tone_curve: np.ndarray, gain: float, flicker: float
) -> np.ndarray:
    """Apply a [256, 1] tone curve to an image, with random exposure and white balance of about `flicker`."""
    exposure = gain * np.exp(rng.normal(0, flicker) + rng.normal(0, flicker / 4, 3))
    curve = tone_curve * exposure
    return cv2.LUT(image, (255 * curve[None]).round().clip(0, 255).astype(np.uint8))


def _skip_blocks(first: np.ndarray, second: np.ndarray, threshold: float) -> None:
    """Copy into `second` the blocks of `first` that changed by under `threshold` grey levels.

    A video codec does the same, which makes slow, plain surfaces seem to stand still.
    """
    height, width = first.shape[:2]
    change = cv2.cvtColor(cv2.absdiff(first, second), cv2.COLOR_RGB2GRAY)
    columns, rows = (math.ceil(side / _CODEC_BLOCK_PX) for side in (width, height))
    is_repeated = cv2.resize(change, (columns, rows), interpolation=cv2.INTER_AREA) < threshold
    mask = cv2.resize(is_repeated.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
    cv2.copyTo(first, mask, second)
