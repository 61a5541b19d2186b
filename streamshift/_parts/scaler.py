"""Puts features of any scale and frequency on one footing."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, renew, state
from streamshift._parts.inputs import PRESENCE, VALUE, Inputs
from streamshift._parts.moments import Moments

MEMORY = 5000.0
_LIMIT = 6.0
_FIRST_GAP = 20.0  # a feature that first comes late may be rare, or may be here to stay


@state
class Scaler(NamedTuple):
    """Gives each feature two inputs: its standardized value, and its presence.

    For a feature that a share r of the rows carry, they are weighted by sqrt(r) and sqrt(1 - r).
    So a full column is an ordinary z-score, a word or category counts by being there, a missing
    value is 0 in both, and a row costs only what it holds.
    """

    moments: Moments
    rows: np.ndarray
    seen_at: np.ndarray  # the row that last had each feature
    gap: np.ndarray  # the mean number of rows from one value to the next: 1 / r
    value_weight: np.ndarray
    presence: np.ndarray

    @classmethod
    def build(cls, features: int, forgets: bool = True) -> Scaler:
        moments = Moments.build(features, MEMORY if forgets else math.inf)
        gap, value_weight = np.ones(features), np.ones(features)
        return cls(moments, np.zeros(1), np.zeros(features), gap, value_weight, np.zeros(features))

    def _forget(self, fresh: Scaler, slots: np.ndarray) -> None:
        if len(self.gap):
            renew(self, fresh, slots, "seen_at", "gap", "value_weight", "presence")
            renew(self.moments, fresh.moments, slots, *Moments._fields[1:])

    def observe(self, row: Row) -> None:
        self.rows[0] = now = self.rows[0] + 1
        for run in row.runs():
            for slot in row.slots(run):
                self.moments.add(slot, row.values[slot])
            steady = True
            for slot in row.slots(run):
                steady &= now - self.seen_at[slot] == self.gap[slot]
            if not steady:
                for slot in row.slots(run):
                    self.add_gap(slot, now - self.seen_at[slot])
            for slot in row.slots(run):
                self.seen_at[slot] = now

    def add_gap(self, slot: int, gap: float) -> None:
        count = self.moments.counts[slot]
        gap = min(gap, _FIRST_GAP) if count == 1 else gap
        self.gap[slot] += (gap - self.gap[slot]) / min(count, self.moments.memory)
        share = min(1 / self.gap[slot], 1.0)
        self.value_weight[slot], self.presence[slot] = math.sqrt(share), math.sqrt(1 - share)

    def transform(self, row: Row, inputs: Inputs, intercept: bool) -> None:
        self.transform_within(row, inputs, intercept, _LIMIT)

    def transform_within(self, row: Row, inputs: Inputs, intercept: bool, limit: float) -> None:
        inputs.begin(intercept)
        for run in row.runs():
            varies = comes_and_goes = False
            for slot in row.slots(run):
                z = self.moments.standardize(slot, row.values[slot], limit)
                inputs.values[VALUE, slot + 1] = z * self.value_weight[slot]
                varies |= z != 0
                comes_and_goes |= self.presence[slot] != 0
            if varies:
                inputs.include(VALUE, row.slots(run))
            if comes_and_goes:
                for slot in row.slots(run):
                    inputs.values[PRESENCE, slot + 1] = self.presence[slot]
                inputs.include(PRESENCE, row.slots(run))
