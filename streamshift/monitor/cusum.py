"""Tests for a rise in the mean of a loss, by betting on it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import kernel, state

BETS = (0.02, 0.08, 0.3, 0.8)

_FEWEST_LABELS = 30
_MARGIN = 2.0  # standard errors
_GREATEST_RATIO, _GREATEST_WEIGHT = 20.0, 10.0
_COUNT, _TOTAL, _ALL_COUNT, _ALL_TOTAL = range(4)
_SQUARES = 2


@state
class LossTests(NamedTuple):
    """Many tests at once, of which the first gets every loss. Each is a CUSUM (Page, 1954).

    A bet b multiplies the wealth by 1 + b (loss / m - 1), which is fair at best for any loss that
    is not negative and has a mean of at most m. Here m is the mean so far, plus two standard
    errors. The evidence is the logarithm of the wealth, and starts anew whenever it falls to 0.
    """

    is_bounded: bool  # by 1. Then a clean record only shows that the mean is under about 1 / n
    moments: np.ndarray  # by test: the sums of the weights, the losses and their squares
    evidence: np.ndarray  # by test and bet
    starts: np.ndarray  # by test and bet: its own sums then, and those of the first test

    @classmethod
    def build(cls, tests: int, is_bounded: bool) -> LossTests:
        shape = tests, len(BETS)
        return cls(is_bounded, np.zeros((tests, 3)), np.zeros(shape), np.zeros((*shape, 4)))

    @kernel
    def add(self, test: int, loss: float, w: float) -> float:
        """Give one test a loss, and give its greatest evidence."""
        moments, w = self.moments[test], min(w, _GREATEST_WEIGHT)
        count, ratio = moments[_COUNT], 0.0
        if count >= _FEWEST_LABELS and loss > 0:
            mean = moments[_TOTAL] / count
            error = math.sqrt(max(moments[_SQUARES] / count - mean * mean, 0.0) / count)
            bound = mean * (1 + 1e-9) + _MARGIN * error + self.is_bounded / count
            ratio = loss / bound if loss < _GREATEST_RATIO * bound else _GREATEST_RATIO
        moments[_COUNT] += w
        moments[_TOTAL] += w * loss
        moments[_SQUARES] += w * loss * loss
        greatest = 0.0
        for bet in range(len(BETS)):
            gain = math.log1p(min(BETS[bet] * w, BETS[-1]) * (ratio - 1))
            evidence = self.evidence[test, bet] = max(self.evidence[test, bet] + gain, 0.0)
            greatest = max(greatest, evidence)
            if evidence == 0:
                start = self.starts[test, bet]
                start[_COUNT], start[_TOTAL] = moments[_COUNT], moments[_TOTAL]
                start[_ALL_COUNT], start[_ALL_TOTAL] = (
                    self.moments[0, _COUNT],
                    self.moments[0, _TOTAL],
                )
        return greatest

    def _mean(self, test: int) -> float | None:
        count, total, _ = self.moments[test].tolist()
        return total / count if count else None

    def _rise(self, test: int, since: int | None = None) -> tuple[float, float, int]:
        """Give the mean loss before and after the evidence began to grow, and the labels after.

        For the first test, that may be the evidence of another.
        """
        witness = test if since is None else since
        start = self.starts[witness, self.evidence[witness].argmax()].tolist()
        count, total = start[:_ALL_COUNT] if since is None else start[_ALL_COUNT:]
        labels, more = (self.moments[test, :_SQUARES] - (count, total)).tolist()
        return total / max(count, 1e-300), more / max(labels, 1e-300), round(labels)

    def _reset(self) -> None:
        self.moments[:] = self.evidence[:] = self.starts[:] = 0
