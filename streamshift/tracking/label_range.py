"""The bounds that the labels have clearly kept to."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import state

_HITS = 5
_EXTREME, _COUNT, _SINCE = range(3)


@state
class LabelRange(NamedTuple):
    """An extreme is a bound once five labels have been at it, and half of all came after the first.

    Zero is one if no label has crossed it. A trend keeps making new extremes, so it is not held.
    """

    labels: np.ndarray
    sides: np.ndarray  # for -y and y: the greatest, the labels that were at it, and the first

    @classmethod
    def build(cls) -> LabelRange:
        return cls(np.zeros(1), np.array([[-math.inf, 0.0, 0.0]] * 2))

    def learn(self, y: float) -> None:
        for side in range(2):
            value, figures = y if side else -y, self.sides[side]
            if value > figures[_EXTREME]:
                figures[_EXTREME], figures[_COUNT], figures[_SINCE] = value, 0, self.labels[0]
            figures[_COUNT] += value == figures[_EXTREME]
        self.labels[0] += 1

    def bound(self, side: int) -> float:
        figures, labels = self.sides[side], self.labels[0]
        if figures[_COUNT] >= _HITS and 2 * figures[_SINCE] <= labels:
            return figures[_EXTREME]
        return 0.0 if labels and figures[_EXTREME] <= 0 else math.inf

    def clip(self, answer: float) -> float:
        return min(max(answer, 0.0 - self.bound(0)), self.bound(1))
