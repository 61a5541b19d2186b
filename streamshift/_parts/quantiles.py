"""The order statistics of the latest values of a series."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import indices, kernel, state
from streamshift._parts.ring import Ring


@state
class RecentQuantiles(NamedTuple):
    """Holds them twice: in a ring, and sorted."""

    ring: Ring
    values: np.ndarray
    ascending: np.ndarray

    @classmethod
    def build(cls, size: int) -> RecentQuantiles:
        return cls(Ring.build(size), np.zeros(size), np.zeros(size))

    def exceeded_by(self, share: float) -> float:
        """Give what at most this share of new values exceeds, if they are like the latest.

        It is infinite while these are too few to say (Vovk, Gammerman and Shafer, 2005).
        """
        size = self.ring.size()
        above = int(min(max(share, 0.0), 1.0) * (size + 1))
        if above > size:
            return -math.inf
        return self.ascending[size - above] if above else math.inf

    @kernel
    def add(self, value: float) -> None:
        """Put a value in the place of the oldest. Only those that lie between the two move."""
        ascending, size = self.ascending, self.ring.size()
        position = self.ring.add()
        gap = size if position == size else min(self.below(self.values[position], size), size - 1)
        place, self.values[position] = self.below(value, size), value
        if place > gap:
            place -= 1
            for i in indices(gap, place, 1):
                ascending[i] = ascending[i + 1]
        for i in range(gap, place, -1):
            ascending[i] = ascending[i - 1]
        ascending[place] = value

    def below(self, value: float, size: int) -> int:
        low, high = 0, size
        while low < high:
            middle = (low + high) // 2
            if self.ascending[middle] < value:
                low = middle + 1
            else:
                high = middle
        return low
