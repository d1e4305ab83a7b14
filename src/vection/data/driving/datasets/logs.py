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
OVERSHOOT = 0.25
"""A recorder may pass a limit by this share. Anything further out is in other units."""
NOISE = 0.05
"""A value that passes a limit by no more than this is clipped without a word."""
PREDICTED = ("frame", *(column for name in DRIVING.outputs for column in (name, f"recorded_{name}")))
"""The first columns of the table that `vection predict` writes."""
_UNKNOWN = {"", "-", "nan", "-nan", "null", "none", "na", "n/a", "#n/a"}


class LeftOut(NamedTuple):
    """A part of a log that cannot be used. `why` heads the list of all such places."""

    why: str
    place: str


Entry = Row | LeftOut


def log_format(
    expects: str, logs_in: Callable[[Path], list[Path]], read: Callable[[Path, Context], Iterable[Entry]]
) -> DatasetFormat:
    """A format of any number of logs, each of which is one stretch of driving.

    Args:
        logs_in: the logs that a file is, or that a folder holds directly.
        read: a log's rows. An `image` is `Logged`, and need not exist; or a file that `read` has checked.
    """

    def logs(root: Path) -> Iterator[Path]:
        return (log for place in _places(root) for log in logs_in(place) if not is_predicted(log))

    def samples(root: Path, context: Context) -> list[Row]:
        rows: list[Row] = []
        left_out = defaultdict(list)
        for log in logs(root):
            name = root.name if log == root else Path(os.path.relpath(log, root)).as_posix()
            entries = list(read(log, context)) or [LeftOut("empty, with no records", str(log))]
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
        rows = _with_images(root, rows)
        _warn_of_changes(root, rows)
        return [row | clipped({name: row[name] for name in RANGES if name in row}) for row in rows]

    return DatasetFormat(expects, lambda root: next(logs(root), None) is not None, samples)


def is_predicted(log: Path) -> bool:
    """Whether it is a policy's own table, left beside a log. That must never be learnt from."""
    return log.suffix.lower() == ".csv" and log.is_file() and mentions(log, plain("".join(PREDICTED)))


def _places(root: Path, depth: int = 3) -> Iterator[Path]:
    yield root
    for folder in subfolders(root) if depth else []:
        if folder.name not in IMAGE_FOLDERS:
            yield from _places(folder, depth - 1)


def _with_images(root: Path, rows: list[Row]) -> list[Row]:
    """The rows whose images can be read. A recorder that loses power leaves empty and half-written ones."""
    paths = find_images(row["image"] for row in rows if isinstance(row["image"], Logged))
    files = list(dict.fromkeys(paths.values()))
    missing = [path for path in files if not os.path.isfile(path)]
    damaged = _unreadable([path for path in files if os.path.isfile(path)])
    faults = []
    if missing:
        names = some([path.name for path in missing])
        faults.append(f"{len(missing):,} of {len(files):,} images are missing: {names}.")
    if damaged:
        names, cause = some([path.name for path in damaged]), next(iter(damaged.values())).rstrip(".")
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
    """The images that cannot be decoded, and why."""

    def fault(path: Path) -> str:
        try:
            read_image(path)
        except VectionError as error:
            return str(error) if path.stat().st_size else f"{path} is empty"
        return ""

    faults = track(overlapped(fault, paths), "Checking images", len(paths))
    return {path: why for path, why in zip(paths, faults, strict=True) if why}


def _warn_of_changes(root: Path, rows: list[Row]) -> None:
    """Say which values are not used as they were logged."""
    for name, (low, high) in RANGES.items():
        values = [row[name] for row in rows if name in row]
        if over := sum(not low - NOISE <= value <= high + NOISE for value in values):
            warn(f"{root}: {name} is clipped to {low} to {high} in {over:,} of {len(rows):,} samples")
        if 0 < len(values) < len(rows):
            effect = "the policy is given 0" if name == "speed" else "it is not learnt"
            count = f"{len(rows) - len(values):,} of {len(rows):,}"
            warn(f"{root}: {count} samples have no {name}, so {effect} there")


def numbers(where: str, cells: Mapping[str, object]) -> dict[str, float]:
    """The cells as finite numbers, which may have a decimal comma. Blanks and the like of NaN are omitted."""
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
    """Refuse what is in other units, such as steering in degrees."""
    for name, value in values.items():
        low, high = RANGES[name]
        if not low * (1 + OVERSHOOT) - NOISE * (low == 0) <= value <= high * (1 + OVERSHOOT):
            advice = (
                "If it is in degrees, divide it by the angle at full lock"
                if name == "steer"
                else "Rescale it"
            )
            raise VectionError(f"{where}: {name} must be from {low} to {high}, not {value:g}. {advice}.")
    return values


def clipped(values: dict[str, float]) -> dict[str, float]:
    return {name: min(max(value, RANGES[name][0]), RANGES[name][1]) for name, value in values.items()}


def unlabelled(where: str) -> LeftOut:
    return LeftOut("having no steering value", where)


def with_side_cameras(row: Row, sides: dict[str, Logged], context: Context) -> list[Row]:
    """A camera to the left sees what a car too far left would, so its label steers further right."""
    offset = context.data.log.side_offset
    if offset is None:
        return [row]
    extra = [
        {"id": f"{row['id']}/{side}", "image": image, "derived": True}
        | clipped({"steer": row["steer"] + (offset if side == "left" else -offset)})
        for side, image in sides.items()
    ]
    return [row, *(row | changes for changes in extra)]
