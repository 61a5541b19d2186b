"""Splits a pool into groups of rows that are alike."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamshift._engine import clean_row

_MAX_WIDTH, _FARTHEST = 256, 3.0


def as_points(rows: Sequence[Any]) -> np.ndarray:
    """Give z-scores, with a missing number at its mean and a category as 0 or 1.

    Past 256 of these, several share a column, each with a sign of its own.
    """
    columns: dict[tuple[str, str | None], tuple[list[int], list[float]]] = {}
    for position, row in enumerate(rows):
        for name, value in clean_row(row).items():
            category, number = (value, 1.0) if isinstance(value, str) else (None, value)
            positions, values = columns.setdefault((repr(name), category), ([], []))
            positions.append(position)
            values.append(number)
    points = np.zeros((len(rows), min(len(columns), _MAX_WIDTH)))
    for index, key in enumerate(sorted(columns, key=repr)):
        positions, scores = columns[key][0], np.array(columns[key][1])
        if (deviation := scores.std()) > 1e-12 * abs(scores).max():
            scores = (scores - scores.mean()) / deviation
            inner = np.clip(scores, -_FARTHEST, _FARTHEST)
            scores = inner + 1e-6 * (scores - inner)  # far rows must not pass for copies
        else:
            scores = np.ones(len(scores))  # only its presence tells
        sign = 1 if zlib.crc32(repr(key).encode()) % 2 else -1
        points[positions, index % _MAX_WIDTH] += sign * scores
    return points


def group(
    points: np.ndarray, count: int, taken: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Give each point's group, as k-means++ seeds them, or -1 if it is nearest to a taken one.

    Seeds are drawn by their distance, and not its square, which would spend groups on outliers.
    There are fewer than `count` groups only if no distinct point is left.
    """
    groups, nearest = np.full(len(points), -1), np.full(len(points), np.inf)
    for point in taken:
        nearest = np.minimum(nearest, ((points - point) ** 2).sum(axis=1))
    for number in range(count):
        if not nearest.any():
            break
        odds = np.ones(len(points)) if np.isinf(nearest[0]) else np.sqrt(nearest)
        center = points[random.choice(len(points), p=odds / odds.sum())]
        distances = ((points - center) ** 2).sum(axis=1)
        groups[distances < nearest] = number
        nearest = np.minimum(nearest, distances)
    return groups


def eccentricities(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Give each point's squared distance from the mean of its group."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), points.shape[1]))
    np.add.at(sums, numbers, points)
    return ((points - (sums / sizes[:, None])[numbers]) ** 2).sum(axis=1)
