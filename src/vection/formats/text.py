"""Text as people save it: lists, and tables from spreadsheets."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from bs4 import UnicodeDammit

from vection.console import VectionError
from vection.formats.files import atomically, require

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 2**30
HEADER_WITHIN = 50
SEPARATORS = ",;\t|"


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text of a file that Notepad, Excel or a script saved."""
    if require(path).stat().st_size > limit:
        raise VectionError(f"{path} is larger than the limit of {limit // 2**20} MiB for such a file")
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_lines(path: Path, limit: int = MAX_BYTES) -> list[tuple[int, str]]:
    """A list's entries and their line numbers, without blank lines, comments, padding or quotes."""
    lines = (line.strip().rstrip(",;").strip('"') for line in read_text(path, limit).splitlines())
    return [(n, line) for n, line in enumerate(lines, 1) if line and not line.startswith("#")]


def read_rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its line number."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise VectionError(f"{path}, line {reader.line_num}: {error}") from None


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Frame 1` is `frame1`."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_table(
    path: Path, required: Collection[str], synonyms: Mapping[str, str] | None = None
) -> list[tuple[int, dict[str, str]]]:
    """The rows below the header that has the `required` columns, with their line numbers.

    The header also decides the separator. Columns are keyed by their `plain` names.
    """
    text = read_text(path)

    def names(cells: list[str]) -> list[str]:
        return [(synonyms or {}).get(plain(cell), plain(cell)) for cell in cells]

    for separator in SEPARATORS:
        rows = read_rows(path, text, separator)
        headers = (row for _, row in islice(rows, HEADER_WITHIN) if set(required) <= set(names(row)))
        if header := next(headers, None):
            break
    else:
        raise VectionError(f"{path} has no header row with the columns {', '.join(required)}")

    columns = names(header)
    if twice := [name for name in required if columns.count(name) > 1]:
        raise VectionError(f"{path} has two columns that mean {twice[0]}. Remove or rename one.")
    table = []
    for line, cells in rows:
        if cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[len(columns) :]):
            raise VectionError(
                f"{path}, line {line} has {len(cells)} values under {len(columns)} columns. "
                f"Put quotes around values that contain {separator!r}."
            )
        table.append((line, dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))))
    return table


def listed_path(listing: Path, entry: str) -> Path:
    """A path that a list or table gives relative to itself, with either kind of slash."""
    return listing.parent / entry.replace("\\", "/")


def write_table(path: Path, table: "pd.DataFrame") -> None:
    """A CSV file for people. Text that a spreadsheet would run as a formula gets an apostrophe."""

    def inert(cell: object) -> object:
        return (
            f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
        )

    with atomically(path) as draft:
        table.map(inert).to_csv(draft, index=False, float_format="%.6g")
