"""How common each class is at present."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import state
from streamshift._parts.adagrad import MAX_WEIGHT


@state
class ClassShares(NamedTuple):
    """Fading counts of the classes, and plain ones of the rows that came and that were taught."""

    fade: float
    recent: np.ndarray
    seen: np.ndarray
    trained: np.ndarray

    @classmethod
    def build(cls, classes: int, memory: int) -> ClassShares:
        seen, trained = np.zeros(classes, np.int64), np.zeros(classes, np.int64)
        return cls(1 - 1 / memory, np.zeros(classes), seen, trained)

    def add(self, label: int, w: float) -> None:
        for k in range(len(self.recent)):
            self.recent[k] *= self.fade
        self.recent[label] += min(w, MAX_WEIGHT)
        self.seen[label] += 1

    def size(self, label: int) -> float:
        """Give a fading count. A class that has gone still counts as one row."""
        return max(self.recent[label], 1.0)

    def rarity(self, label: int) -> float:
        """Give the rows of the commonest class for each row of this one."""
        most = 1.0
        for k in range(len(self.recent)):
            most = max(most, self.recent[k])
        return most / self.size(label)

    def quota(self, label: int) -> float:
        """Give the share of a class's rows that would match the rarest class."""
        least = self.size(label)
        for k in range(len(self.recent)):
            least = min(least, self.size(k))
        return least / self.size(label)
