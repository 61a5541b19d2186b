"""The input vector of a linear model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Scratch, indices, lanes, state

VALUE, PRESENCE = 0, 1


def input_shape(features: int) -> tuple[int, int]:
    """Give the shape of the inputs, and so of one output's weights."""
    return 2, features + 1


@state
class Inputs(NamedTuple):
    """Two planes, for each feature's value and for its presence, and the runs that are in use.

    Column 0 holds the constant input, and slot j is column j + 1.
    """

    values: Scratch
    bounds: Scratch  # plane, start and stop of each run
    used: Scratch

    @classmethod
    def build(cls, features: int) -> Inputs:
        values = np.zeros(input_shape(features))
        values[VALUE, 0] = 1.0
        return cls(values, np.zeros((features + 3, 3), np.uint32), np.zeros(1, np.int64))

    def runs(self) -> range:
        return range(self.used[0])

    def run(self, run: int) -> tuple[int, range]:
        """Give a run's plane and columns."""
        bounds = self.bounds
        return bounds[run, 0], indices(bounds[run, 1], bounds[run, 2], 1)

    def begin(self, intercept: bool) -> None:
        self.bounds[0, 0], self.bounds[0, 1], self.bounds[0, 2] = VALUE, 0, 1
        self.used[0] = intercept

    def include(self, plane: int, slots: range) -> None:
        """Put some slots of one plane in use."""
        last = self.used[0] - 1
        if last < 0 or self.bounds[last, 0] != plane or self.bounds[last, 2] != slots.start + 1:
            last += 1
            self.bounds[last, 0], self.bounds[last, 1] = plane, slots.start + 1
        self.bounds[last, 2] = slots.stop + 1
        self.used[0] = last + 1

    def copy(self, row: Row, intercept: bool) -> None:
        """Take a row's values as they are."""
        self.begin(intercept)
        for run in row.runs():
            for slot in row.slots(run):
                self.values[VALUE, slot + 1] = row.values[slot]
            self.include(VALUE, row.slots(run))

    def dot(self, weights: np.ndarray) -> float:
        """Multiply by weights of the inputs' shape."""
        x, sums, total = self.values, lanes.full(0.0), 0.0
        for run in self.runs():
            plane, columns = self.run(run)
            rest = columns.stop - (columns.stop - columns.start & lanes.WIDTH - 1)
            for j in indices(columns.start, rest, lanes.WIDTH):
                sums += lanes.load(weights[plane], j) * lanes.load(x[plane], j)
            for j in indices(rest, columns.stop, 1):
                total += weights[plane, j] * x[plane, j]
        return lanes.total(sums) + total
