"""Drawing flow with Middlebury's colour wheel: the hue is the direction, and the saturation the speed."""

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.formats.flow import as_flow, known
from vection.geometry.image.warping import speed

MIN_SCALE = 4.0
"""Full saturation never stands for fewer pixels than this, so a still scene stays nearly white."""

# Red, yellow, green, cyan, blue, magenta and red again, spaced so that the steps look even.
_STOPS = np.cumsum([0, 15, 6, 4, 11, 13, 6]) / 55
_HUES = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1], [1, 0, 0]])
_WHEEL = np.stack([np.interp(np.linspace(0, 1, 721), _STOPS, hue) for hue in _HUES.T], -1).astype(np.float32)
_PALETTE = (255.5 - np.arange(256)[::-1, None] * (1 - _WHEEL[:, None])).astype(np.uint8).reshape(-1, 3)
"""The RGB colours for each half degree of direction, each in 256 steps from full colour to white."""


def colour_scale(flow: np.ndarray) -> float:
    """Choose the speed, in pixels, to draw at full saturation: the 99th percentile, and at least 4."""
    speeds = speed(flow)[known(flow)]
    return max(MIN_SCALE, float(np.percentile(speeds, 99))) if speeds.size else MIN_SCALE


def flow_to_color(flow: np.ndarray, max_flow: float | None = None) -> np.ndarray:
    """Draw flow as colours: white is still, red moves right, yellow down, cyan left and violet up.

    Args:
        flow: [height, width, 2], (right, down) in pixels. Unknown (NaN) pixels are drawn black.
        max_flow: the speed to draw at full saturation; by default the 99th percentile, and at
            least 4 px. Pass one value for all frames of a clip, or its colours will flicker.

    Returns:
        [height, width, 3] RGB uint8.
    """
    flow = as_flow(flow)
    if max_flow is not None and not max_flow > 0:
        raise VectionError(f"the speed of full saturation must be positive, not {max_flow}")
    scale = max_flow or colour_scale(flow)
    if not known(np.array([flow.min(), flow.max()])):  # This is far quicker than testing each pixel.
        valid = known(flow)[..., None]
        return flow_to_color(np.where(valid, flow, 0), scale) * valid
    length, degrees = cv2.cartToPolar(*cv2.split(flow), angleInDegrees=True)
    paleness = cv2.convertScaleAbs(np.minimum(length, scale), alpha=-255 / scale, beta=255)
    return _PALETTE.take((2 * degrees + 0.5).astype(np.int32) * 256 + paleness, 0)


def legend(size: int = 161) -> np.ndarray:
    """Draw the colour wheel, in which each pixel has the colour of a motion from the centre to it."""
    flow = np.stack(np.meshgrid(*[np.linspace(-1, 1, size)] * 2), -1)
    return np.where(speed(flow)[..., None] <= 1, flow_to_color(flow, 1), np.uint8(255))


def heat(values: np.ndarray, limit: float) -> np.ndarray:
    """Draw [height, width] values as an RGB heat map, from 0 (dark) to `limit` (bright). NaN is grey."""
    levels = (np.nan_to_num(values / limit).clip(0, 1) * 255).astype(np.uint8)
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]
    return np.where(np.isnan(values)[..., None], np.uint8(96), colours)
