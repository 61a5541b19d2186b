"""What the first rows say of each feature's scale, and of how long the stream's memory is."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Scratch, Sizes, state
from streamshift._parts.moments import Moments
from streamshift._parts.numerics import clear, clip

REFERENCE_ROWS = 200
ASPECTS = 3
"""A feature has a level, a spread and a presence."""
MAX_BLOCK = 100

_LEVEL, _SPREAD = 0, 1
_LIMIT = 6.0
_SURE = 4.0  # standard errors
_MEMORIES = 2.0  # in a block


@state
class ReferenceWindow(NamedTuple):
    """The first 200 rows. Their scale is frozen, since one that moved would favor older rows."""

    moments: Moments
    rows: np.ndarray
    first: np.ndarray  # by slot and row, with NaN for missing
    series: Scratch

    @classmethod
    def build(cls, sizes: Sizes) -> ReferenceWindow:
        first = np.full((sizes.features, REFERENCE_ROWS), math.nan)
        return cls(
            Moments.build(sizes.features, math.inf),
            np.zeros(1, np.int64),
            first,
            np.zeros(REFERENCE_ROWS),
        )

    def is_ready(self) -> bool:
        return self.rows[0] == REFERENCE_ROWS

    def add(self, row: Row) -> None:
        for run in row.runs():
            for slot in row.slots(run):
                self.moments.add(slot, row.values[slot])
                self.first[slot, self.rows[0]] = row.values[slot]
        self.rows[0] += 1

    def standardize(self, slot: int, value: float) -> float:
        """Give a z-score or, for a feature that has had one value or none, the side of that."""
        if self.moments.inverse[slot]:
            return self.moments.standardize(slot, value, _LIMIT)
        return 1.0 * (value > self.moments.mean[slot]) - (value < self.moments.mean[slot])

    def describe(self, row: Row, share: float, into: np.ndarray) -> None:
        """Add a share of each feature's aspects to a vector."""
        for run in row.runs():
            for slot in row.slots(run):
                z = self.standardize(slot, row.values[slot])
                into[ASPECTS * slot] += share * z
                into[ASPECTS * slot + 1] += share * abs(z)
                into[ASPECTS * slot + 2] += share

    def block(self) -> int:
        """Give a number of rows that outlasts the memory of every aspect of every feature.

        For the correlation r with the last row, that memory is (1 + r) / (1 - r). A block
        is even, so that a series that swings from row to row cancels within it.
        """
        longest = 1.0
        for slot in range(len(self.first)):
            for aspect in range(ASPECTS if self.moments.counts[slot] else 0):
                self.center(slot, aspect)
                r = abs(self.autocorrelation())
                longest = max(longest, _MEMORIES * (1 + r) / (1 - r) if r else 1.0)
        return max(2 * int(min(longest, MAX_BLOCK) / 2), 1)

    def center(self, slot: int, aspect: int) -> None:
        """Write an aspect of a feature to `series`, less its mean. A missing value has no level."""
        total = count = 0.0
        for row, value in enumerate(self.first[slot]):
            z = math.nan if math.isnan(value) else self.standardize(slot, value)
            z = z if aspect == _LEVEL else abs(z) if aspect == _SPREAD else 1.0 - math.isnan(z)
            self.series[row] = z
            if not math.isnan(z):
                total, count = total + z, count + 1
        for row, z in enumerate(self.series):
            self.series[row] = 0.0 if math.isnan(z) else z - total / count

    def autocorrelation(self) -> float:
        """Give the correlation of `series` from row to row, or 0 if it may be chance."""
        previous = products = noise = squares = 0.0
        for z in self.series:
            products += z * previous
            noise += (z * previous) ** 2
            squares += z * z
            previous = z
        is_sure = squares > 1e-9 and abs(products) > _SURE * math.sqrt(noise)
        return clip(products / squares, -0.99, 0.99) if is_sure else 0.0

    def reset(self) -> None:
        moments, self.rows[0] = self.moments, 0
        for series in (moments.counts, moments.mean, moments.variance, moments.inverse):
            clear(series)
        for slot in range(len(self.first)):
            moments.low[slot], moments.high[slot] = math.inf, -math.inf
            for row in range(REFERENCE_ROWS):
                self.first[slot, row] = math.nan
