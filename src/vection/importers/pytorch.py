"""Read the files that `torch.save` writes, without PyTorch and without running anything from the file.

Both of its formats hold a pickle, whose tensors are views of storages that lie beside it. A pickle can
name any function for the reader to call. Here the names of PyTorch's tensor builders are replaced by our
own, and every other name by `_Inert`, which does nothing.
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
"""The number that a file in the format from before PyTorch 1.6 begins with."""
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
"""NumPy's type for each of PyTorch's storage classes."""


@dataclass(frozen=True)
class _Storage:
    """A reference to a flat block of numbers in the file, which one or more tensors are views of.

    Attributes:
        key: the block's name in the file.
        dtype: the type of its numbers.
        start: the element at which it begins. Before PyTorch 0.4, a storage could be a part of another.
    """

    key: str
    dtype: np.dtype
    start: int = 0


@dataclass(frozen=True)
class _View:
    """A tensor whose values have not been read yet: its storage, and its layout in that storage.

    `offset` and `strides` count elements, not bytes.
    """

    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def read_from(self, data: bytes) -> np.ndarray:
        """Return this PyTorch tensor as a NumPy view of `data`, the bytes of its storage."""
        dtype = self.storage.dtype
        first = self.storage.start + self.offset
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        # We check the bounds ourselves, because NumPy accepts any view of an empty buffer.
        last = first + sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        if min((first, *self.shape, *self.strides)) < 0 or last >= len(data) // dtype.itemsize:
            raise ValueError("the view leaves its storage")
        strides = [int(step) * dtype.itemsize for step in self.strides]
        return np.ndarray(self.shape, dtype, data, int(first) * dtype.itemsize, strides)


class _Inert:
    """A harmless stand-in for any object that was saved beside the weights, such as the run's arguments."""

    def __init__(self, *arguments: object, **keywords: object) -> None:
        """Accept any arguments and do nothing, in place of any method that a pickle may call."""

    __call__ = __setstate__ = __setitem__ = append = extend = add = __init__


class _Unpickler(pickle.Unpickler):
    """Unpickles a PyTorch file into `_View` objects and plain containers, without importing anything."""

    def __init__(self, file: IO[bytes]) -> None:
        """Set up a safe unpickler that reads a PyTorch file from its current position.

        `dtypes` will collect the type of each tensor storage, by its key.
        """
        super().__init__(file, encoding="latin1")  # Python 2's strings may hold any bytes.
        self.dtypes: dict[str, np.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        """Return our own safe replacement for a class or function that the pickle names."""
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module.partition(".")[0] == "torch":
            if name in _DTYPES:
                return name
            if name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
                return lambda *arguments: _View(*arguments[:4])
            if name in ("_rebuild_parameter", "_rebuild_parameter_with_state", "Parameter"):
                return lambda tensor, *_: tensor
        return type("Inert", (_Inert,), {})  # A new class each time, since a pickle can set attributes.

    def persistent_load(self, saved: Any) -> object:
        """Resolve a persistent id in a PyTorch pickle: to a tensor storage, or a saved module's class."""
        if saved[0] == "module":
            return saved[1]
        _, kind, key, _device, _size, *rest = saved
        self.dtypes[key] = np.dtype(_DTYPES[kind])
        view = rest[0] if rest else None  # Only the legacy format has this: None, or (key, start, size).
        return _Storage(key, self.dtypes[key], view[1] if view else 0)


def is_legacy(start: bytes) -> bool:
    """Tell whether a file with these first bytes has the format that PyTorch wrote before 1.6."""
    return LEGACY_MAGIC.to_bytes(10, "little") in start


def read_legacy(content: bytes) -> Arrays:
    """Read the weights, by name, from a file in the format that PyTorch wrote before 1.6.

    The file holds five pickles: a magic number, a version, the platform, the saved object, and the keys of
    its storages. Each storage follows, as its number of elements in 8 bytes and then its data.
    """
    file = io.BytesIO(content)
    for _header in ("magic number", "version", "platform"):
        _Unpickler(file).load()
    unpickler = _Unpickler(file)
    saved = unpickler.load()
    storages = {}
    for key in _Unpickler(file).load():
        size = int.from_bytes(_read_exactly(file, 8), "little") * unpickler.dtypes[key].itemsize
        storages[key] = _read_exactly(file, size)
    return _weights(saved, storages.__getitem__)


def read_zip(archive: zipfile.ZipFile) -> Arrays:
    """Read the weights, by name, from a file in PyTorch's zip format. Any other archive gives none.

    `FOLDER/data.pkl` holds the saved object, and each `FOLDER/data/KEY` a storage.
    """
    pickled = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
    if pickled is None:
        return {}
    saved = _Unpickler(io.BytesIO(archive.read(pickled))).load()
    return _weights(saved, lambda key: archive.read(f"{pickled.removesuffix('.pkl')}/{key}"))


def _read_exactly(file: IO[bytes], size: int) -> bytes:
    """Read `size` bytes, and raise EOFError if the file ends sooner."""
    data = file.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _weights(saved: object, read: Callable[[str], bytes]) -> Arrays:
    """Return the weights of an unpickled PyTorch checkpoint as NumPy arrays, by name.

    `read` gives the bytes of a tensor storage for its key.
    """
    views = _state_dict(saved)
    storages = {key: read(key) for key in {view.storage.key for view in views.values()}}
    return {name: view.read_from(storages[view.storage.key]) for name, view in views.items()}


def _state_dict(saved: object) -> dict[str, _View]:
    """Find the dictionary with the most tensors, however deeply a trainer nested it in other dictionaries.

    In a tie, the one under the key `state_dict` wins.
    """
    found: list[tuple[object, dict[str, _View]]] = []
    waiting: deque[tuple[object, object]] = deque([(None, saved)])
    visited = set()
    while waiting:
        key, value = waiting.popleft()
        if isinstance(value, dict) and id(value) not in visited:
            visited.add(id(value))
            views = {str(name): item for name, item in value.items() if isinstance(item, _View)}
            found.append((key, views))
            waiting.extend(value.items())
    return max(found, key=lambda item: (len(item[1]), item[0] == "state_dict"), default=(None, {}))[1]
