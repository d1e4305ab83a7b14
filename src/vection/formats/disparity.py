"""Read and write disparity files.

In memory, disparity is [height, width] float32, NaN where unknown.
It is a point's x in the left view minus its x in the right one. That is positive, unless the cameras'
principal points differ, so the readers keep whatever sign a file has.
"""

from pathlib import Path

import numpy as np

from vection.core.console import VectionError, warn
from vection.formats.arrays import read_npy, read_pfm, write_pfm
from vection.formats.files import atomically
from vection.formats.images import check_same_size, read_png, read_png16, write_png16

KITTI_STEPS_PER_PX = 256
"""KITTI's PNG files hold disparity in this many steps per pixel, and 0 where it is unknown."""
MAX_KITTI = 65535 / KITTI_STEPS_PER_PX
"""The largest disparity that they hold, in pixels."""
PREVAILING_RATIO = 9
"""A sign prevails if it is this many times as common as the other, which leaves room for noise around 0."""


def _stored(path: Path) -> np.ndarray:
    """Read the numbers of a disparity or flow file in whatever shape it has, with NaN where unknown."""
    suffix = path.suffix.lower()
    if suffix == ".png":
        values = read_png16(path, "flow or disparity")
        return np.where(values > 0, values / np.float32(KITTI_STEPS_PER_PX), np.nan)
    if suffix not in (".pfm", ".npy"):
        raise VectionError(f"{path} is not a disparity file: its name must end in .png, .pfm or .npy")
    values = read_pfm(path) if suffix == ".pfm" else read_npy(path)
    # A single channel may come first or last. One row of flow, [1, width, 2], is not that.
    if values.ndim == 3 and 1 in (values.shape[0], values.shape[2]) and values.shape[2] != 2:
        values = values[..., 0] if values.shape[2] == 1 else values[0]
    return np.where(np.isfinite(values), values, np.nan)


def _one_channel(path: Path) -> np.ndarray:
    """Read a disparity file as [height, width], and refuse one with several channels."""
    values = _stored(path)
    if values.ndim != 2:
        raise VectionError(f"{path} has several channels, like flow; disparity has one")
    return values


def holds_disparity(path: Path) -> bool:
    """Tell whether a file holds disparity rather than flow, which is stored in the same kinds of file."""
    return path.suffix.lower() in (".png", ".pfm", ".npy") and _stored(path).ndim == 2


def read_disparity(path: Path, change: Path | None = None) -> np.ndarray:
    """Read disparity from KITTI's 16-bit `.png`, a `.pfm` or a `.npy`.

    Args:
        path: the disparity's file.
        change: a file of how it changes until the next frame. That is added, to give the second disparity.
    """
    values = _one_channel(path)
    if change is None:
        return values
    difference = _one_channel(change)
    check_same_size({path: values, change: difference})
    return values + difference


def read_grey_disparity(path: Path, levels: float) -> np.ndarray:
    """Read disparity from an older Middlebury PNG, in which `levels` grey levels mean one pixel."""
    grey = np.atleast_3d(read_png(path))[..., 0]
    return np.where(grey > 0, grey / np.float32(levels), np.nan)


def prevailing_sign(disparity: np.ndarray) -> int:
    """Return 1 or -1 if nine in ten of the known, non-zero values have that sign, and otherwise 0."""
    positive = np.count_nonzero(disparity > 0)
    negative = np.count_nonzero(disparity < 0)
    if positive > PREVAILING_RATIO * negative:
        return 1
    return -1 if negative > PREVAILING_RATIO * positive else 0


def write_disparity(path: Path, disparity: np.ndarray) -> None:
    """Write a `.pfm`, a `.npy`, or KITTI's 16-bit `.png`, which holds steps of 1/256 px up to 256 px."""
    with atomically(path) as draft:
        if path.suffix.lower() == ".pfm":
            write_pfm(draft, disparity[..., None])
            return
        if path.suffix.lower() == ".npy":
            with draft.open("wb") as file:  # Given a name, NumPy would add to an upper-case extension.
                np.save(file, disparity.astype(np.float32))
            return
        if (disparity > MAX_KITTI).any():
            warn(f"{path.name}: KITTI's format holds only 256 px, so larger disparity was clipped")
        if (disparity < 0).any():
            warn(f"{path.name}: KITTI's format holds no negative disparity, so that was clipped")
        # A known disparity is stored as at least 1, since 0 means unknown.
        write_png16(draft, np.nan_to_num(np.maximum(KITTI_STEPS_PER_PX * disparity, 1)))
