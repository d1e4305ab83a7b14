"""Reading CSV and TSV tables as people save them from spreadsheets and scripts."""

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
"""In rows. A title and notes may stand above the header."""
SEPARATORS = ",;\t|"

Line = tuple[int, dict[str, str]]
"""A row of a table: its line number, and its cells by column."""

_HEADER_WITHIN_CHARACTERS = 2**20
_END_MARKER = "\uffff"
"""Appended as a last line. If it ends up inside a cell, a quote was never closed. No real text has it."""
_MIN_NAME_SIMILARITY = 0.8
"""By difflib's ratio. A column name that is this close to a known one is probably a misspelling."""
_FILE_NAME = re.compile(r"\.[a-z]\w+$", re.IGNORECASE)
_TOTAL = re.compile(r"\W*((grand |sub-?)?totals?|sum|summe|gesamt|average|avg|mean|count)\b", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#+|#N/A|#[A-Z/0]+[!?]")
_WITH_THOUSANDS_MARK = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_OTHER_MARK = {".": ",", ",": "."}


def read_rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Split a table's text into rows of cells. Yield each that is not blank, after its line number."""
    lines = chain(io.StringIO(text, newline=None), [_END_MARKER])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if row == [_END_MARKER]:
                return
            if row and row[-1].endswith(_END_MARKER):
                raise csv.Error  # A quote is still open at the end of the file.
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
    """Tell whether a row sums up the others: it starts with a word such as `Total`, and names no file."""
    first = next(filter(None, cells), "")
    return bool(_TOTAL.match(first)) and not any(map(_FILE_NAME.search, cells))


def read_table(
    path: Path,
    required: Collection[str],
    synonyms: Mapping[str, str] | None = None,
    optional: Collection[str] = (),
    extra_prefix: str | None = None,
) -> list[Line]:
    """Read the rows of a table, finding its header and its separator by the columns that it must have.

    Comments, totals and repeats of the header are left out, and so are the thousands marks of numbers.

    Args:
        required: the `plain` names of the columns that the table must have.
        synonyms: other `plain` names for columns, each with the name to use instead.
        optional: the other columns that will be read. None of these may appear twice either.
        extra_prefix: if given, each remaining column is also keyed by this prefix and its name as written.

    Returns:
        Each row's line number, and its cells by the `plain` names of their columns.
    """
    text = only_text(path, read_text(path))
    separator, header_line, header = _find_header(path, text, required, synonyms)
    columns = _column_names(header, synonyms)
    known = [*required, *optional]
    _check_header(path, header_line, header, columns, required, optional)
    extra_keys = {
        index: extra_prefix + " ".join(header[index].split())
        for index, column in enumerate(columns)
        if extra_prefix and column and column not in known
    }

    table = []
    for line, cells in read_rows(path, text, separator):
        if line <= header_line or cells == header or _is_comment(path, cells, columns[0] in required):
            continue
        if is_total(cells):
            say(f"{path}, line {line} is a total, and is left out")
            continue
        _check_width(f"{path}, line {line}", cells, columns, separator)
        row = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
        row |= {key: cells[index] for index, key in extra_keys.items() if index < len(cells)}
        table.append((line, row))
    _drop_thousands_marks(path, table, [name for name in known if name in columns], separator)
    return table


def _column_names(cells: list[str], synonyms: Mapping[str, str] | None) -> list[str]:
    """Normalise the cells of a table's header into column names, replacing any synonyms."""
    return [(synonyms or {}).get(name, name) for name in map(plain, cells)]


def _find_header(
    path: Path, text: str, required: Collection[str], synonyms: Mapping[str, str] | None
) -> tuple[str, int, list[str]]:
    """Find a table's header and separator, by which row and separator give the most required columns.

    Returns:
        The separator, the header's line number, and its cells.
    """
    candidates = [
        (separator, line, cells)
        for separator in SEPARATORS
        for line, cells in _first_rows(path, text, separator)
    ]
    if not any(plain("".join(cells)) for _, _, cells in candidates):
        # An unclosed quote hides every row too. In that case, this raises the error that says so.
        next(read_rows(path, text, ","), None)
        raise VectionError(f"{path} is empty. It needs a header row with the columns {', '.join(required)}.")
    return max(candidates, key=lambda row: len(set(required) & set(_column_names(row[2], synonyms))))


def _drop_thousands_marks(path: Path, table: list[Line], columns: list[str], separator: str) -> None:
    """Remove thousands separators from a table's numbers, judging by the decimal mark of its other cells.

    `1.020` is 1020 among decimal commas, and so is `1,020` among decimal points. A number that the others
    do not settle is refused.
    """
    unclear = [
        (line, row, name, mark)
        for line, row in table
        for name in columns
        for mark, other in _OTHER_MARK.items()
        if _WITH_THOUSANDS_MARK[mark].fullmatch(row[name].partition(other)[0])
    ]
    if not unclear:
        return
    decimal_marks = {_decimal_mark(cell) for _, row in table for cell in row.values()} - {None}
    for line, row, name, mark in unclear:
        other = _OTHER_MARK[mark]
        if other in row[name] or decimal_marks == {other}:
            row[name] = row[name].replace(mark, "")
        elif decimal_marks == {mark}:
            row[name] = row[name].replace(",", ".")
        # Semicolons separate cells in countries with a decimal comma, so there a point is doubtful too.
        elif decimal_marks or (mark == "." and separator == ";"):
            raise VectionError(
                f'{path}, line {line}: the "{mark}" in {row[name]} may mark thousands or decimals. '
                f"Write {row[name].replace(mark, '')}, or {row[name]}0."
            )


def _decimal_mark(cell: str) -> str | None:
    """Return the decimal mark in a cell, if it is a number that can be read in only one way."""
    for mark, other in _OTHER_MARK.items():
        number = rf"[-+−]?(\d*|\d{{1,3}}(\{other}\d{{3}})+)\{mark}\d+([eE][-+]?\d+)?"
        if re.fullmatch(number, cell) and not _WITH_THOUSANDS_MARK[mark].fullmatch(cell):
            return mark
    return None


def _first_rows(path: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Return the first rows of a table's text, split at `separator`, as candidates for its header."""
    rows = []
    with suppress(VectionError):  # The wrong separator can unbalance quotes.
        for row in islice(read_rows(path, text[:_HEADER_WITHIN_CHARACTERS], separator), HEADER_WITHIN):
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
    """Refuse a header that lacks or repeats a column, and warn of what looks like a misspelt optional one.

    Args:
        header: the cells as the user wrote them.
        columns: the names by which those cells are known.
    """
    missing = [name for name in required if name not in columns]
    if missing:
        if len(missing) < len(required):
            advice = f"Line {line} has {some([cell[:40] for cell in header], 8)}, but no {missing[0]}."
        else:
            advice = f"Add one, within its first {HEADER_WITHIN} rows."
        raise VectionError(f"{path} has no header row with the columns {', '.join(required)}. {advice}")
    known = [*required, *optional]
    repeated = [name for name in known if columns.count(name) > 1]
    if repeated:
        raise VectionError(f"{path} has two columns that mean {repeated[0]}. Remove or rename one.")
    absent = [name for name in optional if name not in columns]
    for cell, column in zip(header, columns, strict=True):
        meant = [name for name in absent if column.startswith(name)]
        meant += get_close_matches(column, absent, 1, _MIN_NAME_SIMILARITY)
        if meant and column not in known:
            warn(f'{path}: the column "{cell}" is not read. If it is {meant[0]}, call it that.')


def _is_comment(path: Path, cells: list[str], first_is_required: bool) -> bool:
    """Tell whether a row is a comment. A first cell such as `#12` may also be a number or a file's name."""
    first = cells[0]
    if not first.startswith(("#", "```")):
        return False
    if os.path.isfile(path.parent / first):
        return False
    if not any(cells[1:]) or first.startswith("# "):
        return True
    return first_is_required and not _SPREADSHEET_ERROR.fullmatch(first)


def _check_width(where: str, cells: list[str], columns: list[str], separator: str) -> None:
    """Refuse a row with more values than columns, which means that a value holds an unquoted separator.

    A value under a header cell that is empty passes as a note, unless it looks like a number's decimals.
    """
    named = max(index for index, name in enumerate(columns, 1) if name)
    next_cell = "".join(cells[named : named + 1])
    has_stray_decimals = separator == "," and next_cell.isdecimal() and _has_split_number(cells)
    if has_stray_decimals or any(cells[len(columns) :]):
        filled = max(index for index, cell in enumerate(cells, 1) if cell)
        example = ", such as numbers with a decimal comma" if separator == "," else ""
        raise VectionError(
            f"{where} has {filled} values under {named} columns. Put quotes around values that contain "
            f"{separator!r}{example}."
        )


def _has_split_number(cells: list[str]) -> bool:
    """Tell whether a CSV row looks split at decimal commas: it has several numbers, and none has a point."""
    numbers = [cell for cell in cells if re.fullmatch(r"-?[\d.]+", cell)]
    return len(numbers) > 1 and not any("." in number for number in numbers)
