"""How well scores rank positives above negatives, in bounded memory."""

from __future__ import annotations

import math

import numpy as np

_OCTAVES = 60  # on either side of even odds
_MANTISSA_BITS = 52


class OddsHistogram:
    """Counts negatives and positives by their odds. Odds that agree to `bits` bits are tied."""

    def __init__(self, bits: int) -> None:
        self._shift = _MANTISSA_BITS - bits
        self._least = np.float64(2.0**-_OCTAVES).view(np.int64)
        self._counts = np.zeros(((2 * _OCTAVES << bits) + 1, 2), np.int64)

    def add(self, yes: np.ndarray, no: np.ndarray, holds: np.ndarray) -> None:
        """Add some rows' probabilities for and against. No answer at all is even odds."""
        with np.errstate(all="ignore"):
            odds = np.clip(yes / no, 2.0**-_OCTAVES, 2.0**_OCTAVES)
        odds[np.isnan(odds)] = 1.0
        # Positive floats sort as their bits do, so the leading bits make bins on a log scale.
        bins = (odds.view(np.int64) - self._least) >> self._shift
        np.add.at(self._counts.ravel(), 2 * bins + holds, 1)

    def add_unanswered(self, negatives: int) -> None:
        """Add negatives that rank below all else."""
        self._counts[0, 0] += negatives

    def at_share(self, share: float, *, reverse: bool = False) -> tuple[float, float]:
        """Give precision and recall among the top share of the rows. Ties count in proportion."""
        negatives, positives = self._ranked(reverse)
        listed, found = (np.r_[0, each.cumsum()] for each in (positives + negatives, positives))
        if not found[-1]:
            return 0.0 if listed[-1] else math.nan, math.nan
        hits = float(np.interp(share * listed[-1], listed, found))
        return hits / float(share * listed[-1]), hits / float(found[-1])

    def compact(self) -> None:
        """Keep only the bins in use. Nothing can be added afterwards."""
        self._counts = self._used()

    def _used(self) -> np.ndarray:
        return self._counts[np.flatnonzero(self._counts[:, 0] | self._counts[:, 1])]

    def _ranked(self, reverse: bool) -> np.ndarray:
        counts = self._used().astype(float)
        return counts.T[::-1] if reverse else counts[::-1].T

    def areas(self, *, reverse: bool = False) -> tuple[float, float]:
        """Give ROC AUC and average precision. With `reverse`, the two classes change roles."""
        negatives, positives = self._ranked(reverse)
        if not (negatives.any() and positives.any()):
            return math.nan, math.nan
        found, listed = positives.cumsum(), (positives + negatives).cumsum()
        auc = negatives @ (found - positives / 2) / (negatives.sum() * found[-1])
        return auc, positives @ (found / listed) / found[-1]


def f1(right: float, answered: float, held: float) -> float:
    """Give F1 from how often a label was rightly answered, was answered, and held."""
    return 2 * right / (answered + held) if answered + held else math.nan
