"""The model of linear discriminant analysis: a Gaussian for each class, with one covariance."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import kernel, state
from streamshift._parts.algebra import add_scaled, copy_corner, dot, eigen, product, transposed

_LEAST_COUNT = 1e-12
_UNSEEN = -1e3  # the log prior of a class that came after the fit


@state
class Gaussians(NamedTuple):
    """It is kept in the coordinates in which the covariance is the identity."""

    whitening: np.ndarray  # by feature and direction
    means: np.ndarray  # whitened, by class
    log_priors: np.ndarray
    log_normalizer: np.ndarray

    @classmethod
    def build(cls, features: int, classes: int) -> Gaussians:
        whitening, means = np.zeros((features, features)), np.zeros((classes, features))
        return cls(whitening, means, np.full(classes, _UNSEEN), np.zeros(1))

    @kernel
    def score(self, point: np.ndarray, features: int, white: np.ndarray, out: np.ndarray) -> None:
        """Write the log density of a point together with each class."""
        for j in range(features):
            white[j] = 0.0
        for j in range(features):
            add_scaled(white, point[j], self.whitening[j], features)
        for k in range(len(out)):
            distance = 0.0
            for j in range(features):
                distance += (white[j] - self.means[k, j]) ** 2
            out[k] = self.log_priors[k] + self.log_normalizer[0] - distance / 2

    @kernel
    def assign(self, other: Gaussians) -> None:
        """Copy another model, which may have fewer features."""
        copy_corner(other.whitening, self.whitening)
        copy_corner(other.means, self.means)
        for k in range(len(self.log_priors)):
            self.log_priors[k] = other.log_priors[k]
        self.log_normalizer[0] = other.log_normalizer[0]


@kernel
def scatter_of(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give the weighted sum of the points' outer products."""
    weighted = transposed(points)
    for j in range(len(weighted)):
        for i in range(len(points)):
            weighted[j, i] *= weights[i]
    return product(weighted, points)


@kernel
def fit(points: np.ndarray, scatter: np.ndarray, shares: np.ndarray, floor: float) -> Gaussians:
    """Give the likeliest model for soft labels among those with no variance below the floor.

    Raising the eigenvalues finds that maximum exactly, as the bounds need. A ridge would not.
    """
    features, classes = points.shape[1], shares.shape[1]
    by_class = transposed(shares)
    means, counts = product(by_class, points), np.empty(classes)
    covariance = scatter.copy()
    for k in range(classes):
        counts[k] = max(by_class[k].sum(), _LEAST_COUNT)
        for j in range(features):
            means[k, j] /= counts[k]
        for j in range(features):
            add_scaled(covariance[j], -counts[k] * means[k, j], means[k], features)
    total, log_normalizer = counts.sum(), np.zeros(1)
    values, vectors = eigen(covariance)
    for i in range(features):
        variance = max(values[i] / total, floor)
        log_normalizer[0] -= math.log(2 * math.pi * variance) / 2
        for j in range(features):
            vectors[i, j] /= math.sqrt(variance)
    for k in range(classes):
        counts[k] = math.log(counts[k] / total)
    whitening = transposed(vectors)
    return Gaussians(whitening, product(means, whitening), counts, log_normalizer)


@kernel
def score_all(model: Gaussians, points: np.ndarray) -> np.ndarray:
    """Give log p(x, y) for each point x and each class y."""
    scores, white = np.empty((len(points), len(model.means))), np.empty(points.shape[1])
    for i in range(len(points)):
        model.score(points[i], len(white), white, scores[i])
    return scores


@kernel
def inner(a: np.ndarray, b: np.ndarray) -> float:
    """Give the inner product of two matrices."""
    total = 0.0
    for i in range(len(a)):
        total += dot(a[i], b[i], a.shape[1])
    return total
