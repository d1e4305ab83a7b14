"""Following flow: warping an image by it, and checking it against the flow back."""

from functools import lru_cache

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import Arrays
from vection.formats.flow import as_flow
from vection.formats.images import check_same_size

MAX_SIDE = 32_766
"""OpenCV's remap holds coordinates in 16 bits."""
_TYPES = ("uint8", "uint16", "int16", "float32", "float64")
_CHANNELS_AT_ONCE = 4


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Sample `image` where `flow` points, bilinearly.

    Args:
        image: [height, width] or [height, width, channels], usually the second frame.
        flow: [height, width, 2], (right, down) in pixels.

    Returns:
        `image` aligned with the first frame, in its own type. Samples outside it repeat the border.
        Where the flow is unknown (NaN), floats are NaN and integers are 0.
    """
    image, flow = np.asarray(image), as_flow(flow)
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
    planes = np.atleast_3d(image).astype(image.dtype.name, copy=False)  # In this machine's byte order.
    groups = np.split(planes, range(_CHANNELS_AT_ONCE, planes.shape[2], _CHANNELS_AT_ONCE), -1)
    warped = np.dstack([sample(group, x, y) for group in groups]).reshape(image.shape)
    warped[unknown] = np.nan if image.dtype.kind == "f" else 0
    return warped


@lru_cache(4)
def pixels(height: int, width: int) -> np.ndarray:
    """[height, width, 2]: each pixel's (x, y). Shared between callers, so read-only."""
    grid = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype(np.float32)
    grid.flags.writeable = False
    return grid


def spiral(count: int, reach: float, power: float) -> np.ndarray:
    """[2, count]: (x, y) offsets from 0 out to `reach`, all around. A higher `power` keeps more near."""
    turns = np.arange(count)
    return reach * (turns / (count - 1)) ** power * np.array([np.cos(2.4 * turns), np.sin(2.4 * turns)])


@np.errstate(over="ignore")
def speed(flow: np.ndarray) -> np.ndarray:
    """[height, width]: the length of each vector. `np.hypot` takes several times as long."""
    return np.sqrt(np.square(flow[..., 0]) + np.square(flow[..., 1]))


def sample(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`image` at the places in two 2-D arrays, bilinearly. Places outside it get its border."""
    height, width = image.shape[:2]
    x, y = (np.fmin(np.fmax(at, 0), end - 1).astype(np.float32) for at, end in ((x, width), (y, height)))
    if max(height, width, *x.shape) <= MAX_SIDE:
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # In two parts, each from only the part of the image that it reads.
    halves = zip(*(np.array_split(at, 2, int(np.argmax(x.shape))) for at in (x, y)), strict=True)
    reads = ((u, v, int(u.min()), int(v.min())) for u, v in halves if u.size)
    parts = [
        sample(image[top : int(v.max()) + 2, left : int(u.max()) + 2], u - left, v - top)
        for u, v, left, top in reads
    ]
    return np.concatenate(parts, int(np.argmax(x.shape)))


def sample_right(right: np.ndarray, disparity: np.ndarray, whole: bool = False) -> np.ndarray:
    """Sample a right view at each left pixel's match, bilinearly.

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
    """Whether each place is on one of `image`'s pixels, whose centres are at whole numbers."""
    return (x >= -0.5) & (y >= -0.5) & (x <= image.shape[1] - 0.5) & (y <= image.shape[0] - 0.5)


def sample_at(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """`image` where `flow` points, as float32. Outside the image it is NaN."""
    x, y = _targets(flow)
    sampled = sample(image.astype(np.float32), x, y)
    sampled[~in_frame(image, x, y)] = np.nan
    return sampled


def round_trip(forward: np.ndarray, backward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow `forward`, then `backward`: the check of Sundaram, Brox and Keutzer (2010).

    Returns:
        [height, width] each: how far from its start a pixel ends, NaN if it left the frame; and how well
        the two agree, from 0 to 1. Over 0.5 passes the check.
    """
    back = sample_at(backward, forward)
    miss = speed(forward + back)
    return miss, np.nan_to_num(np.exp2(-(miss**2) / (0.01 * (speed(forward) ** 2 + speed(back) ** 2) + 0.5)))


def _targets(flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = (np.arange(side, dtype=np.float32) for side in flow.shape[:2])
    return flow[..., 0] + columns, flow[..., 1] + rows[:, None]


def correspondences(field: Arrays) -> Arrays:
    """The flow, [height, width, 2], from `left1` to each other view."""
    first, second = (
        np.atleast_3d(field[name]) * np.array([-1, 0], "f4") for name in ("disparity1", "disparity2")
    )
    return {"right1": first, "left2": field["flow"], "right2": field["flow"] + second}
