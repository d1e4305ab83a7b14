"""Finding dates and times in file names, as cameras, phones and screen recorders spell them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SEPARATOR = "[-_. ]"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = r"(?P<month>\d\d?)"
_MONTH_NAME = f"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_DAY = r"(?P<day>\d\d?)"
_MMDD = r"(?P<month>\d\d)(?P<day>\d\d)"
_DATES = [
    [f"{_YEAR}{_SEPARATOR}{_MONTH}{_SEPARATOR}{_DAY}"],
    [f"{_YEAR}{_MMDD}"],
    [f"{_DAY}{_SEPARATOR}{_MONTH}{_SEPARATOR}{_YEAR}", f"{_MONTH}{_SEPARATOR}{_DAY}{_SEPARATOR}{_YEAR}"],
    [rf"(?P<day>\d\d)(?P<month>\d\d){_YEAR}", f"{_MMDD}{_YEAR}"],
    [f"{_YEAR}{_SEPARATOR}?{_MONTH_NAME}{_SEPARATOR}?{_DAY}"],
    [f"{_DAY}{_SEPARATOR}?{_MONTH_NAME}{_SEPARATOR}?{_YEAR}"],
    [f"{_MONTH_NAME}{_SEPARATOR}?{_DAY},?{_SEPARATOR}{_YEAR}"],
]
"""The spellings of a date. One with the year last has two readings: day first, and month first."""
_BEFORE_TIME = r"(?:[-_., t]{1,3}|[ _]at[ _])"
_AM_PM = r"(?:[\s_]?(?P<noon>[ap])m(?![a-z]))?"
_SPACED_TIME = r"(?P<hour>\d\d?)[-_.: h](?P<minute>\d\d)[-_.: m](?P<second>\d\d)(?:[.,](?P<part>\d+))?"
_PACKED_TIME = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:[.,]?(?P<part>\d+))?"
_TIME_IN_MINUTES = r"(?P<hour>\d\d)[-_.:h]?(?P<minute>\d\d)(?![-_.]\d)"
_TIMES_AFTER_A_DATE = [
    f"{_BEFORE_TIME}{_SPACED_TIME}",
    f"{_BEFORE_TIME}?{_PACKED_TIME}",
    f"{_BEFORE_TIME}?{_TIME_IN_MINUTES}",
]
_SPELLINGS = [
    *([date + time + _AM_PM for date in readings] for time in _TIMES_AFTER_A_DATE for readings in _DATES),
    [rf"(?P<year>\d\d){_MMDD}{_BEFORE_TIME}{_PACKED_TIME}"],
    *_DATES,
    [r"(?<!\d[-_.])(?=\d\d)" + _SPACED_TIME + _AM_PM],
]
"""All spellings of a timestamp, the most complete first. Each is a list of patterns, one for each reading."""
_DEFAULT_YEAR = 2000
"""For a time of day without a date. Only differences between times are ever used."""
_SECONDS_A_DAY = 86400
_MAX_OFFSET_IN_STEPS = Fraction(1, 4)
"""Two cameras' frames are simultaneous if they are at most this fraction of a frame's duration apart."""


class Timestamp(NamedTuple):
    """A date or time that was found in a file name.

    Attributes:
        start: the index of its first character in the name.
        end: the index after its last character.
        seconds: the time, counted from a fixed moment.
        resolution: what its last digit stands for, in seconds.
    """

    start: int
    end: int
    seconds: Fraction
    resolution: Fraction


def timestamps(names: Sequence[str], other_reading: bool = False) -> list[Timestamp | None]:
    """Find the timestamp in each lower-case name, or None where there is none.

    The names are read together. Digits that are not a valid time in one name are a counter in all of them.
    A date such as 01-02-2024 is read in the way that puts the names closest together in time.

    Args:
        other_reading: swap the day and the month of such dates instead, if that is valid for every name.
    """
    found: dict[str, Timestamp] = {}
    for patterns in _SPELLINGS:
        remaining = [name for name in names if name not in found]
        readings = []
        for pattern in patterns:
            search = re.compile(rf"(?<!\d){pattern}(?!\d)").search
            matches = zip(remaining, map(search, remaining), strict=True)
            with suppress(ValueError):  # One impossible date, such as a 13th month, rules the reading out.
                readings.append({name: _to_timestamp(match) for name, match in matches if match})
        readings.sort(key=_time_span)
        if readings:
            found |= readings[-1 if other_reading else 0]
    return [found.get(name) for name in names]


def simultaneous(
    lefts: Iterable[tuple[Fraction | int, T]],
    rights: Iterable[tuple[Fraction | int, T]],
    step: Fraction | int,
) -> Iterator[tuple[T | None, T | None]]:
    """Pair the frames that two cameras took at the same time, to within a quarter of `step`.

    Args:
        lefts: the left camera's (time, frame) pairs, in order of time.
        rights: the same for the right camera.
        step: the usual time from one frame to the next, in the same unit.

    Yields:
        Each (left frame, right frame). A frame that has no partner is paired with None.
    """
    tolerance = step * _MAX_OFFSET_IN_STEPS
    lefts = iter(lefts)
    rights = iter(rights)
    left = next(lefts, None)
    right = next(rights, None)
    while left or right:
        # A frame is taken unless the other camera's is clearly earlier. It then waits for the next one.
        taken_left = left if left and (not right or left[0] <= right[0] + tolerance) else None
        taken_right = right if right and (not left or right[0] <= left[0] + tolerance) else None
        yield taken_left[1] if taken_left else None, taken_right[1] if taken_right else None
        if taken_left:
            left = next(lefts, None)
        if taken_right:
            right = next(rights, None)


def _time_span(times: dict[str, Timestamp]) -> Fraction:
    """Return the seconds from the earliest timestamp to the latest, or 0 if there are none."""
    seconds = [time.seconds for time in times.values()] or [Fraction(0)]
    return max(seconds) - min(seconds)


def _to_timestamp(match: re.Match[str]) -> Timestamp:
    """Convert a regex match of a date or time into a timestamp. An impossible date raises ValueError."""
    given = {name: text for name, text in match.groupdict().items() if text}
    month = given.get("month", "1")
    hour = int(given.get("hour", 0))
    if "noon" in given:
        hour = hour % 12 + (12 if given["noon"] == "p" else 0)
    moment = datetime(
        int(given.get("year", 0)) or _DEFAULT_YEAR,
        _MONTHS.index(month) + 1 if month.isalpha() else int(month),
        int(given.get("day", 1)),
        hour,
        int(given.get("minute", 0)),
        int(given.get("second", 0)),
    )
    whole_seconds = int((moment - datetime.min).total_seconds())

    decimals = given.get("part", "")
    if "second" in given:
        resolution = Fraction(1, 10 ** len(decimals))
    else:
        resolution = Fraction(60 if "minute" in given else _SECONDS_A_DAY)
    return Timestamp(*match.span(), whole_seconds + int(decimals or 0) * resolution, resolution)
