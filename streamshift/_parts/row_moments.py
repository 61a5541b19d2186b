"""`Moments` with one series for each feature of a row."""

from __future__ import annotations

from streamshift._engine import Row, inline
from streamshift._parts.moments import Moments


@inline
def add_row(moments: Moments, row: Row) -> None:
    for run in row.runs():
        for slot in row.slots(run):
            moments.add(slot, row.values[slot])


@inline
def is_flag(moments: Moments, slot: int) -> bool:
    """Tell whether a feature has only ever been 1, as a category has."""
    return moments.low[slot] == 1 and moments.high[slot] == 1
