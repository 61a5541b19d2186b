"""The labeled rows that neighbors and trees learn from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, Sizes, state, within


@state
class Reservoir(NamedTuple):
    """Gives a position to each of the latest rows or, if it does not forget, to a uniform sample.

    It holds their labels, each a value at one output: 1 at its class, or the target at output 0.
    Its owner holds their features, in the layout that suits it.
    """

    forgets: bool
    classes: int
    added: np.ndarray
    outputs: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    random: Random

    @classmethod
    def build(cls, sizes: Sizes, capacity: int, forgets: bool, random: Random) -> Reservoir:
        rows = min(sizes.rows, capacity)
        added, outputs = np.zeros(1, np.int64), np.zeros(rows, np.uint16)
        return cls(forgets, sizes.outputs, added, outputs, np.zeros(rows), np.zeros(rows), random)

    def size(self) -> int:
        return min(self.added[0], len(self.values))

    def end(self) -> int:
        """Give the position after the newest row. Older rows lie before it, round the ring."""
        return self.added[0] % len(self.values) if self.forgets else self.size()

    def position(self, end: int, age: int) -> int:
        position = end - 1 - age
        return position + len(self.values) if position < 0 else position

    def add(self, output: int, value: float, w: float) -> int:
        """Give a new row its position, or -1 if it is not kept."""
        added, capacity = self.added[0], len(self.values)
        self.added[0] += 1
        position = added % capacity
        if added >= capacity and not self.forgets:
            position = self.random.below(added + 1)
        if position >= capacity:
            return -1
        self.outputs[position], self.values[position], self.weights[position] = output, value, w
        return position

    def are_alike(self, first: int, second: int) -> bool:
        same_output = self.outputs[first] == self.outputs[second]
        return same_output and self.values[first] == self.values[second]

    def _is_sound(self) -> bool:
        return within(self.added, 0, 2**62) and within(self.outputs, 0, self.classes)
