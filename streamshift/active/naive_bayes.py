"""The naive Bayes model by which a buyer judges what a feature would tell."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import FeatureSlots, Row, Sizes, kernel, state
from streamshift._parts.moments import Moments
from streamshift._parts.numerics import clip
from streamshift._parts.scaler import MEMORY

_CLASS_MEMORY = 100.0
_REACH = 6.0  # deviations, past which a value counts no further
_MAX_EVIDENCE = _REACH**2 / 2  # so no one value settles the class


@state
class NaiveBayes(NamedTuple):
    """A number is Gaussian, with a mean for each class and one variance. A category is counted."""

    labels: np.ndarray  # by class
    moments: Moments  # they only serve to tame wild values
    counts: np.ndarray  # by class and slot
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def build(cls, sizes: Sizes) -> NaiveBayes:
        shape, moments = (sizes.outputs, sizes.features), Moments.build(sizes.features, MEMORY)
        return cls(
            np.zeros(shape[0]), moments, np.zeros(shape), np.zeros(shape), np.zeros(shape[1])
        )

    @kernel
    def learn(self, row: Row, label: int, w: float) -> None:
        """Move the class's means and the shared variances, as running means of 100 rows."""
        self.labels[label] += 1
        for run in row.runs():
            for slot in row.slots(run):
                self.moments.add(slot, row.values[slot])
                center, reach = self.moments.mean[slot], _REACH * self.moments.deviation(slot)
                if self.moments.counts[slot] <= 3:
                    continue  # too early to tell a wild value
                value = clip(row.values[slot], center - reach, center + reach)
                change = value - self.means[label, slot]
                if self.counts[label, slot]:
                    rate = min(w / min(self.moments.counts[slot] - 3, _CLASS_MEMORY), 1.0)
                    self.variances[slot] += rate * (change * change - self.variances[slot])
                self.counts[label, slot] += w
                rate = min(w / min(self.counts[label, slot], _CLASS_MEMORY), 1.0)
                self.means[label, slot] += rate * change

    def _prior(self) -> np.ndarray:
        return np.log(self.labels + 1)

    def _evidence(self, features: FeatureSlots, name: Hashable, value: Any) -> Any:
        """Give the log likelihood of a clean value under each class."""
        slot = -1 if value is None else features.find(name, value)
        if slot >= 0 and isinstance(value, str):
            slots = list(features.categories[name].values())
            return np.log(self._shares(slots)[:, slots.index(slot)])
        if slot < 0 or not self.variances[slot]:
            return 0.0
        gaps = np.minimum(abs(value - self._means(slot)), 1e3 * self.variances[slot] ** 0.5)
        surprise = gaps**2 / (2 * self.variances[slot])
        return -np.minimum(surprise - surprise.min(), _MAX_EVIDENCE)

    def _spread(self, features: FeatureSlots, name: Hashable, p: np.ndarray) -> float:
        """Give how far the classes, of probabilities p, differ in a feature against its noise."""
        if name in features.categories:
            shares = self._shares(list(features.categories[name].values()))
            return float((p @ (shares - p @ shares) ** 2 / (p @ shares)).sum())
        slot = features.find(name, None)
        if slot < 0 or not self.variances[slot]:
            return 0.0
        means = self._means(slot)
        return float(p @ (means - p @ means) ** 2) / float(self.variances[slot])

    def _means(self, slot: int) -> np.ndarray:
        return np.where(self.counts[:, slot] > 0, self.means[:, slot], self.moments.mean[slot])

    def _shares(self, slots: list[int]) -> np.ndarray:
        counts = self.counts[:, slots] + 0.5
        return counts / counts.sum(axis=1, keepdims=True)
