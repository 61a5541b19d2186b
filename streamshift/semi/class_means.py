"""A classifier that follows each class's mean."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import kernel, state
from streamshift._parts.algebra import copy_corner
from streamshift._parts.columns import MISSING
from streamshift._parts.numerics import softmax
from streamshift.semi.points import Points

_MEAN_RATE, _VARIANCE_RATE = 0.05, 0.025
_TRAIL_RATE = 0.02
_LEAST_VARIANCE = 1e-4  # of a feature's variance over all classes


@state
class ClassMeans(NamedTuple):
    """Gaussian classes with moving means and one diagonal variance."""

    priors: np.ndarray  # the weight of each class's true labels
    counts: np.ndarray  # and of its guesses too
    means: np.ndarray
    trails: np.ndarray  # in an outage, where each mean was some 50 of its rows ago
    variances: np.ndarray
    variance_counts: np.ndarray

    @classmethod
    def build(cls, classes: int, points: Points) -> ClassMeans:
        variances, variance_counts = np.zeros(len(points.point)), np.zeros(len(points.point))
        centers = points._centers(classes), points._centers(classes)
        return cls(np.zeros(classes), np.zeros(classes), *centers, variances, variance_counts)

    @kernel
    def predict(self, points: Points, out: np.ndarray) -> None:
        """Write softmax(log prior - sum((x - mean)^2 / variance) / 2)."""
        for k in range(len(out)):
            distance = 0.0
            for column in range(points.width()):
                inverse = points.inverse[column]
                variance = self.variances[column] * inverse * inverse + _LEAST_VARIANCE
                if self.variance_counts[column]:
                    distance += (points.offset(self.means[k], column) * inverse) ** 2 / variance
            out[k] = math.log(self.priors[k]) - distance / 2 if self.priors[k] else -1e300
        softmax(out)

    @kernel
    def learn(self, points: Points, label: int, w: float) -> None:
        """Move a class's mean by w * max(1 / count, 0.05) of its offset, and the variances too."""
        mean, least = self.means[label], min(w * _VARIANCE_RATE / len(self.counts), 1.0)
        for column in range(points.width()):
            if points.inverse[column] and mean[column] != MISSING:
                self.variance_counts[column] += w
                rate = max(w / self.variance_counts[column], least)
                square = points.offset(mean, column) ** 2
                self.variances[column] += rate * (square - self.variances[column])
        self.counts[label] += w
        points.attract(mean, max(w / self.counts[label], min(w * _MEAN_RATE, 1.0)))

    def start_trails(self) -> None:
        copy_corner(self.means, self.trails)

    def extend_trail(self, points: Points, label: int) -> None:
        mean, trail = self.means[label], self.trails[label]
        for column in range(points.width()):
            rate = 1.0 if trail[column] == MISSING else _TRAIL_RATE
            if mean[column] != MISSING:
                trail[column] = (1 - rate) * trail[column] + rate * mean[column]

    @kernel
    def has_leapt(self, points: Points, share: float) -> bool:
        """Tell whether a mean is ahead of its trail by a share of the way to another class."""
        for k in range(len(self.counts)):
            lead = self.separation(points, self.trails[k], self.means[k])
            for other in range(len(self.counts)):
                if 0 < share * self.separation(points, self.trails[k], self.trails[other]) < lead:
                    return True
        return False

    @kernel
    def separation(self, points: Points, first: np.ndarray, second: np.ndarray) -> float:
        """Give the distance between two centers, in deviations within a class."""
        total = 0.0
        for column in range(points.width()):
            if first[column] != MISSING and second[column] != MISSING:
                inverse = points.inverse[column]
                variance = self.variances[column] * inverse * inverse + _LEAST_VARIANCE
                total += ((first[column] - second[column]) * inverse) ** 2 / variance
        return math.sqrt(total)
