"""A score over time, in bounded memory, and what can be concluded from two of them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import kernel

UNSCORED = -1
FEWEST_ROWS = 5  # of a class that is judged. Fewer say next to nothing, and may be slips of the pen
ROUNDING = 1e-9  # scores that differ by a smaller share of themselves are a tie

_MAX_BINS = 2000
_BATCHES, _MIN_BATCH = 20, 10
_DOUBTED_ROWS = 4


def judged_classes(rows: np.ndarray) -> np.ndarray:
    """Mark the classes that count in balanced accuracy: those with enough rows, if two have."""
    enough = rows >= FEWEST_ROWS
    return enough if enough.sum() > 1 else rows > 0


class Curve:
    """A figure of each row, such as its absolute error, in up to 2,000 equal stretches of rows."""

    def __init__(self) -> None:
        self._sums, self._counts = np.zeros((2, _MAX_BINS, 1))  # by stretch and class
        self._length = 0
        self._doublings = 0

    @property
    def rows(self) -> np.ndarray:
        """The number of rows that had passed at the end of each stretch."""
        width = 1 << self._doublings
        return np.minimum(np.arange(width, self._length + width, width), self._length)

    @property
    def sums(self) -> np.ndarray:
        """The total score of each stretch."""
        return self._columns(balanced=False)[0][:, 0]

    @property
    def counts(self) -> np.ndarray:
        """The scored rows of each stretch."""
        return self._columns(balanced=False)[1][:, 0]

    def rolling(self, window: int, *, balanced: bool = False) -> np.ndarray:
        """Give the mean score over about the last `window` rows at the end of each stretch.

        If `balanced`, each class that the window holds counts the same.
        """
        box = np.ones(max(1, round(window / (1 << self._doublings))))
        sums, counts = (
            np.array([np.convolve(column, box)[: len(column)] for column in each.T])
            for each in self._columns(balanced)
        )
        means, classes = (sums / np.maximum(counts, 1)).sum(axis=0), (counts > 0).sum(axis=0)
        return np.divide(means, classes, out=np.full(len(means), np.nan), where=classes > 0)

    def _columns(self, balanced: bool) -> tuple[np.ndarray, np.ndarray]:
        """Give the sums and counts by stretch, for each scored class or for all as one."""
        sums, counts = (each[: len(self.rows)] for each in (self._sums, self._counts))
        if balanced and (judged := judged_classes(counts.sum(axis=0))).any():
            return sums[:, judged], counts[:, judged]
        return sums.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)

    def _add(self, scores: np.ndarray, classes: np.ndarray | int = 0) -> None:
        """Add some rows' scores, each with the code of its class or `UNSCORED`."""
        start, self._length = self._length, self._length + len(scores)
        classes = np.full(len(scores), classes, np.int64)
        if (new := classes.max(initial=0) + 1 - self._sums.shape[1]) > 0:
            self._sums, self._counts = np.pad(
                [self._sums, self._counts], [(0, 0), (0, 0), (0, new)]
            )
        while self._length > _MAX_BINS << self._doublings:
            self._doublings += 1
            for each in self._sums, self._counts:
                each[: _MAX_BINS // 2], each[_MAX_BINS // 2 :] = each[::2] + each[1::2], 0
        scores = scores.astype(float, copy=False)
        _tally(self._sums, self._counts, start, self._doublings, scores, classes)


@kernel
def _tally(
    sums: np.ndarray,
    counts: np.ndarray,
    start: int,
    doublings: int,
    scores: np.ndarray,
    classes: np.ndarray,
) -> None:
    for row in range(len(scores)):
        if classes[row] != UNSCORED:
            sums[(start + row) >> doublings, classes[row]] += scores[row]
            counts[(start + row) >> doublings, classes[row]] += 1


class Difference(NamedTuple):
    """One model's mean score less another's, with its 95 % interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def between(cls, first: Curve, second: Curve, *, balanced: bool = False) -> Difference:
        """Use batch means: close rows are alike, but long stretches are nearly independent."""
        from scipy.special import stdtrit

        (sums, counts), (others, their_counts) = (c._columns(balanced) for c in (first, second))
        are_alike = counts == their_counts  # a log loss leaves out the rows that had no answer
        differ = are_alike & ~np.isclose(sums, others, ROUNDING, 0)
        sums, counts = np.where(differ, sums - others, 0), counts * are_alike
        if not (total := counts.sum()):
            return cls(math.nan, -math.inf, math.inf)
        rows, sizes = counts.sum(axis=1), counts.sum(axis=0)
        means, weights = sums.sum(axis=0) / sizes, 1 / (len(sizes) * sizes)
        mean, wanted = float(means.mean()), min(_BATCHES, total // _MIN_BATCH)
        batch = ((rows.cumsum() - rows) * wanted // total).astype(np.int64)
        residuals = np.bincount(batch, (sums - means * counts) @ weights)
        residuals = residuals[np.bincount(batch, rows) > 0]
        if (batches := len(residuals)) < 2:
            return cls(mean, -math.inf, math.inf)
        error = math.hypot(*residuals) * math.sqrt(batches / (batches - 1))
        if balanced:  # a class of a few rows may show no spread at all, and yet weighs much
            error = math.hypot(error, *math.sqrt(_DOUBTED_ROWS) * weights)
        margin = float(stdtrit(batches - 1, 0.975) * error)
        return cls(mean, mean - margin, mean + margin)

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0
