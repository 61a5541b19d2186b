"""Dates and durations: as features, and as floats on one clock."""

from __future__ import annotations

import datetime
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamshift._engine import as_number, is_missing, show
from streamshift.stream.dates import parse_dates

_MICROSECOND = np.timedelta64(1, "us")
_EPOCH = np.datetime64(0, "us")
_UNITS = {"ms": "milliseconds", "s": "seconds", "min": "minutes", "h": "hours", "d": "days"}
_DURATION = re.compile(rf"\s*(\d{{1,9}}(?:\.\d+)?)\s*({'|'.join(_UNITS)})\s*", re.IGNORECASE)


def parse_duration(text: str) -> datetime.timedelta | None:
    """Read a duration such as 90min."""
    match = _DURATION.fullmatch(text)
    return datetime.timedelta(**{_UNITS[match[2].lower()]: float(match[1])}) if match else None


def holds_dates(column: np.ndarray) -> bool:
    if column.dtype != object:
        return column.dtype.kind == "M"
    return isinstance(_first(column), datetime.date | np.datetime64)


def as_times(name: Hashable, column: np.ndarray) -> np.ndarray:
    """Give a column that holds times as one of dates, of durations or of floats."""
    if column.dtype.kind in "Mm":
        return column.astype(f"{column.dtype.kind}8[us]")
    if column.dtype.kind in "iuf":
        return column.astype(float)
    first, cells = _first(column), [None if is_missing(cell) else cell for cell in column]
    if isinstance(first, str):
        return parse_dates(cells, str(name))
    try:
        if isinstance(first, datetime.timedelta | np.timedelta64):
            return np.array(cells, "m8[us]")
        if holds_dates(column):
            return np.array([_in_utc(cell) for cell in cells], "M8[us]")
        if first is None or as_number(first) is not None:
            return np.array(cells, float)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"Column {show(name)} must hold only dates, or only numbers, to be a time.")


def on_clock(times: np.ndarray) -> np.ndarray:
    """Give floats, in microseconds for dates and durations, with NaN where they are missing."""
    if times.dtype.kind == "M":
        times = times - _EPOCH
    return times / _MICROSECOND if times.dtype.kind == "m" else times


def calendar(name: Hashable, dates: np.ndarray) -> dict[Hashable, np.ndarray]:
    """Give the features of dates: the weekday from 0 for Monday, and the hour with its fraction."""
    days, rest = np.divmod(on_clock(dates), 86_400e6)
    return {f"{name}.weekday": (days + 3) % 7, f"{name}.hour": rest / 3_600e6}


def is_calendar(feature: Hashable) -> bool:
    return isinstance(feature, str) and feature.endswith((".weekday", ".hour"))


def _first(column: np.ndarray) -> Any:
    return next((cell for cell in column if not is_missing(cell)), None)


def _in_utc(moment: Any) -> Any:
    if getattr(moment, "tzinfo", None):
        return moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return moment
