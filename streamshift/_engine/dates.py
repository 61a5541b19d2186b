"""The one rule for dates. Features follow the local clock, and order and delays follow UTC."""

from __future__ import annotations

import datetime
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamshift._engine.values import is_missing, show

MICROSECOND = np.timedelta64(1, "us")
ZONED = np.dtype([("utc", "M8[us]"), ("local", "M8[us]")])
"""The type of a column of dates that have a time zone. Other dates are plain datetime64."""

_EPOCH = np.datetime64(0, "us")
_HOUR = 3_600_000_000  # in microseconds
_SUFFIXES = ".weekday", ".hour"


def is_date(value: Any) -> bool:
    return isinstance(value, datetime.date | np.datetime64)


def holds_dates(column: np.ndarray) -> bool:
    if column.dtype != object:
        return column.dtype.kind == "M" or column.dtype == ZONED
    return is_date(first_value(column))


def calendar(name: Hashable, dates: np.ndarray) -> dict[Hashable, np.ndarray]:
    """Give the features of any column that `holds_dates`, with NaN where a date is missing.

    They are the local weekday, from 0 for Monday, and the local hour with its fraction.
    """
    dates = as_dates(name, dates)
    local = dates["local"] if dates.dtype == ZONED else dates
    days, rest = np.divmod(local.astype(np.int64), 24 * _HOUR)
    features = np.where(np.isnat(local), np.nan, [(days + 3) % 7, rest / _HOUR])
    return dict(zip(feature_names(name), features, strict=True))


def calendar_of(name: Hashable, date: datetime.date | np.datetime64) -> dict[Hashable, float]:
    """Give the features of one date, equal to the bit to those of `calendar`."""
    if is_missing(date):
        return {}
    if isinstance(date, np.datetime64):
        days, rest = divmod(int(date.astype("M8[us]").astype(np.int64)), 24 * _HOUR)
        weekday = (days + 3) % 7
    elif isinstance(date, datetime.datetime):
        seconds = 3600 * date.hour + 60 * date.minute + date.second
        weekday, rest = date.weekday(), 1_000_000 * seconds + date.microsecond
    else:
        weekday, rest = date.weekday(), 0
    return dict(zip(feature_names(name), (float(weekday), rest / _HOUR), strict=True))


def feature_names(name: Hashable) -> list[str]:
    return [f"{name}{suffix}" for suffix in _SUFFIXES]


def is_calendar(feature: Hashable) -> bool:
    return isinstance(feature, str) and feature.endswith(_SUFFIXES)


def as_dates(name: Hashable, column: np.ndarray) -> np.ndarray:
    """Give a column that `holds_dates` as datetime64[us], or as `ZONED` if a date has a zone."""
    if column.dtype != object:
        return column if column.dtype == ZONED else column.astype("M8[us]", copy=False)
    cells: list[Any] = [None if is_missing(cell) else cell for cell in column]
    for cell in cells:
        if cell is not None and not is_date(cell):
            raise TypeError(f"Column {show(name)} holds dates, but also {show(cell)}.")
    if not any(getattr(cell, "tzinfo", None) for cell in cells):
        return np.array(cells, "M8[us]")
    offsets = [cell.utcoffset() if getattr(cell, "tzinfo", None) else 0 for cell in cells]
    local = np.array([_wall_clock(cell) for cell in cells], "M8[us]")
    return zoned(local - np.array(offsets, "m8[us]"), local)


def of_series(series: Any) -> np.ndarray:
    """Give a Narwhals series of datetimes as a column. Its `to_numpy` would lose the zone."""
    if not getattr(series.dtype, "time_zone", None):
        return series.to_numpy()
    in_utc = series.dt.convert_time_zone("UTC")
    return zoned(*(each.dt.replace_time_zone(None).to_numpy() for each in (in_utc, series)))


def zoned(utc: np.ndarray, local: np.ndarray) -> np.ndarray:
    dates = np.empty(len(utc), ZONED)
    dates["utc"], dates["local"] = utc, local
    return dates


def in_utc(column: np.ndarray) -> np.ndarray:
    """Drop the local clock of `ZONED` dates. Any other column stays as it is."""
    return column["utc"] if column.dtype == ZONED else column


def on_clock(times: np.ndarray) -> np.ndarray:
    """Give floats, in microseconds for dates and durations, with NaN where they are missing."""
    times = in_utc(times)
    if times.dtype.kind == "M":
        times = times - _EPOCH
    return times / MICROSECOND if times.dtype.kind == "m" else times


def first_value(column: np.ndarray) -> Any:
    return next((cell for cell in column if not is_missing(cell)), None)


def _wall_clock(date: Any) -> Any:
    return date.replace(tzinfo=None) if isinstance(date, datetime.datetime) else date
