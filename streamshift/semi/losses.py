"""Losses on a row with no label. Each function gives a gradient with respect to the scores."""

from __future__ import annotations

import math

import numpy as np

from streamshift._engine import argmax, inline

LOSSES = (None, "pseudo_label", "entropy", "hat")
NO_LOSS, PSEUDO_LABEL, ENTROPY, HAT = range(4)

_MARGIN = 2.0
_LEAST_SHARE = 1e-6


@inline
def cross_entropy(p: np.ndarray, label: int, gradient: np.ndarray) -> None:
    for k in range(len(p)):
        gradient[k] = p[k] - (k == label)


@inline
def entropy(p: np.ndarray, gradient: np.ndarray) -> None:
    mean = 0.0
    for k in range(len(p)):
        gradient[k] = p[k] * math.log(p[k]) if p[k] else 0.0
        mean += gradient[k]
    for k in range(len(p)):
        gradient[k] = p[k] * mean - gradient[k]


@inline
def hat(p: np.ndarray, gradient: np.ndarray) -> None:
    """The loss is max(0, 1 - d / 2), for the lead d of the best score over the next."""
    first = argmax(p)
    second = 0 if first else 1
    for k in range(len(p)):
        gradient[k] = 0.0
        if k != first and p[k] > p[second]:
            second = k
    if p[first] < p[second] * math.exp(_MARGIN):
        gradient[first], gradient[second] = -1 / _MARGIN, 1 / _MARGIN


@inline
def add_balance(
    p: np.ndarray, mix: np.ndarray, counts: np.ndarray, factor: float, gradient: np.ndarray
) -> None:
    """Add a multiple of the divergence of the predicted mix from that of the labels' counts."""
    total = mean = 0.0
    for k in range(len(p)):
        total += counts[k]
    for k in range(len(p)):
        mean += p[k] * _excess(mix[k], counts[k] / total)
    for k in range(len(p)):
        gradient[k] += factor * p[k] * (_excess(mix[k], counts[k] / total) - mean)


@inline
def _excess(share: float, prior: float) -> float:
    return math.log(max(share, _LEAST_SHARE) / max(prior, _LEAST_SHARE))
