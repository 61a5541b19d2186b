"""Signs that what the labels taught no longer holds."""

from __future__ import annotations

import math

import numpy as np

from streamshift._parts.sample import Sample
from streamshift._parts.tables import FEWEST_VALUES, Spread, are_flags, common_slots, matrix

_ALWAYS, _PER_SHIFT, _PER_PERSISTENCE = 0.01, 1.3, 0.2
_AGE, _FARTHEST = 1000, 3.0


def share_at_risk(labeled: Sample, recent: Sample, rows: int, age: int) -> float:
    """Give the share of its right answers that a model may have lost since its last label."""
    hazard = _ALWAYS + _PER_SHIFT * _shift(labeled, recent, rows)
    hazard += _PER_PERSISTENCE * _persistence(labeled.labels[_latest(labeled, labeled.size())])
    return 1 - math.exp(-hazard * math.sqrt(age / _AGE))


def _latest(window: Sample, count: int) -> np.ndarray:
    return (window.added[0] - 1 - np.arange(min(count, window.size()))) % len(window.labels)


def _shift(labeled: Sample, recent: Sample, rows: int) -> float:
    """Give the root mean square of the features' moves, in deviations, less what chance gives."""
    slots = common_slots(labeled, recent)
    before, after = matrix(labeled, slots), matrix(recent, slots)[_latest(recent, rows)]
    if not len(slots) or min(len(before), len(after)) < FEWEST_VALUES:
        return 0.0
    is_flag = are_flags(before, after)
    old, new = (Spread.of(np.where(is_flag, each == 1, each)) for each in (before, after))
    deviations = np.sqrt((old.deviation**2 + new.deviation**2) / 2)
    gaps, counts = abs(new.mean - old.mean), np.array([old.counts, new.counts])
    counted = (counts.min(axis=0) >= FEWEST_VALUES) & (deviations + gaps > 0)
    if not counted.any():
        return 0.0
    moves = gaps[counted] / np.maximum(deviations, gaps / _FARTHEST)[counted]
    by_chance = (1 / counts[:, counted]).sum(axis=0).mean() * (1 + 3 * math.sqrt(2 / len(moves)))
    return math.sqrt(max(np.mean(moves**2) - by_chance, 0.0))


def _persistence(labels: np.ndarray) -> float:
    """Give how far labels repeat beyond chance. Their accuracy then owes much to being fresh."""
    if len(labels) < FEWEST_VALUES:
        return 0.0
    by_chance = np.sum((np.unique(labels, return_counts=True)[1] / len(labels)) ** 2)
    excess = (np.mean(labels[1:] == labels[:-1]) - by_chance) / max(1 - by_chance, 1e-9)
    return max(float(excess) - 2 / math.sqrt(len(labels)), 0.0)
