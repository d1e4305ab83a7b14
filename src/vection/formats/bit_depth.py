"""From a camera's 10 to 32 bits to the 8 that the networks take."""

from collections.abc import Sequence

import numpy as np

from vection.core.console import VectionError

FULL_RANGE = 2**14
"""16-bit images whose values span this much, which no 14-bit camera's do, keep their top 8 bits."""
MIN_SPAN = 64
"""Counts. Stretching fewer over the 256 grey levels would turn a blank wall's noise into texture."""
BACKGROUND_LEVEL = 160
"""Grey level, out of 255, behind transparent pixels. Black, white and mid-grey drawings all show on it."""
_SAMPLES = 2**18


def as_frames(images: Sequence[np.ndarray]) -> list[np.ndarray]:
    """`to_8_bits`, for a caller's grey, RGB or RGBA arrays of 8 or 16 bits."""
    return to_8_bits([without_alpha(np.asarray(image)) for image in images])


def without_alpha(image: np.ndarray) -> np.ndarray:
    channels = image[..., None] if image.ndim == 2 else image
    if (
        image.dtype.kind != "u"
        or image.dtype.itemsize > 2
        or channels.ndim != 3
        or channels.shape[2] not in (1, 3, 4)
        or not image.size
    ):
        raise VectionError(
            f"an image must be a uint8 array of [height, width, 3], not {image.dtype} of {list(image.shape)}"
        )
    channels = channels.astype(image.dtype.type, copy=False)  # FITS and PGM readers give big-endian.
    return lay_on_background(channels[..., :3], channels[..., 3]) if channels.shape[2] == 4 else channels


def lay_on_background(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Blend an image with a plain background, by its opacity.

    An alpha channel with one value everywhere is ignored: screen grabbers leave an unused one at 0.

    Args:
        colour: [height, width, 1 or 3]; uint8, uint16 or float32.
        alpha: [height, width], from 0 (transparent) to its integer type's maximum (opaque).

    Returns:
        An array like `colour`. Measurements, which are floats or fill little of 16 bits, get NaN or 0 where
        they are fully transparent, since a grey background would decide how they are scaled to 8 bits.
    """
    if alpha.min() == alpha.max():
        return colour
    visible = alpha > 0
    if colour.dtype.kind == "f":
        return np.where(visible[..., None], colour, np.nan)
    if colour.dtype == np.uint16 and 0 < np.ptp(colour[visible], axis=0).max() < FULL_RANGE:
        # If nothing is opaque, the channel is a fourth band, such as infrared, that was saved as alpha.
        return colour * visible[..., None] if alpha.max() == np.iinfo(alpha.dtype).max else colour
    background = np.float32(np.iinfo(colour.dtype).max * BACKGROUND_LEVEL / 255)
    opacity = alpha[..., None].astype(np.float32) / np.iinfo(alpha.dtype).max
    return (background + opacity * (colour - background)).round().astype(colour.dtype)


def to_8_bits(images: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Put images on one scale, so that a point which is as bright in each stays so.

    Args:
        images: each [height, width, 1 or 3]; uint8, uint16 or float32.

    Returns:
        Each as [height, width, 3] uint8. 8-bit images keep their values.
    """
    deep = [image for image in images if image.dtype != np.uint8]
    window = _window(deep) if deep else None
    return [_narrowed(image, window) for image in images]


class SteadyScale:
    """`to_8_bits` for a clip's frames in turn. It keeps its scale until that no longer suits most of a frame.

    So a small hot object that enters turns white, and the rest of the picture stays as it was.
    """

    def __init__(self) -> None:
        self._window: tuple[float, float] | None = (0, 0)
        self._last = self._narrow = np.empty(0)

    def __call__(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [self._next(image) for image in images]

    def _next(self, image: np.ndarray) -> np.ndarray:
        if image is not self._last:
            if image.dtype != np.uint8:
                own, values = _window([image]), _sample(image)
                (low, high), (least, most) = (window or (0, 65535) for window in (self._window, own))
                if (
                    low == high
                    or np.mean((values < low) | (values > high)) > 0.1
                    or 2 * (most - least) < high - low
                ):
                    self._window = own
            self._last, self._narrow = image, _narrowed(image, self._window)
        return self._narrow


def _narrowed(image: np.ndarray, window: tuple[float, float] | None) -> np.ndarray:
    if image.dtype != np.uint8 and window is None:
        image = (image >> 8).astype(np.uint8)
    elif image.dtype != np.uint8 and window:
        low, high = window
        levels = (image.astype(np.float32).clip(low, high) - low) * (255 / (high - low))
        image = np.nan_to_num(levels).round().astype(np.uint8)
    return image.repeat(3, -1) if image.shape[2] == 1 else image


def _window(images: list[np.ndarray]) -> tuple[float, float] | None:
    """The values that become black and white; or None, to keep the top 8 of 16 bits."""
    values = np.concatenate([_sample(image) for image in images])
    if values.dtype != np.uint16:
        values = values[np.isfinite(values)]
        low, high = _extent(values) if values.size else (0.0, 0.0)
        return (low, high) if high > low else (low - 1, low + 1 + abs(low))
    if not (values % 257).any() or not (values % 256).any():  # 8 bits, saved as 16.
        return None
    low, high = _extent(values)
    return None if high - low >= FULL_RANGE else (low, max(high, low + MIN_SPAN))


def _sample(image: np.ndarray) -> np.ndarray:
    stride = int(np.sqrt(image.size / _SAMPLES)) | 1  # Odd, to meet each colour of a Bayer mosaic.
    return image[::stride, ::stride].ravel()


def _extent(values: np.ndarray) -> tuple[float, float]:
    """The least and greatest value, without hot and dead pixels, or the blank border of a rectified image."""
    measured = values[(values != 0) & (values != 65535)]
    low, high = np.percentile(measured, [1, 99]) if measured.size else (0, 0)
    if high > low:
        values = values[(values >= 2 * low - high) & (values <= 2 * high - low)]
    return float(values.min()), float(values.max())
