"""What the labels of a row have in common."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, kernel, state
from streamshift._parts.algebra import add_scaled, dot
from streamshift._parts.numerics import clip

_SUREST = 6.0  # in log odds
_OWN_SHARE = 0.3  # of what the factors leave of a score
_AMNESIA, _LEAST_RATE = 3.0, 0.002


@state
class LowRankScores(NamedTuple):
    """The leading principal directions of the labels' log odds, by Weng and others (2003).

    Labels that go together share a direction, while the noise in each one's model is its own.
    """

    rows: np.ndarray
    means: np.ndarray
    factors: np.ndarray  # each is as long as the variance along it
    rest: Scratch

    @classmethod
    def build(cls, rank: int, labels: int) -> LowRankScores:
        return cls(np.zeros(1), np.zeros(labels), np.zeros((rank, labels)), np.zeros(labels))

    def center(self, scores: np.ndarray) -> None:
        for label in range(len(scores)):
            self.rest[label] = clip(scores[label], -_SUREST, _SUREST) - self.means[label]

    def deflate(self, factor: np.ndarray) -> None:
        count = len(factor)
        square = dot(factor, factor, count)
        if square > 1e-200:
            add_scaled(self.rest, -dot(self.rest, factor, count) / square, factor, count)

    @kernel
    def reconstruct(self, scores: np.ndarray) -> None:
        """Shrink the part of the scores that the factors do not explain."""
        self.center(scores)
        for k in range(len(self.factors)):
            self.deflate(self.factors[k])
        add_scaled(scores, _OWN_SHARE - 1, self.rest, len(scores))

    @kernel
    def learn(self, scores: np.ndarray) -> None:
        """Move each factor towards what the earlier ones leave of a row's scores."""
        self.rows[0] += 1
        rate, count = clip(_AMNESIA / self.rows[0], _LEAST_RATE, 1.0), len(scores)
        self.center(scores)
        add_scaled(self.means, rate, self.rest, count)
        for k in range(len(self.factors)):
            factor = self.factors[k]
            length = math.sqrt(dot(factor, factor, count))
            pull = rate * dot(self.rest, factor, count) / length if length > 1e-100 else 1.0
            for label in range(count):
                factor[label] = (1 - rate) * factor[label] + pull * self.rest[label]
            self.deflate(factor)
