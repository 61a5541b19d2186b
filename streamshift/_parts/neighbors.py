"""Nearest-neighbor experts that differ in how much they mind a row's age."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Scratch, indices, kernel, lanes, lowest_bit, state
from streamshift._parts.columns import MISSING, PRESENT, Columns
from streamshift._parts.moments import Moments
from streamshift._parts.numerics import at_most, clear
from streamshift._parts.reservoir import Reservoir

_COUNT = 5
_FIRST_ROWS = 64
_FARTHEST = 6.0  # in deviations: no one feature decides alone
_ONE_MISSING = 1.0
_SAME = 1e-9  # the distance between equal rows, so that age still tells them apart


@state
class Neighbors(NamedTuple):
    """One pass of L1 distances serves all experts. Each stretches them by 1 + age / horizon."""

    smoothing: float  # the vote that is spread over all outputs
    horizons: Fixed
    memory: Reservoir
    points: np.ndarray  # by column and position: a pass over one feature is contiguous
    stretches: Fixed  # 1 / horizon, in each expert's lane
    distances: Scratch
    blocks: Scratch  # where the lanes of `distances` start that may hold a near row
    nearest: Scratch  # by rank and lane
    ages: Scratch

    @classmethod
    def build(
        cls, columns: Columns, memory: Reservoir, horizons: tuple[float, ...], smoothing: float
    ) -> Neighbors:
        stretches = np.zeros(lanes.WIDTH)
        stretches[: len(horizons)] = 1 / np.array(horizons)
        rows = len(memory.values)
        return cls(
            smoothing,
            np.array(horizons),
            memory,
            lanes.filled(MISSING, len(columns.point), rows),
            stretches,
            lanes.zeros(lanes.padded(rows)),
            np.zeros(lanes.padded(rows) // lanes.WIDTH, np.int64),
            *lanes.zeros(2, _COUNT, lanes.WIDTH),
        )

    def _names(self) -> list[str]:
        ages = ["" if span == math.inf else f", horizon {span:g}" for span in self.horizons]
        return [f"neighbors{age}" for age in ages]

    def learn(self, columns: Columns, output: int, value: float, w: float) -> None:
        position = self.memory.add(output, value, w)
        for column in range(columns.used[0] if position >= 0 else 0):
            self.points[column, position] = columns.point[column]

    def predict(self, columns: Columns, moments: Moments, answers: np.ndarray) -> None:
        self.predict_by_latest(self.memory.size(), columns, moments, answers)

    @kernel
    def predict_by_latest(
        self, rows: int, columns: Columns, moments: Moments, answers: np.ndarray
    ) -> None:
        size, end = self.memory.size(), self.memory.end()
        count = min(rows, size)
        for rank in range(_COUNT):
            lanes.store(self.nearest[rank], 0, lanes.full(math.inf))
        age, stop = 0, end if end else size
        while age < count:  # the youngest first: their distances rule out most of the others
            start = max(stop - min(count - age, max(2 * age, _FIRST_ROWS)), 0)
            self.select(self.measure(columns, moments, start, stop), start, stop, age)
            age, stop = age + stop - start, start if start else size
        for expert in range(len(self.horizons)):
            self.vote(expert, min(count, _COUNT), answers[expert])

    def farthest(self) -> float:
        """Give the distance past which five younger rows are nearer, whatever the horizon."""
        return self.nearest[_COUNT - 1, lanes.WIDTH - 1]  # a lane with no stretch

    def first_of(self, block: int) -> int:
        """Give a block's first position. The last block may have to reach back."""
        return min(block, self.points.shape[1] - lanes.WIDTH)

    def measure(self, columns: Columns, moments: Moments, start: int, stop: int) -> int:
        """Take the distances of some positions, and count the `blocks` that have a near one.

        A block is given up as soon as the columns so far put all of it too far away.
        """
        count, farthest = np.uint64(0), self.farthest()
        for i in range(stop - 1 & -lanes.WIDTH, start - lanes.WIDTH, -lanes.WIDTH):
            lanes.store(self.distances, i, lanes.full(_SAME))
            self.blocks[count] = i
            count += np.uint64(1)
        for first in columns.blocks():  # spare columns add nothing
            measured, count = count, np.uint64(0)
            for block in range(measured):
                i = self.blocks[block]
                position = self.first_of(i)
                distances = lanes.load(self.distances, i)
                for column in indices(first, first + lanes.WIDTH, 1):
                    gap = abs(lanes.load(self.points[column], position) - columns.point[column])
                    part = at_most(
                        gap * moments.inverse[np.uint32(columns.slots[column])], _FARTHEST
                    )
                    distances += lanes.where(gap < PRESENT, part, _ONE_MISSING)
                lanes.store(self.distances, i, distances)
                self.blocks[count] = i
                count += np.uint64(lanes.bits(distances < farthest) != 0)
        return int(np.int64(count))

    def select(self, blocks: int, start: int, stop: int, age: int) -> None:
        """Go through some positions from the last, which has an age, and keep the nearest."""
        for i in self.blocks[:blocks]:
            near = lanes.bits(lanes.load(self.distances, i) < self.farthest())
            while near:
                lane, near = lanes.WIDTH - 1 - lowest_bit(near), near & near - 1
                position = self.first_of(i) + lane
                if max(start, i) <= position < stop:
                    self.insert(self.distances[i + lane], 1.0 * (age + stop - 1 - position))

    def insert(self, distance: float, age: float) -> None:
        """Sort a row in among the nearest of each expert."""
        distances, ages = distance * (1.0 + age * lanes.load(self.stretches, 0)), lanes.full(age)
        for rank in range(_COUNT):
            held, held_ages = lanes.load(self.nearest[rank], 0), lanes.load(self.ages[rank], 0)
            nearer = distances < held
            lanes.store(self.nearest[rank], 0, lanes.where(nearer, distances, held))
            lanes.store(self.ages[rank], 0, lanes.where(nearer, ages, held_ages))
            distances = lanes.where(nearer, held, distances)
            ages = lanes.where(nearer, held_ages, ages)

    def vote(self, expert: int, voters: int, answer: np.ndarray) -> None:
        clear(answer)
        memory = self.memory
        total, prior, end = 0.0, 0.0, memory.end()
        for rank in range(voters):
            position = memory.position(end, int(self.ages[rank, expert]))
            closeness = self.nearest[0, expert] / self.nearest[rank, expert]
            vote = memory.weights[position] * ((closeness * closeness) * (closeness * closeness))
            answer[memory.outputs[position]] += vote * memory.values[position]
            total += vote
            prior = prior if rank else self.smoothing * vote
        for output in range(len(answer) if total else 0):
            answer[output] = (answer[output] + prior / len(answer)) / (total + prior)
