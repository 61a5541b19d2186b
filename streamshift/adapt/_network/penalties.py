"""Ways to push the hidden features of the two domains together."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, kernel, state, within
from streamshift._parts.algebra import add_scaled, dot
from streamshift._parts.numerics import clear, sigmoid
from streamshift.adapt._network.layers import DenseLayer

_CRITIC_UNITS = 32
_RECENT_ROWS = 32


@state
class Critic(NamedTuple):
    """Learns to tell by their hidden features whether rows are the target's, or else real."""

    hidden: DenseLayer
    output: DenseLayer

    @classmethod
    def build(cls, features: int, random: np.random.Generator) -> Critic:
        shapes = (features, _CRITIC_UNITS), (_CRITIC_UNITS, 1)
        return cls(
            *(DenseLayer.build(random.normal(0, shape[0] ** -0.5, shape)) for shape in shapes)
        )

    @kernel
    def judge(self, features: DenseLayer) -> float:
        """Give the probability of "yes", and keep the gradient of its log odds."""
        self.hidden.forward(features.outputs, len(features.outputs))
        self.hidden.rectify()
        self.output.forward(self.hidden.outputs, _CRITIC_UNITS)
        self.output.errors[0] = 1.0  # all log losses differ from it only by a factor
        self.output.backward(1.0, self.hidden)
        self.hidden.gate()
        return sigmoid(self.output.outputs[0])

    @kernel
    def learn(self, features: DenseLayer, push: float, rate: float) -> None:
        """Add `push` times that gradient to the features' errors, and step against it."""
        self.hidden.backward(push, features)
        self.output.descend(self.hidden.outputs, _CRITIC_UNITS, rate)
        self.hidden.descend(features.outputs, len(features.outputs), rate)


@state
class RecentFeatures(NamedTuple):
    """Each domain's latest hidden features: the batch against which one row's penalty is taken."""

    counts: np.ndarray
    points: np.ndarray  # by domain
    means: Scratch
    offset: Scratch

    @classmethod
    def build(cls, features: int) -> RecentFeatures:
        points, means = np.zeros((2, _RECENT_ROWS, features)), np.zeros((2, features))
        return cls(np.zeros(2, np.int64), points, means, np.zeros(features))

    def add(self, features: DenseLayer, domain: int) -> None:
        for k in range(len(self.offset)):
            self.points[domain, self.counts[domain] % _RECENT_ROWS, k] = features.outputs[k]
        self.counts[domain] += 1

    def subtract(self, a: np.ndarray, b: np.ndarray) -> None:
        for k in range(len(self.offset)):
            self.offset[k] = a[k] - b[k]

    @kernel
    def spread(self) -> float:
        """Find the means, and give the mean squared distance from them, or 0 with too few rows."""
        size, total = len(self.offset), 0.0
        if min(self.counts[0], self.counts[1]) < _RECENT_ROWS:
            return 0.0
        for domain in range(2):
            clear(self.means[domain])
            for i in range(_RECENT_ROWS):
                add_scaled(self.means[domain], 1 / _RECENT_ROWS, self.points[domain, i], size)
            for i in range(_RECENT_ROWS):
                self.subtract(self.points[domain, i], self.means[domain])
                total += dot(self.offset, self.offset, size)
        return total / (2 * _RECENT_ROWS)

    @kernel
    def match_embeddings(self, features: DenseLayer, domain: int, push: float) -> None:
        """Add the gradient of the squared MMD: away from one's own domain, towards the other."""
        size, spread = len(self.offset), self.spread()
        for side in range(2 if spread > 1e-12 else 0):
            factor = (-4 if side == domain else 4) * push / (spread * _RECENT_ROWS)
            for i in range(_RECENT_ROWS):
                self.subtract(features.outputs, self.points[side, i])
                similarity = math.exp(-dot(self.offset, self.offset, size) / spread)
                add_scaled(features.errors, factor * similarity, self.offset, size)
        self.add(features, domain)

    @kernel
    def match_covariances(self, features: DenseLayer, domain: int, push: float) -> None:
        """Add the gradient of the squared distance between the covariances, over their trace."""
        size, spread = len(self.offset), self.spread()
        for side in range(2 if spread > 1e-12 else 0):
            factor = (4 if side == domain else -4) * push / (spread**2 * _RECENT_ROWS)
            for i in range(_RECENT_ROWS):
                self.subtract(self.points[side, i], self.means[side])
                along = dot(self.offset, features.outputs, size)
                along -= dot(self.offset, self.means[domain], size)
                add_scaled(features.errors, factor * along, self.offset, size)
        self.add(features, domain)

    def _is_sound(self) -> bool:
        return within(self.counts, 0, 2**62)
