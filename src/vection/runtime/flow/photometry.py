"""Checking a flow against the frames' brightness: the change in exposure, and bounds on its confidence."""

from collections.abc import Sequence

import cv2
import numpy as np

from vection.geometry.image.classical import grey
from vection.geometry.image.warping import pixels, sample

_GRID_SAMPLES = 1000
"""About how many pixels are enough to measure a property of the whole frame."""
_OVEREXPOSED_LEVEL = 250
"""A brighter pixel may be clipped, and says nothing about the exposure."""
_MIN_EXPOSURE_SAMPLES = 16
"""With fewer usable pixels, the exposure is taken to be unchanged."""
_SPREAD_PERCENTILES = [10, 50, 90]
"""They give a first estimate of the levels' middle and spread that outliers do not disturb."""
_EXPOSURE_REFITS = 3
"""How often the outliers are dropped and the line is fitted again."""
_OUTLIER_MULTIPLE = 3
"""An outlier misses the line by more than this many times the median miss, plus a grey level."""
_MIN_SPREAD_LEVELS = 4
"""A view with a smaller standard deviation is blank, and its gain cannot be measured."""
_MIN_CORRELATION = 0.8
"""Levels that correlate less belong to a flash or a cut, and not to a change of exposure."""

_NOISE_LEVELS = 0.5
"""The noise of a grey frame at half its size."""
_LOCAL_MEAN_WINDOW = (9, 9)
"""Pixels at half size, over which a difference in brightness is put down to the light."""
_SCHARR_SCALE = 1 / 64
"""Turns Scharr's filter at half size into grey levels per pixel of the full size."""
_WINDOW_SPACING_PX = 8
"""The distance between the windows that `texture_bound` judges."""
_WINDOW_SIGMA_PX = 20
"""The deviation of their Gaussian weights."""
_EVEN_ODDS_SLIP_PX = 4.5
"""A photometric error as large as a slip of this distance would cause gives a confidence of one half."""

_LIGHTING_PX = 41
"""The side of the window over which a change of light is taken to be uniform."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_EXCESS_LEVELS = 16
"""A colour that is this far from all those near its flow's end has even odds, in frames without noise."""
_EXCESS_NOISE_MULTIPLE = 3
"""How many times the frame's median excess is added to that, for noise."""
_EXCESS_POWER = 4
"""How steeply the odds fall. A gentler slope would lower the confidence of right flow too."""
_NOISE_STRIDE = 8
"""The median is taken over every so many rows and columns."""


def sparse_grid(image: np.ndarray) -> tuple[slice, slice]:
    """Return the slices of rows and columns that pick about a thousand evenly spread pixels of an image."""
    height, width = image.shape[:2]
    every = slice(None, None, max(1, round(np.sqrt(height * width / _GRID_SAMPLES))))
    return every, every


def exposure(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """Fit the gain and the offset that turn some points' grey levels into their levels in the next frame.

    The fit ignores outliers. It gives (1, 0), no change, if the levels do not decide it.
    """
    levels = np.column_stack([before.ravel(), after.ravel()]).astype(np.float32)
    levels = levels[levels.max(1) < _OVEREXPOSED_LEVEL]
    if len(levels) < _MIN_EXPOSURE_SAMPLES:
        return 1, 0
    low, middle, high = np.percentile(levels, _SPREAD_PERCENTILES, 0)
    spread = high - low
    for _ in range(_EXPOSURE_REFITS):
        gain = spread[1] / max(spread[0], 1e-3)
        misses = np.abs((levels - middle) @ (gain, -1))
        inliers = levels[misses <= _OUTLIER_MULTIPLE * np.median(misses) + 1]
        middle = inliers.mean(0)
        spread = inliers.std(0)
    if spread.min() < _MIN_SPREAD_LEVELS or np.corrcoef(inliers.T)[0, 1] < _MIN_CORRELATION:
        return 1, 0
    return float(spread[1] / spread[0]), float(middle[1] - middle[0] * spread[1] / spread[0])


def equally_exposed(frames: Sequence[np.ndarray], flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two RGB frames in grey, the first made as bright as the second where `flow` matches them."""
    first, second = map(grey, frames)
    grid = sparse_grid(first)
    # The places are rounded because interpolating would lower the contrast.
    x, y = cv2.split((pixels(*first.shape)[grid] + flow[grid]).round())
    gain, offset = exposure(first[grid], sample(second, x, y))
    return cv2.addWeighted(first, gain, first, 0, offset), second


def texture_bound(frames: Sequence[np.ndarray], flow: np.ndarray) -> np.ndarray:
    """Return [height, width], from 0 to 1: the most confidence in `flow` that two RGB frames' texture allows.

    It weighs the photometric error that the flow leaves against the texture in its weakest direction. So it
    is low where the flow does not explain the frames, on a blank surface, and along a lone straight edge.
    """
    first, second = equally_exposed(frames, flow)
    aligned = sample(second, *cv2.split(flow + pixels(*first.shape)))
    before, after = (cv2.pyrDown(image.astype(np.float32)) for image in (first, aligned))
    error = before - after
    error -= cv2.blur(error, _LOCAL_MEAN_WINDOW)
    dx, dy = (cv2.Scharr(before, -1, *axis, scale=_SCHARR_SCALE) for axis in ((1, 0), (0, 1)))
    grid_size = [-(-side // _WINDOW_SPACING_PX) for side in first.shape[::-1]]
    products = cv2.merge([dx * dx, dx * dy, dy * dy, error * error])
    products = cv2.resize(products, grid_size, interpolation=cv2.INTER_AREA)
    products = cv2.GaussianBlur(products, (0, 0), _WINDOW_SIGMA_PX / _WINDOW_SPACING_PX)
    xx, xy, yy, squared_error = cv2.split(products)
    # This is the smaller eigenvalue of the structure tensor.
    texture = np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0)
    odds = np.square(texture * _EVEN_ODDS_SLIP_PX**2 / (squared_error + _NOISE_LEVELS**2))
    return cv2.resize(odds / (1 + odds), first.shape[::-1])


def colour_agreement(frames: Sequence[np.ndarray], flow: np.ndarray) -> np.ndarray:
    """Return, from 0 to 1, how well each pixel's colour is found within a pixel of where its flow leads.

    This bounds the confidence on a small object that the flow has missed, which `texture_bound` smooths over.
    A colour is found if it lies within the range of those nearby, as in Birchfield and Tomasi (1998).

    Args:
        frames: two RGB frames, [height, width, 3] uint8.
        flow: between them, [height, width, 2].
    """
    first, second = frames
    height, width = flow.shape[:2]
    aligned = sample(second, *cv2.split(flow + pixels(height, width)))
    # The light may have changed, and by different amounts in different places.
    lighting = cv2.blur(cv2.subtract(aligned, first, dtype=cv2.CV_16S), (_LIGHTING_PX, _LIGHTING_PX))
    relit = cv2.add(first, lighting, dtype=cv2.CV_8U)
    # Subtracting uint8 stops at zero.
    too_bright = cv2.subtract(relit, cv2.dilate(aligned, _NEIGHBOURS))
    too_dark = cv2.subtract(cv2.erode(aligned, _NEIGHBOURS), relit)
    red, green, blue = cv2.split(cv2.max(too_bright, too_dark))
    excess = cv2.max(cv2.max(red, green), blue)
    # An object's rim is blended with the background, and so takes the verdict of the pixels inside it.
    excess = cv2.dilate(cv2.blur(excess, (3, 3)), _NEIGHBOURS)
    even_odds = _EXCESS_LEVELS + _EXCESS_NOISE_MULTIPLE * np.median(excess[::_NOISE_STRIDE, ::_NOISE_STRIDE])
    agreement = 1 / (1 + (np.arange(256) / even_odds) ** _EXCESS_POWER)
    return cv2.LUT(excess, agreement.astype(np.float32))
