"""Sorting a folder's images into sequences by their names: which belong together, and in what order.

A name is split into words and numbers. Names with the same words are compared number by number. The nth
number of all such names is called a column. One column gives the time, and the others say which clip or
which camera a frame belongs to.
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

_ORDER_WORDS_ANYWHERE = (
    "before/after pre/post prev/next prev/curr prev/cur previous/next previous/current current/next "
    "ref/def reference/deformed"
)
"""Words that give the order of a pair's frames, wherever they stand in a name."""
_ORDER_WORDS_AT_THE_END = "first/second start/end old/new source/target src/dst src/tgt " + "/".join(
    ascii_lowercase
)
"""Words that do so only at the end of a name. At its start they would name clips."""
_ORDER_PATTERNS = [
    (re.compile(rf"(?<![a-z])(?:{words.replace('/', '|')}){ending}"), words.split("/"))
    for listed, ending in ((_ORDER_WORDS_ANYWHERE, "(?![a-z])"), (_ORDER_WORDS_AT_THE_END, "$"))
    for words in listed.split()
]
"""For each set of those words: a pattern that finds one, and the words in their order."""
_CAMERA = r"(?<![a-z])(?:cam|camera|view|sensor|ch|channel|c|z)"
_SIDE = r"(?<![a-z])(?:left|right|l|r|cent(?:er|re)|front|rear|back|top|bottom)(?![a-z])"
_CAMERA_WORDS = re.compile(rf"{_CAMERA}(?:[-_ ]?[a-z])?(?![a-z])|{_SIDE}")
_MAX_CAMERA_DIGITS = 2
_UNIX_TIME_DIGITS = (10, 13, 16, 19)
"""The lengths of a time since 1970 in seconds, milliseconds, microseconds and nanoseconds."""
_NANOSECOND_DIGITS = 9
_STEP_TOLERANCE = 0.25
"""Frames are regularly spaced if half of the steps are within this fraction of the usual step."""
_REGULAR_GAP_RATIO = 1.5
"""Among regular frames, a step this many times the usual one is a gap. One missing frame makes it 2."""
_IRREGULAR_GAP_RATIO = 5
"""Among irregular frames, such as chosen key frames, only a step this many times the usual one is a gap."""
_TIME_PLACEHOLDER = "\0"  # Stands for a timestamp while a name is split. No file name can hold it.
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
    """The frames of one clip, in order.

    Attributes:
        rule: how it was recognised, such as `by camera`.
        gaps: the indices of the frames after which some are missing.
        recording: if several cameras filmed the same thing, the first frame of the first camera.
    """

    frames: list[Path]
    rule: str
    gaps: list[int] = field(default_factory=list)
    recording: Path | None = None

    def runs(self) -> list[list[Path]]:
        """Split the frames at the gaps, into runs in which none is missing."""
        starts = [0, *(gap + 1 for gap in self.gaps), len(self.frames)]
        return [self.frames[start:end] for start, end in pairwise(starts)]


class _Number(NamedTuple):
    """One number in a frame's name.

    Attributes:
        value: the number, or the seconds that it stands for if it is a time.
        digits: the number as it is written. It is empty for a date or a time of day.
        resolution: for a time, the seconds that its last digit stands for. It is 0 for any other number.
    """

    value: Fraction | int
    digits: str
    resolution: Fraction | int = 0


@dataclass(frozen=True)
class _Name:
    """A frame's name, split into words and the numbers between them.

    Attributes:
        words: `numbers[n]` stands between `words[n]` and `words[n + 1]`. A word may be empty.
        repeat: 0, or one more than the number of a copy such as `IMG_0800 (1)`.
    """

    path: Path
    words: tuple[str, ...]
    numbers: tuple[_Number, ...]
    repeat: int

    def values(self, columns: Iterable[int]) -> tuple[Fraction | int, ...]:
        """Return the values of the numbers at the positions `columns` in this file name."""
        return tuple(self.numbers[column].value for column in columns)

    def with_value(self, column: int, value: Fraction | int) -> "_Name":
        """Return a copy of this parsed file name, with `value` as its number at position `column`."""
        numbers = list(self.numbers)
        numbers[column] = numbers[column]._replace(value=value)
        return replace(self, numbers=tuple(numbers))


def find_sequences(frames: list[Path], pairing: Pairing = Pairing.AUTO) -> list[FrameSequence]:
    """Group a folder's images, given in natural order, into sequences of frames by their file names.

    An image that belongs with no other is a sequence by itself.
    """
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
    """Group images into sequences by their file names: by words such as `before`, and then by numbers."""
    if pairing is Pairing.SEQUENCE:
        return [FrameSequence(_in_order(_parse(frames)), "in name order")]
    if len({frame.stem for frame in frames}) < len(frames):  # The same frames are there in two formats.
        formats = _grouped(frames, lambda frame: frame.suffix)
        return [sequence for group in formats for sequence in _find_sequences(group, pairing)]

    bursts = [] if pairing is Pairing.CAMERA else _bursts_by_words(frames)
    in_bursts = {frame for burst in bursts for frame in burst}
    names = _parse([frame for frame in frames if frame not in in_bursts])
    if pairing is Pairing.PAIRS:
        bursts += _twos(names)
        names = []
    found = [FrameSequence(burst, "in pairs" if len(burst) <= 2 else "in bursts") for burst in bursts]

    families = _grouped(names, lambda name: name.words)
    numbered = sum(len(family) for family in families if len(family) > 1)
    if 2 * numbered < len(names) and not bursts:  # Most names have no counter, as in apple, banana, cherry.
        return [FrameSequence(_in_order(names), "in name order")]
    return found + _sequences_by_number(families, pairing)


def frame_times(frames: list[Path]) -> list[Fraction | int] | None:
    """Return when each of one camera's frames was taken, or None if their names only count frames.

    The times are in seconds if the names hold dates or Unix times, and otherwise in the names' own unit.
    """
    names = _parse(frames)
    if len({name.words for name in names}) != 1:
        return None
    columns = zip(*(name.numbers for name in _with_fractions(names)), strict=True)
    varying = [column for column in columns if column[0].resolution or len(set(column)) > 1]
    clocks = [column for column in varying if column[0].resolution] or varying
    if len(clocks) != 1:
        return None
    [clock] = clocks
    times = [number.value for number in clock]
    return times if clock[0].resolution or not _is_consecutive(times) else None


def other_pairing(sequences: list[FrameSequence]) -> Pairing | None:
    """Suggest another way to group a folder's frames that would also fit their file names, or None.

    There is one if the names form a grid, such as `0_0` to `2_1`, and no word says which number is the
    camera.
    """
    lengths = [len(one.frames) for one in sequences if len(one.frames) > 1 and not one.recording]
    if len(lengths) < 2 or len(set(lengths)) > 1:
        return None
    if len(lengths) >= lengths[0]:
        return Pairing.CAMERA
    return Pairing.PAIRS if len(lengths) == 2 else None


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Group items by a key, keeping the order in which the groups and their items first appear."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _grouped_by_columns(names: list[_Name], columns: list[int]) -> list[list[_Name]]:
    """Group parsed file names that have equal numbers at the positions `columns`."""
    return _grouped(names, lambda name: name.values(columns))


def _bursts_by_words(frames: list[Path]) -> list[list[Path]]:
    """Group frames whose file names differ only in words like `before` and `after`, or in a last letter.

    A set of words is used only if at least half of its groups have both a first and a second frame.
    """
    # An underscore before each capital lets the patterns find the A of `frameA`.
    stems = {frame: re.sub(r"(?<=[a-z])(?=[A-Z])", "_", frame.stem).lower() for frame in frames}
    for pattern, order in _ORDER_PATTERNS:
        bursts: dict[tuple[str, str], dict[str, Path]] = defaultdict(dict)
        for frame, stem in stems.items():
            word = pattern.search(stem)
            if not word:
                continue
            before = stem[: word.start()]
            after = stem[word.end() :]
            if not re.search(f"{_CAMERA}[-_ ]?$", before):  # The letter in `cam_a` names a camera.
                bursts[before, after][word[0]] = frame
        complete = sum(order[0] in burst and order[1] in burst for burst in bursts.values())
        if complete and 2 * complete >= len(bursts):
            return [[burst[word] for word in order if word in burst] for burst in bursts.values()]
    return []


def _twos(names: list[_Name]) -> list[list[Path]]:
    """Pair up frames whose file names share a number, or else the 1st with the 2nd, the 3rd with the 4th."""
    for column in range(min((len(name.numbers) for name in names), default=0)):
        groups = _grouped_by_columns(names, [column])
        sizes = [len(group) for group in groups]
        if median_low(sizes) == 2 and max(sizes) == 2:
            return [[name.path for name in group] for group in groups]
    frames = _in_order(names)
    return [frames[start : start + 2] for start in range(0, len(frames), 2)]


def _in_order(names: list[_Name]) -> list[Path]:
    """Sort frames by the numbers in their file names, if the names are otherwise the same.

    Failing that, sort them by their timestamps if every name has one, or else keep their order.
    """
    if len({name.words for name in names}) == 1:
        columns = range(len(names[0].numbers))
        names = sorted(_unwrapped(names, columns), key=lambda name: (name.values(columns), name.repeat))
    elif all(any(number.resolution for number in name.numbers) for name in names):
        names = sorted(names, key=lambda name: [n.value for n in name.numbers if n.resolution])
    return [name.path for name in names]


def _unwrapped(names: list[_Name], columns: Iterable[int]) -> list[_Name]:
    """Undo the wrap-around of counters in file names, so that DSC_0001 sorts after DSC_9999."""
    for column in columns:
        wrapped = _values_after_wrap([name.numbers[column] for name in names])
        if wrapped:
            names = [name.with_value(column, wrapped[name.numbers[column].value]) for name in names]
    return names


def _values_after_wrap(numbers: list[_Number]) -> dict[Fraction | int, Fraction | int]:
    """Map the values of a frame counter that wrapped, as from 9999 to 0001, to ones that keep rising.

    The result is empty if the counter did not wrap.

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
    return rising if 2 * (first_high - last_low) > period and _is_consecutive(rising.values()) else {}


def _parse(frames: list[Path]) -> list[_Name]:
    """Split each frame's name into words and numbers. A date or a time of day becomes one number."""
    # Android adds `_COVER` to the name of the frame that it shows for a burst.
    stems = [frame.stem.lower().removesuffix("_cover") for frame in frames]
    all_stems = set(stems)
    number_pattern = r"\d+" if _dots_precede_counters(stems) else r"\d+(?:\.\d+)?"
    names = []
    for frame, stem, time in zip(frames, stems, timestamps(stems), strict=True):
        text, repeat = _without_copy_number(stem, all_stems, has_time=time is not None)
        if time:
            text = text[: time.start] + _TIME_PLACEHOLDER + text[time.end :]
        parts = re.split(f"({number_pattern}|{_TIME_PLACEHOLDER})", text)
        numbers = tuple(_to_number(part, time) for part in parts[1::2])
        names.append(_Name(frame, tuple(parts[::2]), numbers, repeat))
    return names


def _without_copy_number(stem: str, all_stems: set[str], has_time: bool) -> tuple[str, int]:
    """Remove the `(1)`, `~1` or `_1` that a camera adds to a file name that is already taken.

    Returns:
        The name without it, and one more than its number. A name that is no such copy comes back with 0.
    """
    openings = r" ?\(|~|[-_]" if has_time else r" ?\(|~"
    copy = re.fullmatch(rf"(.+?)(?:{openings})(\d{{1,3}})\)?", stem)
    if copy and copy[1] in all_stems:
        return copy[1], int(copy[2]) + 1
    return stem, 0


def _to_number(text: str, time: Timestamp | None) -> _Number:
    """Interpret one number in a file name: as a date or time, as a Unix time, or as a plain number."""
    if time and text == _TIME_PLACEHOLDER:
        return _Number(time.seconds, "", time.resolution)
    whole, _, decimals = text.partition(".")
    value = Fraction(text) if decimals else int(text)
    if len(whole) in _UNIX_TIME_DIGITS and whole[0] == "1":  # That covers the years 2001 to 2033.
        unit = Fraction(1, 10 ** (len(whole) - _UNIX_TIME_DIGITS[0]))
        return _Number(value * unit, text, unit / 10 ** len(decimals))
    return _Number(value, text)


def _dots_precede_counters(stems: list[str]) -> bool:
    """Tell whether a dot in these file names starts a counter (`shot2.0001`), and not decimals (`2.033`)."""
    matches = (re.search(r"\d\.(\d+)\D*$", stem) for stem in stems)
    endings = [match[1] for match in matches if match]
    if not _is_consecutive(map(int, endings)):
        return False
    widths = set(map(len, endings))
    is_zero_padded = min(widths) >= 3
    goes_from_9_to_10 = len(widths) > 1 and "10" in endings
    return is_zero_padded or goes_from_9_to_10


def _is_consecutive(values: Iterable[Fraction | int]) -> bool:
    """Tell whether values are mostly consecutive integers, as a frame counter's are."""
    steps = [after - before for before, after in pairwise(sorted(set(values)))]
    return 2 * steps.count(1) > len(steps)


def _sequences_by_number(families: list[list[_Name]], pairing: Pairing) -> list[FrameSequence]:
    """Split frames into clips by the numbers in their file names, and link clips that differ by camera.

    Args:
        families: the names, grouped by their words.
    """
    views_of_recording: dict[Hashable, list[FrameSequence]] = defaultdict(list)
    for names in map(_with_fractions, families):
        camera_columns, clip_columns, time_columns = _column_roles(names, pairing)
        words_without_camera = tuple(_CAMERA_WORDS.sub("", word) for word in names[0].words)
        clips = _grouped_by_columns(names, [*clip_columns, *camera_columns])
        if len(clip_columns) + len(time_columns) > 1:
            _warn_if_time_is_ambiguous(clips, clip_columns, time_columns)
        for clip in clips:
            recording = (words_without_camera, clip[0].values(clip_columns))
            views_of_recording[recording].append(_ordered_sequence(clip, time_columns))
    recordings = list(views_of_recording.values())
    if pairing is Pairing.CAMERA:
        recordings = [[view for views in recordings for view in views]]
    return [
        replace(view, rule="by camera", recording=views[0].frames[0]) if len(views) > 1 else view
        for views in recordings
        for view in views
    ]


def _warn_if_time_is_ambiguous(
    clips: list[list[_Name]], clip_columns: list[int], time_columns: list[int]
) -> None:
    """Warn if it is only a guess that the last of two varying numbers in frames' names gives the time.

    Args:
        clips: the names in each clip, as they were grouped.
        clip_columns: the columns of the numbers that were taken to say which clip.
        time_columns: the columns of those that were taken to say when.
    """
    longest = max(clips, key=len)
    example = longest[0]
    if len(longest) < 2 or any(
        example.numbers[column].resolution for column in (*clip_columns, *time_columns)
    ):
        return
    if not clip_columns and any(
        len({name.numbers[n].value for name in longest}) == len(longest) for n in time_columns
    ):
        return  # One of the numbers is different in every name, so it gives the order.
    words = re.findall(r"[^\W\d_]+", example.words[time_columns[-1]])
    # With no word before the last number, few long clips are what one expects, and so are many pairs.
    is_doubtful = words[-1] not in _TIME_WORDS if words else len(clips) >= len(longest) > 2
    if is_doubtful:
        warn(
            f"two numbers vary in names like {example.path}, and either may be the time. The last was "
            f"taken, so {longest[1].path.name} follows it. If that is wrong, give each clip a folder of its "
            "own. For flow, the pairing `camera` takes the number with the most values as the time."
        )


def _with_fractions(names: list[_Name]) -> list[_Name]:
    """Merge seconds and a separate number of milliseconds or nanoseconds in file names into one number."""
    example = names[0]
    for column in range(1, len(example.numbers)):
        parts = [name.numbers[column] for name in names]
        values = {part.value for part in parts}
        digits = max(len(part.digits) for part in parts)
        is_attached = example.words[column] in ("_", "-", " ", "s", "s_")
        follows_seconds = example.numbers[column - 1].resolution == 1 and digits >= 2
        may_be_fraction = is_attached and (follows_seconds or digits == _NANOSECOND_DIGITS)
        if may_be_fraction and len(values) > 1 and not _is_consecutive(values):
            return [_join_fraction(name, column, Fraction(1, 10**digits)) for name in names]
    return names


def _join_fraction(name: _Name, column: int, unit: Fraction) -> _Name:
    """Add a fraction of a second in a parsed file name to the whole seconds that come before it.

    The fraction is the number at position `column`, in units of `unit` seconds. It is replaced by 0.
    """
    numbers = list(name.numbers)
    numbers[column - 1] = _Number(numbers[column - 1].value + numbers[column].value * unit, "", unit)
    numbers[column] = _Number(0, "")
    return replace(name, numbers=tuple(numbers))


def _column_roles(names: list[_Name], pairing: Pairing) -> tuple[list[int], list[int], list[int]]:
    """Decide whether each number that varies among similar file names gives the camera, clip or time.

    Returns:
        The positions of the numbers that say which camera, which clip, and when.
    """
    example = names[0]
    value_counts = [len({name.numbers[n].value for name in names}) for n in range(len(example.numbers))]
    varying = [column for column, count in enumerate(value_counts) if count > 1]
    if len(varying) < 2:
        return [], [], varying
    if pairing is Pairing.CAMERA:
        time = max(varying, key=lambda column: (value_counts[column], len(example.numbers[column].digits)))
        return [column for column in varying if column != time], [], [time]

    def is_camera(column: int) -> bool:
        """Tell whether a number in the file names is a camera's: short, and after a word such as `cam`."""
        word = re.search(f"{_CAMERA}([-_ ]?)$", example.words[column])
        if word is None or not 0 < len(example.numbers[column].digits) <= _MAX_CAMERA_DIGITS:
            return False
        # `cam1` is surely a camera. `cam_1` may count frames, so it must not have the most values.
        has_few_values = any(value_counts[column] <= value_counts[n] for n in varying if n != column)
        return not word[1] or has_few_values

    # At least one column is left over for the time.
    cameras = [column for column in varying if is_camera(column)][: len(varying) - 1]
    return _split_clips_from_time(names, cameras, [column for column in varying if column not in cameras])


def _split_clips_from_time(
    names: list[_Name], cameras: list[int], undecided: list[int]
) -> tuple[list[int], list[int], list[int]]:
    """Decide which of the `undecided` numbers in frames' file names say which clip, and which say when.

    Timestamps are tried first as the clip's number, and then the other numbers from the left.

    Returns:
        The positions of the numbers that say which camera, which clip, and when.
    """
    example = names[0]
    clip_columns: list[int] = []
    for column in sorted(undecided, key=lambda column: not example.numbers[column].resolution):
        others = [other for other in undecided if other != column]
        clip_sizes = Counter(name.values([*cameras, *clip_columns, column]) for name in names)
        # A column cannot name clips if they would have fewer than two frames on average.
        if not others or 2 * len(clip_sizes) > len(names):
            continue
        resolution = example.numbers[column].resolution
        if resolution:
            times = sorted({name.numbers[column].value for name in names})
            if resolution < 1 and max(clip_sizes.values()) < len(times):
                # No camera takes two frames at one instant, so the other numbers tell cameras apart.
                return cameras + others, clip_columns, [column]
            others_count_frames = len({name.values(others) for name in names}) == len(names)
            if others_count_frames or median_low(later - time for time, later in pairwise(times)) <= 1:
                continue  # This is each frame's own time, and not the time at which its clip started.
        elif column == undecided[-1]:
            continue  # The last number counts the frames.
        clip_columns.append(column)
        undecided = others
    return cameras, clip_columns, undecided


def _ordered_sequence(names: list[_Name], time_columns: list[int]) -> FrameSequence:
    """Sort one clip's frames by their file names, and find where frames are missing.

    If the names have both a frame counter and a timestamp, the counter is used.
    """
    names = _unwrapped(names, time_columns)

    def is_counter(column: int) -> bool:
        """Tell whether a number in the file names is a frame counter: unique, and mostly consecutive."""
        values = [name.numbers[column].value for name in names]
        return (
            not names[0].numbers[column].resolution
            and len(set(values)) == len(values)
            and _is_consecutive(values)
        )

    time_columns = sorted(time_columns, key=lambda column: not is_counter(column))
    names = sorted(names, key=lambda name: (name.values(time_columns), name.repeat))
    clock = [name.numbers[time_columns[0]] for name in names] if time_columns else []
    is_timed = any(number.resolution or "." in number.digits for number in clock)
    rule = "by time" if is_timed else "by number"
    return FrameSequence([name.path for name in names], rule, _gaps(clock) if clock else [])


def _gaps(clock: list[_Number]) -> list[int]:
    """Return the indices of the frames after which some are missing, given each frame's number or time."""
    values = [number.value for number in clock]
    gaps = _long_steps(values, min(number.resolution for number in clock))
    # Six digits may be hours, minutes and seconds, and then 120100 follows 120059 without a gap.
    if gaps and all(re.fullmatch(r"[0-2]\d[0-5]\d[0-5]\d", number.digits) for number in clock):
        seconds = [3600 * (value // 10000) + 60 * (value // 100 % 100) + value % 100 for value in values]
        return sorted(set(gaps) & set(_long_steps(list(seconds), 0)))
    return gaps


def _long_steps(values: list[Fraction | int], rounding: Fraction | int) -> list[int]:
    """Find the gaps in rising values: the indices after which the step is much longer than usual.

    Args:
        rounding: how much longer a step may seem because the values are rounded.
    """
    steps = [float(after - before) for before, after in pairwise(values)]
    nonzero = [step for step in steps if step]
    usual = median_low(nonzero or [0])
    near_usual = sum(abs(step - usual) <= _STEP_TOLERANCE * usual for step in nonzero)
    is_regular = 2 * near_usual >= len(nonzero)
    longest = usual * (_REGULAR_GAP_RATIO if is_regular else _IRREGULAR_GAP_RATIO) + rounding
    return [index for index, step in enumerate(steps) if step > longest]
