"""Split a calibration file into named entries: OpenCV's storage, standard YAML, or lines of numbers."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import cv2
import yaml

from vection.core.console import VectionError
from vection.formats.text import plain, read_lines, read_text

NESTED_SUFFIXES = (".yaml", ".yml", ".json", ".xml")
"""The file types whose entries may be nested."""
MAX_BYTES = 2**20
"""The largest file that is read. A real calibration has a few kilobytes."""
MAX_NESTING = 8
"""The deepest nesting that is read. The parsers recurse, so a very deep file would crash them."""
MAX_VALUES = 99
"""How many values of one of OpenCV's entries are read. Its files may hold large tables that we do not use."""
MAX_KEY_LENGTH = 100
"""Keys are cut to this many characters, since each is repeated in the names of all entries below it."""

_OPENCV_MARK = re.compile(r"<opencv_storage|opencv-matrix|^Camera1?\.fx *:", re.MULTILINE)
"""What shows that a file is for cv2.FileStorage, whose YAML and JSON are dialects of their own."""
_YAML_MARK = re.compile(r"^ *(data|distortion_model) *:", re.MULTILINE)
_HEADERS = re.compile(r"^(%YAML|```).*|<\?xml.*?\?>", re.MULTILINE)
"""Lines that are no entries. Many standard YAML files begin with OpenCV's `%YAML:1.0`, which is not YAML."""
_LINE = re.compile(r"""[\s"'|]*([^\W\d]\w*)?([^#]*)""")
_ZED_SECTION = re.compile(r"\[ *((?:left|right)_(?:cam|disto)\w*|stereo) *\]", re.IGNORECASE)
_BETWEEN_NUMBERS = r"""[\s:=;|()\[\]"']+"""


class Entry(NamedTuple):
    """One named value, list or matrix of a file.

    Attributes:
        name: its key, after those of its parents.
        path: its file.
        place: its line or key, for error messages.
        words: its values, as text.
    """

    name: str
    path: Path
    place: str
    words: list[str]


def read_entries(path: Path) -> Iterable[Entry]:
    """Read the entries of a calibration file. A binary file, or XML that is not OpenCV's, has none."""
    text = read_text(path, MAX_BYTES)
    if "\0" in text[:512].rstrip("\0"):
        return []
    text = _HEADERS.sub("", "\n".join(text.splitlines()))
    text = text.replace("\t", "    ").replace("\xa0", " ").rstrip("\0\x1a")
    if _OPENCV_MARK.search(text):
        return _from_opencv(path, text)
    if text.lstrip().startswith("<"):
        return []
    if path.suffix.lower() in NESTED_SUFFIXES or _YAML_MARK.search(text):
        return _from_yaml(path, text)
    return _from_lines(path)


def _words(text: str) -> list[str]:
    """Split a text of numbers at spaces and brackets. A comma inside a word stays: it may be decimal."""
    words = re.split(_BETWEEN_NUMBERS, text.replace("\N{MINUS SIGN}", "-"))
    return [word.strip(",") for word in words if word.strip(",")]


def _check_depth(path: Path, depth: int) -> None:
    """Refuse a file that is nested too deeply."""
    if depth > MAX_NESTING:
        raise VectionError(f"{path} is nested deeper than the limit of {MAX_NESTING} levels")


def _from_lines(path: Path) -> Iterator[Entry]:
    """Read lines of `name: numbers`, as in the files of KITTI, Middlebury and ZED.

    Numbers may run on over several lines. Projections without names are numbered P0, P1 and so on.
    """
    words: list[str] = []
    section = ""
    unnamed = 0
    for number, line in read_lines(path, MAX_BYTES):
        name, rest = _LINE.findall(line)[0]
        if heading := _ZED_SECTION.match(line):
            section = heading[1]
            words = []
        elif name:
            words = _words(rest)
            yield Entry(section + name, path, f"line {number}", words)
        elif not words and len(_words(rest.replace(",", " "))) == 12:
            yield Entry(f"p{unnamed}", path, f"line {number}", _words(rest))
            unnamed += 1
        else:
            words += _words(rest)  # This extends the list in the entry that was yielded last.


def _from_yaml(path: Path, text: str) -> Iterator[Entry]:
    """Read standard YAML or JSON. It is only parsed and nothing is constructed, so no tag can run code."""
    try:
        _check_yaml_size(path, text)
        documents = list(yaml.compose_all(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise VectionError(f"{path}{line} is not valid YAML: {getattr(error, 'problem', error)}") from None
    for document in documents:
        yield from _yaml_entries(path, document, "", 1)


def _check_yaml_size(path: Path, text: str) -> None:
    """Refuse deep nesting, and aliases, with which a few lines can stand for billions of numbers."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
            _check_depth(path, depth)
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            raise VectionError(f"{path} repeats values by the alias *{event.anchor}. Write them out.")


def _yaml_entries(path: Path, node: yaml.Node, name: str, line: int) -> Iterator[Entry]:
    """Yield the entries at or below a YAML node, whose own key is `name` on `line`."""
    if not isinstance(node, yaml.MappingNode):
        yield Entry(name, path, f"line {line}", _yaml_words(node))
        return
    for key_node, value in node.value:
        key = "".join(_yaml_words(key_node))
        if plain(key) == "data":
            yield from _yaml_entries(path, value, name, line)
        else:
            yield from _yaml_entries(path, value, name + key[:MAX_KEY_LENGTH], key_node.start_mark.line + 1)


def _yaml_words(node: yaml.Node) -> list[str]:
    """Flatten a YAML scalar, or lists of any depth, to words."""
    if isinstance(node, yaml.SequenceNode):
        return [word for part in node.value for word in _yaml_words(part)]
    return _words(node.value) if isinstance(node, yaml.ScalarNode) else []


def _from_opencv(path: Path, text: str) -> list[Entry]:
    """Read OpenCV's YAML, JSON or XML with cv2.FileStorage."""
    _check_depth(path, _opencv_depth(text))
    # OpenCV tells the three apart by the very first characters. Line numbers stay as they are.
    if text.lstrip().startswith("<"):
        text = '<?xml version="1.0"?>' + text
    elif text.lstrip().startswith("{"):
        text = text.lstrip()
    else:
        text = "%YAML:1.0\n" + text.removeprefix("\n")
    storage = cv2.FileStorage()
    try:
        storage.open(text + "\n", cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return list(_opencv_entries(path, storage.root(), "", 0))
    except cv2.error as error:
        found = re.search(r"\((\d+)\): ([^'\n]+)", str(error))
        problem = f" (near line {found[1]}: {found[2]})" if found else ""
        raise VectionError(
            f"{path} is damaged, or not as OpenCV writes it{problem}. Save it again."
        ) from None


def _opencv_depth(text: str) -> int:
    """Estimate how deeply a file is nested before OpenCV parses it, since its parser has no limit."""
    text = re.sub(r"""(?s)<!--.*?(-->|$)|"[^"\n]*"|(#|//)[^\n]*""", "", text)
    marks = re.findall(r"</|[<\[\]{}]", text)
    bracketed = max(accumulate(1 if mark in "<[{" else -1 for mark in marks), default=0)
    # In its YAML, `a: b: c:` and `- - -` open a level each, on one line.
    chains = re.findall(r"(?m)^(?:[^:\[{<\n-]*[:-])+", text)
    return max([bracketed, *(chain.count(":") + chain.count("- ") + chain.count("--") for chain in chains)])


def _opencv_entries(path: Path, node: cv2.FileNode, name: str, depth: int) -> Iterator[Entry]:
    """Yield the entries at or below a node of cv2.FileStorage, whose own key is `name`."""
    _check_depth(path, depth)
    if not node.isMap():
        yield Entry(name, path, name, _opencv_words(node))
        return
    seen = set()
    for key in node.keys():  # noqa: SIM118  It is no dictionary.
        child = name if key == "data" else name + key[:MAX_KEY_LENGTH]
        if key in seen:  # OpenCV gives only the first value, so we cannot tell whether the second agrees.
            yield Entry(child, path, "its repeat", [])
        else:
            yield from _opencv_entries(path, node.getNode(key), child, depth + 1)
        seen.add(key)


def _opencv_words(node: cv2.FileNode) -> list[str]:
    """Flatten a scalar of cv2.FileStorage, or lists of any depth, to words."""
    if node.isSeq():
        items = (node.at(index) for index in range(min(node.size(), MAX_VALUES)))
        return [word for item in items for word in _opencv_words(item)]
    if node.isString():
        return _words(node.string())
    return [repr(node.real())] if node.isInt() or node.isReal() else []
