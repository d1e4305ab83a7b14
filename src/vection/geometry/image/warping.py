"""Sample and warp images along flow or disparity, and check forward-backward consistency."""

from functools import lru_cache

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import Arrays
from vection.formats.flow import as_flow
from vection.formats.images import check_same_size

MAX_SIDE = 32_766
"""The longest side, in pixels, that OpenCV's remap takes. It holds coordinates in 16 bits."""
ROUND_TRIP_FRACTION = 0.01
"""A round trip's squared miss may be this fraction of both vectors' squared lengths, as in its paper."""
ROUND_TRIP_SQUARED_PX = 0.5
"""It may be this much more, in squared pixels, so that still pixels can pass too."""

_GOLDEN_ANGLE = 2.4
"""The turn, in radians, between a spiral's points, at which no two of them line up."""
_TYPES = ("uint8", "uint16", "int16", "float32", "float64")
_CHANNELS_AT_ONCE = 4
"""How many channels are given to OpenCV's remap in one call."""


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Sample `image` where `flow` points, bilinearly.

    Args:
        image: [height, width] or [height, width, channels], usually the second frame.
        flow: [height, width, 2], (right, down) in pixels.

    Returns:
        `image` aligned with the first frame, in its own type. Samples outside it repeat the border.
        Where the flow is unknown (NaN), floats are NaN and integers are 0.
    """
    image = np.asarray(image)
    flow = as_flow(flow)
    if image.ndim not in (2, 3) or image.dtype.name not in _TYPES or not image.size:
        raise VectionError(
            f"an image to warp must be [height, width] or [height, width, channels], of "
            f"{', '.join(_TYPES)}; not {image.dtype} of {list(image.shape)}"
        )
    check_same_size({"the flow": flow, "the image": image})
    if max(flow.shape) > MAX_SIDE:
        raise VectionError(
            f"an image to warp has at most {MAX_SIDE:,} pixels a side, not {max(flow.shape):,}"
        )
    x, y = _targets(flow)
    unknown = ~np.isfinite(x + y)
    # Converting to the type's name puts the values in this machine's byte order, which OpenCV needs.
    planes = np.atleast_3d(image).astype(image.dtype.name, copy=False)
    groups = np.split(planes, range(_CHANNELS_AT_ONCE, planes.shape[2], _CHANNELS_AT_ONCE), -1)
    warped = np.dstack([sample(group, x, y) for group in groups]).reshape(image.shape)
    warped[unknown] = np.nan if image.dtype.kind == "f" else 0
    return warped


@lru_cache(4)
def pixels(height: int, width: int) -> np.ndarray:
    """Return each pixel's (x, y) as [height, width, 2] float32. It is cached, and so is read-only."""
    grid = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype(np.float32)
    grid.flags.writeable = False
    return grid


def spiral(count: int, reach: float, power: float) -> np.ndarray:
    """Spread offsets over a disc, along a spiral from its centre to its rim.

    Args:
        count: how many offsets. The first is (0, 0).
        reach: the disc's radius, in pixels.
        power: how the radius grows. At 0.5 the disc is covered evenly, and more keeps more near the centre.

    Returns:
        [2, count]: the offsets' x and y.
    """
    steps = np.arange(count)
    angles = _GOLDEN_ANGLE * steps
    return reach * (steps / (count - 1)) ** power * np.array([np.cos(angles), np.sin(angles)])


@np.errstate(over="ignore")
def speed(flow: np.ndarray) -> np.ndarray:
    """Compute the length of each flow vector, as [height, width]."""
    # `np.hypot` takes several times as long.
    return np.sqrt(np.square(flow[..., 0]) + np.square(flow[..., 1]))


def sample(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Sample an image bilinearly at the coordinates `x` and `y`, repeating its border beyond its edges."""
    height, width = image.shape[:2]
    # Unlike `clip`, these also turn NaN into a place in the image.
    x = np.fmin(np.fmax(x, 0), width - 1).astype(np.float32)
    y = np.fmin(np.fmax(y, 0), height - 1).astype(np.float32)
    if max(height, width, *x.shape) <= MAX_SIDE:
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    # This is too large for OpenCV. Each half of the places is sampled from only the part that it reads.
    axis = int(np.argmax(x.shape))
    parts = []
    for half_x, half_y in zip(np.array_split(x, 2, axis), np.array_split(y, 2, axis), strict=True):
        if half_x.size:
            left, top = int(half_x.min()), int(half_y.min())
            window = image[top : int(half_y.max()) + 2, left : int(half_x.max()) + 2]
            parts.append(sample(window, half_x - left, half_y - top))
    return np.concatenate(parts, axis)


def sample_nearest(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Sample an image at the nearest pixel to where `flow` points, repeating its border beyond its edges."""
    height, width = image.shape[:2]
    x, y = _targets(flow)
    rows = np.rint(y).astype(np.intp).clip(0, height - 1)
    columns = np.rint(x).astype(np.intp).clip(0, width - 1)
    return image[rows, columns]


def sample_right(right: np.ndarray, disparity: np.ndarray, whole: bool = False) -> np.ndarray:
    """Warp a stereo pair's right image into the left view by its disparity, bilinearly.

    Args:
        right: [height, width] or [height, width, channels]. Places outside it get its border.
        disparity: [height, width], finite, in pixels.
        whole: whether every disparity is a whole number, which needs no interpolation and is quicker.
    """
    x, y = _pixel_planes(*disparity.shape)
    if max(disparity.shape) > MAX_SIDE:
        return sample(right, x - disparity, y)
    matches = (x - disparity).astype(np.float32, copy=False)
    interpolation = cv2.INTER_NEAREST if whole else cv2.INTER_LINEAR
    return cv2.remap(right, matches, y, interpolation, borderMode=cv2.BORDER_REPLICATE)


@lru_cache(4)
def _pixel_planes(height: int, width: int) -> tuple[np.ndarray, ...]:
    """Return each pixel's x and its y as two contiguous arrays, which OpenCV need not copy."""
    return tuple(cv2.split(pixels(height, width)))


def in_frame(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Tell whether each point (x, y) lies inside `image`, whose pixel centres are at whole numbers."""
    return (x >= -0.5) & (y >= -0.5) & (x <= image.shape[1] - 0.5) & (y <= image.shape[0] - 0.5)


def sample_at(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Sample an image bilinearly where `flow` points, as float32. Places outside it are NaN."""
    x, y = _targets(flow)
    sampled = sample(image.astype(np.float32), x, y)
    sampled[~in_frame(image, x, y)] = np.nan
    return sampled


def round_trip(forward: np.ndarray, backward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Check flow by following it there and back (Sundaram, Brox and Keutzer 2010).

    Returns:
        [height, width] each: how far from its start a pixel ends, NaN if it left the frame; and how well
        the two agree, from 0 to 1. Over 0.5 passes the check.
    """
    back = sample_at(backward, forward)
    miss = speed(forward + back)
    allowed = ROUND_TRIP_FRACTION * (speed(forward) ** 2 + speed(back) ** 2) + ROUND_TRIP_SQUARED_PX
    return miss, np.nan_to_num(np.exp2(-(miss**2) / allowed))


def _targets(flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and the y, [height, width] each, at which a flow's vectors end."""
    rows, columns = (np.arange(side, dtype=np.float32) for side in flow.shape[:2])
    return flow[..., 0] + columns, flow[..., 1] + rows[:, None]


def scene_flow_from(
    first: np.ndarray, second: np.ndarray, flow: np.ndarray, bilinear: bool = False
) -> Arrays:
    """Build scene flow from the disparities of two stereo pairs and the flow between their left views.

    Args:
        first: [height, width], the first pair's disparity.
        second: [height, width], the second pair's, at its own left view's pixels.
        flow: [height, width, 2], in pixels.
        bilinear: whether to interpolate `second`. That is smoother, but blends surfaces at their edges.

    Returns:
        `disparity1`, `disparity2` and `flow`, all at the first left view's pixels.
    """
    carried_back = warp(second, flow) if bilinear else sample_nearest(second, flow)
    return {"disparity1": first, "disparity2": carried_back, "flow": flow}


def correspondences(field: Arrays) -> Arrays:
    """Convert scene flow to the flow, [height, width, 2], from `left1` to each of the other three views."""
    leftward = np.array([-1, 0], np.float32)
    first = np.atleast_3d(field["disparity1"]) * leftward
    second = np.atleast_3d(field["disparity2"]) * leftward
    return {"right1": first, "left2": field["flow"], "right2": field["flow"] + second}
