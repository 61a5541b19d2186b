"""An unbiased estimate of the error, from the labels that were asked for."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Note, Row, Sizes, kernel, state

_MAX_OPEN = 1024
_COVERED, _AWAITED, _TOTAL, _VARIANCE, _UNSEEN = range(5)


class Estimate(NamedTuple):
    """The share of wrong answers, or the mean absolute error."""

    error: float
    standard_error: float


@state
class HorvitzThompson(NamedTuple):
    """Counts each loss 1 / q times, for a row that had the chance q of being asked for.

    The sum is unbiased, and each loss adds (1 - q) (loss / q)^2 to its variance (Horvitz and
    Thompson, 1952). A request is known again by its row's values, so its label may come late and
    with no id.
    """

    classifies: bool
    sums: np.ndarray
    scored: np.ndarray  # the labels that found their requests
    open: np.ndarray  # how many requests there are, and whether the last call made one
    requests: np.ndarray  # oldest first: last slot, fingerprint, chance and prediction
    joined: Note  # the chance and the prediction of the event's request; chance 0 if it has none

    @classmethod
    def build(cls, sizes: Sizes, classifies: bool) -> HorvitzThompson:
        # Requests can outrun the rows learnt, so their room cannot follow `sizes.rows`.
        requests, joined = np.zeros((_MAX_OPEN, 4)), np.zeros((sizes.lines, 2))
        return cls(classifies, np.zeros(5), np.zeros(1), np.zeros(2, np.int64), requests, joined)

    def cover(self, chance: float) -> None:
        """Count a row that was decided on."""
        self.sums[_COVERED] += chance > 0
        self.open[1] = False
        if self.classifies and chance > 0:
            # Mistakes among the least likely rows are often not seen at all: allow for one more.
            self.sums[_UNSEEN] = max(self.sums[_UNSEEN], (1 - chance) / chance**2)

    @kernel
    def request(self, row: Row, chance: float, prediction: float) -> None:
        """Note a row that was asked for, with its chance and the prediction to be scored."""
        if self.open[0] == _MAX_OPEN:
            self.remove(0)
        last = -1
        for run in row.runs():
            last = row.slots(run).stop - 1
        entry = self.requests[self.open[0]]
        entry[0], entry[1] = last, self.fingerprint(row, last)
        entry[2], entry[3] = chance, prediction
        self.open[0] += 1
        self.open[1] = True
        self.sums[_AWAITED] += 1 / chance

    @kernel
    def join(self, row: Row) -> None:
        """Join a row to the oldest request with its values, or else to one that was just made.

        The second serves a pipeline, whose steps may have changed the row since it was predicted.
        Once the table is full, the row's own request may have left it, and no other stands in.
        """
        found = self.open[0] - 1 if self.open[1] and self.open[0] < _MAX_OPEN else -1
        last, fingerprint = -1.0, 0.0
        for i in range(self.open[0] - 1, -1, -1):
            if self.requests[i, 0] != last:
                last, fingerprint = self.requests[i, 0], self.fingerprint(row, self.requests[i, 0])
            if self.requests[i, 1] == fingerprint:
                found = i
                if self.open[1] and i == self.open[0] - 1:
                    break
        joined = self.joined[row.line()]
        joined[0] = joined[1] = 0.0
        self.open[1] = False
        if found >= 0:
            joined[0], joined[1] = self.requests[found, 2], self.requests[found, 3]
            self.remove(found)

    def add_label(self, row: Row, y: float) -> None:
        chance, prediction = self.joined[row.line(), 0], self.joined[row.line(), 1]
        if chance > 0:
            loss = 1.0 * (prediction != y) if self.classifies else abs(prediction - y)
            self.scored[0] += 1
            self.sums[_AWAITED] -= 1 / chance
            self.sums[_TOTAL] += loss / chance
            self.sums[_VARIANCE] += (1 - chance) * (loss / chance) ** 2

    def fingerprint(self, row: Row, last: float) -> float:
        """Sum up a row, less the keys that had no slot yet when it was predicted."""
        total = 0.0
        for run in row.runs():
            for slot in row.slots(run):
                total += (row.values[slot] + math.e) / (slot + math.pi) if slot <= last else 0.0
        return total

    def remove(self, position: int) -> None:
        self.open[0] -= 1
        for i in range(position, self.open[0]):
            for field in range(4):
                self.requests[i, field] = self.requests[i + 1, field]

    def _estimate(self) -> Estimate | None:
        # A request whose label has not come stands for 1 / q rows that are not yet accounted for.
        covered, awaited, total, variance, unseen = self.sums.tolist()
        if (rows := covered - awaited) < 0.5 or not self.scored[0]:
            return None
        return Estimate(total / rows, math.sqrt(variance + unseen) / rows)

    def _is_sound(self) -> bool:
        return bool(0 <= self.open[0] <= _MAX_OPEN)
