"""How much the last label says about the next."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, argmax, lanes, state
from streamshift._parts.numerics import clip

_MEMORY = 1000.0
_CLEARLY = 0.98  # of the last label's error


@state
class Persistence(NamedTuple):
    """A running regression of a label's z-score on that of the last label before it."""

    product: np.ndarray
    square: np.ndarray

    @classmethod
    def build(cls) -> Persistence:
        return cls(np.zeros(1), np.zeros(1))

    def learn(self, last: float, label: float) -> None:
        self.product[0] += (last * label - self.product[0]) / _MEMORY
        self.square[0] += (last * last - self.square[0]) / _MEMORY

    def share(self) -> float:
        """Give the slope, cubed: a weak one is mostly what the features tell anyway."""
        slope = clip(self.product[0] / max(self.square[0], 1e-300), 0.0, 1.0)
        return slope * slope * slope


@state
class RepeatShare(NamedTuple):
    """How far to go from an answer toward the last label: the share whose error has been least.

    Errors count in full, since on a series with rare upsets those decide the mean.
    """

    shares: Fixed
    scores: np.ndarray  # by share: the fading sum of its absolute errors, negated

    @classmethod
    def build(cls) -> RepeatShare:
        return cls(np.linspace(1, 0, lanes.WIDTH), np.zeros(lanes.WIDTH))

    def mix(self, answer: float, last: float) -> float:
        best = argmax(self.scores)
        is_clear = self.scores[best] > _CLEARLY * self.scores[0]
        share = self.shares[best] if is_clear else 1.0 * (self.scores[0] != 0)
        return last if share == 1 else answer + share * (last - answer)

    def learn(self, answer: float, last: float, y: float, w: float) -> None:
        errors = abs(answer + lanes.load(self.shares, 0) * (last - answer) - y)
        lanes.store(self.scores, 0, (1 - 1 / _MEMORY) * lanes.load(self.scores, 0) - w * errors)
