"""Converting frames of 10 to 32 bits, or with transparency, to the 8-bit RGB that the networks take."""

from collections.abc import Sequence

import numpy as np

from vection.core.console import VectionError

FULL_RANGE = 2**14
"""In counts. 16-bit frames that span this much, as no 14-bit camera's do, simply keep their top 8 bits."""
MIN_SPAN = 64
"""In counts. Stretching fewer over the 256 grey levels would turn a blank wall's noise into texture."""
BACKGROUND_LEVEL = 160
"""Grey level, out of 255, behind transparent pixels. Black, white and mid-grey drawings all show on it."""
_MAX_COUNT = 65535
_SAMPLE_SIZE = 2**18
"""About how many of a frame's values are looked at to choose its scale. More would only be slower."""
_MAX_CLIPPED_FRACTION = 0.1
"""A clip changes its scale once more than this fraction of a frame would be pure black or white."""
_MIN_USED_FRACTION = 0.5
"""A clip also changes its scale once a frame would use less than this fraction of the grey levels."""

Window = tuple[float, float] | None
"""The values that become black and white. None means keeping the top 8 of 16 bits."""


def as_frames(images: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Convert a caller's grey, RGB or RGBA arrays of 8 or 16 bits to 8-bit RGB, all on one scale."""
    return to_8_bits([without_alpha(np.asarray(image)) for image in images])


def without_alpha(image: np.ndarray) -> np.ndarray:
    """Check a caller's image array, and return it opaque, as [height, width, 1 or 3] uint8 or uint16."""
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
    """Convert images to 8-bit RGB on one scale, so that a point which is equally bright in each stays so.

    Args:
        images: each [height, width, 1 or 3]; uint8, uint16 or float32.

    Returns:
        Each as [height, width, 3] uint8. 8-bit images keep their values.
    """
    deep = [image for image in images if image.dtype != np.uint8]
    window = _choose_window(deep) if deep else None
    return [_apply_window(image, window) for image in images]


class SteadyScale:
    """Converts a clip's frames to 8-bit RGB in turn, keeping one scale for as long as it suits them.

    A small hot object that enters a thermal clip turns white, and the rest of the picture stays as it was.
    """

    def __init__(self) -> None:
        self._window: Window = (0, 0)  # It is empty, so the first deep frame replaces it.
        self._last_input = np.empty(0)
        self._last_output = np.empty(0)

    def __call__(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Convert the clip's next frames, each to [height, width, 3] uint8."""
        return [self._convert(image) for image in images]

    def _convert(self, image: np.ndarray) -> np.ndarray:
        """Convert one frame of a clip to 8-bit RGB, reusing the last result if the frame is the same.

        That saves work, since a pair's second frame is the next pair's first.
        """
        if image is not self._last_input:
            if image.dtype != np.uint8:
                self._update_window(image)
            self._last_input = image
            self._last_output = _apply_window(image, self._window)
        return self._last_output

    def _update_window(self, image: np.ndarray) -> None:
        """Choose anew which values become black and white, if the current range does not suit a frame.

        A range does not suit a frame if it would clip too many pixels, or leave little contrast.
        """
        own_window = _choose_window([image])
        low, high = self._window or (0, _MAX_COUNT)
        own_low, own_high = own_window or (0, _MAX_COUNT)
        values = _sample_values(image)
        clips_too_much = np.mean((values < low) | (values > high)) > _MAX_CLIPPED_FRACTION
        uses_too_little = own_high - own_low < _MIN_USED_FRACTION * (high - low)
        if low == high or clips_too_much or uses_too_little:
            self._window = own_window


def _apply_window(image: np.ndarray, window: Window) -> np.ndarray:
    """Convert an image to [height, width, 3] uint8, stretching the (low, high) `window` to 0 to 255.

    NaN becomes black. With no window, 16-bit values keep their upper 8 bits. 8-bit values are unchanged.
    """
    if image.dtype != np.uint8 and window is None:
        image = (image >> 8).astype(np.uint8)
    elif image.dtype != np.uint8 and window:
        low, high = window
        levels = (image.astype(np.float32).clip(low, high) - low) * (255 / (high - low))
        image = np.nan_to_num(levels).round().astype(np.uint8)
    return image.repeat(3, -1) if image.shape[2] == 1 else image


def _choose_window(images: list[np.ndarray]) -> Window:
    """Choose the values that become black and white when images of over 8 bits are reduced to 8."""
    values = np.concatenate([_sample_values(image) for image in images])
    if values.dtype != np.uint16:
        values = values[np.isfinite(values)]
        low, high = _range_without_outliers(values) if values.size else (0.0, 0.0)
        # A blank image still needs a window of some width, however large its one value is.
        return (low, high) if high > low else (low - 1, low + 1 + abs(low))
    # Programs save 8 bits as 16 by multiplying them by 256 or by 257.
    was_8_bits = not (values % 257).any() or not (values % 256).any()
    if was_8_bits:
        return None
    low, high = _range_without_outliers(values)
    return None if high - low >= FULL_RANGE else (low, max(high, low + MIN_SPAN))


def _sample_values(image: np.ndarray) -> np.ndarray:
    """Return the values on a regular grid over an image, as one flat array."""
    # An odd stride meets each colour of a Bayer mosaic.
    stride = int(np.sqrt(image.size / _SAMPLE_SIZE)) | 1
    return image[::stride, ::stride].ravel()


def _range_without_outliers(values: np.ndarray) -> tuple[float, float]:
    """Return the range of some pixel values, ignoring hot and dead pixels and a rectified image's border.

    An outlier lies further beyond the 1st or 99th percentile than those two lie apart.
    """
    measured = values[(values != 0) & (values != _MAX_COUNT)]
    low, high = np.percentile(measured, [1, 99]) if measured.size else (0, 0)
    if high > low:
        values = values[(values >= 2 * low - high) & (values <= 2 * high - low)]
    return float(values.min()), float(values.max())
