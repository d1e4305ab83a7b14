"""Dates and times in file names, as cameras, phones and screen recorders spell them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_TO = "[-_. ]"
_YEAR, _NAMED = r"(?P<year>(?:19|20)\d\d)", f"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_MONTH, _DAY = r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_MMDD = r"(?P<month>\d\d)(?P<day>\d\d)"
_DATES = [
    [f"{_YEAR}{_TO}{_MONTH}{_TO}{_DAY}"],
    [f"{_YEAR}{_MMDD}"],
    [f"{_DAY}{_TO}{_MONTH}{_TO}{_YEAR}", f"{_MONTH}{_TO}{_DAY}{_TO}{_YEAR}"],
    [rf"(?P<day>\d\d)(?P<month>\d\d){_YEAR}", f"{_MMDD}{_YEAR}"],
    [f"{_YEAR}{_TO}?{_NAMED}{_TO}?{_DAY}"],
    [f"{_DAY}{_TO}?{_NAMED}{_TO}?{_YEAR}"],
    [f"{_NAMED}{_TO}?{_DAY},?{_TO}{_YEAR}"],
]
"""Each spelling's possible readings."""
_AT, _NOON = r"(?:[-_., t]{1,3}|[ _]at[ _])", r"(?:[\s_]?(?P<noon>[ap])m(?![a-z]))?"
_SPACED = r"(?P<hour>\d\d?)[-_.: h](?P<minute>\d\d)[-_.: m](?P<second>\d\d)(?:[.,](?P<part>\d+))?"
_PACKED = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:[.,]?(?P<part>\d+))?"
_MINUTES = r"(?P<hour>\d\d)[-_.:h]?(?P<minute>\d\d)(?![-_.]\d)"
_SPELLINGS = [
    *(
        [date + clock + _NOON for date in readings]
        for clock in (_AT + _SPACED, f"{_AT}?{_PACKED}", f"{_AT}?{_MINUTES}")
        for readings in _DATES
    ),
    [rf"(?P<year>\d\d){_MMDD}{_AT}{_PACKED}"],
    *_DATES,
    [r"(?<!\d[-_.])(?=\d\d)" + _SPACED + _NOON],
]
"""The fullest first. Each is a list of the ways to read it."""


class Timestamp(NamedTuple):
    """
    Attributes:
        start, end: where in the name it is.
        seconds: since some fixed moment.
        resolution: what its last digit stands for, in seconds.
    """

    start: int
    end: int
    seconds: Fraction
    resolution: Fraction


def timestamps(names: Sequence[str], other_reading: bool = False) -> list[Timestamp | None]:
    """The time in each lower-case name.

    The names are read together. Digits that are no valid time in one name are a counter in all, and
    01-02-2024 is read in the way that puts the names closest in time. `other_reading` swaps its day and
    month instead, if that also gives a valid date in every name.
    """
    found: dict[str, Timestamp] = {}
    for patterns in _SPELLINGS:
        readings, untimed = [], [name for name in names if name not in found]
        for pattern in patterns:
            search = re.compile(rf"(?<!\d){pattern}(?!\d)").search
            with suppress(ValueError):
                readings.append({name: _read(match) for name in untimed if (match := search(name))})
        readings.sort(key=_span)
        if readings:
            found |= readings[-1 if other_reading else 0]
    return [found.get(name) for name in names]


def simultaneous(
    lefts: Iterable[tuple[Fraction | int, T]],
    rights: Iterable[tuple[Fraction | int, T]],
    step: Fraction | int,
) -> Iterator[tuple[T | None, T | None]]:
    """Pair two cameras' (time, frame), in order, to within a quarter of `step`. A lone frame gets None."""
    lefts, rights = iter(lefts), iter(rights)
    left, right = next(lefts, None), next(rights, None)
    while left or right:
        ours = left if left and (not right or left[0] <= right[0] + step / Fraction(4)) else None
        theirs = right if right and (not left or right[0] <= left[0] + step / Fraction(4)) else None
        yield ours[1] if ours else None, theirs[1] if theirs else None
        left, right = next(lefts, None) if ours else left, next(rights, None) if theirs else right


def _span(times: dict[str, Timestamp]) -> Fraction:
    seconds = [time.seconds for time in times.values()] or [Fraction(0)]
    return max(seconds) - min(seconds)


def _read(match: re.Match[str]) -> Timestamp:
    given = {name: text for name, text in match.groupdict().items() if text}
    month, hour, part = given.get("month", "1"), int(given.get("hour", 0)), given.get("part", "")
    if "noon" in given:
        hour = hour % 12 + 12 * (given["noon"] == "p")
    moment = datetime(
        int(given.get("year", 2000)) or 2000,
        _MONTHS.index(month) + 1 if month.isalpha() else int(month),
        int(given.get("day", 1)),
        hour,
        int(given.get("minute", 0)),
        int(given.get("second", 0)),
    )
    tick = Fraction(1 if "second" in given else 60 if "minute" in given else 86400, 10 ** len(part))
    whole = int((moment - datetime.min).total_seconds())
    return Timestamp(*match.span(), whole + int(part or 0) * tick, tick)
