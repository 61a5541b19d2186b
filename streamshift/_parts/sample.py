"""Bounded stores of rows, for estimates and for replay."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    Random,
    Row,
    Sizes,
    check_integer,
    kernel,
    state,
    within,
)
from streamshift._parts.seeds import Draws

MAX_WIDTH = 1024
"""The most features and categories in a stored row."""


def width_of(sizes: Sizes) -> int:
    return min(sizes.features, MAX_WIDTH)


def check_memory(memory: Any) -> int | None:
    return None if memory is None else check_integer("memory", memory, 30)


@state
class Sample(NamedTuple):
    """A shuffled uniform sample of all rows or, as a window, the latest ones in a ring."""

    is_window: bool
    classes: int  # 0 if the labels are numbers
    added: np.ndarray
    drawn: np.ndarray
    used: np.ndarray  # the slots up to the last that a row had
    values: np.ndarray  # by position and slot, with NaN for missing
    labels: np.ndarray
    weights: np.ndarray
    random: Random

    @classmethod
    def build(
        cls, sizes: Sizes, capacity: int, is_window: bool, random: Random, classifies: bool = False
    ) -> Sample:
        added, drawn, used = (np.zeros(1, np.int64) for _ in range(3))
        values = np.full((capacity, width_of(sizes)), math.nan)
        labels, weights = np.zeros(capacity), np.zeros(capacity)
        classes = sizes.outputs * classifies
        return cls(is_window, classes, added, drawn, used, values, labels, weights, random)

    def size(self) -> int:
        return min(self.added[0], len(self.labels))

    @kernel
    def add(self, row: Row, y: float, w: float) -> int:
        """Offer a row, and give its position. That is past the end if it was not taken."""
        added, (capacity, width) = self.added[0], self.values.shape
        self.added[0] += 1
        position = added % capacity if self.is_window else self.random.below(added + 1)
        if position >= capacity:
            return position
        if position < added < capacity:
            for slot in range(self.used[0]):
                self.values[added, slot] = self.values[position, slot]
            self.labels[added], self.weights[added] = self.labels[position], self.weights[position]
        for slot in range(self.used[0]):
            self.values[position, slot] = math.nan
        for run in row.runs():
            for slot in row.slots(run):
                if slot < width:
                    self.values[position, slot] = row.values[slot]
                    self.used[0] = max(self.used[0], slot + 1)
        self.labels[position], self.weights[position] = y, w
        return position

    def draw(self) -> int:
        """Pick a position. A sample is already shuffled, so it is dealt in turn."""
        if self.is_window:
            return self.random.below(self.size())
        self.drawn[0] += 1
        return self.drawn[0] % self.size()

    @kernel
    def recall(self, position: int, row: Row, domain: int) -> None:
        """Write a stored row to `row`."""
        for slot in range(self.used[0]):
            if not math.isnan(self.values[position, slot]):
                row.put(slot, self.values[position, slot])
        row.seal()
        row.stamp_replayed(domain)

    def _is_sound(self) -> bool:
        return (
            within(self.added, 0, 2**62)
            and within(self.used, 0, self.values.shape[1] + 1)
            and (not self.classes or within(self.labels, 0, self.classes))
        )


class Domains(NamedTuple):
    """One thing for each domain. A row's domain is its index."""

    target: Any
    source: Any


def input_samples(sizes: Sizes, capacity: int, memory: int | None, seed: int) -> Domains:
    """Make a sample for each domain. With a memory, the target's holds only its latest rows."""
    rows = min(capacity, memory or capacity)
    return Domains(
        Sample.build(sizes, rows, memory is not None, Draws.TARGET_INPUTS.random(seed)),
        Sample.build(sizes, capacity, False, Draws.SOURCE_INPUTS.random(seed)),
    )
