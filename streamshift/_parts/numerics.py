"""Small functions that several learners need."""

from __future__ import annotations

import math

import numpy as np

from streamshift._engine import Lanes, argmax, inline, lanes


@inline
def clip(value: float, low: float, high: float) -> float:
    value = low if value < low else value
    return high if value > high else value


@inline
def bounded(value: float) -> float:
    """Keep a model that diverges finite: the product of three such values does not overflow."""
    return clip(value, -1e100, 1e100)


@inline
def at_most(values: Lanes, limit: float) -> Lanes:
    return lanes.where(values < limit, values, limit)


@inline
def decay(spans: Lanes) -> Lanes:
    """Give exp(-span) for spans that are not negative: a short series, squared six times."""
    x = at_most(spans, 40.0) * (1 / 64)
    power = 1.0 - x * (
        1.0 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24 - x * (1 / 120 - x * (1 / 720)))))
    )
    for _ in range(6):
        power = power * power
    return power


@inline
def sigmoid(score: float) -> float:
    return 1.0 / (1.0 + math.exp(-max(score, -700.0)))


@inline
def softmax(scores: np.ndarray) -> None:
    """Turn scores into probabilities, in place."""
    greatest = scores[argmax(scores)]
    for k in range(len(scores)):
        scores[k] = math.exp(scores[k] - greatest)
    normalize(scores)


@inline
def normalize(shares: np.ndarray) -> None:
    """Make shares sum to 1, in place. If all are 0, they become equal."""
    total = 0.0
    for k in range(len(shares)):
        total += shares[k]
    for k in range(len(shares)):
        shares[k] = shares[k] / total if total > 0 else 1 / len(shares)


@inline
def clear(values: np.ndarray) -> None:
    """Zero a vector. This compiles far faster than assigning to a slice."""
    for k in range(len(values)):
        values[k] = 0.0
