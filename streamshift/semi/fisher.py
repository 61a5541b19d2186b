"""Makes up for what standardizing does to a feature that sets the classes apart."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Sizes, kernel, state
from streamshift._parts.numerics import clip

_PRIOR_LABELS = 0.5  # the labels' worth of belief that a feature is of no use
_GREATEST = 4.0


@state
class Scatter(NamedTuple):
    """Each feature's squared distances from the mean of its row's group."""

    counts: np.ndarray  # by group and slot
    means: np.ndarray
    squares: np.ndarray  # by slot
    freedom: np.ndarray

    @classmethod
    def build(cls, groups: int, features: int) -> Scatter:
        counts, means = np.zeros((groups, features)), np.zeros((groups, features))
        return cls(counts, means, np.zeros(features), np.zeros(features))

    def add(self, group: int, slot: int, value: float) -> None:
        change = value - self.means[group, slot]
        self.freedom[slot] += self.counts[group, slot] > 0
        self.counts[group, slot] += 1
        self.means[group, slot] += change / self.counts[group, slot]
        self.squares[slot] += change * (value - self.means[group, slot])

    def variance(self, slot: int) -> float:
        return self.squares[slot] / max(self.freedom[slot], 1.0)


@state
class FisherScaling(NamedTuple):
    """Each feature's deviation over the labeled rows, divided by that within their classes.

    A gap between classes adds to a feature's deviation, so standardizing shrinks just the feature
    that matters. This factor restores it, whatever the user's units.
    """

    overall: Scatter
    within: Scatter

    @classmethod
    def build(cls, sizes: Sizes) -> FisherScaling:
        return cls(Scatter.build(1, sizes.features), Scatter.build(sizes.outputs, sizes.features))

    @kernel
    def learn(self, row: Row, label: int) -> None:
        """Add a row to the total and the within-class scatter, by Welford's update."""
        for run in row.runs():
            for slot in row.slots(run):
                self.overall.add(0, slot, row.values[slot])
                self.within.add(label, slot, row.values[slot])

    def factor(self, slot: int, variance: float) -> float:
        """Give the factor of a feature that has this variance over all rows."""
        evidence, prior = self.within.freedom[slot], _PRIOR_LABELS * variance
        if not prior:
            return 1.0
        overall = evidence * self.overall.variance(slot) + prior
        within = evidence * self.within.variance(slot) + prior
        return clip(math.sqrt(overall / within), 1.0, _GREATEST)
