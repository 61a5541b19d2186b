"""Tells a new mix of classes from a shift of the inputs."""

from __future__ import annotations

import numpy as np

from streamshift.adapt._review.ridge import product

_PRIOR_SPREAD = 0.3  # the variance of the target's shares, as a part of the most that it can be
_DOUBT = 0.7  # the standard errors that are taken off a change
_TRUST = 2 / 3  # the power of the factors
_LEAST_SHARE = 0.01


def log_factors(
    source: np.ndarray, classes: np.ndarray, target: np.ndarray, answers_moved: np.ndarray
) -> np.ndarray:
    """Give the logarithm of what to multiply each class's probability by.

    Two signs must agree that a share has changed, and the smaller counts: the features' means, and
    the model's mean answer. That moves by only part of the change, so it is doubled. `source` and
    `target` hold z-scores, and `classes` has a column for each class.
    """
    shares = classes.mean(axis=0)
    by_means, error = _change_by_means(source, classes, target)
    by_means = np.sign(by_means) * np.maximum(abs(by_means) - _DOUBT * error, 0)
    change = np.median([by_means, 2 * answers_moved, np.zeros(len(shares))], axis=0)
    floor = np.maximum(shares, _LEAST_SHARE)
    return _TRUST * np.log(np.maximum(floor + change, _LEAST_SHARE) / floor)


def _change_by_means(
    source: np.ndarray, classes: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the change of each share, and its standard error.

    The target's means are the source's class means in a new mix, plus an offset of each feature's
    own. The offsets are drawn from Student's t, so a few features may have moved far by themselves.
    """
    shares, counts = classes.mean(axis=0), (~np.isnan(target)).sum(axis=0)
    sums, sizes = (product(classes.T, each) for each in (np.nan_to_num(source), ~np.isnan(source)))
    means = sums / (sizes + 3)
    moved = np.nansum(target, axis=0) / counts - sums.sum(axis=0) / sizes.sum(axis=0)
    prior = _PRIOR_SPREAD * (np.diag(shares) - np.outer(shares, shares))
    variances = np.full(len(moved), 0.1)
    for _ in range(20):
        information = product(means / variances, means.T)
        posterior = np.linalg.solve(np.eye(len(shares)) + product(prior, information), prior)
        change = (posterior * (means * moved / variances).sum(axis=1)).sum(axis=1)
        squares = (moved - (change[:, None] * means).sum(axis=0)) ** 2
        typical = np.median(squares) / 0.45  # the median of a squared normal
        variances = (3 * typical + squares) / 4 + 1 / counts + 1 / sizes.sum(axis=0)
    return change, np.sqrt(np.maximum(np.diag(posterior), 0))
