"""Finds a good random split for some rows of the memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Lanes, Random, Scratch, argmax, inline, lanes, state
from streamshift._parts.columns import MAX_COLUMNS, MISSING, PRESENT, Columns
from streamshift._parts.numerics import at_most, clear
from streamshift._parts.reservoir import Reservoir

_ATTEMPTS = 4  # at finding any split
_OFFSETS = 1024
_HANDICAPS = np.random.default_rng(0).random(_OFFSETS + MAX_COLUMNS) ** 0.3


@state
class Splitter(NamedTuple):
    """Tries a threshold on every column, between two random rows whose labels differ.

    It keeps the one that explains most variance, after a random handicap that makes trees differ.
    For classes, whose labels are 1 at one output, that is the Gini criterion.
    """

    sample: int
    tries: int
    random: Random
    memory: Reservoir
    points: np.ndarray  # by position and column
    handicaps: Fixed  # read from a random offset: one draw serves all columns
    thresholds: Scratch  # by column
    gains: Scratch
    left: Scratch  # the weight left of the thresholds. For classes, `left_sums` add up to it
    sums: Scratch  # of weight times label, by output
    left_sums: Scratch  # the same left of the thresholds, by output and column. Zero between uses

    @classmethod
    def build(
        cls, columns: Columns, memory: Reservoir, sample: int, tries: int, random: Random
    ) -> Splitter:
        width, outputs = len(columns.point), memory.classes
        points = lanes.filled(MISSING, len(memory.values), width)
        scratch = *lanes.zeros(3, width), np.zeros(outputs), lanes.zeros(outputs, width)
        return cls(sample, tries, random, memory, points, _HANDICAPS, *scratch)

    def remember(self, columns: Columns, output: int, value: float, w: float) -> None:
        position = self.memory.add(output, value, w)
        for column in range(columns.used[0] if position >= 0 else 0):
            self.points[position, column] = columns.point[column]

    def choose(self, columns: Columns, positions: np.ndarray) -> tuple[int, float]:
        """Give a column and a threshold. The column is -1 if the rows are alike."""
        best, gain = (-1, 0.0), 0.0
        for attempt in range(max(_ATTEMPTS, self.tries) if columns.used[0] else 0):
            first, second = self.draw_pair(positions)
            if first == second:
                break
            self.try_between(columns, positions, self.points[first], self.points[second])
            column = argmax(self.gains[: columns.used[0]])
            if self.gains[column] > gain:
                best, gain = (column, self.thresholds[column]), self.gains[column]
            if gain > 0 and attempt + 1 >= self.tries:
                break
        return best

    def draw_pair(self, positions: np.ndarray) -> tuple[int, int]:
        """Draw two rows with unequal labels, or else one row twice."""
        first, i = positions[self.random.below(len(positions))], self.random.below(len(positions))
        for _ in range(len(positions)):
            second = positions[i]
            if not self.memory.are_alike(first, second):
                return first, second
            i = i + 1 if i + 1 < len(positions) else 0
        return first, first

    def try_between(
        self, columns: Columns, positions: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> None:
        """Fill `thresholds` and `gains`, judged on evenly spaced rows."""
        share, offset = self.random.uniform(), self.random.below(_OFFSETS)
        for block in columns.blocks():
            start = lanes.load(first, block)
            thresholds = at_most(start + share * (lanes.load(second, block) - start), PRESENT)
            lanes.store(self.thresholds, block, thresholds)
        weight = self.tally(columns, positions[:: max(len(positions) // self.sample, 1)])
        for block in columns.blocks():
            gains = self.judge(weight, block) * lanes.load(self.handicaps, offset + block)
            lanes.store(self.gains, block, gains)

    def tally(self, columns: Columns, sample: np.ndarray) -> float:
        """Add some rows to the sums, and give their weight."""
        memory, weight = self.memory, 0.0
        clear(self.sums)
        for position in sample:
            output, w = memory.outputs[position], memory.weights[position]
            label, sums = w * memory.values[position], self.left_sums[output]
            point = self.points[position]
            self.sums[output] += label
            weight += w
            for block in columns.blocks():
                goes_right = lanes.load(point, block) > lanes.load(self.thresholds, block)
                _add(sums, block, lanes.where(goes_right, 0.0, label))
                if memory.classes == 1:
                    _add(self.left, block, lanes.where(goes_right, 0.0, w))
        if memory.classes > 1:  # summed as `judge` sums, or rounding would hide an empty side
            weight = 0.0
            for total in self.sums:
                weight += total
        return weight

    def judge(self, weight: float, block: int) -> Lanes:
        """Give the gains of one block of columns. Any split that parts the rows is above 0."""
        left, gains = lanes.load(self.left, block), lanes.full(0.0)
        lanes.store(self.left, block, lanes.full(0.0))
        for output in range(len(self.sums) if self.memory.classes > 1 else 0):
            left += lanes.load(self.left_sums[output], block)
        share = left / weight
        for output in range(len(self.sums)):
            excess = lanes.load(self.left_sums[output], block) - share * self.sums[output]
            lanes.store(self.left_sums[output], block, lanes.full(0.0))
            gains += excess * excess
        balance = share * (1.0 - share)
        return lanes.where(balance > 0.0, gains / balance + 1e-300, 0.0)


@inline
def _add(vector: np.ndarray, start: int, values: Lanes) -> None:
    lanes.store(vector, start, lanes.load(vector, start) + values)
