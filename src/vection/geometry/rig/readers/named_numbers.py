"""The numbers of a calibration file, by name: from lines of `name: numbers`, YAML or OpenCV's XML."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml

from vection.core.console import VectionError
from vection.formats.text import plain, read_lines, read_text

NESTED_SUFFIXES = (".yaml", ".yml", ".json", ".xml")
MAX_BYTES = 2**20
MAX_NESTING = 8

_ENTRY = re.compile(r"""[\s"'|]*([^\W\d]\w*)?([^#]*)""")
_ZED_SECTION = re.compile(r"\[ *((?:left|right)_(?:cam|disto)\w*|stereo) *\]", re.IGNORECASE)
_BETWEEN_NUMBERS = r"""[\s:=;|()\[\]"']+"""
_YAML_MATRIX = re.compile(r"^ *(data|distortion_model) *:", re.MULTILINE)
# OpenCV begins with `%YAML:1.0`, which is not YAML.
_NOT_YAML = re.compile(r"^(%YAML|```).*", re.MULTILINE)


class _Entry(NamedTuple):
    path: Path
    place: str
    words: list[str]


class NamedNumbers:
    """Names are `plain`. A nested one follows its parents', and a matrix has no `data` in its own."""

    def __init__(self, files: Mapping[Path, str]) -> None:
        """`files` gives the word to put before each file's names."""
        self._found: dict[str, list[_Entry]] = {}
        self._path = next(iter(files))
        for path, prefix in files.items():
            for name, entry in _read(path):
                self._found.setdefault(prefix + plain(name), []).append(entry)

    def has(self, *names: str) -> bool:
        return self._found.keys() >= set(names)

    def first(self, names: Iterable[str]) -> str | None:
        return next(filter(self.has, names), None)

    def where(self, name: str) -> str:
        return "{}, {}".format(*self._found[name][0])

    def is_scalar(self, name: str) -> bool:
        return re.fullmatch(r"[^ ,]+(,\d+)?", " ".join(self._found[name][0].words)) is not None

    def words(self, name: str) -> list[str]:
        first, *repeats = self._found[name]
        if other := next((again for again in repeats if again.words != first.words), None):
            places = f"{self.where(name)} and {f'{other.path}, ' * (other.path != first.path)}{other.place}"
            raise VectionError(f"{places} give one entry two values. Keep one.")
        return first.words

    def numbers(
        self, name: str, shape: tuple[int, ...], meaning: str, default: float | None = None
    ) -> np.ndarray:
        """`shape` may be (-1,), for any count."""
        if not self.has(name):
            if default is None:
                raise VectionError(f"{self._path} has no entry {name}. Is it complete?")
            return np.full(shape, float(default))
        words = self.words(name)
        if shape and len(words) < max(2, int(np.prod(shape))):  # Then its commas separate them.
            words = ",".join(words).split(",") if words else []
        try:
            return np.asarray_chkfinite([word.replace(",", ".") for word in words], float).reshape(shape)
        except ValueError:
            raise VectionError(f"{self.where(name)} must hold {meaning}") from None


def _read(path: Path) -> Iterable[tuple[str, _Entry]]:
    text = read_text(path, MAX_BYTES)
    if "\0" in text[:512].rstrip("\0"):
        return []  # NumPy's, MATLAB's or another binary file.
    if text.lstrip().startswith("<"):
        return _from_xml(path, text.strip()) if "<opencv_storage" in text else []
    is_yaml = path.suffix.lower() in NESTED_SUFFIXES or _YAML_MATRIX.search(text)
    return _from_yaml(path, text) if is_yaml else _from_lines(path)


def _words(text: str) -> list[str]:
    words = re.split(_BETWEEN_NUMBERS, text.replace("\N{MINUS SIGN}", "-"))
    return [word.strip(",") for word in words if word.strip(",")]


def _from_lines(path: Path) -> Iterator[tuple[str, _Entry]]:
    """Numbers may run on over several lines. Projections without names are numbered, as KITTI's are."""
    words: list[str] = []
    section, unnamed = "", 0
    for number, line in read_lines(path, MAX_BYTES):
        name, rest = _ENTRY.findall(line)[0]
        if heading := _ZED_SECTION.match(line):
            section, words = heading[1], []
        elif name:
            words = _words(rest)
            yield section + name, _Entry(path, f"line {number}", words)
        elif not words and len(_words(rest.replace(",", " "))) == 12:
            yield f"p{unnamed}", _Entry(path, f"line {number}", _words(rest))
            unnamed += 1
        else:
            words += _words(rest)


def _from_yaml(path: Path, text: str) -> Iterator[tuple[str, _Entry]]:
    """It is parsed, and nothing is constructed, so no tag can run code."""
    text = _NOT_YAML.sub("", "\n".join(text.splitlines()))
    text = text.replace("\t", "    ").replace("\xa0", " ").rstrip("\0\x1a")
    try:
        _check_shape(path, text)
        documents = list(yaml.compose_all(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = f", line {mark.line + 1}" if mark else ""
        raise VectionError(f"{path}{problem} is not valid YAML: {getattr(error, 'problem', error)}") from None
    for document in documents:
        yield from _entries(path, document, "", 1)


def _check_shape(path: Path, text: str) -> None:
    """Aliases of aliases let a few lines stand for billions of numbers."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        _check_depth(path, depth)
        if isinstance(event, yaml.AliasEvent):
            raise VectionError(f"{path} repeats values by the alias *{event.anchor}. Write them out.")


def _check_depth(path: Path, depth: int) -> None:
    if depth > MAX_NESTING:
        raise VectionError(f"{path} is nested deeper than the limit of {MAX_NESTING} levels")


def _entries(path: Path, node: yaml.Node, name: str, line: int) -> Iterator[tuple[str, _Entry]]:
    if not isinstance(node, yaml.MappingNode):
        yield name, _Entry(path, f"line {line}", _flat(node))
        return
    for key, value in node.value:
        own = "".join(_flat(key))
        if plain(own) == "data":
            yield from _entries(path, value, name, line)
        else:
            yield from _entries(path, value, name + own[:100], key.start_mark.line + 1)


def _flat(node: yaml.Node) -> list[str]:
    if isinstance(node, yaml.SequenceNode):
        return [word for part in node.value for word in _flat(part)]
    return _words(node.value) if isinstance(node, yaml.ScalarNode) else []


def _from_xml(path: Path, text: str) -> list[tuple[str, _Entry]]:
    def entries(node: cv2.FileNode, name: str) -> Iterator[tuple[str, _Entry]]:
        if node.isMap():
            for key in node.keys():  # noqa: SIM118  It is no dictionary.
                yield from entries(node.getNode(key), name + key * (key != "data"))
            return
        items = [node.at(n) for n in range(min(node.size(), 99))] if node.isSeq() else [node] * node.size()
        words = [item.string() if item.isString() else repr(item.real()) for item in items]
        yield name, _Entry(path, f"<{name}>", words)

    # OpenCV's parser recurses without a limit, and needs the declaration.
    text = re.sub(r"(?s)<\?.*?(\?>|$)|<!--.*?(-->|$)", "", "\n".join(text.splitlines()))
    _check_depth(path, max(accumulate(-1 if end else 1 for end in re.findall("<(/?)", text)), default=0))
    storage = cv2.FileStorage()
    try:
        storage.open(f'<?xml version="1.0"?>\n{text}\n', cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return list(entries(storage.root(), ""))
    except cv2.error:
        raise VectionError(f"{path} is damaged, or not XML as OpenCV writes it. Save it again.") from None
