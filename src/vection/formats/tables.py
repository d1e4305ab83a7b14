"""Tables as people save them from spreadsheets and scripts."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path

from vection.core.console import VectionError, say, some, warn
from vection.formats.text import PADDING, only_text, plain, read_text

HEADER_WITHIN = 50
SEPARATORS = ",;\t|"

Line = tuple[int, dict[str, str]]
"""A row of a table: its line number, and its cells by column."""

_HEAD = 2**20  # Characters in which to look for the header.
_END = "\uffff"  # Not a character, so no file holds it.
_FILE_NAME = re.compile(r"\.[a-z]\w+$", re.IGNORECASE)
_TOTAL = re.compile(r"\W*((grand |sub-?)?totals?|sum|summe|gesamt|average|avg|mean|count)\b", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#+|#N/A|#[A-Z/0]+[!?]")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_OTHER_MARK = {".": ",", ",": "."}


def read_rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its first line."""
    lines = chain(io.StringIO(text, newline=None), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if row == [_END]:
                return
            if row and row[-1].endswith(_END):
                raise csv.Error
            cells = [cell.strip(PADDING) for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise VectionError(
            f"{path}, line {line} opens a quote that is never closed, or has a value of over "
            f"{csv.field_size_limit():,} characters"
        ) from None


def is_total(cells: list[str]) -> bool:
    """Whether a row sums up the others: it starts with a word such as `Total`, and names no file."""
    first = next(filter(None, cells), "")
    return bool(_TOTAL.match(first)) and not any(map(_FILE_NAME.search, cells))


def read_table(
    path: Path,
    required: Collection[str],
    synonyms: Mapping[str, str] | None = None,
    optional: Collection[str] = (),
    extra_prefix: str | None = None,
) -> list[Line]:
    """The rows below the header that has the `required` columns, with their line numbers.

    The header also decides the separator. Columns are keyed by their `plain` names. Comments,
    totals and repeats of the header are left out, and so are the thousands marks of numbers.

    Args:
        optional: the other columns that will be read. They too must be unambiguous.
        extra_prefix: if given, each remaining column is also keyed by this prefix and its name as written.
    """

    def names(cells: list[str]) -> list[str]:
        return [(synonyms or {}).get(name, name) for name in map(plain, cells)]

    text = only_text(path, read_text(path))
    starts = {separator: _first_rows(path, text, separator) for separator in SEPARATORS}
    candidates = [(separator, *row) for separator, rows in starts.items() for row in rows]
    if not any(plain("".join(cells)) for _, _, cells in candidates):
        next(read_rows(path, text, ","), None)  # An open quote hides every row, and is the cause then.
        raise VectionError(f"{path} is empty. It needs a header row with the columns {', '.join(required)}.")
    separator, start, header = max(candidates, key=lambda row: len(set(required) & set(names(row[2]))))
    columns = names(header)
    _check_header(path, start, header, columns, required, optional)

    extra_keys = {
        index: extra_prefix + " ".join(header[index].split())
        for index, column in enumerate(columns)
        if extra_prefix and column and column not in (*required, *optional)
    }

    table = []
    for line, cells in read_rows(path, text, separator):
        if line <= start or cells == header or _is_comment(path, cells, columns[0] in required):
            continue
        if is_total(cells):
            say(f"{path}, line {line} is a total, and is left out")
            continue
        _check_width(f"{path}, line {line}", cells, columns, separator)
        row = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
        row |= {key: cells[index] for index, key in extra_keys.items() if index < len(cells)}
        table.append((line, row))
    _drop_thousands_marks(
        path, table, [name for name in (*required, *optional) if name in columns], separator
    )
    return table


def _drop_thousands_marks(path: Path, table: list[Line], columns: list[str], separator: str) -> None:
    """`1.020` is 1020 where the other numbers have decimal commas, and so is `1,020` among decimal points."""
    unclear = [
        (line, row, name, mark)
        for line, row in table
        for name in columns
        for mark, other in _OTHER_MARK.items()
        if _GROUPED[mark].fullmatch(row[name].partition(other)[0])
    ]
    marks = {_decimal_mark(cell) for _, row in table for cell in row.values()} - {None} if unclear else set()
    for line, row, name, mark in unclear:
        if (other := _OTHER_MARK[mark]) in row[name] or marks == {other}:
            row[name] = row[name].replace(mark, "")
        elif marks == {mark}:
            row[name] = row[name].replace(",", ".")
        elif marks or (mark, separator) == (".", ";"):  # Semicolons come from where commas are decimal.
            raise VectionError(
                f'{path}, line {line}: the "{mark}" in {row[name]} may mark thousands or decimals. '
                f"Write {row[name].replace(mark, '')}, or {row[name]}0."
            )


def _decimal_mark(cell: str) -> str | None:
    """That of a number which can be read in only one way."""
    for mark, other in _OTHER_MARK.items():
        number = rf"[-+−]?(\d*|\d{{1,3}}(\{other}\d{{3}})+)\{mark}\d+([eE][-+]?\d+)?"
        if re.fullmatch(number, cell) and not _GROUPED[mark].fullmatch(cell):
            return mark
    return None


def _first_rows(path: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    rows = []
    with suppress(VectionError):  # The wrong separator can unbalance quotes.
        for row in islice(read_rows(path, text[:_HEAD], separator), HEADER_WITHIN):
            rows.append(row)
    return rows


def _check_header(
    path: Path,
    line: int,
    header: list[str],
    columns: list[str],
    required: Collection[str],
    optional: Collection[str],
) -> None:
    if missing := [name for name in required if name not in columns]:
        nearest = f"Line {line} has {some([cell[:40] for cell in header], 8)}, but no {missing[0]}."
        raise VectionError(
            f"{path} has no header row with the columns {', '.join(required)}. "
            + (
                nearest
                if len(missing) < len(required)
                else f"Add one, within its first {HEADER_WITHIN} rows."
            )
        )
    known = [*required, *optional]
    if twice := [name for name in known if columns.count(name) > 1]:
        raise VectionError(f"{path} has two columns that mean {twice[0]}. Remove or rename one.")
    absent = [name for name in optional if name not in columns]
    for cell, column in zip(header, columns, strict=True):
        meant = [name for name in absent if column.startswith(name)]
        meant += get_close_matches(column, absent, 1, 0.8)
        if meant and column not in known:
            warn(f'{path}: the column "{cell}" is not read. If it is {meant[0]}, call it that.')


def _is_comment(path: Path, cells: list[str], first_is_required: bool) -> bool:
    """A first cell such as `#12` may also be a row's number, or start a file's name."""
    first = cells[0]
    if not first.startswith(("#", "```")):
        return False
    if os.path.isfile(path.parent / first):
        return False
    if not any(cells[1:]) or first.startswith("# "):
        return True
    return first_is_required and not _SPREADSHEET_ERROR.fullmatch(first)


def _check_width(where: str, cells: list[str], columns: list[str], separator: str) -> None:
    """A value past the last named column may be a note, or what a stray separator pushed there."""
    named = max(index for index, name in enumerate(columns, 1) if name)
    pushed = separator == "," and "".join(cells[named : named + 1]).isdecimal() and _has_split_number(cells)
    if pushed or any(cells[len(columns) :]):
        filled = max(index for index, cell in enumerate(cells, 1) if cell)
        raise VectionError(
            f"{where} has {filled} values under {named} columns. Put quotes around values that contain "
            f"{separator!r}" + (", such as numbers with a decimal comma." if separator == "," else ".")
        )


def _has_split_number(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if re.fullmatch(r"-?[\d.]+", cell)]
    return len(numbers) > 1 and not any("." in number for number in numbers)
