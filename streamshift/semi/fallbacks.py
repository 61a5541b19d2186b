"""Two small models that learn beside a classifier, and stand in for it when the labels stop."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, Row, Scratch, Sizes, argmax, kernel, state
from streamshift._parts.neighbors import Neighbors
from streamshift._parts.numerics import normalize
from streamshift._parts.reservoir import Reservoir
from streamshift.semi.class_means import ClassMeans
from streamshift.semi.points import Points

MEANS, NEIGHBORS = 0, 1

_WINDOW, _SMOOTHING, _SURE = 300, 0.05, 0.9


@state
class Fallbacks(NamedTuple):
    """Class means, for compact classes, and nearest neighbors, for classes of any shape.

    Only rows with a label set the scale, so that it stays put during an outage.
    """

    points: Points
    means: ClassMeans
    neighbors: Neighbors
    answers: Scratch  # by fallback and class

    @classmethod
    def build(cls, sizes: Sizes) -> Fallbacks:
        points = Points.build(sizes.features)
        memory = Reservoir.build(sizes._replace(rows=_WINDOW), _WINDOW, True, Random.seeded(0))
        return cls(
            points,
            ClassMeans.build(sizes.outputs, points),
            Neighbors.build(points.columns, memory, (math.inf,), _SMOOTHING),
            np.zeros((2, sizes.outputs)),
        )

    @kernel
    def predict(self, fallback: int, row: Row) -> int:
        """Fill one fallback's line of `answers`, and give its best class."""
        self.points.read(row)
        if fallback == MEANS:
            self.means.predict(self.points, self.answers[MEANS])
        else:
            moments = self.points.scaler.moments
            self.neighbors.predict(self.points.columns, moments, self.answers[NEIGHBORS:])
            normalize(self.answers[NEIGHBORS])
        return argmax(self.answers[fallback])

    def learn(self, label: int, w: float) -> None:
        """Teach both the true label of the row that was last predicted."""
        self.means.priors[label] += w
        self.means.learn(self.points, label, w)
        self.neighbors.learn(self.points.columns, label, 1.0, w)

    def learn_guess(self, fallback: int, guess: int, w: float) -> bool:
        """Teach one its own last prediction. Tell whether it was sure enough to take it."""
        if fallback == MEANS:
            # No label will undo the pull of a wild reading.
            self.points.drop_wild(self.means.means[guess])
            self.means.learn(self.points, guess, w)
            self.means.extend_trail(self.points, guess)
        elif self.answers[NEIGHBORS, guess] > _SURE:
            self.neighbors.learn(self.points.columns, guess, 1.0, w)
        else:
            return False
        return True
