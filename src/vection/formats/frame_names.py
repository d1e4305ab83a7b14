"""What the names of a folder's images say: which are one sequence, in what order, and where it has gaps.

A name is words and numbers. Names with the same words are compared number by number: one number says
when, and the others say which clip or which camera.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from string import ascii_lowercase
from typing import NamedTuple, TypeVar

from vection.core.choice import Choice
from vection.core.console import some, warn
from vection.formats.timestamps import Timestamp, timestamps

T = TypeVar("T")

_ANYWHERE = (
    "before/after pre/post prev/next prev/curr prev/cur previous/next previous/current current/next "
    "ref/def reference/deformed"
)
_AT_THE_END = "first/second start/end old/new source/target src/dst src/tgt " + "/".join(ascii_lowercase)
_MARKS = [
    (re.compile(rf"(?<![a-z])(?:{words.replace('/', '|')}){ending}"), words.split("/"))
    for listed, ending in ((_ANYWHERE, "(?![a-z])"), (_AT_THE_END, "$"))
    for words in listed.split()
]
"""Words that give the order of a shot's frames. At the start of a name, the latter would name clips."""
_CAMERA = r"(?<![a-z])(?:cam|camera|view|sensor|ch|channel|c|z)"
_SIDE = r"(?<![a-z])(?:left|right|l|r|cent(?:er|re)|front|rear|back|top|bottom)(?![a-z])"
_CAMERA_WORDS = re.compile(rf"{_CAMERA}(?:[-_ ]?[a-z])?(?![a-z])|{_SIDE}")
_TIME = "\0"  # Stands for a timestamp in a name.
_TIME_WORDS = {"f", "fr", "frame", "t", "time", "step", "i", "im", "img", "image"}
"""After one of these words, nobody would doubt that a number counts frames."""
_DAY_AND_MONTH = re.compile(r"(?<!\d)(?:\d\d?[-_. ]\d\d?[-_. ]|\d{4})(?:19|20)\d\d")
"""A date with the year last, which may have its day or its month first."""
_MIN_WRAPPING_DIGITS = 3
"""A shorter number is more often a clip's or a camera's than a counter that wraps around."""
_MAX_STEP_AT_WRAP = 10
"""In frames. A counter has wrapped only if at most this many separate its highest value from its lowest."""


class Pairing(Choice):
    """How to pair a folder's frames, where their names can be read in more than one way."""

    AUTO = "auto"
    SEQUENCE = "sequence"
    CAMERA = "camera"
    PAIRS = "pairs"


@dataclass(frozen=True)
class FrameSequence:
    """
    Attributes:
        rule: how it was recognised, such as `by camera`.
        gaps: the indices of the frames after which some are missing.
        recording: the first frame of the first camera that filmed the same thing, if there are several.
    """

    frames: list[Path]
    rule: str
    gaps: list[int] = field(default_factory=list)
    recording: Path | None = None

    def runs(self) -> list[list[Path]]:
        """The stretches between the gaps."""
        starts = [0, *(gap + 1 for gap in self.gaps), len(self.frames)]
        return [self.frames[start:end] for start, end in pairwise(starts)]


class _Number(NamedTuple):
    value: Fraction | int
    digits: str
    resolution: Fraction | int = 0  # In seconds, for a time.


@dataclass(frozen=True)
class _Name:
    """`numbers[n]` stands between `words[n]` and `words[n + 1]`. `repeat` is the 1 of `IMG_0800 (1)`."""

    path: Path
    words: tuple[str, ...]
    numbers: tuple[_Number, ...]
    repeat: int

    def values(self, columns: Iterable[int]) -> tuple[Fraction | int, ...]:
        return tuple(self.numbers[column].value for column in columns)

    def with_value(self, column: int, value: Fraction | int) -> "_Name":
        """Return a copy in which one number has another value."""
        numbers = list(self.numbers)
        numbers[column] = numbers[column]._replace(value=value)
        return replace(self, numbers=tuple(numbers))


def find_sequences(frames: list[Path], pairing: Pairing = Pairing.AUTO) -> list[FrameSequence]:
    """Sort a folder's images, given in natural order, into sequences. A stray image is one by itself."""
    sequences = _find_sequences(frames, pairing)
    _warn_if_dates_are_ambiguous(frames)
    return sequences


def _warn_if_dates_are_ambiguous(frames: list[Path]) -> None:
    """Warn if dates such as 01-02-2024 put the frames in one order day first, and in another month first."""
    dated = [frame for frame in frames if _DAY_AND_MONTH.search(frame.stem)]
    stems = [frame.stem.lower() for frame in dated]
    orders = []
    for other_reading in (False, True):
        times = zip(timestamps(stems, other_reading), dated, strict=True)
        orders.append([frame for _, frame in sorted((time.seconds, frame) for time, frame in times if time)])
    if orders[0] != orders[1]:
        warn(
            f"the dates in {dated[0].parent} may have the day or the month first, and the order of the "
            f"frames depends on which. They were read as {some([frame.name for frame in orders[0]], 4)}. "
            "If that is wrong, rename them with the year first, as in 2024-01-31."
        )


def _find_sequences(frames: list[Path], pairing: Pairing) -> list[FrameSequence]:
    """Do the sorting for `find_sequences`, trying each kind of name in turn."""
    if pairing is Pairing.SEQUENCE:
        return [FrameSequence(_in_order(_parse(frames)), "in name order")]
    if len({frame.stem for frame in frames}) < len(frames):  # The same frames in two formats.
        kinds = _grouped(frames, lambda frame: frame.suffix)
        return [sequence for kind in kinds for sequence in _find_sequences(kind, pairing)]
    shots = [] if pairing is Pairing.CAMERA else _marked_shots(frames)
    marked = {frame for shot in shots for frame in shot}
    names = _parse([frame for frame in frames if frame not in marked])
    if pairing is Pairing.PAIRS:
        shots, names = shots + _twos(names), []
    found = [FrameSequence(shot, "in pairs" if len(shot) <= 2 else "in bursts") for shot in shots]
    alike = _grouped(names, lambda name: name.words)
    if 2 * sum(len(group) for group in alike if len(group) > 1) < len(names) and not shots:
        return [FrameSequence(_in_order(names), "in name order")]  # They have no counter.
    return found + _by_number(alike, pairing)


def frame_times(frames: list[Path]) -> list[Fraction | int] | None:
    """When each of one camera's frames was taken, in its names' own unit; None if they only count."""
    names = _parse(frames)
    if len({name.words for name in names}) != 1:
        return None
    columns = zip(*(name.numbers for name in _with_fractions(names)), strict=True)
    varying = [column for column in columns if column[0].resolution or len(set(column)) > 1]
    clocks = [column for column in varying if column[0].resolution] or varying
    times = [number.value for number in clocks[0]] if len(clocks) == 1 else []
    return times if times and (clocks[0][0].resolution or not _counts(times)) else None


def other_pairing(sequences: list[FrameSequence]) -> Pairing | None:
    """The other way to read a folder whose names form a grid, if no word in them rules it out."""
    lengths = [len(one.frames) for one in sequences if len(one.frames) > 1 and not one.recording]
    if len(lengths) < 2 or len(set(lengths)) > 1:
        return None
    return Pairing.CAMERA if len(lengths) >= lengths[0] else Pairing.PAIRS if len(lengths) == 2 else None


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _marked_shots(frames: list[Path]) -> list[list[Path]]:
    """Frames whose names differ only in `before` and `after`, or in a last letter: `a`, `b`, `c`..."""
    stems = {frame: re.sub(r"(?<=[a-z])(?=[A-Z])", "_", frame.stem).lower() for frame in frames}
    for pattern, order in _MARKS:
        shots: dict[tuple[str, str], dict[str, Path]] = defaultdict(dict)
        for frame, stem in stems.items():
            if (mark := pattern.search(stem)) and not re.search(f"{_CAMERA}[-_ ]?$", stem[: mark.start()]):
                shots[stem[: mark.start()], stem[mark.end() :]][mark[0]] = frame
        whole = sum(order[0] in shot and order[1] in shot for shot in shots.values())
        if whole and 2 * whole >= len(shots):
            return [[shot[mark] for mark in order if mark in shot] for shot in shots.values()]
    return []


def _twos(names: list[_Name]) -> list[list[Path]]:
    """Frames that share a number; failing that, the first and second, the third and fourth, and so on."""
    for column in range(min((len(name.numbers) for name in names), default=0)):
        shots = _grouped(names, lambda name, column=column: name.values([column]))  # type: ignore[misc]
        if median_low(map(len, shots)) == 2 == max(map(len, shots)):
            return [[name.path for name in shot] for shot in shots]
    frames = _in_order(names)
    return [frames[start : start + 2] for start in range(0, len(frames), 2)]


def _in_order(names: list[_Name]) -> list[Path]:
    """By their numbers if the names are alike, by their times if they all have one, or as they came."""
    if len({name.words for name in names}) == 1:
        columns = range(len(names[0].numbers))
        names = sorted(_unwrapped(names, columns), key=lambda name: (name.values(columns), name.repeat))
    elif all(any(number.resolution for number in name.numbers) for name in names):
        names = sorted(names, key=lambda name: [n.value for n in name.numbers if n.resolution])
    return [name.path for name in names]


def _unwrapped(names: list[_Name], columns: Iterable[int]) -> list[_Name]:
    """Let each counter in these columns count on where it wrapped, so that DSC_0001 follows DSC_9999."""
    for column in columns:
        wrapped = _values_after_wrap([name.numbers[column] for name in names])
        if wrapped:
            names = [name.with_value(column, wrapped[name.numbers[column].value]) for name in names]
    return names


def _values_after_wrap(numbers: list[_Number]) -> dict[Fraction | int, Fraction | int]:
    """Map a counter's values to ones that keep rising, if it wrapped; otherwise return nothing.

    It wrapped if its values have a fixed number of digits, lie at both ends of their range, and leave most
    of the range between them unused.
    """
    digits = len(numbers[0].digits)
    is_counter = all(len(number.digits) == digits and isinstance(number.value, int) for number in numbers)
    if not is_counter or digits < _MIN_WRAPPING_DIGITS:
        return {}
    values = sorted({number.value for number in numbers})
    # Cameras go on from 9999 with 0001, and most other programs with 0000.
    period = 10**digits - (values[0] != 0)
    if values[0] + period - values[-1] > _MAX_STEP_AT_WRAP:
        return {}
    last_low, first_high = max(pairwise(values), key=lambda step: step[1] - step[0])
    rising = {value: value + period if value <= last_low else value for value in values}
    return rising if 2 * (first_high - last_low) > period and _counts(rising.values()) else {}


def _parse(frames: list[Path]) -> list[_Name]:
    stems = [frame.stem.lower().removesuffix("_cover") for frame in frames]  # A burst's chosen frame.
    known, times = set(stems), timestamps(stems)
    number = r"\d+" if _dots_precede_counters(stems) else r"\d+(?:\.\d+)?"
    names = []
    for frame, stem, time in zip(frames, stems, times, strict=True):
        # A camera that takes two pictures in a second tells the later one apart in one of these ways.
        again = re.fullmatch(rf"(.+?)(?: ?\(|~{'|[-_]' if time else ''})(\d{{1,3}})\)?", stem)
        bare, repeat = (again[1], int(again[2]) + 1) if again and again[1] in known else (stem, 0)
        parts = re.split(
            f"({number}|{_TIME})", bare[: time.start] + _TIME + bare[time.end :] if time else bare
        )
        numbers = tuple(_number(text, time) for text in parts[1::2])
        names.append(_Name(frame, tuple(parts[::2]), numbers, repeat))
    return names


def _number(text: str, time: Timestamp | None) -> _Number:
    if time and text == _TIME:
        return _Number(time.seconds, "", time.resolution)
    whole, _, part = text.partition(".")
    value = Fraction(text) if part else int(text)
    if len(whole) in (10, 13, 16, 19) and whole[0] == "1":  # Since 1970, in seconds to nanoseconds.
        unit = Fraction(1, 10 ** (len(whole) - 10))
        return _Number(value * unit, text, unit / 10 ** len(part))
    return _Number(value, text)


def _dots_precede_counters(stems: list[str]) -> bool:
    """Whether names are like a renderer's `shot2.0001`, and not seconds like `2.033`."""
    parts = [match[1] for stem in stems if (match := re.search(r"\d\.(\d+)\D*$", stem))]
    widths = set(map(len, parts))
    return _counts(map(int, parts)) and (min(widths) >= 3 or (len(widths) > 1 and "10" in parts))


def _counts(values: Iterable[Fraction | int]) -> bool:
    """Whether these are mostly consecutive integers."""
    steps = [after - before for before, after in pairwise(sorted(set(values)))]
    return 2 * steps.count(1) > len(steps)


def _by_number(alike: list[list[_Name]], pairing: Pairing) -> list[FrameSequence]:
    filmed: dict[Hashable, list[FrameSequence]] = defaultdict(list)
    for names in map(_with_fractions, alike):
        cameras, labels, moments = _roles(names, pairing)
        words = tuple(_CAMERA_WORDS.sub("", word) for word in names[0].words)
        clips = _grouped(names, lambda name, which=(*labels, *cameras): name.values(which))  # type: ignore[misc]
        if len(labels) + len(moments) > 1:
            _warn_if_time_is_ambiguous(clips, labels, moments)
        for clip in clips:
            filmed[words, clip[0].values(labels)].append(_sequence(clip, moments))
    if pairing is Pairing.CAMERA:
        filmed = {None: [sequence for views in filmed.values() for sequence in views]}
    return [
        replace(view, rule="by camera", recording=views[0].frames[0]) if len(views) > 1 else view
        for views in filmed.values()
        for view in views
    ]


def _warn_if_time_is_ambiguous(clips: list[list[_Name]], labels: list[int], moments: list[int]) -> None:
    """Warn if the last of two varying numbers was taken as the time, and its name does not confirm that.

    Args:
        clips: the names in each clip, as they were grouped.
        labels: the columns of the numbers that were taken to say which clip.
        moments: the columns of those that were taken to say when.
    """
    longest = max(clips, key=len)
    example = longest[0]
    if len(longest) < 2 or any(example.numbers[column].resolution for column in (*labels, *moments)):
        return
    if not labels and any(len({name.numbers[n].value for name in longest}) == len(longest) for n in moments):
        return  # One of the numbers is different in every name, so it gives the order.
    words = re.findall(r"[^\W\d_]+", example.words[moments[-1]])
    # With no word before the last number, few long clips are what one expects, and so are many pairs.
    is_doubtful = words[-1] not in _TIME_WORDS if words else len(clips) >= len(longest) > 2
    if is_doubtful:
        warn(
            f"two numbers vary in names like {example.path}, and either may be the time. The last was "
            f"taken, so {longest[1].path.name} follows it. If that is wrong, give each clip a folder of its "
            "own. For flow, the pairing `camera` takes the number with the most values as the time."
        )


def _with_fractions(names: list[_Name]) -> list[_Name]:
    """Join seconds with the milliseconds or nanoseconds that follow them as a number of their own."""
    for column in range(1, len(names[0].numbers)):
        parts = [name.numbers[column] for name in names]
        width = max(len(part.digits) for part in parts)
        timed = names[0].numbers[column - 1].resolution == 1 and width >= 2
        if (
            names[0].words[column] in ("_", "-", " ", "s", "s_")
            and (timed or width == 9)
            and len({part.value for part in parts}) > 1
            and not _counts(part.value for part in parts)
        ):
            tick, joined = Fraction(1, 10**width), []
            for name, part in zip(names, parts, strict=True):
                time = _Number(name.numbers[column - 1].value + part.value * tick, "", tick)
                numbers = (*name.numbers[: column - 1], time, _Number(0, ""), *name.numbers[column + 1 :])
                joined.append(replace(name, numbers=numbers))
            return joined
    return names


def _roles(names: list[_Name], pairing: Pairing) -> tuple[list[int], list[int], list[int]]:
    """Which of the numbers that vary say which camera, which say which clip, and which say when."""
    first = names[0]
    distinct = {n: len({name.numbers[n].value for name in names}) for n in range(len(first.numbers))}
    free = [column for column, count in distinct.items() if count > 1]
    if len(free) < 2:
        return [], [], free
    if pairing is Pairing.CAMERA:
        when = max(free, key=lambda column: (distinct[column], len(first.numbers[column].digits)))
        return [column for column in free if column != when], [], [when]

    def is_camera(column: int) -> bool:
        word = re.search(f"{_CAMERA}([-_ ]?)$", first.words[column])
        fewer = any(distinct[column] <= distinct[other] for other in free if other != column)
        return word is not None and 0 < len(first.numbers[column].digits) <= 2 and (fewer or not word[1])

    cameras: list[int] = [column for column in free if is_camera(column)][: len(free) - 1]
    labels: list[int] = []
    free = [column for column in free if column not in cameras]
    for column in sorted(free, key=lambda column: not first.numbers[column].resolution):
        others, resolution = [other for other in free if other != column], first.numbers[column].resolution
        clips = Counter(name.values([*cameras, *labels, column]) for name in names)
        if not others or 2 * len(clips) > len(names):
            continue
        if resolution:
            times = sorted({name.numbers[column].value for name in names})
            if resolution < 1 and max(clips.values()) < len(times):  # No camera takes two at one instant.
                return cameras + others, labels, [column]
            counts_on = len({name.values(others) for name in names}) == len(names)
            if counts_on or median_low(b - a for a, b in pairwise(times)) <= 1:
                continue  # It is each frame's own time, and not that of its clip's start.
        elif column == free[-1]:
            continue
        labels, free = [*labels, column], others
    return cameras, labels, free


def _sequence(names: list[_Name], moments: list[int]) -> FrameSequence:
    def is_counter(column: int) -> bool:
        values = [name.numbers[column].value for name in names]
        return not names[0].numbers[column].resolution and len(set(values)) == len(values) and _counts(values)

    names = _unwrapped(names, moments)
    moments = sorted(moments, key=lambda column: not is_counter(column))
    names = sorted(names, key=lambda name: (name.values(moments), name.repeat))
    clock = [name.numbers[moments[0]] for name in names] if moments else []
    timed = any(number.resolution or "." in number.digits for number in clock)
    rule = "by time" if timed else "by number"
    return FrameSequence([name.path for name in names], rule, _gaps(clock) if clock else [])


def _gaps(clock: list[_Number]) -> list[int]:
    """Where the step from one frame to the next is well above the usual one."""
    values = [number.value for number in clock]
    gaps = _long_steps(values, min(number.resolution for number in clock))
    if gaps and all(re.fullmatch(r"[0-2]\d[0-5]\d[0-5]\d", number.digits) for number in clock):
        seconds = [3600 * (value // 10000) + 60 * (value // 100 % 100) + value % 100 for value in values]
        return sorted(set(gaps) & set(_long_steps(list(seconds), 0)))  # 120100 may follow 120059.
    return gaps


def _long_steps(values: list[Fraction | int], rounding: Fraction | int) -> list[int]:
    steps = [float(after - before) for before, after in pairwise(values)]
    moving = [step for step in steps if step]
    usual = median_low(moving or [0])
    regular = 2 * sum(abs(step - usual) <= usual / 4 for step in moving) >= len(moving)
    longest = usual * (1.5 if regular else 5) + rounding  # Among chosen key frames, only a pause counts.
    return [index for index, step in enumerate(steps) if step > longest]
