"""A stretch of a stream."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Table

Columns = dict[Hashable, np.ndarray]


class Chunk(NamedTuple):
    """Rows, as one array for each thing that is known of them."""

    x: Any  # a dict of columns, a matrix, or a vector of the caller's own rows
    y: np.ndarray
    w: np.ndarray
    keys: np.ndarray | None = None
    times: np.ndarray | None = None  # as models take them: in seconds for dates
    arrivals: np.ndarray | None = None  # with a delay in time, each row's on an exact clock
    label_times: np.ndarray | None = None  # on the same clock, with NaN for never
    label_sets: np.ndarray | None = None  # the true one, and what models are shown of it
    places: np.ndarray | None = None  # in the input, if the rows were reordered
    episodes: np.ndarray | None = None
    done: np.ndarray | None = None

    def is_table(self) -> bool:
        return isinstance(self.x, dict) or self.x.ndim == 2

    def rows(self) -> Any:
        """Give the features as models take them: a table, or the caller's own rows."""
        if isinstance(self.x, dict):
            return Table(self.x, len(self.y))
        return Table.of(self.x) if self.is_table() else self.x

    def take(self, rows: Any) -> Chunk:
        return Chunk(*(_take(part, rows) for part in self))


def joined(chunks: Sequence[Chunk]) -> Chunk:
    return Chunk(*map(_join, zip(*chunks, strict=True)))


def _take(part: Any, rows: Any) -> Any:
    if isinstance(part, dict):
        return {name: column[rows] for name, column in part.items()}
    return None if part is None else part[rows]


def _join(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], dict):
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return None if parts[0] is None else np.concatenate(parts)


def groups(keys: np.ndarray) -> dict[Hashable, list[int]]:
    """Give the positions of each key."""
    positions: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys.tolist()):
        positions.setdefault(key, []).append(position)
    return positions
