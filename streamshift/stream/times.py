"""Reads columns of times."""

from __future__ import annotations

import datetime
from collections.abc import Hashable

import numpy as np

from streamshift._engine import as_number, dates, is_missing, show
from streamshift.stream.dates import parse_dates


def as_times(name: Hashable, column: np.ndarray) -> np.ndarray:
    """Give a column that holds times as one of dates, of durations or of floats."""
    first = None if column.dtype == dates.ZONED else dates.first_value(column)
    try:
        if dates.holds_dates(column):
            return dates.as_dates(name, column)
        if column.dtype.kind in "iufm":
            return column.astype("m8[us]" if column.dtype.kind == "m" else float)
        cells = [None if is_missing(cell) else cell for cell in column]
        if isinstance(first, datetime.timedelta | np.timedelta64):
            return np.array(cells, "m8[us]")
        if first is None or as_number(first) is not None:
            return np.array(cells, float)
    except (TypeError, ValueError):
        pass
    if isinstance(first, str):
        return parse_dates(column, str(name))
    raise ValueError(f"Column {show(name)} must hold only dates, or only numbers, to be a time.")
