"""The work of `vection track`: reading the given points, and writing their tracks as a table or a video."""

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

DEFAULT_CORNERS = 200
"""How many corners are kept in view when the user gives no points."""
_REPLENISH_EVERY_FRAMES = 5
"""How often new corners replace those that were lost."""
_CORNER_QUALITY = 0.01
"""A corner must be at least this fraction as strong as the frame's best."""
_CORNER_SPACING_DIVISOR = 3
"""Corners may be this many times closer together than on an even grid."""
_MIN_CORNER_SPACING_PX = 3
"""Closer corners would be the same feature."""

_TRAIL_FRAMES = 12
"""The length of the trail that is drawn behind a point."""
_FRAME_PX_PER_LINE_PX = 640
"""A trail is a pixel thick for each so many pixels of the frame's longer side."""
_SUBPIXEL_BITS = 4
"""OpenCV draws at fixed-point coordinates with this many bits after the point."""
_HUES = np.arange(16, dtype=np.uint8)[:, None] * 7 % 16 * 16
"""Sixteen hues from 0 to 255, in an order that puts consecutive ones far apart."""
_COLOURS = cv2.applyColorMap(_HUES, cv2.COLORMAP_HSV)[:, 0].tolist()


class Sighting(NamedTuple):
    """The tracked points in one frame.

    Attributes:
        place: the frame's index in its clip.
        time: when a video shows it, in seconds.
        frame: [height, width, 3] RGB uint8.
        numbers: [N], which points these are.
        points: [N, 2], their (x, y).
        visible: [N] bool.
    """

    place: int
    time: Fraction
    frame: np.ndarray
    numbers: np.ndarray
    points: np.ndarray
    visible: np.ndarray


class Seeds(NamedTuple):
    """The points, regions or number of corners with which tracking starts.

    Attributes:
        points: [N, 3]: the index of each point's first frame among the chosen frames, its x and its y.
        box, mask: as for `Tracker.add`.
        corners: how many corners to keep in view, or 0 to find none.
    """

    points: np.ndarray
    box: list[float] | None
    mask: np.ndarray | None
    corners: int


def track_file(
    model: Model, source: Path, target: Path, seeds: Seeds, chosen: Selection, pairing: Pairing
) -> None:
    """Track `seeds` through the chosen frames of the clip `source`, and write a `.csv` or `.mp4` file."""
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
    """Read the points that the user gave in a table and on the command line, as `Seeds.points`.

    Args:
        table: a file with the columns x, y and perhaps frame.
        typed: an `X,Y` for each further point, which starts in the first frame.
        chosen: the frames that will be tracked.
    """
    points = []
    if table:
        _refuse_huge_table(table)
        rows = read_table(table, "xy", optional=["frame"])
        if not rows:
            raise VectionError(f"{table} has no point below its header")
        for line, row in rows:
            where = f"{table}, line {line}"
            start = _start_index(where, row.get("frame", ""), chosen)
            points.append([start, _coordinate(where, row["x"]), _coordinate(where, row["y"])])
    points += [[0, *typed_numbers("--point", "X,Y", text)] for text in typed]
    return np.reshape(points, (-1, 3))


def _refuse_huge_table(table: Path) -> None:
    """Refuse a table with far too many points, without the time and memory that parsing it would take."""
    # Twice the limit leaves room for headers and totals. The exact count is checked after parsing.
    lines = (line[0] for line in re.finditer(r"[^\r\n]+", only_text(table, read_text(table))))
    rows = (line for line in lines if not line.startswith("#") and re.search(r"\d", line))
    if next(islice(rows, 2 * MAX_POINTS, None), None):
        raise VectionError(f"{table} has more than the {MAX_POINTS:,} points that can be tracked")


def typed_numbers(option: str, form: str, text: str) -> list[float]:
    """Parse the text of a command-line option into as many numbers as `form`, such as `X,Y`, names."""
    parts = re.split(r"\s*[,;\s]\s*", text.strip("()[] "))
    if len(parts) != len(form.split(",")):
        raise VectionError(f'{option} must be {form} in pixels, not "{text}"')
    return [_coordinate(option, part) for part in parts]


def _start_index(where: str, text: str, chosen: Selection) -> int:
    """Convert a table's frame number to an index among the chosen frames. An empty cell means the first."""
    whole = re.fullmatch(r"(\d{1,7})([.,]00?)?", text or str(chosen.start))
    if not whole:
        raise VectionError(f'{where}: "{text}" is not the number of a frame, such as 0 or 1200')
    frame = int(whole[1])
    chosen_frames = range(sys.maxsize)[slice(*chosen.bounds)]
    if frame not in chosen_frames:
        raise VectionError(f"{where}: --frames and --stride leave out frame {frame}")
    return chosen_frames.index(frame)


def _coordinate(where: str, text: str) -> float:
    """Parse a number of pixels, which may have a decimal comma. `where` begins any error message."""
    if re.fullmatch(r"[1-9]\d?,\d{3}", text):
        raise VectionError(
            f'{where}: the comma in "{text}" may mark thousands or decimals. Leave it out, or use a point.'
        )
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise VectionError(f'{where}: "{text}" is not a number of pixels') from None


def _sightings(model: Model, pairs: Pairs, seeds: Seeds) -> Iterator[Sighting]:
    """Track the user's starting points through a clip, and yield where they are in each frame."""

    def sighting(place: int, time: Fraction, frame: np.ndarray) -> Sighting:
        """Return the tracked points in one frame, after adding new corners to track at regular intervals."""
        if seeds.corners and tracker.index % _REPLENISH_EVERY_FRAMES == 0:
            tracker.forget_lost()
            tracker.add(_new_corners(frame, tracker, seeds.corners))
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
        latest = pair.place + pairs.chosen.stride
        yield sighting(latest, pair.time + pair.duration, second)
    if not tracker.started.all():
        raise VectionError(f"a point starts after the clip's last frame, which is {latest}")
    tracker.cuts.warn()
    say(f"Followed {counted(tracker.added, 'point')}, {tracker.visible.sum():,} visible at the end")


def _new_corners(frame: np.ndarray, tracker: Tracker, wanted: int) -> np.ndarray:
    """Find Shi and Tomasi's corners away from the visible points, enough to bring those up to `wanted`."""
    missing = wanted - tracker.visible.sum()
    if missing <= 0:
        return np.empty((0, 2))
    free = np.full(frame.shape[:2], 255, np.uint8)
    spacing = max(_MIN_CORNER_SPACING_PX, round(np.sqrt(free.size / wanted) / _CORNER_SPACING_DIVISOR))
    for point in tracker.points[tracker.visible]:
        cv2.circle(free, point.round().astype(int), spacing, 0, cv2.FILLED)
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    found = cv2.goodFeaturesToTrack(grey, missing, _CORNER_QUALITY, spacing, mask=free)
    return np.empty((0, 2)) if found is None else found


def _write_table(path: Path, sightings: Iterable[Sighting]) -> None:
    """Write a CSV file with a row for each point in each frame."""
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["frame", "point", "x", "y", "visible"])
        for one in sightings:
            for number, (x, y), visible in zip(one.numbers, one.points, one.visible, strict=True):
                table.writerow([one.place, number, f"{x:.2f}", f"{y:.2f}", int(visible)])


def drawn(sightings: Iterable[Sighting]) -> Iterator[tuple[Fraction, np.ndarray]]:
    """Yield each frame's time, and a copy of the frame with a dot and a trail for each visible point."""
    trails: dict[int, deque[np.ndarray]] = {}
    for one in sightings:
        picture = one.frame.copy()
        thickness = max(1, round(max(one.frame.shape) / _FRAME_PX_PER_LINE_PX))
        radius = (thickness + 1) << _SUBPIXEL_BITS
        # A point that is hidden loses its trail.
        trails = {
            number: trails.get(number, deque(maxlen=_TRAIL_FRAMES)) for number in one.numbers[one.visible]
        }
        places = (one.points[one.visible] * 2**_SUBPIXEL_BITS).round().astype(np.int32)
        for (number, trail), place in zip(trails.items(), places, strict=True):
            trail.append(place)
            colour = _COLOURS[number % len(_COLOURS)]
            cv2.polylines(picture, [np.array(trail)], False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
            cv2.circle(picture, place, radius, colour, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)
        yield one.time, picture
