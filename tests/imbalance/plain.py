"""Slow, plain parts of the linear models that imbalance and positive share."""

import numpy as np

from streamshift._parts.moments import Moments
from streamshift._parts.scaler import MEMORY


def observe(moments, x):
    with np.errstate(invalid="ignore"):  # the range starts as infinite
        for j, value in enumerate(x):
            moments.add(j, value)


def standardized(X):
    """Give each full row's inputs before it is observed, and after."""
    moments = Moments.build(X.shape[1], MEMORY)
    for x in X:
        before = np.r_[1, np.clip((x - moments.mean) * moments.inverse, -6, 6)]
        observe(moments, x)
        yield before, np.r_[1, np.clip((x - moments.mean) * moments.inverse, -6, 6)]


class Descent:
    """AdaGrad, with a little forgetting."""

    def __init__(self, weights, sizes):
        self.weights, self.sizes, self.squares = weights, sizes, 0.0

    @classmethod
    def linear(cls, outputs, features, size=1.0):
        sizes = np.r_[0.4, np.full(features, size / np.sqrt(features + 1))]
        return cls(np.zeros((outputs, features + 1)), sizes)

    def step(self, gains):
        self.squares = 0.9998 * self.squares + gains**2
        self.weights = self.weights + self.sizes * gains / np.sqrt(self.squares + 1)
