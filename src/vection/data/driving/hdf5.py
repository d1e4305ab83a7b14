"""Frames in the HDF5 files of CARLA's imitation-learning dataset.

Training draws frames at random from thousands of files, more than can stay open. So HDF5 is asked
once where a file's pixels lie, and they are then read directly. Only chunked files are kept open.
"""

from __future__ import annotations

import math
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vection.core.console import VectionError
from vection.formats.files import require
from vection.formats.images import check_size

if TYPE_CHECKING:
    import h5py

MAX_FRAMES = 10**6
COMMAND_COLUMN = 24
KEPT_OPEN = 64

Version = tuple[int, int, int, int]
"""Differs once a file has been changed or replaced."""

_kept: OrderedDict[Path, tuple[Version, h5py.Dataset]] = OrderedDict()  # The latest used is last.
_lock = threading.Lock()  # Guards `_kept`. It costs nothing, as h5py runs one call at a time anyway.


def read_targets(path: Path) -> np.ndarray:
    """[frames, 25]: the controls, measurements and command, once the frames are known to be readable."""
    with _lock, _explained(path):
        _kept.pop(path.absolute(), None)
        images, targets = _open(path)
        for index in range(len(images)) if images.chunks else ():  # Only these can fail to decompress.
            images[index]
        if images.dtype.kind == "f" and len(images) and 0 < images[len(images) // 2].max() <= 1:
            raise VectionError(f"{path} has pixels from 0 to 1. Store them from 0 to 255")
        return targets[:, : COMMAND_COLUMN + 1]


def read_frame(path: Path, index: int) -> np.ndarray:
    """[height, width, 3] RGB uint8. Any thread may call this."""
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
    """The byte at which the images start, if they lie in one piece in this file; their shape and type."""
    _kept.pop(path, None)  # HDF5 would answer from what it remembers of a file that is still open.
    images, _ = _open(path)
    is_linked = not path.samefile(images.file.filename)
    offset = None if is_linked else images.id.get_offset()
    if offset is None:
        _keep(path, version, images)
    return offset, images.shape, images.dtype


def _chunked(path: Path, version: Version) -> h5py.Dataset:
    if path not in _kept or _kept[path][0] != version:
        _kept.pop(path, None)
        _keep(path, version, _open(path)[0])
    _kept.move_to_end(path)
    return _kept[path][1]


def _keep(path: Path, version: Version, images: h5py.Dataset) -> None:
    _kept[path] = version, images
    if len(_kept) > KEPT_OPEN:
        _kept.popitem(last=False)


def _open(path: Path) -> tuple[h5py.Dataset, h5py.Dataset]:
    """The file's images and targets. It closes when both have been dropped."""
    import h5py  # The small install reads other logs without it.

    file = h5py.File(path, "r", locking=False)
    try:
        # Not `get`, which takes a damaged entry for an absent one.
        images, targets = (
            next((file[name] for name in names if name in file), None)
            for names in (("rgb", "images_center"), ("targets",))
        )
        if (
            images is None
            or targets is None
            or [getattr(part, "ndim", 0) for part in (images, targets)] != [4, 2]
            or not {images.dtype.kind, targets.dtype.kind} <= set("fiu")
            or images.shape[3] != 3
            or not len(images) == len(targets) <= MAX_FRAMES
            or targets.shape[1] <= COMMAND_COLUMN
        ):
            raise VectionError(
                f"{path} is not in CARLA's format: it needs rgb, [frames, height, width, 3], and "
                f"targets, [frames, 25 or more], for at most {MAX_FRAMES:,} frames"
            )
        check_size(path, *images.shape[1:3])
    except Exception:
        file.close()
        raise
    return images, targets


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (VectionError, PermissionError):
        raise
    except (OSError, KeyError, RuntimeError, ValueError, TypeError):  # Which one depends on the damaged part.
        raise VectionError(f"{path} is truncated, damaged or not HDF5") from None
