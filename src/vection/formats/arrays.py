"""Raw floating-point arrays: PFM and NumPy files."""

import math
import re
from pathlib import Path
from tokenize import TokenError

import numpy as np

from vection.core.console import VectionError
from vection.formats.files import require
from vection.formats.images import check_size

MAX_CHANNELS = 4
_PFM_HEADER = re.compile(rb"P([Ff])\s+(\d{1,10})\s+(\d{1,10})\s+([-+]?)[\d.]+(?:[eE][-+]?\d+)?[ \t\r]*\n")


def read_head(path: Path, length: int) -> bytes:
    with require(path).open("rb") as file:
        return file.read(length)


def read_floats(path: Path, offset: int, shape: tuple[int, int, int], order: str) -> np.ndarray:
    """The rest of a file as float32, if its length is what its header promised."""
    check_size(path, *shape[:2])
    expected, found = offset + 4 * int(np.prod(shape)), path.stat().st_size
    if found != expected:
        raise VectionError(
            f"{path} is {'truncated' if found < expected else 'damaged'}: it has {found:,} bytes, where "
            f"{shape[1]}×{shape[0]} pixels take {expected:,}. Copy or download it again."
        )
    return np.fromfile(path, f"{order}f4", offset=offset).reshape(shape).astype(np.float32, copy=False)


def read_pfm(path: Path) -> np.ndarray:
    """[height, width, 1 or 3], top row first."""
    header = _PFM_HEADER.match(read_head(path, 128))
    if not header:
        raise VectionError(f"{path} is not a PFM file: it does not start with PF or Pf, a size and a scale")
    kind, width, height, sign = header.groups()
    shape = (int(height), int(width), 3 if kind == b"F" else 1)
    return read_floats(path, header.end(), shape, "<" if sign == b"-" else ">")[::-1]


def write_pfm(path: Path, values: np.ndarray) -> None:
    """`values` is [height, width, 1 or 3]."""
    height, width, channels = values.shape
    header = f"{'PF' if channels == 3 else 'Pf'}\n{width} {height}\n-1.0\n"
    path.write_bytes(header.encode() + values[::-1].astype("<f4").tobytes())


def read_npy(path: Path) -> np.ndarray:
    """An array of numbers as float32, without a leading batch axis of 1."""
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
    *others, height, width = sorted(values.shape)
    check_size(path, height, width)
    if not 0 < math.prod(others) <= MAX_CHANNELS:
        raise VectionError(
            f"{path} has the shape {list(mapped.shape)}; the limit is one field of {MAX_CHANNELS} channels. "
            "Save each frame's field in a file of its own."
        )
    return np.array(values, np.float32)
