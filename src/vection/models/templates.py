"""Reusing a converted graph for other weights.

Converting a network takes most of an export's time, and does not depend on its weights' values. In all our
formats, a weight lies in the file as raw float32 bytes, perhaps with its axes in another order. So a
converted file is kept in the cache with a list of where each weight lies, and the next export writes its own
weights there.

A file is kept only if every weight is found in it. A converter that computes with weights, as when it folds
batch normalisation into a convolution, fails that test, and then converts every time.
"""

import hashlib
import json
import zipfile
import zlib
from contextlib import suppress
from importlib.metadata import version
from itertools import pairwise, permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vection.core import paths
from vection.core.cache import cache_folder, trim_cache
from vection.formats.files import atomically
from vection.params.own_code import is_own
from vection.params.schema import Params

MAX_WEIGHTS = 2**21
"""Looking for more weights than this in a file would take about as long as converting it."""
_LIBRARIES = ("tensorflow", "keras", "tf2onnx", "onnx", "onnxruntime", "numpy")
_PLACES = "places.json"


class Place(NamedTuple):
    """Where one copy of a weight lies: its index in the model, the order of its axes, and its byte offset."""

    weight: int
    axes: tuple[int, ...]
    offset: int


class Template:
    """A cached export of one network in one format, into which other weights can be written."""

    def __init__(self, params: Params, weights: list[np.ndarray], kind: str, size: tuple[int, int] | None):
        """Name the entry for the export format `kind`, at this fixed (height, width) or for any size."""
        self._weights = weights
        self._archive = None
        # The graph of a user's own network may rest on anything, such as the seed or a file that it reads.
        if paths.PARAMS.is_file() and not is_own(params.model.name):
            network = (params.task, params.model.name, params.model.options)
            libraries = [version(name) for name in _LIBRARIES]
            self._archive = cache_folder(kind, network, size, libraries, _code_digest()) / "template.zip"

    def fill(self, target: Path) -> bool:
        """Write the export at `target` with this model's weights. Returns False if the cache lacks it."""
        if not self._archive:
            return False
        try:
            with zipfile.ZipFile(self._archive) as archive:
                places = json.loads(archive.read(_PLACES))
                contents = {name: bytearray(archive.read(f"file/{name}")) for name in places}
        except (OSError, zipfile.BadZipFile, zlib.error, KeyError, EOFError):
            return False
        for name, content in contents.items():
            for weight, axes, offset in places[name]:
                raw = self._weights[weight].transpose(axes).tobytes()
                content[offset : offset + len(raw)] = raw
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(content)
        return True

    def learn(self, converted: Path) -> None:
        """Cache a newly converted file or folder, if all of the model's weights can be found in it."""
        if not self._archive or sum(weight.size for weight in self._weights) > MAX_WEIGHTS:
            return
        files = [file for file in (converted, *converted.rglob("*")) if file.is_file()]
        contents = {file.relative_to(converted).as_posix(): file.read_bytes() for file in files}
        graph = max(contents, key=lambda name: len(contents[name]))
        if (found := find_weights(contents[graph], self._weights)) is None:
            return
        with suppress(OSError), atomically(self._archive) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(_PLACES, json.dumps({name: [] for name in contents} | {graph: found}))
            for name, content in contents.items():
                archive.writestr(f"file/{name}", content)
        trim_cache()

    def forget(self) -> None:
        """Remove the entry, so that the next export converts again."""
        if self._archive:
            self._archive.unlink(missing_ok=True)


def find_weights(content: bytes, weights: list[np.ndarray]) -> list[Place] | None:
    """Locate every copy of every weight in a file's bytes; None if one is missing or ambiguous.

    A weight is ambiguous if its values are not those of a trained layer. Zeros or ones could be any constant.
    """
    words = [np.frombuffer(content, np.uint32, (len(content) - start) // 4, start) for start in range(4)]
    if not weights or not all(map(_is_distinctive, weights)):
        return None
    # Whatever the order of its axes, a weight begins with the same value. One pass finds all such beginnings.
    first_values = np.array([weight.flat[0] for weight in weights]).view(np.uint32)
    beginnings: dict[int, list[int]] = {}
    for start, values in enumerate(words):
        for index in np.flatnonzero(np.isin(values, first_values)).tolist():
            beginnings.setdefault(int(values[index]), []).append(start + 4 * index)

    places = []
    for number, weight in enumerate(weights):
        layouts = {weight.transpose(axes).tobytes(): axes for axes in permutations(range(weight.ndim))}
        copies = [
            Place(number, axes, offset)
            for offset in beginnings.get(int(first_values[number]), [])
            for raw, axes in layouts.items()
            if content.startswith(raw, offset)
        ]
        if not copies:
            return None
        places += copies
    places.sort(key=lambda place: place.offset)
    overlap = any(a.offset + weights[a.weight].nbytes > b.offset for a, b in pairwise(places))
    return None if overlap else places


def _is_distinctive(weight: np.ndarray) -> bool:
    """Tell whether a weight's float32 values differ from each other, and use their last digits."""
    if weight.dtype != np.float32 or not weight.size:
        return False
    return len(np.unique(weight)) > weight.size / 2 and bool((weight.view(np.uint32) & 0xFFF).any())


def _code_digest() -> str:
    """Hash the source code that decides a converted graph."""
    layers = ("core", "params", "models", "export")
    files = sorted(file for layer in layers for file in (paths.PACKAGE / layer).rglob("[!.]*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
