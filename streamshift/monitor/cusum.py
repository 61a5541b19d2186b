"""Tests for a rise in the mean of a loss, by betting on it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import kernel, state

BETS = (0.02, 0.08, 0.3, 0.8)

_FEWEST_LABELS = 30
_MARGIN, _MARGIN_IN_SPELLS = 0.5, 2.0  # standard errors
_FALL = 0.5
_GREATEST_RATIO, _GREATEST_WEIGHT = 20.0, 10.0
# Sums of the weights, the losses, their squares and their squared steps; then the last loss.
_COUNT, _TOTAL, _SQUARES, _STEPS, _LAST = range(5)
_ALL_COUNT, _ALL_TOTAL, _SPELL = range(2, 5)


@state
class LossTests(NamedTuple):
    """Many tests at once, of which the first gets every loss. Each is a CUSUM (Page, 1954).

    A bet b multiplies the wealth by 1 + b (loss / m - 1), which is fair at best for any loss that
    is not negative and has a mean of at most m. Here m is the mean so far, plus a margin for
    its error. The evidence is the logarithm of the wealth, and starts anew whenever it falls to 0.

    Where losses come in spells, a whole spell counts as one label. Its length is measured before
    the evidence begins to grow, since a rise would pass for a long spell.
    """

    is_bounded: bool  # by 1. Then a clean record only shows that the mean is under about 1 / n
    moments: np.ndarray  # by test
    marks: np.ndarray  # by test: its count and total when the count last doubled
    evidence: np.ndarray  # by test and bet
    starts: np.ndarray  # by test and bet: its own sums then, those of the first test, and the spell

    @classmethod
    def build(cls, tests: int, is_bounded: bool) -> LossTests:
        shape, sums = (tests, len(BETS)), (np.zeros((tests, 5)), np.zeros((tests, 2)))
        return cls(is_bounded, *sums, np.zeros(shape), np.zeros((*shape, 5)))

    def is_empty(self) -> bool:
        return self.moments[0, _COUNT] == 0

    @kernel
    def add(self, test: int, loss: float, w: float) -> float:
        """Give one test a loss, and give its greatest evidence."""
        moments, w, greatest = self.moments[test], min(w, _GREATEST_WEIGHT), 0.0
        count = moments[_COUNT]
        for bet in range(len(BETS) if count >= _FEWEST_LABELS else 0):
            greatest = max(greatest, self.play(test, bet, loss, w))
        moments[_COUNT] += w
        moments[_TOTAL] += w * loss
        moments[_SQUARES] += w * loss * loss
        moments[_STEPS] += w * (loss - moments[_LAST]) ** 2 * (count > 0)
        moments[_LAST] = loss
        if self.has_fallen(test):
            for each in range(test, test + 1 if test else len(self.moments)):
                self.restart(each)
            return 0.0
        return greatest

    def play(self, test: int, bet: int, loss: float, w: float) -> float:
        moments, start = self.moments[test], self.starts[test, bet]
        count, mean = moments[_COUNT], moments[_TOTAL] / moments[_COUNT]
        variance = max(moments[_SQUARES] / count - mean * mean, 0.0)
        if self.evidence[test, bet] == 0:
            start[_COUNT], start[_TOTAL] = count, moments[_TOTAL]
            start[_ALL_COUNT] = self.moments[0, _COUNT]
            start[_ALL_TOTAL] = self.moments[0, _TOTAL]
            # It is (1 + r) / (1 - r), for the correlation r of each loss with the last.
            start[_SPELL] = 4 * variance * count / moments[_STEPS] - 1 if moments[_STEPS] else 1
        spell = max(start[_SPELL], 1.0)
        margin = math.sqrt((_MARGIN**2 + _MARGIN_IN_SPELLS**2 * (spell - 1)) * variance / count)
        bound = mean * (1 + 1e-9) + margin + self.is_bounded * spell / count
        ratio = loss / bound if loss < _GREATEST_RATIO * bound else _GREATEST_RATIO * (loss > 0)
        gain = math.log1p(min(BETS[bet] * w, BETS[-1]) * (ratio - 1)) / spell
        self.evidence[test, bet] = max(self.evidence[test, bet] + gain, 0.0)
        return self.evidence[test, bet]

    def has_fallen(self, test: int) -> bool:
        """Compare the halves of a record. A young model's errors would hide any later rise."""
        moments, mark = self.moments[test], self.marks[test]
        count, total = moments[_COUNT], moments[_TOTAL]
        if count < max(2 * mark[_COUNT], _FEWEST_LABELS / 2):
            return False
        later, earlier = total - mark[_TOTAL], mark[_TOTAL] * (count - mark[_COUNT])
        has_fallen = later * mark[_COUNT] < _FALL * earlier
        mark[_COUNT], mark[_TOTAL] = count, total
        return has_fallen

    def restart(self, test: int) -> None:
        for i in range(_LAST):
            self.moments[test, i] = 0
        for bet in range(len(BETS)):
            self.evidence[test, bet] = 0
        self.marks[test, _COUNT] = self.marks[test, _TOTAL] = 0

    def _mean(self, test: int) -> float | None:
        count, total = self.moments[test, :_SQUARES].tolist()
        return total / count if count else None

    def _rise(self, test: int, since: int | None = None) -> tuple[float, float, int]:
        """Give the mean loss before and after the evidence began to grow, and the labels after.

        For the first test, that may be the evidence of another.
        """
        witness = test if since is None else since
        start = self.starts[witness, self.evidence[witness].argmax()].tolist()
        count, total = start[_ALL_COUNT:_SPELL] if since else start[:_ALL_COUNT]
        labels, more = (self.moments[test, :_SQUARES] - (count, total)).tolist()
        return total / max(count, 1e-300), more / max(labels, 1e-300), round(labels)

    def _reset(self) -> None:
        self.moments[:] = self.marks[:] = self.evidence[:] = 0
