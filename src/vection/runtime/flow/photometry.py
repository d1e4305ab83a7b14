"""What the frames' brightness says about a flow."""

from collections.abc import Sequence

import cv2
import numpy as np

from vection.geometry.image.classical import grey
from vection.geometry.image.warping import pixels, sample

_NOISE = 0.5  # Grey levels, at half the size.
_CELL, _WINDOW = 8, 20  # Pixels: the spacing and the Gaussian's deviation of the windows that are judged.
_DOUBT = 4.0  # Pixels. A difference that so large a slip would cause has even odds.
_SAMPLES = 1000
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


def exposure(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """The gain and the offset from the grey levels of some points to theirs in the next frame."""
    levels = np.column_stack([before.ravel(), after.ravel()]).astype(np.float32)
    levels = levels[levels.max(1) < 250]  # What is overexposed says nothing.
    if len(levels) < 16:
        return 1, 0
    low, middle, high = np.percentile(levels, [10, 50, 90], 0)
    spread = high - low
    for _ in range(3):
        gain = spread[1] / max(spread[0], 1e-3)
        misses = np.abs((levels - middle) @ (gain, -1))
        near = levels[misses <= 3 * np.median(misses) + 1]
        middle, spread = near.mean(0), near.std(0)
    if spread.min() < 4 or np.corrcoef(near.T)[0, 1] < 0.8:  # A blank view, a flash or a cut.
        return 1, 0
    return float(spread[1] / spread[0]), float(middle[1] - middle[0] * spread[1] / spread[0])


def equally_exposed(frames: Sequence[np.ndarray], flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two RGB frames in grey, the first as bright as the second."""
    first, second = map(grey, frames)
    some = (slice(None, None, max(1, round(np.sqrt(first.size / _SAMPLES)))),) * 2
    # Interpolating would lower the contrast.
    x, y = cv2.split((pixels(*first.shape)[some] + flow[some]).round())
    gain, offset = exposure(first[some], sample(second, x, y))
    return cv2.addWeighted(first, gain, first, 0, offset), second


def measurable(frames: Sequence[np.ndarray], flow: np.ndarray) -> np.ndarray:
    """[height, width], 0 to 1: the most confidence that two RGB frames allow in the flow between them.

    It weighs the difference that the flow leaves against the texture in its weakest direction. So it is low
    where the flow does not explain the frames, on a blank surface, and along a lone straight edge.
    """
    first, second = equally_exposed(frames, flow)
    aligned = sample(second, *cv2.split(flow + pixels(*first.shape)))
    before, after = (cv2.pyrDown(image.astype(np.float32)) for image in (first, aligned))
    left = before - after
    left -= cv2.blur(left, (9, 9))  # The light may have changed there.
    dx, dy = (cv2.Scharr(before, -1, *axis, scale=1 / 64) for axis in ((1, 0), (0, 1)))
    cells = [-(-side // _CELL) for side in first.shape[::-1]]
    products = cv2.resize(
        cv2.merge([dx * dx, dx * dy, dy * dy, left * left]), cells, interpolation=cv2.INTER_AREA
    )
    xx, xy, yy, unexplained = cv2.split(cv2.GaussianBlur(products, (0, 0), _WINDOW / _CELL))
    texture = np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0)
    odds = np.square(texture * _DOUBT**2 / (unexplained + _NOISE**2))
    return cv2.resize(odds / (1 + odds), first.shape[::-1])


def colour_agreement(frames: Sequence[np.ndarray], flow: np.ndarray) -> np.ndarray:
    """Return, from 0 to 1, how well each pixel's colour is found within a pixel of where its flow leads.

    This bounds the confidence on a small object that the flow has missed, which `measurable` averages away.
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
