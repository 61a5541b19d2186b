"""Nearest-neighbor experts that differ in how much they mind a row's age."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Scratch, kernel, lanes, state
from streamshift._parts.columns import MISSING, PRESENT, Columns
from streamshift._parts.moments import Moments
from streamshift._parts.numerics import clear
from streamshift._parts.reservoir import Reservoir

_COUNT = 5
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
    nearest: Scratch  # by rank and lane
    ages: Scratch

    @classmethod
    def build(
        cls, columns: Columns, memory: Reservoir, horizons: tuple[float, ...], smoothing: float
    ) -> Neighbors:
        stretches = np.zeros(lanes.WIDTH)
        stretches[: len(horizons)] = 1 / np.array(horizons)
        return cls(
            smoothing,
            np.array(horizons),
            memory,
            np.full((len(columns.point), len(memory.values)), MISSING),
            stretches,
            np.zeros(len(memory.values)),
            *np.zeros((2, _COUNT, lanes.WIDTH)),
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
        self.measure(columns, moments, max(end - count, 0), end)
        self.measure(columns, moments, size - max(count - end, 0), size)  # round the ring
        for rank in range(_COUNT):
            lanes.store(self.nearest[rank], 0, lanes.full(math.inf))
        farthest = math.inf
        for age in range(count):
            distance = self.distances[np.uint64(self.memory.position(end, age))]
            if distance < farthest:  # else five younger rows are nearer, whatever the horizon
                self.insert(distance, 1.0 * age)
                farthest = self.nearest[_COUNT - 1, lanes.WIDTH - 1]  # a lane with no stretch
        for expert in range(len(self.horizons)):
            self.vote(expert, min(count, _COUNT), answers[expert])

    @kernel
    def measure(self, columns: Columns, moments: Moments, start: int, stop: int) -> None:
        distances = self.distances[start:stop]
        for i in range(len(distances)):
            distances[i] = _SAME
        for column in range(columns.used[0] if len(distances) else 0):
            value, others = columns.point[column], self.points[column, start:stop]
            inverse = moments.inverse[columns.slots[column]]
            for i in range(len(distances)):
                gap = abs(others[i] - value)
                distances[i] += min(gap * inverse, _FARTHEST) if gap < PRESENT else _ONE_MISSING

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
            vote = memory.weights[position] * closeness**4
            answer[memory.outputs[position]] += vote * memory.values[position]
            total += vote
            prior = prior if rank else self.smoothing * vote
        for output in range(len(answer) if total else 0):
            answer[output] = (answer[output] + prior / len(answer)) / (total + prior)
