"""Remove the dots of a rig's own projector before the motion between two frames is measured.

Active stereo cameras project bright dots to give blank surfaces a texture. The dots help stereo. But they
travel with the rig, so they stand still in its views, and flow that follows them says that nothing moves.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vection.geometry.image.classical import grey

MIN_DOT_WINDOW_PX = 7
"""A dot is a bright spot that fits in a square of this side, or of the side below in a wider view."""
DOT_WINDOW_FRACTION = 1 / 120
"""That side as a fraction of the view's width, since dots grow with the camera's resolution."""
MIN_DOT_DEVIATION_GREY = 2
"""The standard deviation of fine detail, in grey levels, below which a part of a view counts as blank."""
DOT_PERCENTILE = 99
"""The percentile of spot contrast that is taken as the dots' own. They cover more than 1% of a view."""
MIN_SKEW = 1.0
"""The skewness of fine detail in a dotted part of a view. Natural textures have about as many dark spots
as bright ones, and so a skewness near 0."""
TILE_WINDOWS = 4
"""The view is judged in tiles that are this many dot windows wide, so that each holds a few dots."""
MIN_DOTTED_FRACTION = 2 / 3
"""The fraction of the tiles that must show still dots. Sunlit foliage can fill half of a view with spots."""
MIN_STILL_CORRELATION = 0.5
"""The correlation between the two frames' spots, in place, above which they stand still."""
DOT_EDGE_FRACTION = 0.15
"""A pixel belongs to a dot if it has this fraction of the dots' contrast."""
REMNANT_SLOPE_FRACTION = 0.003
"""Removed dots leave slopes of up to this fraction of their contrast per pixel. Texture must exceed that."""
MIN_TEXTURED_FRACTION = 1 / 4
"""If less of the view has texture, that is taken to be what remains of clusters of dots."""


class Surfaces(NamedTuple):
    """Two frames without projected dots.

    Attributes:
        first, second: [height, width, 3] uint8.
        textured: [height, width] bool, where the first frame still has something to follow.
    """

    first: np.ndarray
    second: np.ndarray
    textured: np.ndarray


def without_projected_dots(first: np.ndarray, second: np.ndarray) -> Surfaces:
    """Paint out a dot pattern that stands still between two RGB frames. Other frames come back unchanged."""
    if not has_projected_dots(first, second):
        return Surfaces(first, second, np.ones(first.shape[:2], bool))
    window = _dot_window(first)
    square = np.ones((window, window), np.uint8)
    spots = [cv2.morphologyEx(grey(frame), cv2.MORPH_TOPHAT, square) for frame in (first, second)]
    contrast = float(np.percentile(spots[0], DOT_PERCENTILE))
    first_surface = _painted_out(first, spots[0] > DOT_EDGE_FRACTION * contrast, window)
    second_surface = _painted_out(second, spots[1] > DOT_EDGE_FRACTION * contrast, window)
    textured = _mean_slope(first_surface, window) > REMNANT_SLOPE_FRACTION * contrast
    if textured.mean() < MIN_TEXTURED_FRACTION:
        textured[:] = False
    return Surfaces(first_surface, second_surface, textured)


def has_projected_dots(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether much of two RGB frames is covered by small bright spots that stay in place."""
    window = _dot_window(first)
    if min(first.shape[:2]) < 2 * TILE_WINDOWS * window:
        return False
    before = _fine_detail(first, window)
    tile = TILE_WINDOWS * window
    variance = _tile_means(before * before, tile)
    bright_spots = _tile_means(before * before * before, tile) > MIN_SKEW * variance**1.5
    strong = variance > MIN_DOT_DEVIATION_GREY**2
    if np.mean(bright_spots & strong) < MIN_DOTTED_FRACTION:
        return False
    after = _fine_detail(second, window)
    spread = np.sqrt(variance * _tile_means(after * after, tile))
    still = _tile_means(before * after, tile) > MIN_STILL_CORRELATION * spread
    return bool(np.mean(bright_spots & strong & still) >= MIN_DOTTED_FRACTION)


def _dot_window(frame: np.ndarray) -> int:
    """Return the odd side, in pixels, of a square that holds one dot of an active stereo projector."""
    return max(MIN_DOT_WINDOW_PX, round(DOT_WINDOW_FRACTION * frame.shape[1]) | 1)


def _fine_detail(frame: np.ndarray, window: int) -> np.ndarray:
    """High-pass filter a frame: its brightness less the local mean within `window` pixels, as float32."""
    brightness = grey(frame)
    return cv2.subtract(brightness, cv2.blur(brightness, (2 * window + 1,) * 2), dtype=cv2.CV_32F)


def _tile_means(values: np.ndarray, tile: int) -> np.ndarray:
    """Average a [height, width] array over tiles of about `tile` pixels a side."""
    height, width = values.shape
    return cv2.resize(values, (width // tile, height // tile), interpolation=cv2.INTER_AREA)


def _painted_out(frame: np.ndarray, dots: np.ndarray, window: int) -> np.ndarray:
    """Paint out projected dots: replace each pixel by a Gaussian mean of nearby pixels outside `dots`."""
    # The small weight of the dots themselves fills the middle of a dense cluster.
    weights = np.where(cv2.dilate(dots.view(np.uint8), np.ones((3, 3), np.uint8)), np.float32(1e-4), 1)
    sigma = window / 3
    total = cv2.GaussianBlur(frame * weights[..., None], (0, 0), sigma)
    return cv2.convertScaleAbs(total / cv2.GaussianBlur(weights, (0, 0), sigma)[..., None])


def _mean_slope(frame: np.ndarray, window: int) -> np.ndarray:
    """Return the mean change of brightness around each pixel, in grey levels per pixel."""
    brightness = grey(frame)
    across = cv2.Sobel(brightness, cv2.CV_32F, 1, 0, scale=1 / 8)
    down = cv2.Sobel(brightness, cv2.CV_32F, 0, 1, scale=1 / 8)
    return cv2.blur(cv2.magnitude(across, down), (3 * window, 3 * window))
