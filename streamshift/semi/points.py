"""Rows as points, and centers that follow them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Scratch, kernel, state
from streamshift._parts.columns import MISSING, Columns
from streamshift._parts.numerics import clip
from streamshift._parts.row_moments import is_flag
from streamshift._parts.scaler import Scaler

_FARTHEST = 6.0  # in deviations: no one feature decides alone


@state
class Points(NamedTuple):
    """The present row by column, and its offsets from centers.

    Points and centers are in the user's units, so a change of scale does not move them. An absent
    category is 0. A missing number is left out, and a center that lacks it stands at its mean.
    """

    scales: bool
    scaler: Scaler
    columns: Columns
    point: Scratch
    usual: Scratch
    inverse: Scratch  # 1 / unit, or 0 for a column that is left out
    reach: Scratch  # the greatest offset that counts

    @classmethod
    def build(cls, features: int, scales: bool = True) -> Points:
        columns = Columns.build(features)
        point, usual, inverse, reach = (np.zeros(len(columns.slots)) for _ in range(4))
        return cls(scales, Scaler.build(features), columns, point, usual, inverse, reach)

    def _centers(self, count: int) -> np.ndarray:
        return np.full((count, len(self.point)), MISSING)

    def width(self) -> int:
        return self.columns.used[0]

    @kernel
    def observe(self, row: Row) -> None:
        """Add a row to the statistics of the features, and give the common ones columns."""
        self.scaler.observe(row)
        self.columns.observe(row, self.scaler)

    @kernel
    def read(self, row: Row) -> None:
        """Make a row the present point."""
        self.columns.locate(row)
        moments = self.scaler.moments
        for column in range(self.width()):
            slot, value = self.columns.slots[column], self.columns.point[column]
            flag = is_flag(moments, slot)
            inverse = moments.inverse[slot] if self.scales and not flag else 1.0
            if value == MISSING and flag:
                value = 0.0
            self.point[column] = value
            self.usual[column] = 0.0 if flag else moments.mean[slot]
            self.inverse[column] = inverse = 0.0 if value == MISSING else inverse
            reach = _FARTHEST / inverse if inverse else 0.0
            self.reach[column] = math.inf if inverse and not self.scales else reach

    def origin(self, center: np.ndarray, column: int) -> float:
        return self.usual[column] if center[column] == MISSING else center[column]

    def offset(self, center: np.ndarray, column: int) -> float:
        reach = self.reach[column]
        return clip(self.point[column] - self.origin(center, column), -reach, reach)

    def drop_wild(self, center: np.ndarray) -> None:
        """Leave out the values that are out of a center's reach."""
        for column in range(self.width()):
            if abs(self.offset(center, column)) == self.reach[column]:
                self.inverse[column] = 0.0

    def distance(self, center: np.ndarray) -> float:
        """Give the squared distance from the point."""
        total = 0.0
        for column in range(self.width()):
            total += (self.offset(center, column) * self.inverse[column]) ** 2
        return total

    def attract(self, center: np.ndarray, rate: float) -> None:
        """Move a center a share of the way to the point."""
        for column in range(self.width()):
            if self.inverse[column]:
                share = 1.0 if center[column] == MISSING else rate
                center[column] = self.origin(center, column) + share * self.offset(center, column)
