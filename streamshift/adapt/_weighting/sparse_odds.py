"""The part of a density ratio that comes from the long tail of a vocabulary."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, kernel, renew, state
from streamshift._parts.moments import Moments
from streamshift._parts.numerics import sigmoid

_PRESENCE, _VALUE = 0, 1
_PRIOR_VARIANCES = 0.25, 0.02
_LIMIT = 6.0


@state
class SparseOdds(NamedTuple):
    """Adds to a log ratio a linear term in the slots from `first` on, at the cost of those present.

    It is Bayesian logistic regression with a diagonal covariance, on each key's presence and
    z-score. The term counts by the posterior probability that it foretells the domains at all.
    """

    first: int
    memory: float
    moments: Moments
    means: np.ndarray
    variances: np.ndarray
    evidence: np.ndarray  # the log loss without the term, less that with it

    @classmethod
    def build(cls, first: int, features: int, memory: float) -> SparseOdds:
        variances = np.repeat(np.array(_PRIOR_VARIANCES)[:, None], features, axis=1)
        moments = Moments.build(features, math.inf)
        return cls(first, memory, moments, np.zeros((2, features)), variances, np.zeros(1))

    def slots(self, row: Row, run: int) -> range:
        return range(max(row.slots(run).start, self.first), row.slots(run).stop)

    def is_needed(self, row: Row) -> bool:
        return len(row.runs()) > 0 and row.slots(len(row.runs()) - 1).stop > self.first

    def observe(self, row: Row) -> None:
        for run in row.runs():
            for slot in self.slots(row, run):
                self.moments.add(slot, row.values[slot])

    @kernel
    def posterior(self, row: Row) -> tuple[float, float]:
        """Give the mean and the variance of the term."""
        mean = variance = 0.0
        for run in row.runs():
            for slot in self.slots(row, run):
                z = self.moments.standardize(slot, row.values[slot], _LIMIT)
                mean += self.means[_PRESENCE, slot] + z * self.means[_VALUE, slot]
                variance += self.variances[_PRESENCE, slot] + z * z * self.variances[_VALUE, slot]
        return mean, variance

    def factor(self, row: Row) -> float:
        """Give what to multiply the ratio by."""
        term = sigmoid(self.evidence[0]) * self.posterior(row)[0]
        return math.exp(max(min(term, 30.0), -30.0))

    @kernel
    def learn(self, row: Row, ratio: float, is_target: bool, w: float) -> None:
        """Take one step of assumed-density filtering, on top of the ratio from the other slots."""
        offset, (mean, variance) = math.log(max(ratio, 1e-12)), self.posterior(row)
        p = sigmoid(offset + mean / math.sqrt(1 + math.pi * variance / 8))
        with_term, without = abs(1 - is_target - p), abs(1 - is_target - sigmoid(offset))
        gain = math.log(max(with_term, 1e-12) / max(without, 1e-12))
        self.evidence[0] = (1 - 1 / self.memory) * self.evidence[0] + w * gain
        curvature = w * p * (1 - p)
        damping, forgetting = 1 / (1 + curvature * variance), (5 / self.memory) ** 2
        for run in row.runs():
            for slot in self.slots(row, run):
                z = self.moments.standardize(slot, row.values[slot], _LIMIT)
                for plane in range(2):
                    step = self.variances[plane, slot] * (z if plane == _VALUE else 1.0)
                    self.means[plane, slot] += w * (is_target - p) * damping * step
                    left = self.variances[plane, slot] - curvature * damping * step * step
                    self.variances[plane, slot] = left + forgetting * (
                        _PRIOR_VARIANCES[plane] - left
                    )

    def _forget(self, fresh: SparseOdds, slots: np.ndarray) -> None:
        renew(self, fresh, slots, "means", "variances")
        renew(self.moments, fresh.moments, slots, *Moments._fields[1:])
