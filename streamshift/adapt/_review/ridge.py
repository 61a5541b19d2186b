"""Ridge regression that is validated by leaving each row out in turn."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._parts import algebra

_RIDGES = (1e4, 1e3, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1)


class Fit(NamedTuple):
    coefficients: np.ndarray  # by input and output
    held_out: np.ndarray  # for each row, the answer of the fit to all others
    losses: np.ndarray  # the weighted squared error of each of those


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Multiply on one thread, so that the result does not depend on the machine's load."""
    return algebra.product(np.array(a, float, order="C"), np.array(b, float, order="C"))


def fit_ridge(inputs: np.ndarray, goals: np.ndarray, weights: np.ndarray) -> Fit:
    """Give the fit with the least held-out loss, which is all zeros if no other beats that."""
    weights = weights / weights.mean()
    weighted = inputs * weights[:, None]
    values, vectors = algebra.eigen(product(weighted.T, inputs))
    rotated, moments = product(inputs, vectors.T), product(vectors, product(weighted.T, goals))
    best = Fit(np.zeros_like(moments), np.zeros_like(goals), weights * (goals**2).sum(axis=1))
    for ridge in _RIDGES:
        shrinkage = 1 / (np.maximum(values, 0) + ridge)[:, None]
        leverage = np.minimum(weights[:, None] * product(rotated**2, shrinkage), 1 - 1e-9)
        errors = (goals - product(rotated, shrinkage * moments)) / (1 - leverage)
        losses = weights * (errors**2).sum(axis=1)
        if losses.sum() < best.losses.sum():
            best = Fit(product(vectors.T, shrinkage * moments), goals - errors, losses)
    return best
