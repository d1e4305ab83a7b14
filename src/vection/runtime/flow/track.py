"""`vection track`: points through a clip, as a table or as a video."""

import csv
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vection.core.console import VectionError, say, track
from vection.data.flow.datasets.clips import counted
from vection.formats import outputs
from vection.formats.bit_depth import SteadyScale
from vection.formats.frame_names import Pairing
from vection.formats.marks import mark_result
from vection.formats.tables import read_table
from vection.formats.text import only_text, read_text
from vection.formats.video import write_timed_video
from vection.runtime.flow.frames import only_clip
from vection.runtime.flow.pairs import Pairs
from vection.runtime.flow.seeds import MAX_POINTS
from vection.runtime.flow.tracking import Tracker, warn_of_crossed_gaps
from vection.runtime.model import Model
from vection.runtime.options import Selection

CORNERS = 200
REPLENISH = 5
"""Every this many frames, new corners replace those that were lost."""
TRAIL = 12
"""Frames."""
_SUBPIXEL = 4  # Bits, in OpenCV's drawing.
_HUES = np.arange(16, dtype=np.uint8)[:, None] * 7 % 16 * 16  # Far apart for consecutive numbers.
_COLOURS = cv2.applyColorMap(_HUES, cv2.COLORMAP_HSV)[:, 0].tolist()


class Sighting(NamedTuple):
    """The points in one frame: their `numbers`, [N]; `points`, [N, 2]; and `visible`, [N]."""

    place: int
    time: Fraction
    frame: np.ndarray
    numbers: np.ndarray
    points: np.ndarray
    visible: np.ndarray


class Seeds(NamedTuple):
    """Where tracks start.

    Attributes:
        points: [N, 3]: the index among the chosen frames, x and y.
        box, mask: as for `Tracker.add`.
        corners: how many to keep finding.
    """

    points: np.ndarray
    box: list[float] | None
    mask: np.ndarray | None
    corners: int


def track_file(
    model: Model, source: Path, target: Path, seeds: Seeds, chosen: Selection, pairing: Pairing
) -> None:
    suffix = target.suffix.lower()
    if suffix not in (".csv", ".mp4"):
        raise VectionError(f"{target} must end in .csv or .mp4")
    clip = only_clip(source, pairing, "--pairing", keep_gaps=False)
    warn_of_crossed_gaps(clip)
    pairs = Pairs([(Path(), replace(clip, gaps=frozenset()))], chosen=chosen, narrow=SteadyScale())
    with outputs.results(target, [model.path, clip.path, *clip.frames]) as draft:
        sightings = _sightings(model, pairs, seeds)
        if suffix == ".csv":
            _write_table(draft, sightings)
        else:
            write_timed_video(draft, drawn(sightings), pairs.rate)
            mark_result(draft)


def given_points(table: Path | None, typed: list[str], chosen: Selection) -> np.ndarray:
    """`Seeds.points`, from a table with the columns x, y and perhaps frame, and then from each `X,Y`."""
    if table:
        _refuse_huge_table(table)
    rows = read_table(table, "xy", optional=["frame"]) if table else []
    if table and not rows:
        raise VectionError(f"{table} has no point below its header")
    points = [
        [_start(where, row.get("frame", ""), chosen), *(_coordinate(where, row[axis]) for axis in "xy")]
        for line, row in rows
        for where in [f"{table}, line {line}"]
    ]
    return np.reshape(points + [[0, *typed_numbers("--point", "X,Y", text)] for text in typed], (-1, 3))


def _refuse_huge_table(table: Path) -> None:
    """Refuse a table with far too many points, without the time and memory that parsing it would take."""
    # Twice the limit leaves room for headers and totals. The exact count is checked after parsing.
    lines = (line[0] for line in re.finditer(r"[^\r\n]+", only_text(table, read_text(table))))
    rows = (line for line in lines if not line.startswith("#") and re.search(r"\d", line))
    if next(islice(rows, 2 * MAX_POINTS, None), None):
        raise VectionError(f"{table} has more than the {MAX_POINTS:,} points that can be tracked")


def typed_numbers(option: str, form: str, text: str) -> list[float]:
    if len(parts := re.split(r"\s*[,;\s]\s*", text.strip("()[] "))) != len(form.split(",")):
        raise VectionError(f'{option} must be {form} in pixels, not "{text}"')
    return [_coordinate(option, part) for part in parts]


def _start(where: str, text: str, chosen: Selection) -> int:
    if not (whole := re.fullmatch(r"(\d{1,7})([.,]00?)?", text or str(chosen.start))):
        raise VectionError(f'{where}: "{text}" is not the number of a frame, such as 0 or 1200')
    if (frame := int(whole[1])) not in (places := range(sys.maxsize)[slice(*chosen.bounds)]):
        raise VectionError(f"{where}: --frames and --stride leave out frame {frame}")
    return places.index(frame)


def _coordinate(where: str, text: str) -> float:
    if re.fullmatch(r"[1-9]\d?,\d{3}", text):
        raise VectionError(
            f'{where}: the comma in "{text}" may mark thousands or decimals. Leave it out, or use a point.'
        )
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise VectionError(f'{where}: "{text}" is not a number of pixels') from None


def _sightings(model: Model, pairs: Pairs, seeds: Seeds) -> Iterator[Sighting]:
    def sighting(place: int, time: Fraction, frame: np.ndarray) -> Sighting:
        if seeds.corners and tracker.index % REPLENISH == 0:
            tracker.forget_lost()
            tracker.add(_corners(frame, tracker, seeds.corners))
        found = (tracker.numbers, tracker.points, tracker.visible)
        return Sighting(place, time, frame, *(values[tracker.started] for values in found))

    flows = pairs.through(model, lambda pair, step: (pair, step.flow))
    for index, (pair, flow) in enumerate(track(flows, "Tracking", pairs.count or None)):
        first, second = pair.frames
        if index == 0:
            tracker = model.tracker(first)
            tracker.add(seeds.points, box=seeds.box, mask=seeds.mask)
            yield sighting(pair.place, pair.time, first)
        tracker.advance(second, flow, pair.clip.frame_name(pair.place))
        yield sighting(last := pair.place + pairs.chosen.stride, pair.time + pair.duration, second)
    if not tracker.started.all():
        raise VectionError(f"a point starts after the clip's last frame, which is {last}")
    tracker.cuts.warn()
    say(f"Followed {counted(tracker.added, 'point')}, {tracker.visible.sum():,} visible at the end")


def _corners(frame: np.ndarray, tracker: Tracker, wanted: int) -> np.ndarray:
    """Shi and Tomasi's corners, away from the visible points, to bring those up to `wanted`."""
    free = np.full(frame.shape[:2], 255, np.uint8)
    apart = max(3, round(np.sqrt(free.size / wanted) / 3))
    for point in tracker.points[tracker.visible]:
        cv2.circle(free, point.round().astype(int), apart, 0, cv2.FILLED)
    missing, grey = wanted - tracker.visible.sum(), cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    found = cv2.goodFeaturesToTrack(grey, missing, 0.01, apart, mask=free) if missing > 0 else None
    return np.empty((0, 2)) if found is None else found


def _write_table(path: Path, sightings: Iterable[Sighting]) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["frame", "point", "x", "y", "visible"])
        for one in sightings:
            rows = zip(one.numbers, one.points, one.visible, strict=True)
            table.writerows([one.place, n, f"{x:.2f}", f"{y:.2f}", int(seen)] for n, (x, y), seen in rows)


def drawn(sightings: Iterable[Sighting]) -> Iterator[tuple[Fraction, np.ndarray]]:
    """Each frame after its time, with a dot and a trail for each visible point."""
    trails: dict[int, deque[np.ndarray]] = {}
    for one in sightings:
        picture, size = one.frame.copy(), max(1, round(max(one.frame.shape) / 640))
        trails = {number: trails.get(number, deque(maxlen=TRAIL)) for number in one.numbers[one.visible]}
        places = (one.points[one.visible] * 2**_SUBPIXEL).round().astype(np.int32)
        for (number, trail), place in zip(trails.items(), places, strict=True):
            trail.append(place)
            colour = _COLOURS[number % len(_COLOURS)]
            cv2.polylines(picture, [np.array(trail)], False, colour, size, cv2.LINE_AA, _SUBPIXEL)
            cv2.circle(picture, place, (size + 1) << _SUBPIXEL, colour, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL)
        yield one.time, picture
