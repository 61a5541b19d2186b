"""What the event contract accepts as a feature."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from streamshift._engine import dates
from streamshift._engine.values import MAX_MAGNITUDE, as_number, check_magnitude, is_missing, show


def clean_row(x: Any) -> dict[Hashable, float | str]:
    """Check a whole row, and give its floats and strings without its missing values.

    A date gives its weekday and hour.
    """
    if not hasattr(x, "items"):
        raise TypeError(
            f"x must be a dict from feature names to values, not {type(x).__name__}. "
            "For a sequence, pass dict(enumerate(x))."
        )
    cells: dict[Hashable, Any] = {}
    for name, value in x.items():
        if type(value) is str or (type(value) is float and abs(value) <= MAX_MAGNITUDE):
            cells[name] = value
        elif dates.is_date(value):
            cells = dates.calendar_of(name, value) | cells
        elif (cell := clean(name, value)) is not None:
            cells[name] = cell
    return cells


def clean(name: Hashable, value: Any) -> float | str | None:
    """Give a feature's value as a float, a string, or None where it is missing."""
    if type(value) is str or (type(value) is float and abs(value) <= MAX_MAGNITUDE):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if is_missing(value):
        return None
    number = as_number(value)
    if number is None:
        raise TypeError(
            f"Feature {show(name)} is of type {type(value).__name__}. "
            "Give a number, a string, a date, or None for a missing value."
        )
    return check_magnitude(f"Feature {show(name)}", number)
