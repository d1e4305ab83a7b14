"""Samples that a user lists in a table of file names."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from vection.console import VectionError, some
from vection.formats.files import files
from vection.formats.text import listed_path, plain, read_table
from vection.tasks import Row

SUFFIXES = {".csv", ".tsv"}
_SIDES = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
}


def tables(root: Path) -> list[Path]:
    """The table that `root` is, or those that it holds."""
    return files(root, SUFFIXES) if root.is_dir() else [root] * (root.suffix.lower() in SUFFIXES)


def has_table(root: Path, word: str) -> bool:
    """Whether `root` is a table, or holds one whose start mentions `word`.

    A folder of frames may hold an unrelated table, such as timestamps.
    """
    return any(table == root or mentions(table, word) for table in tables(root))


def only_table(root: Path, word: str) -> Path:
    found = [table for table in tables(root) if table == root or mentions(table, word)]
    if len(found) > 1:
        raise VectionError(
            f"{root} holds several tables: {some([t.name for t in found])}. Keep one, or join them."
        )
    return found[0]


def mentions(table: Path, word: str) -> bool:
    """Whether the start of a file has `word`, whatever its case and punctuation."""
    head = np.fromfile(table, np.uint8, 8192).tobytes().decode("latin-1")
    return word in plain(head)


def existing(listing: Path, line: int, entry: str) -> Path:
    path = listed_path(listing, entry)
    if not path.is_file():
        raise VectionError(
            f"{listing}, line {line}: {path} does not exist. Paths are relative to {listing.name}."
        )
    return path


def read_listing(table: Path, frames: Sequence[str], labels: Sequence[str]) -> Iterator[Row]:
    """Rows with the `frames` columns, any of the `labels`, and optionally `scene` and `split`."""
    for line, cells in read_table(table, frames):
        if empty := [name for name in frames if not cells[name]]:
            raise VectionError(f"{table}, line {line} has no {empty[0]}")
        row: Row = {"id": cells[frames[0]].replace("\\", "/")}
        row |= {name: existing(table, line, cells[name]) for name in (*frames, *labels) if cells.get(name)}
        yield row | grouping(f"{table}, line {line}", cells)


def grouping(where: str, cells: dict[str, str]) -> Row:
    """The optional `scene` and `split` of a line."""
    split = cells.get("split", "")
    if split and split.lower() not in _SIDES:
        raise VectionError(f'{where}: split must be train or validation, not "{split}"')
    found = {"scene": cells.get("scene"), "split": _SIDES.get(split.lower())}
    return {name: value for name, value in found.items() if value}


def with_scenes(rows: list[Row], frames: Sequence[str]) -> list[Row]:
    """Give rows that name no scene one: samples chained by shared images belong together."""
    chains = DisjointSet(row[name] for row in rows for name in frames)
    for row in rows:
        for name in frames[1:]:
            chains.merge(row[frames[0]], row[name])
    names: dict[Path, str] = {}
    return [{"scene": names.setdefault(chains[row[frames[0]]], row["id"])} | row for row in rows]
