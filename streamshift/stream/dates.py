"""Dates and times of day in text, with the order of day and month decided from a whole column."""

import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamshift.stream.messages import CATEGORICAL, IGNORE, NA, bad_cell, show

MISSING_MARKS = ("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "?")

# Python and DuckDB both read these patterns.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[-/ ]{_MONTH}[-/, ]+\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
)
CLOCK = (
    r"([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([AaPp][Mm])?"
    r" ?(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?"
)
DATE = rf"({_DAY})(?:(?:T|,? +)({CLOCK}))?"
_CLOCK, _DATE = re.compile(CLOCK), re.compile(DATE)

_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y")
_ORDERS = {
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
    "year first": ("%y %m %d",),
}
_HOUR = 3_600_000_000  # in microseconds
_NAT = np.iinfo(np.int64).min
# One order is believed if time is this many times smoother under it than under any other.
_CLEAR_MARGIN = 4

Texts = Sequence[str | None] | NDArray[np.object_]


class DateOrder(NamedTuple):
    name: str
    note: str | None
    is_inferred: bool = False


def parse_dates(values: Iterable[Any], name: str) -> NDArray[np.datetime64]:
    """Read a column of text by the rules for files. An order that is inferred gives a warning."""
    stripped = (str(value).strip() for value in values)
    texts = [None if text.lower() in MISSING_MARKS else text for text in stripped]
    survey = DateSurvey(name)
    survey.add(texts)
    order = survey.decide()
    if order.is_inferred:
        warnings.warn(str(order.note), stacklevel=2)
    return to_dates(texts, order.name)


def to_dates(texts: Texts, order: str) -> NDArray[np.datetime64]:
    """Dates, with NaT for whatever is missing or is no date in this order."""
    return _combine(*_split(texts), order)


def to_hours(texts: Texts) -> NDArray[np.float64]:
    return np.array([_clock(text) / _HOUR if text else np.nan for text in texts])


class _Reading:
    """How a column fares in one order."""

    def __init__(self) -> None:
        self.failures = 0
        self.first_failure = (0, "")
        self.roughness = 0.0  # Squares, so that even steps beat small steps with jumps between.
        self.last: NDArray[Any] = np.empty(0)

    def add(self, texts: Texts, dates: NDArray[np.datetime64], rows_before: int) -> None:
        failed = [index for index in np.flatnonzero(np.isnat(dates)).tolist() if texts[index]]
        if failed and not self.failures:
            self.first_failure = (rows_before + failed[0] + 1, str(texts[failed[0]]))
        self.failures += len(failed)
        times = np.append(self.last, dates[~np.isnat(dates)].astype(np.int64))
        self.roughness += np.square(np.diff(times)).sum()
        self.last = times[-1:]


class DateSurvey:
    """Takes a column batch by batch, and then decides the order of its dates."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.rows = 0
        self.readings = {order: _Reading() for order in _ORDERS}
        self.differ: set[tuple[str, str]] = set()

    def add(self, texts: Texts) -> None:
        parts = _split(texts)
        dates = {order: _combine(*parts, order) for order in _ORDERS}
        for order, reading in self.readings.items():
            reading.add(texts, dates[order], self.rows)
        self.differ |= {
            (one, other)
            for one, other in permutations(dates, 2)
            if not np.array_equal(dates[one], dates[other], equal_nan=True)
        }
        self.rows += len(texts)

    @property
    def failures(self) -> int:
        return min(reading.failures for reading in self.readings.values())

    def decide(self) -> DateOrder:
        (order, best), *others = sorted(
            self.readings.items(), key=lambda item: (item[1].failures, item[1].roughness)
        )
        if best.failures:
            fault = "which is not a date like the others (write dates as 2024-01-31)"
            raise bad_cell(self.name, *best.first_failure, fault, NA, CATEGORICAL)
        rivals = [(o, r) for o, r in others if not r.failures and (order, o) in self.differ]
        dates = f"Dates in {show(self.name)}"
        if not rivals:
            mattered = any(one == order for one, _ in self.differ)
            return DateOrder(order, f"{dates} are read {order}." if mattered else None)
        rival, second = rivals[0]
        if second.roughness <= _CLEAR_MARGIN * best.roughness:
            raise ValueError(
                f"{dates} are ambiguous: they could be {order} or {rival}. "
                f"Write them as 2024-01-31, {CATEGORICAL}, or {IGNORE}."
            )
        note = (
            f"{dates} could be {order} or {rival}. They are read {order}, "
            "because time then runs in the smallest steps."
        )
        return DateOrder(order, note, is_inferred=True)


def _split(texts: Texts) -> tuple[list[str], NDArray[np.int64]]:
    """The day of each text, and the microseconds into it."""
    matches = [_DATE.fullmatch(text or "") for text in texts]
    clocks = [_clock(match[2]) if match and match[2] else 0 for match in matches]
    return [match[1] if match else "" for match in matches], np.array(clocks, np.int64)


def _combine(days: list[str], clocks: NDArray[np.int64], order: str) -> NDArray[np.datetime64]:
    midnights = np.array([_midnight(day, order) for day in days], np.int64)
    return midnights.view("datetime64[us]") + clocks.view("timedelta64[us]")


@lru_cache(maxsize=2**16)
def _midnight(day: str, order: str) -> int:
    words = " ".join(re.findall(r"\d+|\b[A-Za-z]{3}", day))  # Sept and September become Sep.
    for pattern in _ORDERS[order] + _UNAMBIGUOUS:
        with suppress(ValueError):
            return (datetime.strptime(words, pattern) - datetime(1970, 1, 1)).days * 24 * _HOUR
    return _NAT


@lru_cache(maxsize=2**12)
def _clock(text: str) -> int:
    """Microseconds since midnight, in UTC if the text has an offset."""
    match = _CLOCK.fullmatch(text)
    assert match is not None
    hour, minute, second, half, sign, zone_hour, zone_minute = match.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    offset = int(f"{sign}1") * (60 * int(zone_hour or 0) + int(zone_minute or 0))
    seconds = 60 * (60 * hours + int(minute) - offset) + float(second.replace(",", ".") or 0)
    return round(seconds * 1e6)
