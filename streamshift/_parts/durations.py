"""Durations, as users type them."""

from __future__ import annotations

import datetime
import re

_UNITS = {"ms": "milliseconds", "s": "seconds", "min": "minutes", "h": "hours", "d": "days"}
_DURATION = re.compile(rf"\s*(\d{{1,9}}(?:\.\d+)?)\s*({'|'.join(_UNITS)})\s*", re.IGNORECASE)


def parse_duration(text: str) -> datetime.timedelta | None:
    """Read a duration such as 90min."""
    match = _DURATION.fullmatch(text)
    return datetime.timedelta(**{_UNITS[match[2].lower()]: float(match[1])}) if match else None
