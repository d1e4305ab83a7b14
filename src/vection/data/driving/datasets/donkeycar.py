"""Reading Donkeycar's tubs: version 2, which has catalogues, and version 1, with a file for each record."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vection.core.console import VectionError
from vection.data.dataset_format import Context
from vection.data.driving.datasets.image_paths import logged
from vection.data.driving.datasets.logs import Entry, LeftOut, checked, log_format, numbers
from vection.formats.files import files
from vection.formats.text import numbered_lines, plain, read_text

Record = tuple[str, int, dict[str, Any]]
"""One record of a tub: its file and line, for messages; its index; and its content."""

# The keys of each control, in order of preference. The cv_control template logs the bare ones.
_USER = {"steer": ("user/angle", "user/steering", "steering"), "throttle": ("user/throttle", "throttle")}
_PILOT = {"steer": ("pilot/angle", "pilot/steering"), "throttle": ("pilot/throttle",)}
_DAMAGED = "not one valid JSON object, as a power cut or an edit can leave a record"


def _parsed(text: str) -> Any:
    """Parse JSON that may end in a comma or a semicolon, and return None if it is not valid."""
    try:
        return json.loads(text.rstrip(",;"))
    except (ValueError, RecursionError):
        return None


def _index(where: str, name: str, value: object) -> int:
    """Parse a record's number. Scripts that edit tubs may write 60 as "60" or as 60.0."""
    digits = re.fullmatch(r"(\d{1,18})(\.0*)?", str(value).strip())
    if not digits:
        raise VectionError(f"{where}: {name} must be a whole number, not {json.dumps(value)[:40]}")
    return int(digits[1])


def _indexes(where: str, name: str, values: object) -> set[int]:
    """Parse a JSON list of record numbers. `where` and `name` are for the error message."""
    if not isinstance(values, list):
        raise VectionError(f"{where}: {name} must be a JSON list of record numbers")
    return {_index(where, f"each of {name}", value) for value in values}


def _catalogues(manifest: Path) -> tuple[list[Path], set[int]]:
    """Read a tub's manifest.json, and return the paths of its catalogues and its deleted records' indexes."""
    lines = list(numbered_lines(read_text(manifest)))
    for line, text in lines:
        about = _parsed(text)
        where = f"{manifest}, line {line}"
        if about is None and '"paths"' in text:
            raise VectionError(f"{where} is not valid JSON. Repair it, or copy the tub again.")
        if isinstance(about, dict) and "paths" in about:
            if not isinstance(about["paths"], list):
                raise VectionError(f"{where}: paths must be a list of the catalogues' names")
            names = (logged(manifest.parent, str(name)).name for name in about["paths"])
            deleted = _indexes(where, "deleted_indexes", about.get("deleted_indexes") or [])
            return [manifest.parent / name for name in names], deleted
    fault = "has no line that lists the catalogues" if lines else "is empty"
    raise VectionError(f"{manifest} {fault}. It needs one JSON value on each line. Copy the tub again.")


def _version2(tub: Path) -> Iterator[Record | LeftOut]:
    """Yield the records of a version 2 tub that were not deleted, and a reason for each damaged line."""
    catalogues, deleted = _catalogues(tub / "manifest.json")
    for catalogue in catalogues:
        for line, text in numbered_lines(read_text(catalogue)):
            record = _parsed(text)
            where = f"{catalogue}, line {line}"
            if not isinstance(record, dict):  # Donkeycar too goes on past such a line.
                yield LeftOut(_DAMAGED, where)
            elif "_index" not in record:
                raise VectionError(f"{where} is not a record: it has no _index")
            else:
                index = _index(where, "_index", record["_index"])
                if index not in deleted:
                    yield where, index, record


def _record_files(tub: Path) -> dict[int, Path]:
    """Find the `record_N.json` files of a version 1 tub, by their number N."""
    numbered = {path.stem.removeprefix("record_"): path for path in files(tub, {".json"})}
    return {int(n): path for n, path in numbered.items() if n.isdecimal() and path.stem != n}


def _version1(tub: Path) -> Iterator[Record | LeftOut]:
    """Yield the records of a version 1 tub that are not excluded, and a reason for each damaged file."""
    exclude = tub / "exclude.json"
    deleted: set[int] = set()
    if exclude.is_file():
        deleted = _indexes(str(exclude), "its content", _parsed(read_text(exclude)))
    for index, path in _record_files(tub).items():
        if index not in deleted:
            record = _parsed(read_text(path))
            yield (str(path), index, record) if isinstance(record, dict) else LeftOut(_DAMAGED, str(path))


def _row(tub: Path, where: str, index: int, record: dict[str, Any], autopilot: bool) -> Entry:
    """Convert one record into a manifest row, or say why it is left out.

    With `autopilot`, records that the autopilot drove are kept, with its controls as the labels.
    """
    # While the autopilot drives, the user's keys go on logging the idle stick.
    mode = plain(str(record.get("user/mode") or "")) or "user"
    if mode != "user" and not autopilot:
        return LeftOut("driven by the autopilot, which data.log.autopilot: true would learn from", where)
    keys = {
        "steer": (_USER if mode == "user" else _PILOT)["steer"],
        "throttle": (_USER if mode in ("user", "localangle") else _PILOT)["throttle"],
        "speed": ("enc/speed",),
    }
    values = {}
    for name, choices in keys.items():
        found = numbers(where, {key: record.get(key) for key in choices})
        if found:
            values[name] = next(iter(found.values()))
    image = record.get("cam/image_array")
    if not (isinstance(image, str) and image):
        return LeftOut("having no cam/image_array", where)
    if "steer" not in values:
        return LeftOut(f"having no steering value under {' or '.join(keys['steer'])}", where)
    if "throttle" in values:  # On these cars, negative throttle is the brake.
        values |= {"throttle": max(0.0, values["throttle"]), "brake": max(0.0, -values["throttle"])}
    if "speed" in values:  # Negative in reverse.
        values["speed"] = max(0.0, values["speed"])
    return {"id": index, "time": index, "image": logged(tub, image)} | checked(where, values)


def _rows(tub: Path, context: Context) -> Iterator[Entry]:
    """Yield a row for each usable record of a tub, and a reason for each record that is left out."""
    records = _version2(tub) if (tub / "manifest.json").is_file() else _version1(tub)
    for record in records:
        yield record if isinstance(record, LeftOut) else _row(tub, *record, context.data.log.autopilot)


def _tubs(place: Path) -> list[Path]:
    """Return `[place]` if that folder is a tub, and otherwise an empty list."""
    is_version2 = (place / "manifest.json").is_file() and files(place, {".catalog"})
    return [place] if is_version2 or _record_files(place) else []


TUBS = log_format("tubs: manifest.json and catalog_0.catalog, or record_N.json files", _tubs, _rows)
