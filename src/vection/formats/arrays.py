"""Reading and writing raw arrays of floats: PFM and NumPy files."""

import math
import re
from pathlib import Path
from tokenize import TokenError

import numpy as np

from vection.core.console import VectionError
from vection.formats.files import require
from vection.formats.images import check_size

MAX_CHANNELS = 4
"""The most values a pixel in a NumPy file. With more, the file probably holds a whole clip."""
_MAX_PFM_HEADER_BYTES = 128
_PFM_HEADER = re.compile(rb"P([Ff])\s+(\d{1,10})\s+(\d{1,10})\s+([-+]?)[\d.]+(?:[eE][-+]?\d+)?[ \t\r]*\n")


def read_head(path: Path, length: int) -> bytes:
    """Return the first `length` bytes of a file."""
    with require(path).open("rb") as file:
        return file.read(length)


def read_floats(path: Path, offset: int, shape: tuple[int, int, int], order: str) -> np.ndarray:
    """Read the float32 values that follow a file's header, after checking the file's length.

    Args:
        offset: the length of the header, in bytes.
        shape: the (height, width, channels) that the header gives.
        order: the byte order, `<` or `>`.
    """
    check_size(path, *shape[:2])
    expected = offset + np.dtype(np.float32).itemsize * math.prod(shape)
    found = path.stat().st_size
    if found != expected:
        raise VectionError(
            f"{path} is {'truncated' if found < expected else 'damaged'}: it has {found:,} bytes, where "
            f"{shape[1]}×{shape[0]} pixels take {expected:,}. Copy or download it again."
        )
    return np.fromfile(path, f"{order}f4", offset=offset).reshape(shape).astype(np.float32, copy=False)


def read_pfm(path: Path) -> np.ndarray:
    """Read a PFM file as [height, width, 1 or 3] float32, with the top row first."""
    header = _PFM_HEADER.match(read_head(path, _MAX_PFM_HEADER_BYTES))
    if not header:
        raise VectionError(f"{path} is not a PFM file: it does not start with PF or Pf, a size and a scale")
    kind, width, height, sign = header.groups()
    shape = (int(height), int(width), 3 if kind == b"F" else 1)
    byte_order = "<" if sign == b"-" else ">"  # The sign of the header's scale gives it.
    return read_floats(path, header.end(), shape, byte_order)[::-1]  # PFM stores the bottom row first.


def write_pfm(path: Path, values: np.ndarray) -> None:
    """Write [height, width, 1 or 3] values as a little-endian PFM file."""
    height, width, channels = values.shape
    header = f"{'PF' if channels == 3 else 'Pf'}\n{width} {height}\n-1.0\n"
    path.write_bytes(header.encode() + values[::-1].astype("<f4").tobytes())


def read_npy(path: Path) -> np.ndarray:
    """Read the array in a `.npy` file as float32, dropping a leading batch axis of length 1."""
    require(path)
    try:
        # Mapping checks the header against the file's length before anything is allocated.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError):
        raise VectionError(f"{path} is truncated, or not a NumPy array of numbers") from None
    if mapped.dtype.kind not in "fiu" or mapped.ndim < 2:
        raise VectionError(
            f"{path} holds {mapped.dtype} of shape {list(mapped.shape)}, not a number for each pixel"
        )
    values = mapped[0] if mapped.ndim == 4 and len(mapped) == 1 else mapped
    # The channels may come first or last, so the two longest axes are taken for the image's.
    *others, height, width = sorted(values.shape)
    check_size(path, height, width)
    if not 0 < math.prod(others) <= MAX_CHANNELS:
        raise VectionError(
            f"{path} has the shape {list(mapped.shape)}; the limit is one field of {MAX_CHANNELS} channels. "
            "Save each frame's field in a file of its own."
        )
    return np.array(values, np.float32)
