"""What all driving logs share: finding them, checking their numbers, and leaving out what is unusable."""

import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from vection.core.console import VectionError, some, track, warn
from vection.core.overlapping import overlapped
from vection.core.tasks import DRIVING, Row
from vection.data.dataset_format import Context, DatasetFormat
from vection.data.driving.datasets.image_paths import IMAGE_FOLDERS, Logged, find_images
from vection.data.listings import mentions
from vection.formats.files import subfolders
from vection.formats.images import read_image
from vection.formats.text import plain

RANGES = {name: port.limits for name, port in (DRIVING.outputs | {"speed": DRIVING.inputs["speed"]}).items()}
"""The least and the greatest value of each control, and of the speed."""
OVERSHOOT = 0.25
"""A recorded value may pass its limit by this fraction. One that is further out must be in other units."""
NOISE = 0.05
"""A value that passes its limit by no more than this is clipped without a warning."""
MAX_DEPTH = 3
"""Logs are sought down to this many folders below the dataset's root."""
PREDICTED = ("frame", *(column for name in DRIVING.outputs for column in (name, f"recorded_{name}")))
"""The first columns of the table that `vection predict` writes."""
_UNKNOWN = {"", "-", "nan", "-nan", "null", "none", "na", "n/a", "#n/a"}


class LeftOut(NamedTuple):
    """A part of a log that cannot be used.

    Attributes:
        why: the reason, worded to follow "left out as". One warning lists all places with the same reason.
        place: the file, and the line or frame.
    """

    why: str
    place: str


Entry = Row | LeftOut


def log_format(
    expects: str, logs_in: Callable[[Path], list[Path]], read: Callable[[Path, Context], Iterable[Entry]]
) -> DatasetFormat:
    """Make a dataset format for a folder of driving logs of one kind. Each log becomes one scene.

    Args:
        expects: describes the format's files, for error messages.
        logs_in: lists the logs directly in a folder; or the file itself, if it is given a log.
        read: yields a log's rows. A row's `image` is either a `Logged` path, which need not exist, or a
            file that `read` has already checked.
    """

    def logs(root: Path) -> Iterator[Path]:
        return (log for place in _places(root) for log in logs_in(place) if not is_predicted(log))

    def samples(root: Path, context: Context) -> list[Row]:
        rows = _with_images(root, _usable_rows(root, logs(root), lambda log: read(log, context)))
        _warn_of_changes(root, rows)
        return [row | clipped({name: row[name] for name in RANGES if name in row}) for row in rows]

    return DatasetFormat(expects, lambda root: next(logs(root), None) is not None, samples)


def _usable_rows(root: Path, logs: Iterable[Path], read: Callable[[Path], Iterable[Entry]]) -> list[Row]:
    """Gather the rows of all logs, each with its scene and time, and warn of what was left out."""
    rows: list[Row] = []
    left_out = defaultdict(list)
    for log in logs:
        name = root.name if log == root else Path(os.path.relpath(log, root)).as_posix()
        entries = list(read(log)) or [LeftOut("empty, with no records", str(log))]
        for time, entry in enumerate(entries):
            if isinstance(entry, LeftOut):
                left_out[entry.why].append(entry.place)
            else:
                rows.append({"scene": name, "time": time} | entry | {"id": f"{name}:{entry['id']}"})
    faults = [f"{why} ({len(places):,}): {some(places)}" for why, places in left_out.items()]
    if not rows:
        raise VectionError(f"{root} has no usable samples. Left out as {'; '.join(faults)}")
    for fault in faults:
        warn(f"left out as {fault}")
    return rows


def is_predicted(log: Path) -> bool:
    """Tell whether a file is a table of a policy's own predictions, which must never be trained on."""
    return log.suffix.lower() == ".csv" and log.is_file() and mentions(log, plain("".join(PREDICTED)))


def _places(root: Path, depth: int = MAX_DEPTH) -> Iterator[Path]:
    """Yield `root` and the folders up to `depth` levels below it, other than folders of images."""
    yield root
    for folder in subfolders(root) if depth else []:
        if folder.name not in IMAGE_FOLDERS:
            yield from _places(folder, depth - 1)


def _with_images(root: Path, rows: list[Row]) -> list[Row]:
    """Locate each row's image, and drop with a warning the rows whose image is missing or unreadable.

    A recorder that loses power leaves empty and half-written images.
    """
    paths = find_images(row["image"] for row in rows if isinstance(row["image"], Logged))
    files = list(dict.fromkeys(paths.values()))
    missing = [path for path in files if not os.path.isfile(path)]
    damaged = _unreadable([path for path in files if os.path.isfile(path)])
    faults = []
    if missing:
        names = some([path.name for path in missing])
        faults.append(f"{len(missing):,} of {len(files):,} images are missing: {names}.")
    if damaged:
        names = some([path.name for path in damaged])
        cause = next(iter(damaged.values())).rstrip(".")
        faults.append(f"{len(damaged):,} of {len(files):,} images cannot be read: {names}. {cause}.")
    lost = {*missing, *damaged}
    located = (row | {"image": paths.get(row["image"], row["image"])} for row in rows)
    kept = [row for row in located if row["image"] not in lost]
    if not kept:
        advice = " They belong beside the log, or in IMG or images there." if missing else ""
        raise VectionError(f"{root}: {' '.join(faults)}{advice}")
    for fault in faults:
        warn(f"{root}: {fault} Their lines are left out.")
    return kept


def _unreadable(paths: list[Path]) -> dict[Path, str]:
    """Try to decode each image, and return the error message of each that fails."""

    def fault(path: Path) -> str:
        try:
            read_image(path)
        except VectionError as error:
            return str(error) if path.stat().st_size else f"{path} is empty"
        return ""

    faults = track(overlapped(fault, paths), "Checking images", len(paths))
    return {path: why for path, why in zip(paths, faults, strict=True) if why}


def _warn_of_changes(root: Path, rows: list[Row]) -> None:
    """Warn of the values that are not used as they were logged: those that are clipped, and missing ones."""
    for name, (low, high) in RANGES.items():
        values = [row[name] for row in rows if name in row]
        over = sum(not low - NOISE <= value <= high + NOISE for value in values)
        if over:
            warn(f"{root}: {name} is clipped to {low} to {high} in {over:,} of {len(rows):,} samples")
        if 0 < len(values) < len(rows):
            effect = "the policy is given 0" if name == "speed" else "it is not learnt"
            count = f"{len(rows) - len(values):,} of {len(rows):,}"
            warn(f"{root}: {count} samples have no {name}, so {effect} there")


def numbers(where: str, cells: Mapping[str, object]) -> dict[str, float]:
    """Parse a line's cells as finite numbers, which may have a decimal comma.

    Cells that are blank, or say "NaN" or the like, are omitted. Other text is an error that names `where`.
    """
    found = {}
    for name, cell in cells.items():
        text = unicodedata.normalize("NFKC", str(cell)).strip()
        if text.lower() in _UNKNOWN:
            continue
        try:
            found[name] = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            found[name] = math.nan
        if not math.isfinite(found[name]):
            raise VectionError(f'{where}: {name} must be a number, not "{text[:40]}"')
    return found


def checked(where: str, values: dict[str, float]) -> dict[str, float]:
    """Return `values`, unless one is so far out of range that it must be in other units, such as degrees."""
    for name, value in values.items():
        low, high = RANGES[name]
        least = low * (1 + OVERSHOOT) if low else -NOISE
        if not least <= value <= high * (1 + OVERSHOOT):
            advice = "Rescale it"
            if name == "steer":
                advice = "If it is in degrees, divide it by the angle at full lock"
            raise VectionError(f"{where}: {name} must be from {low} to {high}, not {value:g}. {advice}.")
    return values


def clipped(values: dict[str, float]) -> dict[str, float]:
    """Clip each control, and the speed, to its range."""
    return {name: min(max(value, RANGES[name][0]), RANGES[name][1]) for name, value in values.items()}


def unlabelled(where: str) -> LeftOut:
    """Note that the line at `where` is left out because it has no steering value."""
    return LeftOut("having no steering value", where)


def with_side_cameras(row: Row, sides: dict[str, Logged], context: Context) -> list[Row]:
    """Return a driving log's row, and a copy for each side camera if `data.log.sideOffset` is set.

    The left camera sees what a car that is too far left would see, so its label steers further right.
    """
    offset = context.data.log.side_offset
    if offset is None:
        return [row]
    extra = [
        {"id": f"{row['id']}/{side}", "image": image, "derived": True}
        | clipped({"steer": row["steer"] + (offset if side == "left" else -offset)})
        for side, image in sides.items()
    ]
    return [row, *(row | changes for changes in extra)]
