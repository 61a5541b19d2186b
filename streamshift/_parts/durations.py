"""Durations, as users type them."""

from __future__ import annotations

import contextlib
import datetime
import re

_SHORT = {"ms": "millisecond", "s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week"}
_UNITS = {name: f"{unit}s" for short, unit in _SHORT.items() for name in (short, unit, f"{unit}s")}
_DURATION = re.compile(rf"\s*(\d{{1,9}}(?:\.\d+)?)\s*({'|'.join(_UNITS)})\s*", re.IGNORECASE)


def parse_duration(text: str) -> datetime.timedelta | None:
    """Read a duration such as 90min or 30 days."""
    if match := _DURATION.fullmatch(text):
        with contextlib.suppress(OverflowError):
            return datetime.timedelta(**{_UNITS[match[2].lower()]: float(match[1])})
    return None
