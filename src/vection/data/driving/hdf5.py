"""Reading frames from the HDF5 files of CARLA's imitation-learning dataset.

Training draws frames at random from thousands of files, more than can stay open. So HDF5 is asked once
where a file's pixels lie, and they are then read directly. That is impossible for a file whose images are
chunked or linked from another file, so the most recently used of those are kept open.
"""

from __future__ import annotations

import math
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vection.core.console import VectionError
from vection.formats.files import require
from vection.formats.images import check_size

if TYPE_CHECKING:
    import h5py

MAX_FRAMES = 10**6
"""A file that claims more frames is refused, before memory is spent on them."""
COMMAND_COLUMN = 24
"""The column of `targets` that holds the route command. No later one is used."""
KEPT_OPEN = 64
"""At most this many chunked files stay open, well below the usual limit on a process's open files."""

Version = tuple[int, int, int, int]
"""A file's inode, size and two timestamps, which differ once it has been changed or replaced."""

_kept: OrderedDict[Path, tuple[Version, h5py.Dataset]] = OrderedDict()  # The latest used is last.
_lock = threading.Lock()  # Guards `_kept`. It costs nothing, as h5py runs one call at a time anyway.


def read_targets(path: Path) -> np.ndarray:
    """Read a file's controls, measurements and commands, [frames, 25], and check that its frames decode."""
    with _lock, _explained(path):
        _kept.pop(path.absolute(), None)
        images, targets = _open(path)
        if images.chunks:  # Only chunked images can be compressed, and so fail to decompress.
            for index in range(len(images)):
                images[index]
        if images.dtype.kind == "f" and len(images) and 0 < images[len(images) // 2].max() <= 1:
            raise VectionError(f"{path} has pixels from 0 to 1. Store them from 0 to 255")
        return targets[:, : COMMAND_COLUMN + 1]


def read_frame(path: Path, index: int) -> np.ndarray:
    """Read one frame of a file, as [height, width, 3] RGB uint8. Any thread may call this."""
    status = require(path).stat()
    version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    with _lock, _explained(path):
        offset, (count, *shape), dtype = _storage(path.absolute(), version)
        if index >= count:
            raise VectionError(f"{path} has changed, and has no frame {index} now. Run `dvc repro`.")
        if offset is None:
            return _chunked(path.absolute(), version)[index].astype(np.uint8)
    size = math.prod(shape)
    with _explained(path):
        pixels = np.fromfile(path, dtype, size, offset=offset + index * size * dtype.itemsize)
        return pixels.reshape(shape).astype(np.uint8, copy=False)


@lru_cache(maxsize=2**16)
def _storage(path: Path, version: Version) -> tuple[int | None, tuple[int, ...], np.dtype]:
    """Find out how a file stores its images. `version` keeps the cache from answering for a changed file.

    Returns:
        The byte at which they start, or None unless they lie in one piece in this file; their shape; and
        their dtype.
    """
    _kept.pop(path, None)  # HDF5 would answer from what it remembers of a file that is still open.
    images, _ = _open(path)
    is_linked = not path.samefile(images.file.filename)
    offset = None if is_linked else images.id.get_offset()
    if offset is None:
        _keep(path, version, images)
    return offset, images.shape, images.dtype


def _chunked(path: Path, version: Version) -> h5py.Dataset:
    """Return the images of a file that cannot be read directly, opening the file unless it is still open."""
    if path not in _kept or _kept[path][0] != version:
        _kept.pop(path, None)
        _keep(path, version, _open(path)[0])
    _kept.move_to_end(path)
    return _kept[path][1]


def _keep(path: Path, version: Version, images: h5py.Dataset) -> None:
    """Keep a file's images open, and close the least recently used file if there are too many."""
    _kept[path] = version, images
    if len(_kept) > KEPT_OPEN:
        _kept.popitem(last=False)


def _open(path: Path) -> tuple[h5py.Dataset, h5py.Dataset]:
    """Open a file, check its format, and return its images and targets. It closes when both are dropped."""
    import h5py  # The small install reads other logs without it.

    file = h5py.File(path, "r", locking=False)
    try:
        images = _first_entry(file, "rgb", "images_center")
        targets = _first_entry(file, "targets")
        if not _is_carla_format(images, targets):
            raise VectionError(
                f"{path} is not in CARLA's format: it needs rgb, [frames, height, width, 3], and "
                f"targets, [frames, 25 or more], for at most {MAX_FRAMES:,} frames"
            )
        check_size(path, *images.shape[1:3])
    except Exception:
        file.close()
        raise
    return images, targets


def _first_entry(file: h5py.File, *names: str) -> Any:
    """Return the entry of an HDF5 file under the first of `names` that it has, or None."""
    # `file.get` would take a damaged entry for an absent one.
    return next((file[name] for name in names if name in file), None)


def _is_carla_format(images: Any, targets: Any) -> bool:
    """Tell whether two entries of a file are numeric arrays with the shapes that CARLA's dataset has."""
    return (
        getattr(images, "ndim", 0) == 4
        and getattr(targets, "ndim", 0) == 2
        and {images.dtype.kind, targets.dtype.kind} <= set("fiu")
        and images.shape[3] == 3
        and len(images) == len(targets) <= MAX_FRAMES
        and targets.shape[1] > COMMAND_COLUMN
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn whichever exception h5py raises for a damaged file into one clear error that names the file."""
    try:
        yield
    except (VectionError, PermissionError):
        raise
    except (OSError, KeyError, RuntimeError, ValueError, TypeError):  # Which one depends on the damaged part.
        raise VectionError(f"{path} is truncated, damaged or not HDF5") from None
