"""A score over time, in bounded memory, and what can be concluded from two of them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

_MAX_BINS = 2000
_BATCHES, _MIN_BATCH = 20, 10


class Curve:
    """A figure of each row, such as its absolute error, in up to 2,000 equal stretches of rows.

    Attributes
    ----------
    counts, sums
        The scored rows of each stretch, and their total score.

    """

    def __init__(self) -> None:
        self.counts: np.ndarray = np.zeros(0)
        self.sums: np.ndarray = np.zeros(0)
        self._length = 0
        self._width = 1

    @property
    def rows(self) -> np.ndarray:
        """The number of rows that had passed at the end of each stretch."""
        return np.minimum(self._width * np.arange(1, len(self.sums) + 1), self._length)

    def rolling(self, window: int) -> np.ndarray:
        """Give the mean score over about the last `window` rows at the end of each stretch."""
        box = np.ones(max(1, round(window / self._width)))
        sums, counts = (np.convolve(each, box)[: len(each)] for each in (self.sums, self.counts))
        return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)

    def _add(self, scores: np.ndarray, scored: np.ndarray) -> None:
        start, self._length = self._length, self._length + len(scores)
        while self._length > self._width * _MAX_BINS:
            self._width *= 2
            pairs = np.arange(len(self.sums)) // 2
            self.sums, self.counts = np.bincount(pairs, self.sums), np.bincount(pairs, self.counts)
        edges = np.maximum(np.arange(-(start % self._width), len(scores), self._width), 0)
        first = start // self._width
        self.sums = _extend(self.sums, first, np.add.reduceat(scores, edges, dtype=float))
        self.counts = _extend(self.counts, first, np.add.reduceat(scored, edges, dtype=float))


def _extend(old: np.ndarray, first: int, new: np.ndarray) -> np.ndarray:
    new[0] += old[first:].sum()
    return np.r_[old[:first], new]


class Difference(NamedTuple):
    """One model's mean score less another's, with its 95 % interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def between(cls, first: Curve, second: Curve) -> Difference:
        """Use batch means: close rows are alike, but long stretches are nearly independent."""
        from scipy.special import stdtrit

        sums, counts = first.sums - second.sums, first.counts
        total = counts.sum()
        mean = float(sums.sum() / total) if total else math.nan
        wanted = min(_BATCHES, total // _MIN_BATCH)
        batch = ((counts.cumsum() - counts) * wanted // max(total, 1)).astype(np.int64)
        residuals = np.bincount(batch, sums - mean * counts)[np.bincount(batch, counts) > 0]
        if (batches := len(residuals)) < 2:
            return cls(mean, -math.inf, math.inf)
        error = math.hypot(*residuals) * math.sqrt(batches / (batches - 1)) / total
        margin = float(stdtrit(batches - 1, 0.975) * error)
        return cls(mean, mean - margin, mean + margin)

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0
