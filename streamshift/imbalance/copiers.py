"""Three ways to make a row that is like the stored one that was last recalled."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Random, Row, Scratch, Sizes, argmax, clean_row, fill, kernel, state
from streamshift._parts.labeled_rows import LabeledRows
from streamshift._parts.moments import WILD, Moments
from streamshift._parts.numerics import clip
from streamshift._parts.row_moments import add_row
from streamshift._parts.scaler import MEMORY

_NOISE = 0.3  # in deviations
_NEIGHBORS = 5


@state
class Clones(NamedTuple):
    """Adds noise to each number, within the range that it has had. Categories stay as they are."""

    moments: Moments

    @classmethod
    def build(cls, sizes: Sizes) -> Clones:
        return cls(Moments.build(sizes.features, MEMORY))

    @kernel
    def observe(self, row: Row) -> None:
        """Add a row to the moments that size the noise."""
        add_row(self.moments, row)

    @kernel
    def synthesize(self, stored: LabeledRows, position: int, copy: Row, random: Random) -> None:
        """Write x + 0.3 * deviation * noise, with standard normal noise."""
        moments, row = self.moments, stored.row
        for run in row.runs():
            for slot in row.slots(run):
                value = row.values[slot] + _NOISE * moments.deviation(slot) * random.normal()
                copy.put(slot, clip(value, moments.low[slot], moments.high[slot]))
        copy.seal()


@state
class Smote(NamedTuple):
    """Moves a row part of the way to one of the five nearest stored rows of its class.

    Only the numbers that both have move.
    """

    moments: Moments
    point: Scratch  # the row by slot, and NaN elsewhere
    distances: Scratch
    nearest: Scratch

    @classmethod
    def build(cls, sizes: Sizes) -> Smote:
        return cls(
            Moments.build(sizes.features, MEMORY),
            point=np.full(sizes.features, math.nan),
            distances=np.zeros(_NEIGHBORS),
            nearest=np.zeros(_NEIGHBORS, np.int64),
        )

    @kernel
    def observe(self, row: Row) -> None:
        """Add a row to the moments that scale the distances."""
        add_row(self.moments, row)

    @kernel
    def synthesize(self, stored: LabeledRows, position: int, copy: Row, random: Random) -> None:
        """Write x + u * (neighbor - x), with u uniform (Chawla and others, 2002)."""
        for i in range(stored.lengths[position]):
            self.point[stored.slots[position, i]] = stored.values[position, i]
            copy.put(stored.slots[position, i], stored.values[position, i])
        found = self.search(stored, position)
        if found:
            other, share = self.nearest[random.below(found)], random.uniform()
            for i in range(stored.lengths[other]):
                gap = stored.values[other, i] - self.point[stored.slots[other, i]]
                copy.values[stored.slots[other, i]] += 0.0 if math.isnan(gap) else share * gap
        copy.seal()
        for i in range(stored.lengths[position]):
            self.point[stored.slots[position, i]] = math.nan

    def search(self, stored: LabeledRows, position: int) -> int:
        """Fill `nearest`, and count them."""
        found = 0
        for other in range(stored.ring.size()):
            if other != position and stored.labels[other] == stored.labels[position]:
                distance = self.distance(stored, other)
                place = found if found < _NEIGHBORS else argmax(self.distances)
                if found < _NEIGHBORS or distance < self.distances[place]:
                    self.nearest[place], self.distances[place] = other, distance
                    found = min(found + 1, _NEIGHBORS)
        return found

    def distance(self, stored: LabeledRows, other: int) -> float:
        """A feature that only one row has adds 1. The length of `point` is left out."""
        total = 0.0
        for i in range(stored.lengths[other]):
            slot = stored.slots[other, i]
            gap = (stored.values[other, i] - self.point[slot]) * self.moments.inverse[slot]
            total += 1.0 if math.isnan(gap) else min(abs(gap), WILD) ** 2 - 1
        return total


class Invariance(NamedTuple):
    """Calls the user's function, which makes the whole stack interpreted."""

    function: Callable[[dict[Any, Any]], Any]
    space: Any

    def observe(self, row: Row) -> None:
        pass

    def synthesize(self, stored: LabeledRows, position: int, copy: Row, random: Random) -> None:
        x = self.function(self.space.spell(stored.row))
        if not isinstance(x, Mapping):
            raise TypeError(
                f"The function in method= must return a dict of features, not {type(x).__name__}."
            )
        fill(copy, self.space.features.locate(clean_row(x))[0])
