"""A test for a shift by betting on which of two rows is the newer."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import state
from streamshift._parts.numerics import clear, sigmoid

_STEPS = (0.03, 0.2, 1.0)
_STAKE, _FADE = 0.9, 0.999


@state
class Bettor(NamedTuple):
    """Three logistic models see the difference of two rows, and bet on its sign.

    If the rows are independent and alike, the difference is symmetric, and every bet is fair.
    Each pair brings a fresh unit of money, so by Doob's inequality the mean wealth reaches h
    within n pairs with a probability of at most n / h.
    """

    weights: np.ndarray
    wealth: np.ndarray

    @classmethod
    def build(cls, width: int) -> Bettor:
        return cls(np.zeros((len(_STEPS), width)), np.zeros(len(_STEPS)))

    def mean_wealth(self) -> float:
        total = 0.0
        for bettor in range(len(_STEPS)):
            total += self.wealth[bettor]
        return total / len(_STEPS)

    def bet(self, difference: np.ndarray) -> None:
        norm = 1.0
        for j in range(len(difference)):
            norm += difference[j] ** 2
        for bettor in range(len(_STEPS)):
            weights, score = self.weights[bettor], 0.0
            for j in range(len(difference)):
                score += weights[j] * difference[j]
            p = sigmoid(score)
            self.wealth[bettor] = (self.wealth[bettor] + 1) * (1 + _STAKE * (2 * p - 1))
            gain = _STEPS[bettor] * (1 - p) / norm
            for j in range(len(difference)):
                weights[j] = _FADE * weights[j] + gain * difference[j]

    def reset(self) -> None:
        clear(self.wealth)
        for bettor in range(len(_STEPS)):
            clear(self.weights[bettor])
