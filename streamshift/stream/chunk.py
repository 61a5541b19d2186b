"""A stretch of a stream."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np


class Chunk(NamedTuple):
    """Rows, as one array for each thing that is known of them."""

    x: Any  # a dict of columns, a matrix, or a vector of the caller's own rows
    y: np.ndarray
    w: np.ndarray
    keys: np.ndarray | None = None
    times: np.ndarray | None = None
    label_times: np.ndarray | None = None  # NaN for never
    label_sets: np.ndarray | None = None  # the true one, and what models are shown of it

    def is_table(self) -> bool:
        return isinstance(self.x, dict) or self.x.ndim == 2

    def take(self, rows: Any) -> Chunk:
        return Chunk(*(_take(part, rows) for part in self))

    def join(self, later: Chunk) -> Chunk:
        return Chunk(*map(_join, self, later))


def _take(part: Any, rows: Any) -> Any:
    if isinstance(part, dict):
        return {name: column[rows] for name, column in part.items()}
    return None if part is None else part[rows]


def _join(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return {name: _join(column, second[name]) for name, column in first.items()}
    return None if first is None else np.concatenate([first, second])


def groups(keys: np.ndarray) -> dict[Hashable, list[int]]:
    """Give the positions of each key."""
    positions: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys.tolist()):
        positions.setdefault(key, []).append(position)
    return positions
