"""The few labeled rows, kept to be used again."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Sizes, kernel, state, within

_CAPACITY, _MAX_VALUES = 500, 1024


@state
class LabeledRows(NamedTuple):
    """The latest rows, in a ring. A row costs what it holds, and a longer one is cut short."""

    classes: int
    added: np.ndarray
    lengths: np.ndarray
    slots: np.ndarray
    values: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    row: Row  # the one that was last recalled

    @classmethod
    def build(cls, sizes: Sizes) -> LabeledRows:
        shape = _CAPACITY, min(sizes.features, _MAX_VALUES)
        return cls(
            classes=sizes.outputs,
            added=np.zeros(1, np.int64),
            lengths=np.zeros(_CAPACITY, np.int64),
            slots=np.zeros(shape, np.int32),
            values=np.zeros(shape),
            labels=np.zeros(_CAPACITY, np.int64),
            weights=np.zeros(_CAPACITY),
            row=Row.build(sizes.features),
        )

    def size(self) -> int:
        return min(self.added[0], _CAPACITY)

    @kernel
    def add(self, row: Row, label: int, w: float) -> None:
        position, length = self.added[0] % _CAPACITY, 0
        for run in row.runs():
            for slot in row.slots(run):
                if length < _MAX_VALUES:
                    self.slots[position, length] = slot
                    self.values[position, length] = row.values[slot]
                    length += 1
        self.lengths[position], self.labels[position], self.weights[position] = length, label, w
        self.added[0] += 1

    @kernel
    def recall(self, position: int) -> None:
        for i in range(self.lengths[position]):
            self.row.put(self.slots[position, i], self.values[position, i])
        self.row.seal()

    def _is_sound(self) -> bool:
        return (
            within(self.added, 0, 2**62)
            and within(self.lengths, 0, self.slots.shape[1] + 1)
            and within(self.slots, 0, len(self.row.values))
            and within(self.labels, 0, self.classes)
        )
