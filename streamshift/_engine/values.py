"""What the event contract accepts as a feature, a label, a weight and an argument."""

from __future__ import annotations

import datetime
import decimal
import math
import numbers
import reprlib
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from streamshift._engine.row import SOURCE, TARGET, UNKNOWN

MAX_MAGNITUDE = 1e100

UNSET = float(1)
"""The default of `w`. It is told from a 1 that was given by its identity."""

_EPOCH, _SECOND = np.datetime64(0, "us"), np.timedelta64(1, "s")
_NUMBERS = (float, int, np.bool_, numbers.Real, decimal.Decimal)

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80
show = _short.repr
"""Quote a user's value in a message: short, and with control characters escaped."""


def is_missing(value: Any) -> bool:
    """Tell None, NaN, and pandas' NA and NaT from everything else."""
    if type(value) in (str, int, bool):
        return False
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    return isinstance(value, float | np.generic) and bool(value != value)


def without_missing(x: Any) -> dict[Any, Any]:
    return {name: value for name, value in x.items() if not is_missing(value)}


def as_number(value: Any) -> float | None:
    """Convert a number of any type, and give None for anything else."""
    if not isinstance(value, _NUMBERS) or isinstance(value, np.timedelta64):
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf


def as_category(value: Any) -> str | None:
    """Spell 3 and 3.0 alike: a column of integers turns to floats at its first gap."""
    if is_missing(value):
        return None
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def clean_class(y: Any) -> Hashable:
    """Give a class label as a plain Python value, or None where it is missing."""
    if type(y) in (str, int, bool):  # whole columns of labels and keys come through here
        return y
    if is_missing(y):
        return None
    label = y.item() if isinstance(y, np.generic) else y
    if isinstance(label, float) and label.is_integer():
        return int(label)  # a column of integers turns to floats at its first gap
    if isinstance(label, float | decimal.Decimal) and math.isinf(label):
        raise ValueError(f"y is {label}, which is no class. Give None for a missing label.")
    if isinstance(label, Mapping) or not isinstance(label, Hashable):
        raise TypeError(f"y must be one class label, such as a string or a number, not {show(y)}.")
    return label


def clean_number(y: Any) -> float | None:
    """Give a regression target as a float, or None where it is missing."""
    if is_missing(y):
        return None
    number = as_number(y)
    if number is None:
        raise TypeError(f"y must be a number, not {show(y)}. For classes, use a classifier.")
    return check_magnitude("y", number)


def clean_weight(w: Any) -> float:
    if type(w) is float and 0 <= w <= MAX_MAGNITUDE:
        return w
    number = None if is_missing(w) else as_number(w)
    if number is None or not 0 <= number < math.inf:
        raise ValueError(f"w must be a finite number that is not negative, not {show(w)}.")
    return min(number, MAX_MAGNITUDE)


def clean_domain(domain: Any) -> int:
    if is_missing(domain):
        return UNKNOWN
    if not isinstance(domain, str) or domain not in ("source", "target"):
        raise ValueError(f'domain must be "source" or "target", not {show(domain)}.')
    return SOURCE if domain == "source" else TARGET


def clean_time(time: Any) -> float:
    """Give a time as a float, or NaN. A date is in seconds since 1970, in UTC if it has no zone."""
    if is_missing(time):
        return math.nan
    if isinstance(time, datetime.datetime) and time.tzinfo:
        return time.timestamp()
    if isinstance(time, datetime.date | np.datetime64):
        return float((np.asarray(time, "M8[us]") - _EPOCH) / _SECOND)
    if (number := as_number(time)) is None:
        raise TypeError(f"time must be a number or a date, not {show(time)}.")
    return check_magnitude("time", number)


def check_magnitude(subject: str, number: float) -> float:
    if abs(number) > MAX_MAGNITUDE:
        raise ValueError(
            f"{subject} is {number:g}, but magnitudes end at 1e100. "
            "Rescale it, or give None for a missing value."
        )
    return number


def check_integer(name: str, value: Any, minimum: int = 0, maximum: int = 2**63 - 1) -> int:
    """Check an argument that is a whole number."""
    if type(value) is int and minimum <= value <= maximum:
        return value
    problem = f"{name} must be a whole number of at least {minimum}, not {show(value)}."
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(problem)
    if int(value) < minimum:
        raise ValueError(problem)
    if int(value) > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {show(value)}.")
    return int(value)


def check_number(
    name: str, value: Any, low: float = 0.0, high: float = MAX_MAGNITUDE, *, closed: bool = False
) -> float:
    """Check an argument that lies above `low` (or at it, if `closed`) and not above `high`."""
    limits = f"of at least {low:g}" if closed else f"above {low:g}"
    if high < MAX_MAGNITUDE:
        limits += f" and at most {high:g}"
    problem = f"{name} must be a finite number {limits}, not {show(value)}."
    number = as_number(value)
    if number is None or isinstance(value, bool):
        raise TypeError(problem)
    if not (low < number <= high or (closed and number == low)):
        raise ValueError(problem)
    return number


def check_choice(name: str, value: Any, choices: Sequence[str]) -> str:
    """Check an argument that is one of some words."""
    if not isinstance(value, str) or value not in choices:
        *others, last = (f'"{choice}"' for choice in choices)
        raise ValueError(f"{name} must be {', '.join(others)} or {last}, not {show(value)}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    """Check an argument that is true or false."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {show(value)}.")
    return bool(value)
