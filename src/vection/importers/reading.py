"""From what the user names to its tensors. The format is told from the content, not from the name."""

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
"""The largest published file, with its optimiser's state, has about a quarter of this."""
_WRAPPERS = re.compile(r"^((module|model|_orig_mod)\.)+")
"""What DataParallel, training frameworks and `torch.compile` put before every name."""
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError, EOFError, MemoryError, RuntimeError),
    *(pickle.UnpicklingError, zipfile.BadZipFile, zlib.error, safetensors.SafetensorError),
)


def read_tensors(path: Path) -> Tensors:
    if index := tensorflow1.find_index(path):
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
    start = content[:32]
    if start.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        return pytorch.read_zip(archive)
    if pytorch.is_legacy(start):
        return pytorch.read_legacy(content)
    if start[4:9] == b"\0\0\0\0{":  # The length of a JSON header, and its first character.
        return {
            name: np.frombuffer(found["data"], _dtype(found["dtype"])).reshape(found["shape"])
            for name, found in safetensors.deserialize(content)
        }
    raise VectionError(
        f"{path} is not a PyTorch, safetensors or TensorFlow 1 checkpoint. A download that failed can "
        "leave an empty file, a web page or a Git LFS pointer; an archive must be unpacked first."
    )


def _dtype(name: str) -> Any:
    """From safetensors' name, such as F32. Its own loader for NumPy lacks bfloat16."""
    return {"BF16": ml_dtypes.bfloat16, "BOOL": bool}.get(name) or f"<{name[0].lower()}{int(name[1:]) // 8}"


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise VectionError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB for a checkpoint")
