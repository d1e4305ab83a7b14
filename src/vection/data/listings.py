"""Finding and reading the tables in which users list their samples' files."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath

from vection.core.console import VectionError, some
from vection.core.tasks import Row
from vection.formats.files import files
from vection.formats.spelling import listed_path
from vection.formats.tables import SEPARATORS, Line, read_table
from vection.formats.text import decode, plain

SUFFIXES = {".csv", ".tsv"}
USER_PREFIX = "user."
"""Starts the name of each manifest column that holds the user's own text, such as `user.weather`."""
_RECOGNISED_WITHIN_BYTES = 2**14
"""How much of each table in a folder is read to tell what it holds."""
_LISTING_NAME = re.compile("pair|list|label|sample|train|data|flow|stereo|rig", re.IGNORECASE)
_SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
}


def tables(root: Path) -> list[Path]:
    """List the `.csv` and `.tsv` files in the folder `root`, or `root` itself if it is one."""
    if root.is_dir():
        return files(root, SUFFIXES)
    return [root] if root.suffix.lower() in SUFFIXES else []


def has_table(root: Path, word: str) -> bool:
    """Tell whether `root` is a CSV or TSV file, or a folder with one whose first lines mention `word`.

    The word is needed because a folder of frames may hold an unrelated table, such as one of timestamps.
    """
    return bool(_listings(root, word))


def only_table(root: Path, word: str) -> Path:
    """Return the single CSV or TSV file at `root` that mentions `word`, and refuse a folder with several."""
    return the_only_table(root, _listings(root, word))


def the_only_table(root: Path, found: list[Path]) -> Path:
    """Return the only item of `found`, a folder's CSV or TSV files, or raise an error if it has several."""
    if len(found) > 1:
        raise VectionError(
            f"{root} holds several tables: {some([t.name for t in found])}. Keep one, or join them."
        )
    return found[0]


def _listings(root: Path, word: str) -> list[Path]:
    """List the CSV and TSV files at `root` that mention `word`, or else empty ones named like `pairs.csv`."""
    found = [table for table in tables(root) if table == root or mentions(table, word)]
    return found or blank_listings(root)


def blank_listings(root: Path) -> list[Path]:
    """List the empty tables whose names, such as `pairs.csv`, show that they were meant to list samples.

    A failed export leaves such a file. It must give an error, and not turn the folder into footage.
    """
    return [table for table in tables(root) if _LISTING_NAME.search(table.stem) and is_blank(table)]


def mentions(table: Path, *words: str) -> bool:
    """Tell whether the start of a file has one of the `words`, whatever its case and punctuation."""
    start = _plain_start(table)
    return any(word in start for word in words)


def has_column(table: Path, column: str) -> bool:
    """Tell whether a row near the start of a table looks like a header with this column.

    This is stricter than `mentions`: a table of timestamps may name a file `frame1.png`.
    """
    with table.open("rb") as file:
        lines = decode(file.read(_RECOGNISED_WITHIN_BYTES)).splitlines()
    rows = ([plain(cell) for cell in re.split(f"[{SEPARATORS}]", line)] for line in lines)
    return any(column in cells and not any(map(str.isdecimal, cells)) for cells in rows)


def is_blank(table: Path) -> bool:
    """Tell whether the start of a file has no letter or digit."""
    return not _plain_start(table)


def _plain_start(table: Path) -> str:
    """Return the start of a file, reduced to lower-case letters and digits."""
    with table.open("rb") as file:
        return plain(decode(file.read(_RECOGNISED_WITHIN_BYTES)))


def existing(listing: Path, line: int, entry: str) -> Path:
    """Return the file that an entry of a list or table names, or raise an error with the likely cause."""
    path = listed_path(listing, entry)
    if os.path.isfile(path):
        return path
    where = f"{listing}, line {line}"
    advice = f"Paths are relative to {listing.name}."
    if not Path(entry).suffix:
        raise VectionError(
            f'{where}: "{entry}" is not a file. Remove titles, units and totals, or start them with #.'
        )
    if PureWindowsPath(entry).drive:
        raise VectionError(f"{where}: {entry} is a path on a Windows machine. {advice}")
    if not entry.isascii():
        advice += f" If the name looks garbled, save {listing.name} as UTF-8."
    raise VectionError(f"{where}: {path} does not exist. {advice}")


def read_listing(table: Path, frames: Sequence[str], labels: Sequence[str]) -> Iterator[Row]:
    """Read a table of file names, and yield a row for each sample with the paths of its files.

    A row also has the table's `scene` and `split`, and each other column as `user.COLUMN`, where filled in.

    Args:
        frames: the columns of images, which every line must fill. The first gives the row's `id`.
        labels: the columns of truth, which may be absent or empty.
    """
    lines = read_table(table, frames, optional=[*labels, "scene", "split"], extra_prefix=USER_PREFIX)
    if not lines:
        raise VectionError(f"{table} has no rows below its header. Add one for each sample.")
    for line, cells in with_scenes_spelt_alike(lines):
        empty = [name for name in frames if not cells[name]]
        if empty:
            raise VectionError(
                f"{table}, line {line} has no {empty[0]}. Fill it in, or remove a line of units or totals."
            )
        row: Row = {"id": cells[frames[0]].replace("\\", "/")}
        row |= {name: existing(table, line, cells[name]) for name in (*frames, *labels) if cells.get(name)}
        yield row | grouping(f"{table}, line {line}", cells) | user_columns(cells)


def user_columns(cells: Mapping[str, object]) -> Row:
    """Select a table row's non-empty `user.*` columns, which hold the user's own tags, as text."""
    return {name: str(cell) for name, cell in cells.items() if name.startswith(USER_PREFIX) and str(cell)}


def with_scenes_spelt_alike(lines: Iterable[Line]) -> Iterator[Line]:
    """Unify the spelling of scene names in a table, so that `Yard` and `yard` are one scene in the split."""
    first: dict[str, str] = {}
    for line, cells in lines:
        scene = cells.get("scene", "")
        key = unicodedata.normalize("NFKC", scene).casefold().rstrip(".")
        yield line, cells | {"scene": first.setdefault(key, scene)}


def grouping(where: str, cells: dict[str, str]) -> Row:
    """Return the `scene` and `split` cells of a table's row, where filled in, and refuse an unknown split.

    `where` names the row in that error.
    """
    split = cells.get("split", "")
    if split and plain(split) not in _SPLIT_NAMES:
        raise VectionError(f'{where}: split must be train or validation, not "{split}"')
    found = {"scene": cells.get("scene"), "split": _SPLIT_NAMES.get(plain(split))}
    return {name: value for name, value in found.items() if value}


def with_scenes(rows: list[Row], frames: Sequence[str]) -> list[Row]:
    """Assign a scene to each sample that has none, so that samples which share an image share a scene.

    Args:
        frames: the columns that name images.
    """
    # SciPy has a disjoint set, but the small install runs this without SciPy.
    rows_with_image = defaultdict(list)
    for row in rows:
        for name in frames:
            rows_with_image[row[name]].append(row)
    scene_of_image: dict[Path, str] = {}
    for row in rows:
        to_visit = [row[frames[0]]]
        while to_visit:
            image = to_visit.pop()
            if image not in scene_of_image:
                scene_of_image[image] = row["id"]
                to_visit += [linked[name] for linked in rows_with_image[image] for name in frames]
    return [{"scene": scene_of_image[row[frames[0]]]} | row for row in rows]
