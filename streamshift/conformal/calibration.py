"""The threshold on a score of strangeness that misses as often as it may."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import state
from streamshift._parts.numerics import clip
from streamshift._parts.quantiles import RecentQuantiles

_MISSES_IN_WINDOW, _SHORTEST_WINDOW, _LONGEST_WINDOW = 100, 1000, 20_000
_FEEDBACK, _MOST_CREDIT = 0.01, 2.5
_TOLERATED_DELAY, _DELAY_MEMORY, _COVERAGE_MEMORY = 10.0, 100.0, 1000.0
_LABELS, _DELAY, _CREDIT, _COVERAGE = range(4)


@state
class Calibration(NamedTuple):
    """A quantile of the latest scores, whose level follows the misses (Gibbs and Candès, 2021).

    The level changes by factors, so it never leaves the window, and intervals stay bounded. Late
    labels make feedback overshoot, so it slows down with their delay.
    """

    miss_rate: float
    scores: RecentQuantiles
    threshold: np.ndarray
    figures: np.ndarray

    @classmethod
    def build(cls, level: float) -> Calibration:
        window = clip(_MISSES_IN_WINDOW / (1 - level), _SHORTEST_WINDOW, _LONGEST_WINDOW)
        return cls(1 - level, RecentQuantiles.build(int(window)), np.full(1, math.inf), np.zeros(4))

    def labels(self) -> float:
        return self.figures[_LABELS]

    def pace(self) -> float:
        """Give the factor for a step that answers a miss."""
        return 1 / (1 + self.figures[_DELAY] / _TOLERATED_DELAY)

    def tally(self, labels_then: float, is_missed: bool) -> None:
        """Take note of a label, and of how many had come when its row did."""
        figures, labels = self.figures, self.figures[_LABELS] + 1
        figures[_LABELS] = labels
        figures[_DELAY] += (labels - 1 - labels_then - figures[_DELAY]) / min(labels, _DELAY_MEMORY)
        figures[_COVERAGE] += (1 - is_missed - figures[_COVERAGE]) / min(labels, _COVERAGE_MEMORY)

    def judge(self, is_missed: bool) -> None:
        step = _FEEDBACK * math.sqrt(self.pace()) * (self.miss_rate - is_missed)
        credit = self.figures[_CREDIT] + step
        self.figures[_CREDIT] = clip(credit, -_MOST_CREDIT, _MOST_CREDIT)

    def add(self, score: float) -> None:
        self.scores.add(score)
        share, least = self.miss_rate, 1.001 / (self.scores.ring.size() + 1)
        if share * 1.002 >= least:
            share = clip(share * math.exp(self.figures[_CREDIT]), least, 1 - least)
        self.threshold[0] = self.scores.exceeded_by(share)

    def _coverage(self) -> float | None:
        return float(self.figures[_COVERAGE]) if self.figures[_LABELS] else None
