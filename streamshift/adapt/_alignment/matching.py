"""Pairs the features of two spaces by how they vary with the class."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from streamshift._parts.tables import Spread, are_flags
from streamshift.adapt._review.ridge import product

_SHARPNESS = 15.0


def class_profiles(model: Any, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the slots of a classifier's numbers, their means in each class, and their deviations.

    These come from the typical rows that it keeps to explain its answers.
    """
    typical, features, classes = list(model._typical_rows()), model._space.features, model.classes
    count = max(len(typical), 1)
    rows, shares = np.full((count, width), np.nan), np.zeros((count, len(classes)))
    for position, x in enumerate(typical):
        shares[position] = list(map(model.predict_proba_one(x).get, classes))
        for name, value in x.items():
            if not isinstance(value, str) and 0 <= (slot := features.find(name, None)) < width:
                rows[position, slot] = value
    slots = np.flatnonzero(~are_flags(rows))
    spread = Spread.of(rows[:, slots])
    offsets = product(shares.T, np.nan_to_num(rows[:, slots] - spread.mean))
    return slots, spread.mean + offsets / (shares.sum(axis=0)[:, None] + 1e-3), spread.deviation


def match_features(
    points: np.ndarray, labels: np.ndarray, goals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the weights of the points' columns for each column of goals, and their correlations.

    The correlations are those of the class means, and the weights their softmax.
    """
    if not points.size or not goals.size:
        return (nothing := np.zeros((goals.shape[1], points.shape[1]))), nothing
    alike = 1.0 * (labels[:, None] == labels)
    means = product(alike / alike.sum(axis=1)[:, None], points)
    likeness = product(_standardized(goals).T, _standardized(means)) / len(points)
    # With two classes every correlation is 1 or -1, and this tells the features apart.
    clarity = means.std(axis=0) / np.maximum(points.std(axis=0), 1e-12)
    return special.softmax(_SHARPNESS * likeness * np.sqrt(clarity), axis=1), likeness


def _standardized(columns: np.ndarray) -> np.ndarray:
    deviations = columns.std(axis=0)
    is_constant = deviations <= 1e-9 * abs(columns).max(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(is_constant, np.inf, deviations)
