"""Running means and deviations that a wild reading cannot upset."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import state
from streamshift._parts.numerics import clip

WILD = 30.0
"""The deviations from the mean beyond which a value counts no further."""


@state
class Moments(NamedTuple):
    """The mean and deviation of several series.

    A value counts at most as the greatest or least before it, so a single wild one leaves no
    trace, even as the first. The moments therefore start at the third value.
    """

    memory: float  # about how many values they cover
    counts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    inverse: np.ndarray  # 1 / deviation, or 0 while a series is constant

    @classmethod
    def build(cls, series: int, memory: float) -> Moments:
        low, high = np.full(series, math.inf), np.full(series, -math.inf)
        counts, mean, variance, inverse = (np.zeros(series) for _ in range(4))
        return cls(memory, counts, low, high, mean, variance, inverse)

    def add(self, j: int, value: float) -> None:
        count, low, high, mean = self.counts[j] + 1, self.low[j], self.high[j], self.mean[j]
        self.counts[j] = count
        self.low[j], self.high[j] = min(low, value), max(high, value)
        reach = self.reach(j)
        starting = count <= 3
        change = 0.0 if starting else clip(clip(value, low, high) - mean, -reach, reach)
        rate = 1 / clip(count - 2, 1.0, self.memory)
        variance = (1 - rate) * (self.variance[j] + rate * change * change)
        first = clip(value, low, high) if count == 3 else value
        self.mean[j] = first if starting else mean + rate * change
        self.variance[j] = variance
        self.inverse[j] = 1 / math.sqrt(variance) if variance > 1e-300 else 0.0

    def deviation(self, j: int) -> float:
        return self.variance[j] * self.inverse[j]

    def reach(self, j: int) -> float:
        """Give how far from the mean a value can be without being wild."""
        return WILD * self.deviation(j) if self.inverse[j] else math.inf

    def standardize(self, j: int, value: float, limit: float) -> float:
        return clip((value - self.mean[j]) * self.inverse[j], -limit, limit)
