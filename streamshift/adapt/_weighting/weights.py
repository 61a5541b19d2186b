"""From density ratios to the weights that a model learns with."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import (
    SOURCE,
    TARGET,
    Fixed,
    Row,
    Scratch,
    kernel,
    state,
    within,
)
from streamshift.adapt._rows.replay import SOURCE_ROWS, Replay
from streamshift.adapt._weighting.ratio import Ratio

_LEAST_RATIO = 1e-4  # where the domains do not meet, all rows are equally poor
_LEAST_PRIORITY = 0.05
_ROWS_TO_JUDGE = 50


@state
class ImportanceWeights(NamedTuple):
    """Flattens a ratio by each exponent, rescales it to a mean of 1, and clips it.

    Now and then it surveys the stored source rows. Replay then draws the heavy ones more often,
    since many ordinary steps teach an online learner more than a few huge ones.
    """

    exponents: Fixed  # the last is 1, for validation
    greatest: float
    rows: np.ndarray  # since the ratio was ready
    due: np.ndarray  # the row of the next survey
    surveyed: np.ndarray
    overlap: np.ndarray
    effective_share: np.ndarray
    means: np.ndarray  # of the flattened ratios
    priorities: np.ndarray  # summed up to each position
    values: Scratch  # the weights of the present row

    @classmethod
    def build(cls, exponents: tuple[float, ...], greatest: float) -> ImportanceWeights:
        return cls(
            np.array([*exponents, 1.0]),
            greatest,
            rows=np.zeros(1),
            due=np.zeros(1),
            surveyed=np.zeros(1, np.int64),
            overlap=np.ones(1),
            effective_share=np.ones(1),
            means=np.ones(len(exponents) + 1),
            priorities=np.zeros(SOURCE_ROWS + 1),
            values=np.ones(len(exponents) + 1),
        )

    def flatten(self, ratio: float, priority: float) -> None:
        for k in range(len(self.values)):
            weight = min(ratio ** self.exponents[k] / self.means[k], self.greatest)
            self.values[k] = min(weight / priority, self.greatest)

    @kernel
    def weigh(self, ratio: Ratio, row: Row, priority: float) -> None:
        """Write min(r^e / mean(r^e), greatest) for a row's ratio r and each exponent e.

        That is the flattened weight of Shimodaira (2000). It is divided by the `priority` with
        which the row was drawn.
        """
        if row.domain() == SOURCE and self.surveyed[0]:
            self.flatten(max(ratio.evaluate(row), _LEAST_RATIO), priority)
        else:
            for k in range(len(self.values)):
                self.values[k] = 1.0

    @kernel
    def tick(self, ratio: Ratio, replay: Replay) -> None:
        """Count a row. Surveys are frequent at first, and then cost half an estimate a row."""
        size = replay.samples.source.size()
        self.rows[0] += ratio.is_ready()
        if size and self.rows[0] > self.due[0]:
            self.due[0] = self.rows[0] + min(8 + self.rows[0] / 2, 2 * size, ratio.memory)
            self.surveyed[0] = size
            for position in range(size):
                replay.recall(SOURCE, position)
                self.priorities[position + 1] = ratio.evaluate(replay.row)
            self.sum_up(self.priorities[1 : size + 1])

    def sum_up(self, ratios: np.ndarray) -> None:
        """Take the means of the ratios, and then turn them into running sums of priorities."""
        size, overlap, squares = len(ratios), 0.0, 0.0
        for position in range(size):
            overlap += min(ratios[position], 1.0) / size
            ratios[position] = max(ratios[position], _LEAST_RATIO)
            squares += ratios[position] ** 2 / size
        for k in range(len(self.means)):
            self.means[k] = 0.0
            for ratio in ratios:
                self.means[k] += ratio ** self.exponents[k] / size
        self.overlap[0] = min(overlap, 1.0)
        self.effective_share[0] = min(self.means[-1] ** 2 / squares, 1.0)
        total = 0.0
        for position in range(size):
            self.flatten(ratios[position], 1.0)
            for weight in self.values[:-1]:
                total += max(weight, _LEAST_PRIORITY)
            ratios[position] = total

    @kernel
    def draw(self, replay: Replay) -> tuple[float, float, float]:
        """Recall a row. Give its label, its own weight, and how often it is drawn beside others."""
        if replay.draw_domain() == TARGET:
            y, w = replay.recall(TARGET, replay.samples.target.draw())
            return y, w, 1.0
        size, sums = self.surveyed[0], self.priorities
        low, high, goal = 0, size, sums[size] * replay.samples.source.random.uniform()
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if sums[middle] <= goal else (low, middle)
        y, w = replay.recall(SOURCE, low)
        return y, w, (sums[low + 1] - sums[low]) * size / sums[size]

    def is_settled(self) -> bool:
        return self.rows[0] >= _ROWS_TO_JUDGE

    def _is_sound(self) -> bool:
        return within(self.surveyed, 0, SOURCE_ROWS + 1)
