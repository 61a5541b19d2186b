"""Finds the model whose gain over the source's is greatest under the worst labeling."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import inline, kernel, state
from streamshift._parts.numerics import clip
from streamshift.adapt._discriminant.gaussians import Gaussians, fit, inner, scatter_of, score_all

UNLABELED = -1
_RECALLED_BOUNDS = 10
_MAX_HALVINGS = 30


@inline
def worst_gain(gains: np.ndarray, label: int) -> float:
    """Give a row's gain at its label or, if it has none, at the least favorable class."""
    if label != UNLABELED:
        return gains[label]
    worst = math.inf
    for gain in gains:
        worst = min(worst, gain)
    return worst


@state
class TargetRows(NamedTuple):
    """The target rows. Their weights sum to their number."""

    points: np.ndarray
    weights: np.ndarray
    labels: np.ndarray
    source_scores: np.ndarray
    floor: float

    def weighted(self, matrix: np.ndarray) -> np.ndarray:
        result = matrix.copy()
        for i in range(len(result)):
            for k in range(result.shape[1]):
                result[i, k] *= self.weights[i]
        return result


@kernel
def _respond(
    target: TargetRows, scatter: np.ndarray, shares: np.ndarray
) -> tuple[Gaussians, np.ndarray, float]:
    """Give the best model for some soft labels, its gains, and their sum under those labels."""
    weighted = target.weighted(shares)
    model = fit(target.points, scatter, weighted, target.floor)
    gains = _moved(score_all(model, target.points), -1.0, target.source_scores)
    return model, gains, inner(weighted, gains)


@kernel
def maximize(
    target: TargetRows,
    shares: np.ndarray,
    best: Gaussians,
    worst_gains: np.ndarray,
    tolerance: float,
    rounds: int,
) -> float:
    """Descend on the soft labels by projected gradient with Barzilai-Borwein steps.

    `best` and `worst_gains` come as the source's, and leave as those of the model with the
    highest lower bound. `shares` is the start, and gets the last labels. Give the lowest upper
    bound on the gain per row.
    """
    rows, scatter = len(target.points), scatter_of(target.points, target.weights)
    current = _projected(shares[:rows], target.labels)
    model, gains, total = _respond(target, scatter, current)
    totals, lower, upper, step = np.full(_RECALLED_BOUNDS, total), 0.0, math.inf, 0.1
    for turn in range(rounds + 1):
        bound = 0.0
        for i in range(rows):
            bound += target.weights[i] * worst_gain(gains[i], target.labels[i]) / rows
        if bound > lower:
            lower = bound
            best.assign(model)
            for i in range(rows):
                worst_gains[i] = worst_gain(gains[i], target.labels[i])
        upper = min(upper, total / rows)
        if upper - lower <= tolerance or turn == rounds:
            break
        direction = _moved(_projected(_moved(current, -step, gains), target.labels), -1.0, current)
        weighted = target.weighted(direction)
        old_gains, slope, length, trial = gains, inner(weighted, gains), 2.0, current
        for _ in range(_MAX_HALVINGS):
            length /= 2
            trial = _moved(current, length, direction)
            model, gains, total = _respond(target, scatter, trial)
            if total <= totals.max() + 1e-4 * length * slope:
                break
        current, totals[turn % _RECALLED_BOUNDS] = trial, total
        curvature = inner(weighted, _moved(gains, -1.0, old_gains))
        step = length * inner(weighted, direction) / curvature if curvature > 0 else math.inf
        step = clip(step, 1e-6, 1e3)
    for i in range(rows):
        for k in range(shares.shape[1]):
            shares[i, k] = current[i, k]
    return upper


@kernel
def _moved(start: np.ndarray, length: float, direction: np.ndarray) -> np.ndarray:
    """Give start + length * direction."""
    result = start.copy()
    for i in range(len(result)):
        for k in range(result.shape[1]):
            result[i, k] += length * direction[i, k]
    return result


@kernel
def _projected(shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give the nearest distribution to each row, by Michelot's method. A label allows only one."""
    result = np.empty(shares.shape)
    for i in range(len(shares)):
        line, greatest = shares[i], shares[i].max()
        threshold = -1.0  # on shares less their greatest, which keeps large ones exact
        for _ in range(len(line)):
            total, count = -1.0, 0
            for share in line:
                if share - greatest > threshold:
                    total, count = total + (share - greatest), count + 1
            if total / count <= threshold:
                break
            threshold = total / count
        for k in range(len(line)):
            nearest = max(line[k] - greatest - threshold, 0.0)
            result[i, k] = nearest if labels[i] == UNLABELED else 1.0 * (k == labels[i])
    return result
