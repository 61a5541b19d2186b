"""A test for a shift by betting on which of two rows is the newer."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import state
from streamshift._parts.numerics import clear, sigmoid

_STEPS = (0.03, 0.2, 1.0)
_STAKE, _FADE = 0.9, 0.999


@state
class BettingMartingale(NamedTuple):
    """Three logistic models see the difference of two rows, and bet on its sign.

    If the rows are independent and alike, the difference is symmetric, and every bet is fair.
    Each pair brings a fresh unit of money, so by Doob's inequality the mean wealth reaches h
    within n pairs with a probability of at most n / h.
    """

    weights: np.ndarray
    wealth: np.ndarray

    @classmethod
    def build(cls, width: int) -> BettingMartingale:
        return cls(np.zeros((len(_STEPS), width)), np.zeros(len(_STEPS)))

    def mean_wealth(self) -> float:
        total = 0.0
        for model in range(len(_STEPS)):
            total += self.wealth[model]
        return total / len(_STEPS)

    def bet(self, difference: np.ndarray) -> None:
        """Take wealth = (wealth + 1) (1 + 0.9 (2 p - 1)), where p is a model's belief in the sign.

        The bet is that of Shekhar and Ramdas (2023), and the added 1 makes it the e-detector of
        Shin, Ramdas and Rinaldo (2023). Each model then takes a normalized logistic step.
        """
        norm = 1.0
        for j in range(len(difference)):
            norm += difference[j] ** 2
        for model in range(len(_STEPS)):
            weights, score = self.weights[model], 0.0
            for j in range(len(difference)):
                score += weights[j] * difference[j]
            p = sigmoid(score)
            self.wealth[model] = (self.wealth[model] + 1) * (1 + _STAKE * (2 * p - 1))
            gain = _STEPS[model] * (1 - p) / norm
            for j in range(len(difference)):
                weights[j] = _FADE * weights[j] + gain * difference[j]

    def reset(self) -> None:
        clear(self.wealth)
        for model in range(len(_STEPS)):
            clear(self.weights[model])
