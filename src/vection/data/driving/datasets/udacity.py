"""Reading the Udacity simulator's `driving_log.csv`: three images, steering, throttle, brake, and mph.

The file is not quite CSV. The simulator quotes nothing, though a folder's name may contain a comma, and in
many countries a number does too. So a line is first cut after each file name, and only the rest is split
into numbers.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import Path

from vection.core.console import VectionError, say
from vection.core.tasks import MPH
from vection.data.dataset_format import Context
from vection.data.driving.datasets import table
from vection.data.driving.datasets.image_paths import logged
from vection.data.driving.datasets.logs import (
    RANGES,
    Entry,
    checked,
    log_format,
    numbers,
    unlabelled,
    with_side_cameras,
)
from vection.data.listings import is_blank, mentions, tables
from vection.formats.tables import HEADER_WITHIN, SEPARATORS, is_total
from vection.formats.text import numbered_lines, plain, read_text

_CAMERAS = 3
_IMAGE_END = re.compile(r"\.(?:jpe?g|png)\b", re.IGNORECASE)
# The simulator's own columns, once punctuation and capitals are removed.
_HEADER = re.compile(r"cent(er|re)leftright(steer|angle)[a-z]*throttle(brake|reverse)speed(mph)?")
_FRACTION = re.compile(r"\d*[1-9](E[-+]?\d+)?", re.IGNORECASE)  # The simulator writes no trailing 0.


@dataclass(frozen=True)
class Line:
    """One line of the simulator's log.

    Attributes:
        number: its line number in the file.
        paths: the images as logged: the centre camera's, and then any left and right ones.
        values: the controls, and the speed in m/s. Blank cells are omitted.
    """

    number: int
    paths: list[str]
    values: dict[str, float]

    @property
    def images(self) -> list[str]:
        """The file names of the camera images on this line of the log, without their folders."""
        return [re.split(r"[\\/]", path)[-1] for path in self.paths]


def read_log(path: Path) -> list[Line]:
    """Parse every line of a log that names an image. A header and a row of totals are skipped."""
    lines: list[Line] = []
    text = read_text(path)
    # A spreadsheet splits -0,05 into the cells "-0" and "05", and saves them as 0 and 5. So a log that still
    # has such a cell, or the simulator's space after a separator, was not saved by a spreadsheet.
    intact = bool(re.search(r"[,;\t] *(-0[,;\t]|0\d)|[,;\t] \d", text))
    for count, line in numbered_lines(text):
        *starts, tail = _IMAGE_END.split(line)
        where = f"{path}, line {count}"
        if starts:
            paths = [_path(start) + end for start, end in zip(starts, _IMAGE_END.findall(line), strict=True)]
            cells = _cells(where, tail, intact, _CAMERAS - len(paths))
            values = checked(where, numbers(where, dict(zip(RANGES, cells, strict=True))))
            if "speed" in values:
                values["speed"] *= MPH
            lines.append(Line(count, paths, values))
        elif is_total(re.split(f"[{SEPARATORS}]", line)):
            say(f"{where} is a total, and is left out")
        elif lines and plain(line) and not _HEADER.fullmatch(plain(line)):
            raise VectionError(
                f"{where} names no image. Complete it, or remove it if it is a note or a total."
            )
    return lines


def _path(start: str) -> str:
    """Extract the image path at the end of `start`. Only its folders may contain separators."""
    name = re.split(r'[\\/,;\t|"]', start)[-1]
    folder = start.removesuffix(name).rpartition('"')[2].lstrip(f"{SEPARATORS} ")
    return (folder if folder.endswith(("/", "\\")) else "") + name.strip()


def _cells(where: str, tail: str, intact: bool, absent: int) -> list[str]:
    """Split the end of a Udacity log's line into four cells: steering, throttle, brake and speed.

    Args:
        where: the file and line, for error messages.
        tail: what follows the last file name.
        intact: whether the log is known not to have been saved by a spreadsheet.
        absent: the number of cameras that the line does not name, whose empty cells may come first.
    """
    tail = tail.lstrip('" ')
    separator = tail[:1] if tail[:1] in tuple(SEPARATORS) else ","
    try:
        cells = [
            cell.strip('"; \t')
            for cell in next(csv.reader([tail], delimiter=separator, skipinitialspace=True), [])
        ]
    except csv.Error:
        cells = []
    filled = [cell for cell in cells if cell]
    first = 1 + (absent if absent > 0 and not any(cells[: 1 + absent]) else 0)
    four = cells[first : first + len(RANGES)]
    rest = cells[first + len(RANGES) :]
    if len(four) == len(RANGES) and not any(rest):
        return four
    if len(filled) == len(RANGES) and (separator != "," or "." in tail):  # Empty columns stand between.
        return filled
    if not (len(RANGES) < len(filled) <= 2 * len(RANGES) and all(four)) or "." in tail:
        raise VectionError(f"{where} must end in four numbers: steering, throttle, brake and speed")

    # There are five to eight cells, so the numbers have decimal commas. If a space follows each real
    # separator, that tells them apart. Otherwise only one way of joining the cells may make sense.
    spaced = [cell.strip(f'"{separator} ') for cell in tail.split(f"{separator} ")[1:]]
    if len(spaced) == len(RANGES):
        return [cell.replace(separator, ".") for cell in spaced]
    if not all(re.fullmatch(r"-?\d+(E[-+]?\d+)?", cell, re.IGNORECASE) for cell in filled):
        raise VectionError(f"{where} must end in four numbers: steering, throttle, brake and speed")
    if not cells[-1] and not intact:
        raise VectionError(
            f"{where}: a spreadsheet has split numbers at their decimal commas, which loses signs "
            "and leading zeros. Use the log as the simulator wrote it."
        )
    readings = list(_readings(filled))
    if len(readings) != 1:
        options = " or ".join(" ".join(reading) for reading in readings) or "no four numbers in range"
        raise VectionError(
            f"{where} has decimal commas, and could mean {options}. Write it with decimal points."
        )
    return readings[0]


def _readings(pieces: list[str]) -> Iterator[list[str]]:
    """Yield each way to rejoin pieces, split at decimal commas, into four numbers within their ranges."""
    for cuts in combinations(range(1, len(pieces)), len(RANGES) - 1):
        groups = [pieces[start:end] for start, end in pairwise((0, *cuts, len(pieces)))]
        if all(map(_is_number, groups)):
            reading = [".".join(group) for group in groups]
            if all(low <= float(x) <= high for x, (low, high) in zip(reading, RANGES.values(), strict=True)):
                yield reading


def _is_number(group: list[str]) -> bool:
    """Tell whether one piece, or two joined by a decimal comma, is a number as the simulator writes it."""
    if len(group) == 1:
        return bool(re.fullmatch(r"0|-?[1-9](\d*|E-\d+)", group[0], re.IGNORECASE))
    return len(group) == 2 and bool(
        re.fullmatch(r"-?(0|[1-9]\d*)", group[0]) and _FRACTION.fullmatch(group[1])
    )


def _own_header(log: Path) -> set[str]:
    """Return the column names of a header that the user wrote, or none if it is the simulator's or absent."""
    for line in read_text(log).splitlines()[:HEADER_WITHIN]:
        names = {plain(cell) for cell in re.split(f"[{SEPARATORS}]", line)}
        meanings = {table.SYNONYMS.get(name, name) for name in names}
        if {"image", "steer"} <= meanings and not _HEADER.fullmatch(plain(line)):
            return names
    return set()


def _rows(log: Path, context: Context) -> Iterator[Entry]:
    """Yield the rows of one log, and a reason for each line that is left out."""
    names = _own_header(log)
    if names:  # It was edited, and is a plain table now.
        yield from table.read_rows(log, context, MPH if names & {"center", "centre"} else 1)
        return
    for line in read_log(log):
        if "steer" not in line.values:
            yield unlabelled(f"{log}, line {line.number}")
            continue
        centre, *others = (logged(log.parent, path) for path in line.paths)
        row = {"id": line.number, "time": line.number, "image": centre} | line.values
        yield from with_side_cameras(row, dict(zip(("left", "right"), others, strict=False)), context)


def _logs(place: Path) -> list[Path]:
    """List the tables at `place` that name the simulator's images or columns.

    The content decides, because a table of the user's own may also be called `driving_log.csv`.
    """
    return [
        log
        for log in tables(place)
        if mentions(log, "center20", "centerleftright", "imgcenter")
        or (plain(log.stem) == "drivinglog" and is_blank(log))
    ]


LOGS = log_format("driving_log.csv, and IMG beside it", _logs, _rows)
