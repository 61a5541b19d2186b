"""Finds a good random split for some rows of the memory."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, Scratch, kernel, state
from streamshift.tracking.columns import MISSING
from streamshift.tracking.memory import Memory
from streamshift.tracking.numerics import clear

_SAMPLE = 128  # a split is judged on this many rows, or up to twice as many
_PRESENT = 1e300  # the threshold between the rows that have a feature and those that lack it
_PATIENCE = 4  # columns drawn for each try: one that is constant in the node does not count


@state
class Splitter(NamedTuple):
    """Tries random thresholds on random columns, and keeps the one that explains most variance.

    For classes, whose labels are 1 at one output, that is the Gini criterion.
    """

    breadth: float  # it tries this many times the square root of the number of columns
    random: Random
    sample: Scratch  # positions in the memory
    outputs: Scratch
    masses: Scratch  # weight times label
    weights: Scratch
    values: Scratch  # of the column on trial
    sums: Scratch  # by output: of the whole sample, and of its left side

    @classmethod
    def build(cls, outputs: int, breadth: float, random: Random) -> Splitter:
        sample, classes = np.zeros(2 * _SAMPLE, np.uint16), np.zeros(2 * _SAMPLE, np.uint16)
        masses, weights, values = (np.zeros(2 * _SAMPLE) for _ in range(3))
        return cls(
            breadth, random, sample, classes, masses, weights, values, np.zeros((2, outputs))
        )

    @kernel
    def choose(self, memory: Memory, positions: np.ndarray) -> tuple[int, float]:
        """Give a column and a threshold. The column is -1 if no try parted the rows."""
        count, total = self.draw_sample(memory, positions)
        width = memory.columns.used[0]
        tries = min(width, math.ceil(self.breadth * math.sqrt(width))) if width > 4 else 4
        best, best_column, best_threshold = -1.0, -1, 0.0
        for _ in range(_PATIENCE * tries if width else 0):
            if tries == 0:
                break
            column = self.random.below(width)
            for i in range(count):
                self.values[i] = memory.points[column, self.sample[i]]
            threshold = self.draw_threshold(count)
            score = -1.0 if threshold == MISSING else self.score(count, total, threshold)
            tries -= threshold != MISSING
            if score > best:
                best, best_column, best_threshold = score, column, threshold
        return best_column, best_threshold

    def draw_sample(self, memory: Memory, positions: np.ndarray) -> tuple[int, float]:
        """Gather evenly spaced rows, and give their number and weight."""
        stride = max(len(positions) // _SAMPLE, 1)
        count, total = len(positions) // stride, 0.0
        clear(self.sums[0])
        for i in range(count):
            self.sample[i] = position = positions[i * stride]
            self.outputs[i], self.weights[i] = memory.outputs[position], memory.weights[position]
            self.masses[i] = memory.weights[position] * memory.changes[position]
            self.sums[0, self.outputs[i]] += self.masses[i]
            total += self.weights[i]
        return count, total

    def draw_threshold(self, count: int) -> float:
        """Draw from between two unequal values; MISSING if all are equal."""
        first, i = self.values[self.random.below(count)], self.random.below(count)
        for _ in range(count):
            if self.values[i] != first:
                low, high = min(first, self.values[i]), max(first, self.values[i])
                if high == MISSING:
                    return _PRESENT
                threshold = low + self.random.uniform() * (high - low)
                return threshold if threshold < high else low
            i = i + 1 if i + 1 < count else 0
        return MISSING

    def score(self, count: int, total: float, threshold: float) -> float:
        sums, left = self.sums, 0.0
        clear(sums[1])
        for i in range(count):
            goes_left = self.values[i] <= threshold
            sums[1, self.outputs[i]] += self.masses[i] * goes_left
            left += self.weights[i] * goes_left
        on_left = on_right = 0.0
        for output in range(sums.shape[1]):
            on_left += sums[1, output] ** 2
            on_right += (sums[0, output] - sums[1, output]) ** 2
        return on_left / left + on_right / (total - left)
