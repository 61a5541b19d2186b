"""Reads columns of times, and durations."""

from __future__ import annotations

import datetime
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamshift._engine import as_number, dates, is_missing, show
from streamshift.stream.dates import parse_dates

_UNITS = {"ms": "milliseconds", "s": "seconds", "min": "minutes", "h": "hours", "d": "days"}
_DURATION = re.compile(rf"\s*(\d{{1,9}}(?:\.\d+)?)\s*({'|'.join(_UNITS)})\s*", re.IGNORECASE)


def parse_duration(text: str) -> datetime.timedelta | None:
    """Read a duration such as 90min."""
    match = _DURATION.fullmatch(text)
    return datetime.timedelta(**{_UNITS[match[2].lower()]: float(match[1])}) if match else None


def as_times(name: Hashable, column: np.ndarray) -> np.ndarray:
    """Give a column that holds times as one of dates, of durations or of floats."""
    if column.dtype.kind in "Mm":
        return column.astype(f"{column.dtype.kind}8[us]")
    if column.dtype.kind in "iuf":
        return column.astype(float)
    first, cells = (
        dates.first_value(column),
        [None if is_missing(cell) else cell for cell in column],
    )
    if isinstance(first, str):
        return parse_dates(cells, str(name))
    try:
        if isinstance(first, datetime.timedelta | np.timedelta64):
            return np.array(cells, "m8[us]")
        if dates.holds_dates(column):
            return np.array([_in_utc(cell) for cell in cells], "M8[us]")
        if first is None or as_number(first) is not None:
            return np.array(cells, float)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"Column {show(name)} must hold only dates, or only numbers, to be a time.")


def _in_utc(moment: Any) -> Any:
    if getattr(moment, "tzinfo", None):
        return moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return moment
