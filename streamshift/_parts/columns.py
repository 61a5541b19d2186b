"""The bounded set of features that neighbors, trees and Kalman filters see."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Scratch, indices, lanes, renew, state, within
from streamshift._parts.scaler import Scaler

MISSING = 1e200
"""Stands for a missing value. It is equal to itself, and far beyond every allowed value."""
PRESENT = 1e150
"""Lies between all values and MISSING, as does the gap between two values."""

MAX_COLUMNS = 512
_MAX_CONSTANT = 64  # past so many columns, a feature must first vary
_MIN_VALUES, _MAX_GAP = 5, 40.0
_GAP_PER_VALUE = 8.0  # longer gaps need more evidence, or rare categories would get in by luck


@state
class Columns(NamedTuple):
    """Gives a column to each feature that is always or often there, first come, first served.

    The rest of a large vocabulary is left to the linear experts.
    """

    used: np.ndarray
    slots: np.ndarray  # by column
    columns: np.ndarray  # by slot, or -1
    point: Scratch  # the present row, by column

    @classmethod
    def build(cls, features: int) -> Columns:
        capacity = lanes.padded(min(max(features, 1), MAX_COLUMNS))
        slots, columns = np.zeros(capacity, np.int32), np.full(features, -1, np.int32)
        return cls(np.zeros(1, np.int64), slots, columns, np.full(capacity, MISSING))

    def blocks(self) -> range:
        """Give the first column of each set of lanes. Spare columns are missing in every row."""
        return indices(0, self.used[0], lanes.WIDTH)

    def has(self, slot: int) -> bool:
        return self.columns[slot] >= 0

    def observe(self, row: Row, scaler: Scaler) -> None:
        for run in row.runs():
            for slot in row.slots(run):
                if not self.has(slot) and self.used[0] < len(self.slots):
                    gap, count = scaler.gap[slot], scaler.moments.counts[slot]
                    longest = min(_GAP_PER_VALUE * count, _MAX_GAP)
                    varies = scaler.moments.low[slot] < scaler.moments.high[slot]
                    is_full = gap == 1 and (varies or self.used[0] < _MAX_CONSTANT)
                    if is_full or (count >= _MIN_VALUES and 1 < gap <= longest):
                        self.slots[self.used[0]], self.columns[slot] = slot, self.used[0]
                        self.used[0] += 1

    def locate(self, row: Row) -> None:
        """Make a row the present point."""
        for column in range(self.used[0]):
            self.point[column] = MISSING
        for run in row.runs():
            for slot in row.slots(run):
                if self.has(slot):
                    self.point[self.columns[slot]] = row.values[slot]

    def _forget(self, fresh: Columns, slots: np.ndarray) -> None:
        renew(self, fresh, slots[-slots <= len(self.columns)], "columns")

    def _is_sound(self) -> bool:
        return (
            within(self.used, 0, len(self.slots) + 1)
            and within(self.slots[: self.used[0]], 0, len(self.columns))
            and within(self.columns, -1, len(self.slots))
        )
