"""Finds codes such as -9999 that stand for a missing value."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable

import numpy as np

from streamshift._engine import show
from streamshift.stream.checks.sample import as_floats
from streamshift.stream.chunk import Columns
from streamshift.stream.feeds import Feed, Finding

_FEWEST_REPEATS, _FEWEST_OTHERS, _MOST_CLASSES = 3, 10, 50
_FAR, _FAR_BELOW_ZERO = 3.0, 0.5  # in ranges of the other values
_NINES = re.compile(r"99+[08]*")
_CODE = re.compile(r"[1-9]\d?0+|(\d)\1+\d?0*|3276[78]|65535|214748364[78]|4294967295")


def without_sentinels(
    feed: Feed, sample: Columns, trusted: Collection[Hashable], *, is_new: bool = False
) -> Feed:
    """New rows for a trained model may be few, so in them a code like -999 need not repeat."""
    target, exempt = feed.roles.target, {*trusted, *feed.roles.categorical, None}
    names = [name for name in (*feed.features(), target) if name not in exempt]
    found = {name: find_sentinel(sample[name], is_target=name == target) for name in names}
    for name, code in found.items():
        if code is None and (least := _lone_negative(sample[name])) is not None:
            # One column's code is the table's, though it may stand out less in another.
            is_code = least in found.values() or (
                is_new and least <= -999 and _NINES.fullmatch(_digits(least))
            )
            code = least if is_code else None
        if code is not None:
            sentinels = {**feed.roles.sentinels, name: code}
            feed = feed.repaired(sentinel_finding(name, code), sentinels=sentinels)
    return feed


def _lone_negative(column: np.ndarray) -> float | None:
    """Give the least value, if it is negative and all others are positive, or nearly."""
    numbers = as_floats(column)
    if numbers is None or (least := float(numbers.min(initial=0))) == 0:
        return None
    return least if numbers[numbers != least].min(initial=0) > least / 5 else None


def _digits(code: float) -> str:
    return f"{abs(code):.15g}".replace(".", "")


def sentinel_finding(name: Hashable, code: float) -> Finding:
    return Finding(
        "sentinel",
        [name],
        f"In {show(name)}, {code:.15g} is a code far outside all other values, so it is "
        "read as missing. If it is a true value, name the column in trust= / --trust.",
    )


def find_sentinel(column: np.ndarray, is_target: bool = False) -> float | None:
    """Give the one repeated code that lies far outside all other values, if there is one."""
    numbers = as_floats(column)
    if numbers is None or not len(numbers):
        return None
    for code in float(numbers.min()), float(numbers.max()):
        digits = _digits(code)
        if abs(code) < 9 or not (_CODE.fullmatch(digits) or "e" in digits):
            continue
        others = numbers[numbers != code]
        repeats, distinct = len(numbers) - len(others), np.unique(others)
        if repeats < _FEWEST_REPEATS or len(distinct) < _FEWEST_OTHERS:
            continue
        if is_target and code > 0 and len(distinct) <= _MOST_CLASSES and not (distinct % 1).any():
            continue  # a class, such as 99 for "other"
        distance = np.abs(distinct[[0, -1]] - code).min() / np.ptp(distinct)
        if code > 0 and repeats < len(others) and distance >= _FAR:
            return code
        is_marked = code == _lone_negative(numbers) and (
            distance >= _FAR_BELOW_ZERO or _NINES.fullmatch(digits)
        )
        if code < 0 and (distance >= _FAR or is_marked):
            return code
    return None
