"""Reading a driving log that is a table with named columns."""

import re
from collections.abc import Iterator
from pathlib import Path

from vection.core.console import VectionError
from vection.core.tasks import COMMANDS, KMH, MPH, Row
from vection.data.dataset_format import Context
from vection.data.driving.datasets.image_paths import logged
from vection.data.driving.datasets.logs import (
    RANGES,
    Entry,
    LeftOut,
    checked,
    log_format,
    numbers,
    unlabelled,
    with_side_cameras,
)
from vection.data.listings import grouping, is_blank, mentions, tables, with_scenes_spelt_alike
from vection.formats.tables import read_table
from vection.formats.text import plain

SYNONYMS = {
    **dict.fromkeys(("img", "imagepath", "path", "file", "filename", "center", "centre"), "image"),
    **dict.fromkeys(("steering", "angle", "steeringangle"), "steer"),
    **dict.fromkeys(("speedms", "speedmps"), "speed"),
    "gas": "throttle",
    "cmd": "command",
    **dict.fromkeys(("speedkph", "speedkmph"), "speedkmh"),
}
"""Other names for the columns, in lower case and without punctuation, and the name that each stands for."""
_SPEEDS = {"speedkmh": KMH, "speedmph": MPH}  # The columns that name a unit, and that unit in m/s.
_OPTIONAL = ("throttle", "brake", "speed", *_SPEEDS, "command", "left", "right", "scene", "split")


def read_rows(log: Path, context: Context, speed_unit: float = 1) -> Iterator[Entry]:
    """Yield a row for each usable line of a table, and a reason for each line that is left out.

    `speed_unit` is the unit, in m/s, of a `speed` column whose name gives none.
    """
    lines = [] if is_blank(log) else read_table(log, ("image", "steer"), SYNONYMS, _OPTIONAL)
    for line, cells in with_scenes_spelt_alike(lines):
        where = f"{log}, line {line}"
        if _is_units(cells):
            raise VectionError(
                f"{where} looks like a row of units. Remove it, and name them as in speed_kmh."
            )
        values = numbers(where, {name: cells[name] for name in (*RANGES, *_SPEEDS) if name in cells})
        if not cells["image"] or "steer" not in values:
            yield unlabelled(where) if cells["image"] else LeftOut("naming no image", where)
            continue
        for column, unit in {"speed": speed_unit, **_SPEEDS}.items():
            if column in values:
                values["speed"] = values.pop(column) * unit
        row: Row = {"id": line, "time": line, "image": logged(log.parent, cells["image"])}
        row |= checked(where, values) | grouping(where, cells)
        row["command"] = _command(where, cells.get("command", ""))
        sides = {side: logged(log.parent, cells[side]) for side in ("left", "right") if cells.get(side)}
        yield from with_side_cameras(row, sides, context)


def _is_units(cells: dict[str, str]) -> bool:
    """Tell whether a line holds units such as "km/h", with words in place of its numbers and no file name."""
    text = "".join(cells.get(name, "") for name in (*RANGES, *_SPEEDS))
    return "." not in cells["image"] and bool(plain(text)) and not any(map(str.isdecimal, text))


def _command(where: str, cell: str) -> int:
    """Parse a command's name or number into its index. An empty cell means `follow`."""
    for index, name in enumerate(COMMANDS):
        if plain(cell or "follow") == name or re.fullmatch(rf"{index}([.,]0*)?", cell):
            return index
    raise VectionError(f'{where}: command must be {", ".join(COMMANDS)}, or 0 to 3 for them, not "{cell}"')


def _logs(place: Path) -> list[Path]:
    """List the tables in a folder that mention steering or are empty; or the table `place` itself."""
    return [log for log in tables(place) if log == place or mentions(log, "steer", "angle") or is_blank(log)]


CSV = log_format("a .csv file with the columns image and steer", _logs, read_rows)
