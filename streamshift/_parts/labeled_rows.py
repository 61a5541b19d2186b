"""The few labeled rows, kept to be used again."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Sizes, kernel, state, within
from streamshift._parts.ring import Ring

_CAPACITY, _MAX_VALUES = 500, 1024


@state
class LabeledRows(NamedTuple):
    """The latest rows, in a ring. A row costs what it holds, and a longer one is cut short."""

    classes: int
    ring: Ring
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
            ring=Ring.build(_CAPACITY),
            lengths=np.zeros(_CAPACITY, np.int64),
            slots=np.zeros(shape, np.int32),
            values=np.zeros(shape),
            labels=np.zeros(_CAPACITY, np.int64),
            weights=np.zeros(_CAPACITY),
            row=Row.build(sizes.features),
        )

    @kernel
    def add(self, row: Row, label: int, w: float) -> None:
        """Store a row in the place of the oldest."""
        position, length = self.ring.add(), 0
        for run in row.runs():
            for slot in row.slots(run):
                if length < _MAX_VALUES:
                    self.slots[position, length] = slot
                    self.values[position, length] = row.values[slot]
                    length += 1
        self.lengths[position], self.labels[position], self.weights[position] = length, label, w

    @kernel
    def recall(self, position: int) -> None:
        """Write a stored row to `row`."""
        for i in range(self.lengths[position]):
            self.row.put(self.slots[position, i], self.values[position, i])
        self.row.seal()

    def _is_sound(self) -> bool:
        return (
            within(self.lengths, 0, self.slots.shape[1] + 1)
            and within(self.slots, 0, len(self.row.values))
            and within(self.labels, 0, self.classes)
        )
