"""Read the tensors of a PyTorch, safetensors or TensorFlow 1 checkpoint."""

import io
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import safetensors

from vection.core.console import VectionError
from vection.core.tasks import Arrays
from vection.formats.files import require
from vection.importers import pytorch, tensorflow1
from vection.importers.tensors import Tensors

MAX_BYTES = 2**31
"""The size limit. The largest published file, with its optimiser's state, is about a quarter of this."""
_WRAPPERS = re.compile(r"^((module|model|_orig_mod)\.)+")
"""Matches the prefixes that DataParallel, training frameworks and `torch.compile` add to every name."""
_DAMAGE = (
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
    pickle.UnpicklingError,
    safetensors.SafetensorError,
    zipfile.BadZipFile,
    zlib.error,
)
"""The exceptions that decoding a damaged file can raise."""


def read_tensors(path: Path) -> Tensors:
    """Read the checkpoint at `path`, and return its tensors without wrappers' prefixes such as `module.`."""
    index = tensorflow1.find_index(path)
    if index:
        return Tensors(index, tensorflow1.read_tensorflow1(index))
    _check_size(path, require(path).stat().st_size)
    try:
        arrays = _decode(path, path.read_bytes())
    except VectionError:
        raise
    except _DAMAGE:
        raise VectionError(f"{path} is cut short or damaged. Download or copy it again.") from None
    if not arrays:
        raise VectionError(
            f"{path} holds no dictionary of tensors. If it is an archive, unpack it. If it is a whole "
            "pickled model, which only its code can open, save its state_dict() instead."
        )
    return Tensors(path, {_WRAPPERS.sub("", name): values for name, values in arrays.items()})


def _decode(path: Path, content: bytes) -> Arrays:
    """Decode a PyTorch or safetensors file, telling its format from its first bytes and not from its name."""
    start = content[:32]
    if start.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        return pytorch.read_zip(archive)
    if pytorch.is_legacy(start):
        return pytorch.read_legacy(content)
    # A safetensors file begins with its JSON header's length, in 8 little-endian bytes, and then that header.
    if start[4:9] == b"\0\0\0\0{":
        return {
            name: np.frombuffer(found["data"], _dtype(found["dtype"])).reshape(found["shape"])
            for name, found in safetensors.deserialize(content)
        }
    raise VectionError(
        f"{path} is not a PyTorch, safetensors or TensorFlow 1 checkpoint. A download that failed can "
        "leave an empty file, a web page or a Git LFS pointer; an archive must be unpacked first."
    )


def _dtype(name: str) -> Any:
    """Return NumPy's type for one of safetensors' names, such as `F32`.

    We need this because that library's own loader for NumPy cannot read bfloat16.
    """
    if name == "BF16":
        return ml_dtypes.bfloat16
    if name == "BOOL":
        return bool
    kind = name[0].lower()
    bits = int(name[1:])
    return f"<{kind}{bits // 8}"


def _check_size(path: Path, size: int) -> None:
    """Refuse a checkpoint whose `size`, in bytes, is over the limit."""
    if size > MAX_BYTES:
        raise VectionError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB for a checkpoint")
