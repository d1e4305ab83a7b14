"""Reading what `torch.save` wrote, without PyTorch and without running anything from the file.

Both formats are a pickle, whose tensors are views of storages that lie beside it. A pickle can name
any function. Here the names of PyTorch's tensor builders stand for our own, and all others for `_Inert`.
"""

import io
import pickle
import zipfile
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import ml_dtypes
import numpy as np

from vection.core.tasks import Arrays

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES: dict[str, Any] = {
    "FloatStorage": np.float32,
    "DoubleStorage": np.float64,
    "HalfStorage": np.float16,
    "BFloat16Storage": ml_dtypes.bfloat16,
    "LongStorage": np.int64,
    "IntStorage": np.int32,
    "ShortStorage": np.int16,
    "CharStorage": np.int8,
    "ByteStorage": np.uint8,
    "UntypedStorage": np.uint8,
    "BoolStorage": np.bool_,
}


@dataclass(frozen=True)
class _Storage:
    """`start` is where it begins in the stored one, in elements: before 0.4, storages had views too."""

    key: str
    dtype: np.dtype
    start: int = 0


@dataclass(frozen=True)
class _View:
    """`offset` and `strides` count elements."""

    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def of(self, data: bytes) -> np.ndarray:
        dtype, first = self.storage.dtype, self.storage.start + self.offset
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        # NumPy's own check passes any view of an empty buffer.
        last = first + sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        if min((first, *self.shape, *self.strides)) < 0 or last >= len(data) // dtype.itemsize:
            raise ValueError("the view leaves its storage")
        strides = [int(step) * dtype.itemsize for step in self.strides]
        return np.ndarray(self.shape, dtype, data, int(first) * dtype.itemsize, strides)


class _Inert:
    """Stands for whatever else was saved beside the weights, such as the arguments of the run."""

    def __init__(self, *arguments: object, **keywords: object) -> None:
        pass

    __call__ = __setstate__ = __setitem__ = append = extend = add = __init__


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")  # Python 2's strings may hold any bytes.
        self.dtypes: dict[str, np.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module.partition(".")[0] == "torch":
            if name in _DTYPES:
                return name
            if name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
                return lambda *arguments: _View(*arguments[:4])
            if name in ("_rebuild_parameter", "_rebuild_parameter_with_state", "Parameter"):
                return lambda tensor, *_: tensor
        return type("Inert", (_Inert,), {})  # A class of its own, since a pickle can set attributes.

    def persistent_load(self, saved: Any) -> object:
        if saved[0] == "module":
            return saved[1]
        _, kind, key, _device, _size, *rest = saved
        self.dtypes[key] = np.dtype(_DTYPES[kind])
        return _Storage(key, self.dtypes[key], rest[0][1] if rest and rest[0] else 0)


def is_legacy(start: bytes) -> bool:
    """Whether a file with these first bytes has the format that PyTorch wrote before 1.6."""
    return LEGACY_MAGIC.to_bytes(10, "little") in start


def read_legacy(content: bytes) -> Arrays:
    """Pickles of the magic number, version, platform, object and storages' keys; then each storage."""
    file = io.BytesIO(content)
    for _ in range(3):
        _Unpickler(file).load()
    unpickler = _Unpickler(file)
    saved, storages = unpickler.load(), {}
    for key in _Unpickler(file).load():
        size = int.from_bytes(_exactly(file, 8), "little") * unpickler.dtypes[key].itemsize
        storages[key] = _exactly(file, size)
    return _weights(saved, storages.__getitem__)


def read_zip(archive: zipfile.ZipFile) -> Arrays:
    """FOLDER/data.pkl is the object, and FOLDER/data/KEY a storage. Other archives hold no tensors."""
    pickled = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
    if pickled is None:
        return {}
    saved = _Unpickler(io.BytesIO(archive.read(pickled))).load()
    return _weights(saved, lambda key: archive.read(f"{pickled.removesuffix('.pkl')}/{key}"))


def _exactly(file: IO[bytes], size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise EOFError
    return data


def _weights(saved: object, read: Callable[[str], bytes]) -> Arrays:
    views = _state_dict(saved)
    storages = {key: read(key) for key in {view.storage.key for view in views.values()}}
    return {name: view.of(storages[view.storage.key]) for name, view in views.items()}


def _state_dict(saved: object) -> dict[str, _View]:
    """The dictionary with the most tensors, however a trainer wrapped it; of equals, `state_dict`."""
    found: list[tuple[object, dict[str, _View]]] = []
    waiting: deque[tuple[object, object]] = deque([(None, saved)])
    visited = set()
    while waiting:
        key, value = waiting.popleft()
        if isinstance(value, dict) and id(value) not in visited:
            visited.add(id(value))
            found.append((key, {str(name): v for name, v in value.items() if isinstance(v, _View)}))
            waiting.extend(value.items())
    return max(found, key=lambda item: (len(item[1]), item[0] == "state_dict"), default=(None, {}))[1]
