"""Rows as dense, standardized points, in units that stay put until they are measured again."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Scratch, Sizes, inline, kernel, state, within
from streamshift._parts.numerics import clear, clip
from streamshift._parts.sample import Sample, width_of


@state
class Coordinates(NamedTuple):
    """Rows as z-scores. A missing number stands at its mean, and an absent category at 0."""

    scales: bool
    limit: float
    used: np.ndarray
    fill: np.ndarray
    mean: np.ndarray
    inverse: np.ndarray  # 1 / deviation, or 0 while a feature is constant
    point: Scratch

    @classmethod
    def build(cls, sizes: Sizes, limit: float, scales: bool = True) -> Coordinates:
        fill, mean, inverse, point = (np.zeros(width_of(sizes)) for _ in range(4))
        return cls(scales, limit, np.zeros(1, np.int64), fill, mean, inverse, point)

    def measure(self, first: Sample, second: Sample) -> None:
        """Take units from two samples pooled."""
        clear(self.inverse)
        self.complete(first, second)

    @kernel
    def complete(self, first: Sample, second: Sample) -> None:
        """Take units only for the features that have none."""
        self.used[0] = max(first.used[0], second.used[0])
        for slot in range(self.used[0]):
            if self.inverse[slot]:
                continue
            low, high, is_flag = _inner_range(first, second, slot)
            count = mean = squares = 0.0
            for sample in (first, second):
                for position in range(sample.size()):
                    value = sample.values[position, slot]
                    if is_flag or not math.isnan(value):
                        value = 1.0 * (value == 1) if is_flag else clip(value, low, high)
                        count += 1
                        change = value - mean
                        mean += change / count
                        squares += change * (value - mean)
            self.fill[slot] = 0.0 if is_flag else mean
            self.mean[slot] = mean if self.scales else 0.0
            inverse = math.sqrt(count / squares) if squares > 1e-300 else 0.0
            self.inverse[slot] = inverse if self.scales else 1.0

    def standardize(self, slot: int, value: float) -> float:
        value = self.fill[slot] if math.isnan(value) else value
        return clip((value - self.mean[slot]) * self.inverse[slot], -self.limit, self.limit)

    @kernel
    def read(self, row: Row) -> None:
        """Make a row the point."""
        for slot in range(self.used[0]):
            self.point[slot] = self.standardize(slot, math.nan)
        for run in row.runs():
            for slot in row.slots(run):
                if slot < self.used[0]:
                    self.point[slot] = self.standardize(slot, row.values[slot])

    @kernel
    def recall(self, sample: Sample, position: int, point: np.ndarray) -> None:
        """Write a stored row to `point`."""
        for slot in range(self.used[0]):
            point[slot] = self.standardize(slot, sample.values[position, slot])

    def dimensions(self) -> int:
        """Count the features that vary, as at least 1."""
        count = 0
        for slot in range(self.used[0]):
            count += self.inverse[slot] > 0
        return max(count, 1)

    def typical_distance(self) -> float:
        """Give the median distance between two points, were they Gaussian."""
        dimensions = self.dimensions()
        return math.sqrt(2 * dimensions * (1 - 2 / (9 * dimensions)) ** 3)

    def similarity(self, a: np.ndarray, b: np.ndarray, width: float) -> float:
        """Give the Gaussian kernel of two points."""
        total = 0.0
        for slot in range(self.used[0]):
            total += (a[slot] - b[slot]) ** 2
        return math.exp(-total / (2 * width * width))

    def _is_sound(self) -> bool:
        return within(self.used, 0, len(self.point) + 1)


@inline
def _inner_range(first: Sample, second: Sample, slot: int) -> tuple[float, float, bool]:
    """Give the second least and greatest values, so that one wild reading sets no unit.

    Also tell whether the feature is only ever 1.
    """
    least = low = math.inf
    greatest = high = -math.inf
    for sample in (first, second):
        for position in range(sample.size()):
            value = sample.values[position, slot]
            if not math.isnan(value):
                least, low = min(least, value), min(low, max(least, value))
                greatest, high = max(greatest, value), max(high, min(greatest, value))
    if low >= high:  # too few distinct values to call any of them wild
        low, high = least, greatest
    return low, high, least == 1 and greatest == 1
