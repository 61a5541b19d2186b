"""The uncertainty of some weights, as a Kalman filter keeps it."""

from __future__ import annotations

import numpy as np

from streamshift._engine import indices, inline, lanes

# Vectors and the matrix's lines are padded to whole lanes, and are 0 beyond `size`.


@inline
def dot(first: np.ndarray, second: np.ndarray, size: int) -> float:
    total = lanes.full(0.0)
    for j in indices(0, size, lanes.WIDTH):
        total += lanes.load(first, j) * lanes.load(second, j)
    return lanes.total(total)


@inline
def add(vector: np.ndarray, factor: float, other: np.ndarray, size: int) -> None:
    for j in indices(0, size, lanes.WIDTH):
        lanes.store(vector, j, lanes.load(vector, j) + factor * lanes.load(other, j))


@inline
def measure(
    covariance: np.ndarray, x: np.ndarray, precision: float, gains: np.ndarray, size: int
) -> float:
    """Shrink a covariance for one measurement along x.

    The weights should then move by `gains`, times the result, times the slope of the likelihood.
    """
    for j in indices(0, size, lanes.WIDTH):
        lanes.store(gains, j, lanes.full(0.0))
    for i in range(size):
        add(gains, x[i], covariance[i], size)
    brake = 1 / (1 + precision * max(dot(gains, x, size), 0.0))
    for i in range(size):
        line, gain = covariance[i], gains[i]
        for j in indices(0, size, lanes.WIDTH):  # in this order of products, it stays symmetric
            loss = gain * lanes.load(gains, j) * (precision * brake)
            lanes.store(line, j, lanes.load(line, j) - loss)
    return brake
