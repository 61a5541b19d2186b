"""How often a positive is reported, and what silence then means."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import inline, state
from streamshift._parts.numerics import clip

_BINS, _LOWEST_SCORE, _BINS_PER_UNIT = 100, -10.0, 7.0
_PERIOD = 50  # rows between two estimates
_FADE = 1 - 1e-4


@inline
def unreported_chance(p: float, rate: float) -> float:
    """Give the chance that a row is positive though not reported, if it was p beforehand."""
    return (1 - rate) * p / (1 - rate * p) if rate * p < 1 else 0.0


@state
class ReportShare(NamedTuple):
    """The reports for each row, over about the last 10,000 rows."""

    rows: np.ndarray
    reports: np.ndarray

    @classmethod
    def build(cls) -> ReportShare:
        return cls(np.zeros(1), np.zeros(1))

    def add(self, reports: float, w: float) -> None:
        self.rows[0] = _FADE * self.rows[0] + w
        self.reports[0] = _FADE * self.reports[0] + w * reports

    def mean(self) -> float:
        return self.reports[0] / self.rows[0] if self.rows[0] else 0.0


@state
class BestBinEstimator(NamedTuple):
    """The rows that look most like reports are all positive, so their share of reports is the rate.

    A short tail is noisy and a long one holds negatives. It takes the tail with the best lower
    confidence bound, as Bekker and Davis (2018) and Garg and others (2021) do.
    """

    rate: np.ndarray
    rows: np.ndarray  # by the score of a model of the reports
    reports: np.ndarray
    added: np.ndarray

    @classmethod
    def build(cls) -> BestBinEstimator:
        return cls(np.full(1, 0.5), np.zeros(_BINS), np.zeros(_BINS), np.zeros(1, np.int64))

    def add(self, score: float, reported: float, w: float) -> None:
        position = (score - _LOWEST_SCORE) * _BINS_PER_UNIT
        place = int(min(position, _BINS - 1.0)) if position > 0 else 0
        self.rows[place] += w
        self.reports[place] += w * reported
        self.added[0] += 1
        if self.added[0] % _PERIOD == 0:
            self.estimate()

    def estimate(self) -> None:
        rows = reports = 0.0
        best = -math.inf
        for place in range(_BINS - 1, -1, -1):
            rows += self.rows[place]
            reports += self.reports[place]
            self.rows[place] *= _FADE**_PERIOD
            self.reports[place] *= _FADE**_PERIOD
            if rows >= 1:
                rate = clip((reports + 1) / (rows + 2), 0.0, 1.0)
                bound = rate - 3 * math.sqrt(rate * (1 - rate) / rows) - 1 / rows
                if bound > best:
                    best, self.rate[0] = bound, rate
