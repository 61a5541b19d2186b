"""How common each class is at present."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import state
from streamshift._parts.adagrad import MAX_WEIGHT
from streamshift._parts.numerics import clip

_USUAL_MEMORY, _LONGEST_MEMORY = 500, 1e6
_ROWS_OF_A_CLASS = 10.0  # with fewer in its memory, a share is mostly noise


@state
class ClassShares(NamedTuple):
    """Fading counts of the classes, and plain ones of the rows that came and that were taught.

    Each class fades at its own pace, so a rare one is counted over many rows, while the shares of
    the common ones still follow a change quickly.
    """

    memory: float
    longest_memory: float
    total: np.ndarray  # the fading weight of all rows, at the shortest memory
    recent: np.ndarray
    stretch: np.ndarray  # the weight of all rows in a class's own memory, as a multiple of `total`
    seen: np.ndarray
    trained: np.ndarray

    @classmethod
    def build(cls, classes: int, memory: int | None) -> ClassShares:
        seen, trained = np.zeros(classes, np.int64), np.zeros(classes, np.int64)
        limits = float(memory or _USUAL_MEMORY), float(memory or _LONGEST_MEMORY)
        return cls(*limits, np.zeros(1), np.zeros(classes), np.ones(classes), seen, trained)

    def add(self, label: int, w: float) -> None:
        w, before = min(w, MAX_WEIGHT), self.total[0]
        self.total[0] = (1 - 1 / self.memory) * before + w
        for k in range(len(self.recent)):
            needed = _ROWS_OF_A_CLASS * before / self.size(k)
            fade = 1 - 1 / clip(needed, self.memory, self.longest_memory)
            self.recent[k] *= fade
            self.stretch[k] = (fade * self.stretch[k] * before + w) / self.total[0]
        self.recent[label] += w
        self.seen[label] += 1

    def size(self, label: int) -> float:
        """Give a class's weight within `total`. One that has gone still counts as one row."""
        return max(self.recent[label], 1.0) / self.stretch[label]

    def rarity(self, label: int) -> float:
        """Give the rows of the commonest class for each row of this one."""
        most = self.size(label)
        for k in range(len(self.recent)):
            most = max(most, self.size(k))
        return most / self.size(label)

    def quota(self, label: int) -> float:
        """Give the share of a class's rows that would match the rarest class."""
        least = self.size(label)
        for k in range(len(self.recent)):
            least = min(least, self.size(k))
        return least / self.size(label)
