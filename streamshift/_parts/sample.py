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
"""The most features and categories in a dense row, and the most values in a sparse one."""
DENSE_SLOTS = 32
"""The slots that a sample with a tail usually keeps in its matrix."""


def width_of(sizes: Sizes) -> int:
    return min(sizes.features, MAX_WIDTH)


def check_memory(memory: Any) -> int | None:
    return None if memory is None else check_integer("memory", memory, 30)


@state
class NoTail(NamedTuple):
    """Stands for the `Tail` of a sample whose rows are dense."""

    first: int

    def store(self, row: Row, position: int) -> None:
        pass

    def move(self, source: int, destination: int) -> None:
        pass

    def recall(self, position: int, row: Row) -> None:
        pass


@state
class Tail(NamedTuple):
    """The slots of stored rows from `first` on. A row costs what it holds, up to 1,024 values."""

    first: int
    features: int
    lengths: np.ndarray
    slots: np.ndarray
    values: np.ndarray  # NaN where another key has since taken the slot

    @classmethod
    def build(cls, sizes: Sizes, capacity: int, first: int) -> Tail:
        shape = capacity, min(max(sizes.features - first, 0), sizes.names, MAX_WIDTH)
        lengths, slots = np.zeros(capacity, np.int32), np.zeros(shape, np.int32)
        return cls(first, sizes.features, lengths, slots, np.zeros(shape))

    def store(self, row: Row, position: int) -> None:
        length = 0
        for run in row.runs():
            for slot in row.slots(run):
                if slot >= self.first and length < self.slots.shape[1]:
                    self.slots[position, length] = slot
                    self.values[position, length] = row.values[slot]
                    length += 1
        self.lengths[position] = length

    def move(self, source: int, destination: int) -> None:
        self.lengths[destination] = self.lengths[source]
        for i in range(self.lengths[source]):
            self.slots[destination, i] = self.slots[source, i]
            self.values[destination, i] = self.values[source, i]

    def recall(self, position: int, row: Row) -> None:
        length = self.lengths[position]
        row.put_all(self.slots[position, :length], self.values[position, :length])

    def _is_sound(self) -> bool:
        return within(self.lengths, 0, self.slots.shape[1] + 1) and within(
            self.slots, 0, self.features
        )


@state
class Sample(NamedTuple):
    """A shuffled uniform sample of all rows or, as a window, the latest ones in a ring.

    It keeps the first slots in a matrix. With `dense`, only so many, and the rest in its `tail`.
    """

    is_window: bool
    classes: int  # 0 if the labels are numbers
    added: np.ndarray
    drawn: np.ndarray
    used: np.ndarray  # the slots up to the last that a row had
    values: np.ndarray  # by position and slot, with NaN for missing
    labels: np.ndarray
    weights: np.ndarray
    random: Random
    tail: Any

    @classmethod
    def build(
        cls,
        sizes: Sizes,
        capacity: int,
        is_window: bool,
        random: Random,
        classifies: bool = False,
        dense: int | None = None,
    ) -> Sample:
        added, drawn, used = (np.zeros(1, np.int64) for _ in range(3))
        values = np.full((capacity, min(sizes.features, dense or MAX_WIDTH)), math.nan)
        tail = Tail.build(sizes, capacity, dense) if dense else NoTail(MAX_WIDTH)
        labels, weights = np.zeros(capacity), np.zeros(capacity)
        classes = sizes.outputs * classifies
        return cls(is_window, classes, added, drawn, used, values, labels, weights, random, tail)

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
            self.tail.move(position, added)
        self.tail.store(row, position)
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
        self.tail.recall(position, row)
        row.seal()
        row.stamp_replayed(domain)

    def _forget(self, fresh: Sample, slots: np.ndarray) -> None:
        if isinstance(self.tail, Tail):  # with dense rows, a stack frees no slots
            freed = slots + self.tail.features
            self.values[:, freed[freed < self.values.shape[1]]] = math.nan
            self.tail.values[np.isin(self.tail.slots, freed)] = math.nan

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


def input_samples(
    sizes: Sizes, capacity: int, memory: int | None, seed: int, dense: int | None = None
) -> Domains:
    """Make a sample for each domain. With a memory, the target's holds only its latest rows."""
    rows = min(capacity, memory or capacity)
    return Domains(
        Sample.build(
            sizes, rows, memory is not None, Draws.TARGET_INPUTS.random(seed), dense=dense
        ),
        Sample.build(sizes, capacity, False, Draws.SOURCE_INPUTS.random(seed), dense=dense),
    )
