"""Dates: as features, and as floats on one clock."""

from __future__ import annotations

import datetime
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamshift._engine.values import is_missing

MICROSECOND = np.timedelta64(1, "us")
_EPOCH = np.datetime64(0, "us")


def holds_dates(column: np.ndarray) -> bool:
    if column.dtype != object:
        return column.dtype.kind == "M"
    return isinstance(first_value(column), datetime.date | np.datetime64)


def on_clock(times: np.ndarray) -> np.ndarray:
    """Give floats, in microseconds for dates and durations, with NaN where they are missing."""
    if times.dtype.kind == "M":
        times = times - _EPOCH
    return times / MICROSECOND if times.dtype.kind == "m" else times


def calendar(name: Hashable, dates: np.ndarray) -> dict[Hashable, np.ndarray]:
    """Give the features of dates: the weekday from 0 for Monday, and the hour with its fraction."""
    days, rest = np.divmod(on_clock(dates), 86_400e6)
    return {f"{name}.weekday": (days + 3) % 7, f"{name}.hour": rest / 3_600e6}


def is_calendar(feature: Hashable) -> bool:
    return isinstance(feature, str) and feature.endswith((".weekday", ".hour"))


def first_value(column: np.ndarray) -> Any:
    return next((cell for cell in column if not is_missing(cell)), None)
