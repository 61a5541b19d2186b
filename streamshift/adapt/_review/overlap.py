"""How much likelier each source row is in the target."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from streamshift.adapt._review.ridge import fit_ridge

_SURE = 3.0  # standard errors between the domains' scores
_MAX_LOG_RATIO = 30.0


def density_ratios(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Give the ratio at each source point, or ones if the domains cannot be told apart.

    Ridge regression on the z-scores and their squares scores each row without having seen it,
    and a logistic curve turns that score into the odds of the target.
    """
    points, counts = np.r_[source, target], [len(source), len(target)]
    inputs, weights = np.c_[points, (points**2 - 1) / 4], np.repeat(0.5 / np.array(counts), counts)
    inputs = (inputs - (weights[:, None] * inputs).sum(axis=0)) / math.sqrt(points.shape[1])
    signs = np.repeat([-1.0, 1.0], counts)
    scores = fit_ridge(inputs, signs[:, None], weights).held_out[:, 0]
    old, new = np.split(scores, counts[:1])
    if new.mean() - old.mean() <= _SURE * math.sqrt(old.var() / len(old) + new.var() / len(new)):
        return np.ones(len(source))
    line = np.c_[np.ones(len(scores)), (scores - scores.mean()) / scores.std()]
    coefficients, prior = np.zeros(2), 0.01 / len(scores)
    for _ in range(15):  # Newton's method
        p = special.expit((line * coefficients).sum(axis=1))
        slope = np.einsum("i,ij", weights * ((signs > 0) - p), line) - prior * coefficients
        curvature = np.einsum("i,ij,ik", weights * p * (1 - p), line, line) + prior * np.eye(2)
        coefficients += np.linalg.solve(curvature, slope)
    log_odds = (line[: len(source)] * coefficients).sum(axis=1)
    return np.exp(np.clip(log_odds, -_MAX_LOG_RATIO, _MAX_LOG_RATIO))
