"""Stored rows as matrices."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._parts.sample import MAX_WIDTH, Sample

FEWEST_VALUES = 10
FARTHEST = 6.0
"""The deviations beyond which a value counts no further."""

_LEAST_SHARE = 0.02  # of the rows, for a feature to get a column
_TRIM = 0.005


def _entries(sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the position, slot and value of all that a sample's tail holds."""
    tail = sample.tail
    is_held = (np.arange(tail.slots.shape[1]) < tail.lengths[:, None]) & ~np.isnan(tail.values)
    return np.nonzero(is_held)[0], tail.slots[is_held], tail.values[is_held]


def common_slots(*samples: Sample) -> np.ndarray:
    """List the slots that the rows of some samples often have."""
    counts = np.zeros(samples[0].tail.features, np.int64)
    for sample in samples:
        counts += np.bincount(_entries(sample)[1], minlength=len(counts))
        counts[: sample.values.shape[1]] += (~np.isnan(sample.values)).sum(axis=0)
    least = max(_LEAST_SHARE * sum(sample.size() for sample in samples), 2)
    commonest = np.argsort(-counts, kind="stable")[:MAX_WIDTH]
    return np.sort(commonest[counts[commonest] >= least])


def matrix(sample: Sample, slots: np.ndarray) -> np.ndarray:
    """Give a sample's rows in some slots, with NaN for what is missing."""
    columns, dense = np.full(sample.tail.features, -1), slots[slots < sample.values.shape[1]]
    columns[slots] = np.arange(len(slots))
    rows = np.full((len(sample.labels), len(slots) + 1), np.nan)  # the last takes all other slots
    rows[:, : len(dense)] = sample.values[:, dense]
    positions, held, values = _entries(sample)
    rows[positions, columns[held]] = values
    return rows[: sample.size(), :-1]


def are_flags(*matrices: np.ndarray) -> np.ndarray:
    """Tell which columns are only ever 1, as categories are. Their absence is a 0."""
    return np.all([((rows == 1) | np.isnan(rows)).all(axis=0) for rows in matrices], axis=0)


class Spread(NamedTuple):
    """Where each column lies, less its most extreme values. All are 0 for an empty one."""

    counts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> Spread:
        counts, ordered = (~np.isnan(rows)).sum(axis=0), np.nan_to_num(np.sort(rows, axis=0))
        last, columns = np.maximum(counts - 1, 0), np.arange(rows.shape[1])
        cut = np.ceil(_TRIM * counts).astype(int) * (counts >= FEWEST_VALUES)
        low, high = ordered[cut, columns], ordered[last - cut, columns]
        inner, size = np.clip(rows, low, high), np.maximum(counts, 1)
        mean = np.clip(np.nansum(inner, axis=0) / size, low, high)
        return cls(counts, low, high, mean, np.sqrt(np.nansum((inner - mean) ** 2, axis=0) / size))

    @property
    def inverse(self) -> np.ndarray:
        """1 / deviation, or 0 for a constant."""
        return 1 / np.where(self.deviation > 1e-150, self.deviation, np.inf)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Give z-scores, with NaN for what is missing."""
        return np.clip((rows - self.mean) * self.inverse, -FARTHEST, FARTHEST)

    def points(self, rows: np.ndarray) -> np.ndarray:
        """Give z-scores, with what is missing at the mean."""
        return np.nan_to_num(self.scores(rows))

    def outside(self, rows: np.ndarray) -> np.ndarray:
        """Give the share of each column's values that lie outside this range."""
        count = ((rows < self.low) | (rows > self.high)).sum(axis=0)
        return count / np.maximum((~np.isnan(rows)).sum(axis=0), 1)
