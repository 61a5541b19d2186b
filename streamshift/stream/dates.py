"""Dates and times of day in text, with the order of day and month decided from a whole column."""

import calendar
import datetime
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import dates as engine_dates
from streamshift._spelling import NO_LABEL
from streamshift.stream.messages import CATEGORICAL, IGNORE, NA, bad_cell, show

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? +)?"
_NTH = r"\d\d?(?:st|nd|rd|th|\.)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    r"|\d\d?\. \d\d?\. \d{4}|\d{4}年\d\d?月\d\d?日"
    rf"|{_NTH}(?: of)?[-/ ]*{_MONTH}[-/, ]*\d\d(?:\d\d)?|{_MONTH}[-/ ]+{_NTH}[-/, ]+\d\d(?:\d\d)?"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?"
)
_WHOLE_MONTH = rf"\d{{4}}[-/M]\d\d|\d\d?/\d{{4}}|{_MONTH}[-/, ]+\d{{4}}|\d{{4}}[-/ ]{_MONTH}"
# A zone's name, such as CST, stands for several offsets. Such a time is taken as it is written.
_CLOCK = (
    r"(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s?(?:([ap])\.?m\.?)?"
    r" ?(?:Z|UTC|[A-Z]{1,3}T)? ?(?:([-+])(\d\d?):?(\d\d)?)?"
)
CLOCK = re.compile(_CLOCK, re.IGNORECASE)
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_WEEKDAY}(?P<day>{_DAY})(?:(?:[T:_]|,? +(?:at |- )?)(?P<clock>{_CLOCK}))?(?P<year>)",
        rf"(?P<day>{_WHOLE_MONTH})(?P<clock>)(?P<year>)",
        rf"(?P<clock>{_CLOCK}),? +(?P<day>{_DAY})(?P<year>)",
        rf"{_WEEKDAY}(?P<day>{_MONTH} +\d\d? )(?P<clock>{_CLOCK}) (?P<year>\d{{4}})",
    )
]
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(Z?)")
_ISO = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?)?\n)*+", re.A)

_ORDERS = {"day first": (2, 1, 0), "month first": (2, 0, 1), "year first": (0, 1, 2)}
_HOUR = 3_600_000_000  # in microseconds
_NAT = np.iinfo(np.int64).min
# One order is believed if time is this many times smoother under it than under any other.
_CLEAR_MARGIN = 4

Texts = Sequence[str]  # a missing one is empty


class DateOrder(NamedTuple):
    name: str
    note: str | None = None
    is_inferred: bool = False


def split_date(text: str) -> tuple[str, str] | None:
    """Part what has the shape of a date into its day, and its time of day or nothing."""
    for pattern in _DATES:
        if match := pattern.fullmatch(text):
            return match["day"] + match["year"], match["clock"] or ""
    match = _COMPACT.fullmatch(text)
    return (match.expand(r"\1-\2-\3"), match.expand(r"\4:\5:\6\7")) if match else None


def parse_dates(values: Iterable[Any], name: str) -> np.ndarray:
    """Read a column of text by the rules for files. An order that is inferred gives a warning."""
    stripped = (str(value).strip() for value in values)
    texts = ["" if text.lower() in (*NO_LABEL, "none", "nat") else text for text in stripped]
    survey = DateSurvey()
    survey.add(texts, range(1, len(texts) + 1))
    order = survey.decide(name)
    if order.is_inferred:
        warnings.warn(str(order.note), stacklevel=2)
    return to_dates(texts, order.name, survey.has_offsets)


def to_dates(texts: Texts, order: str, has_offsets: bool) -> np.ndarray:
    """Give dates, with NaT for whatever is missing. With offsets they are `ZONED`."""
    local, offsets = _read(texts, [order])
    return engine_dates.zoned(local[order] - offsets, local[order]) if has_offsets else local[order]


def to_clocks(texts: Texts) -> np.ndarray:
    """Give times of day as the local time since midnight."""
    return np.array([_clock(text)[0] if text else _NAT for text in texts]).view("m8[us]")


def is_clock(text: str) -> bool:
    return _clock(text)[0] != _NAT


class _Reading:
    """How a column fares in one order."""

    def __init__(self) -> None:
        self.failures = 0
        self.first_failure = (0, "")
        self.roughness = 0.0  # Squares, so that even steps beat small steps with jumps between.
        self._last = np.empty(0)

    def add(self, texts: Texts, dates: np.ndarray, rows: Sequence[int]) -> None:
        gaps = np.isnat(dates)
        failed = [index for index in np.flatnonzero(gaps).tolist() if texts[index]]
        if failed and not self.failures:
            self.first_failure = (rows[failed[0]], texts[failed[0]])
        self.failures += len(failed)
        times = np.append(self._last, dates[~gaps].astype(np.int64))
        self.roughness += np.square(np.diff(times)).sum()
        self._last = times[-1:]


class DateSurvey:
    """Takes a column batch by batch, and then decides the order of its dates."""

    def __init__(self) -> None:
        self.has_offsets = self.has_times = False
        self._readings = {order: _Reading() for order in _ORDERS}
        self._differ: set[tuple[str, str]] = set()

    def add(self, texts: Texts, rows: Sequence[int]) -> None:
        dates, offsets = _read(texts, _ORDERS)
        for order, reading in self._readings.items():
            reading.add(texts, dates[order], rows)
        self._differ |= {
            (one, other)
            for one, other in permutations(dates, 2)
            if (dates[one].view(np.int64) != dates[other].view(np.int64)).any()
        }
        self.has_offsets |= bool(offsets.any())
        clocks = (each[~np.isnat(each)].view(np.int64) % (24 * _HOUR) for each in dates.values())
        self.has_times = self.has_times or any(each.any() for each in clocks)

    @property
    def failures(self) -> int:
        return min(reading.failures for reading in self._readings.values())

    def decide(self, name: str, given: str | None = None) -> DateOrder:
        readings = self._readings.items()
        (order, best), *others = sorted(
            (item for item in readings if given in (None, item[0].replace(" ", "-"))),
            key=lambda item: (item[1].failures, item[1].roughness),
        )
        if best.failures:
            fault = "which is not a date like the others (write dates as 2024-01-31)"
            raise bad_cell(name, *best.first_failure, fault, NA, CATEGORICAL)
        rivals = [(o, r) for o, r in others if not r.failures and (order, o) in self._differ]
        dates = f"Dates in {show(name)}"
        if not rivals:
            mattered = not given and any(one == order for one, _ in self._differ)
            return DateOrder(order, f"{dates} are read {order}." if mattered else None)
        rival, second = rivals[0]
        if second.roughness <= _CLEAR_MARGIN * best.roughness:
            raise ValueError(
                f"{dates} are ambiguous: they could be {order} or {rival}. Say which with dates= / "
                f"--dates {order.replace(' ', '-')}, write them as 2024-01-31, or {IGNORE}."
            )
        note = (
            f"{dates} could be {order} or {rival}. They are read {order}, "
            "because time then runs in the smallest steps."
        )
        return DateOrder(order, note, is_inferred=True)


def _read(texts: Texts, orders: Iterable[str]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Give the local dates under some orders, with NaT for what is none, and their offsets."""
    if _ISO.fullmatch("\n".join(texts) + "\n"):
        with suppress(ValueError):  # such as February 30, which is found below
            dates = np.array(texts, "M8[us]")
            return dict.fromkeys(orders, dates), np.zeros(len(texts), "m8[us]")
    parts = [split_date(text) or ("", "") for text in texts]
    clocks, offsets = np.array([_clock(clock) if clock else (0, 0) for _, clock in parts]).T
    return {
        order: np.array([_midnight(day, order) for day, _ in parts]).view("M8[us]")
        + clocks.astype("m8[us]")
        for order in orders
    }, offsets.astype("m8[us]")


@lru_cache(maxsize=2**16)
def _midnight(day: str, order: str) -> int:
    numbers, named = re.findall(r"\d+", day), re.search("|".join(_MONTHS), day.lower())
    if not numbers:
        return _NAT
    if named:
        numbers = numbers if len(numbers[0]) == 4 else numbers[::-1]
        year, month, date = numbers[0], _MONTHS.index(named[0]) + 1, [*numbers, 1][1]
    elif len(numbers) == 2:
        year, month, date = *sorted(numbers, key=len, reverse=True), 1
    else:
        places = _ORDERS["year first" if len(numbers[0]) == 4 else order]
        year, month, date = (numbers[place] for place in places)
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    with suppress(ValueError):
        if len(year) > 1:
            midnight = datetime.date(century + int(year), int(month), int(date))
            return calendar.timegm(midnight.timetuple()) * 1_000_000
    return _NAT


@lru_cache(maxsize=2**17)
def _clock(text: str) -> tuple[int, int]:
    """Give the microseconds since the local midnight, and those by which it is ahead of UTC."""
    match = CLOCK.fullmatch(text)
    assert match is not None
    hour, minute, second, half, sign, zone_hour, zone_minute = match.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    seconds = float(second.replace(",", ".") or 0)
    if int(hour) > 24 or int(minute) > 59 or seconds >= 61:
        return _NAT, 0
    offset = int(f"{sign}1") * (60 * int(zone_hour or 0) + int(zone_minute or 0))
    return round((60 * (60 * hours + int(minute)) + seconds) * 1e6), offset * 60_000_000
