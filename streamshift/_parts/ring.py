"""The positions of the latest items of a series."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import state, within


@state
class Ring(NamedTuple):
    """Gives each new item the position of the oldest. Its owner holds the items, in any layout."""

    capacity: int
    added: np.ndarray

    @classmethod
    def build(cls, capacity: int) -> Ring:
        return cls(capacity, np.zeros(1, np.int64))

    def size(self) -> int:
        return min(self.added[0], self.capacity)

    def add(self) -> int:
        """Count an item, and give its position."""
        position = self.added[0] % self.capacity
        self.added[0] += 1
        return position

    def _latest(self, count: int) -> np.ndarray:
        """Give the positions of so many items at most, newest first."""
        return (self.added[0] - 1 - np.arange(min(count, self.size()))) % self.capacity

    def _is_sound(self) -> bool:
        return within(self.added, 0, 2**62)
