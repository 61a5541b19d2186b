"""The labeled rows that neighbors and trees learn from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, Sizes, state
from streamshift.tracking.columns import MISSING, Columns, within

CAPACITY = 4000


@state
class Memory(NamedTuple):
    """The latest rows in a ring or, if it does not forget, a shuffled uniform sample of all rows.

    A row's label is a value at one output: 1 at its class, or the target at output 0.
    """

    forgets: bool
    classes: int
    columns: Columns
    added: np.ndarray
    points: np.ndarray  # column, position: a pass over one feature is contiguous
    outputs: np.ndarray
    values: np.ndarray
    changes: np.ndarray  # the value, less what trees are not asked to learn
    weights: np.ndarray
    random: Random

    @classmethod
    def build(cls, sizes: Sizes, forgets: bool, random: Random) -> Memory:
        columns, rows = Columns.build(sizes.features), min(sizes.rows, CAPACITY)
        points = np.full((len(columns.slots), rows), MISSING)
        values, changes, weights = np.zeros(rows), np.zeros(rows), np.zeros(rows)
        added, outputs = np.zeros(1, np.int64), np.zeros(rows, np.uint16)
        return cls(
            forgets,
            sizes.outputs,
            columns,
            added,
            points,
            outputs,
            values,
            changes,
            weights,
            random,
        )

    def size(self) -> int:
        return min(self.added[0], len(self.values))

    def end(self) -> int:
        """Give the position after the newest row. Older rows lie before it, round the ring."""
        return self.added[0] % len(self.values) if self.forgets else self.size()

    def position(self, end: int, age: int) -> int:
        position = end - 1 - age
        return position + len(self.values) if position < 0 else position

    def add(self, output: int, value: float, change: float, w: float) -> None:
        """Store the present point."""
        added, capacity = self.added[0], len(self.values)
        self.added[0] += 1
        position = added % capacity if self.forgets else self.random.below(added + 1)
        if position >= capacity:
            return
        if position < added < capacity:
            self.move(position, added)
        for column in range(self.columns.used[0]):
            self.points[column, position] = self.columns.point[column]
        self.outputs[position], self.values[position] = output, value
        self.changes[position], self.weights[position] = change, w

    def move(self, old: int, new: int) -> None:
        for column in range(self.columns.used[0]):
            self.points[column, new] = self.points[column, old]
        self.outputs[new], self.values[new] = self.outputs[old], self.values[old]
        self.changes[new], self.weights[new] = self.changes[old], self.weights[old]

    def _is_sound(self) -> bool:
        return within(self.added, 0, 2**62) and within(self.outputs, 0, self.classes)
