"""What a lens, a sensor and a codec do to two views of a scene."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

_LEVELS = np.linspace(0, 1, 256)[:, None]
_BLOCK = 16
_GRAIN = 512


@cache
def _grain(number: int) -> np.ndarray:
    """uint8 noise around 128, with a spread of 32. Drawing it anew would take longer than the scene does."""
    rng = np.random.default_rng([number, 4])
    noise = rng.standard_normal((_GRAIN, _GRAIN, 1))
    noise = noise + rng.uniform(0, 1.5) * rng.standard_normal((_GRAIN, _GRAIN, 3))
    noise = cv2.GaussianBlur(noise, (5, 5), rng.uniform(0.2, 0.9))
    return (128 + 32 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def _noise(rng: Generator, number: int, like: np.ndarray) -> np.ndarray:
    matrix = np.column_stack([np.eye(2), rng.integers(_GRAIN, size=2)])
    return cv2.warpAffine(
        _grain(number), matrix, like.shape[1::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_WRAP
    )


def _noisy(image: np.ndarray, noise: np.ndarray, spread: float) -> np.ndarray:
    return cv2.addWeighted(image, 1, noise, spread / 32, -4 * spread)


def recorded(rng: Generator, views: list[np.ndarray], video: bool) -> list[np.ndarray]:
    """`video` makes it likely that some of the grain stands still, whatever moves beneath it."""
    sharpen, softness = rng.uniform(-0.8, 1.3), rng.uniform(0.8, 2.5) * (rng.random() < 0.1)
    gain = rng.uniform(0.1, 0.5) if rng.random() < 0.08 else rng.uniform(0.8, 1.3)
    gamma, haze = np.exp(rng.normal(0, 0.25)), rng.uniform(0, 0.6) * (rng.random() < 0.15)
    flicker = 0.25 if rng.random() < 0.08 else 0.05 * rng.random() ** 2
    spread, grey = 0.3 * 12 ** rng.random() * (3 if rng.random() < 0.05 else 1), rng.random() < 0.15
    *own, shared = rng.choice(12, 3, replace=False).tolist()
    fixed = _noise(rng, shared, views[0]) if rng.random() < (0.3 if video else 0.08) else None
    vignette = 1 - rng.uniform(0, 0.15) * np.add.outer(*[np.linspace(-1, 1, 5) ** 2] * 2)
    frames = []
    for view, number in zip(views, own, strict=True):
        light = 160 * vignette * rng.normal(1, min(flicker, 0.05) / 2, (5, 5))
        image = cv2.multiply(
            view, cv2.resize(np.dstack([light.astype(np.uint8)] * 3), view.shape[1::-1]), scale=1 / 150
        )
        exposure = gain * np.exp(rng.normal(0, flicker) + rng.normal(0, flicker / 4, 3))
        curve = ((1 - haze) * _LEVELS**gamma + 0.7 * haze) * exposure
        image = cv2.LUT(image, (255 * curve[None]).round().clip(0, 255).astype(np.uint8))
        if softness:
            image = cv2.GaussianBlur(image, (0, 0), softness * rng.uniform(0.5, 1))
        image = cv2.addWeighted(image, 1 + sharpen, cv2.GaussianBlur(image, (5, 5), 1), -sharpen, 0)
        image = _noisy(image, _noise(rng, number, image), spread)
        image = image if fixed is None else _noisy(image, fixed, min(2 * spread, 4))
        frames.append(
            cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) if grey else image
        )
    if rng.random() < (0.35 if video else 0.15):
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))]
        frames = [cv2.imdecode(cv2.imencode(".jpg", frame, quality)[1], cv2.IMREAD_COLOR) for frame in frames]
    if rng.random() < (0.35 if video else 0.05):
        _skip_blocks(frames[0], frames[1], threshold=rng.uniform(1, 3) + 1.2 * spread)
    return frames


def _skip_blocks(first: np.ndarray, second: np.ndarray, threshold: float) -> None:
    """As a video codec does: repeat the blocks that change by under `threshold` grey levels."""
    height, width = first.shape[:2]
    change = cv2.cvtColor(cv2.absdiff(first, second), cv2.COLOR_RGB2GRAY)
    blocks = cv2.resize(change, (-(-width // _BLOCK), -(-height // _BLOCK)), interpolation=cv2.INTER_AREA)
    repeated = cv2.resize(
        (blocks < threshold).view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST
    )
    cv2.copyTo(first, repeated, second)
