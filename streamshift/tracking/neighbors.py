"""Nearest-neighbor experts that differ in how much they mind a row's age."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Scratch, kernel, state
from streamshift.tracking.columns import MISSING
from streamshift.tracking.memory import Memory
from streamshift.tracking.moments import Moments
from streamshift.tracking.numerics import clear

_COUNT = 5
_FARTHEST = 6.0  # in deviations: no one feature decides alone
_ONE_MISSING = 1.0
_SAME = 1e-9  # the distance between equal rows, so that age still tells them apart


@state
class Neighbors(NamedTuple):
    """One pass of L1 distances serves all experts. Each stretches them by 1 + age / horizon."""

    smoothing: float  # the vote that is spread over all outputs
    horizons: Fixed
    distances: Scratch  # oldest first
    nearest: Scratch
    ages: Scratch

    @classmethod
    def build(cls, window: int, horizons: tuple[float, ...], smoothing: float) -> Neighbors:
        nearest, ages = np.zeros(_COUNT), np.zeros(_COUNT, np.int64)
        return cls(smoothing, np.array(horizons), np.zeros(window), nearest, ages)

    @kernel
    def predict(self, memory: Memory, moments: Moments, answers: np.ndarray) -> None:
        count, end = min(memory.size(), len(self.distances)), memory.end()
        wrapped = max(count - end, 0)
        clear(self.distances)
        self.measure(memory, moments, len(memory.values) - wrapped, self.distances[:wrapped])
        self.measure(memory, moments, end - count + wrapped, self.distances[wrapped:count])
        for expert in range(len(self.horizons)):
            self.find_nearest(count, 1 / self.horizons[expert])
            self.vote(memory, min(count, _COUNT), answers[expert])

    @kernel
    def measure(self, memory: Memory, moments: Moments, start: int, distances: np.ndarray) -> None:
        """Add up the distances to the rows from a position on."""
        for column in range(memory.columns.used[0] if len(distances) else 0):
            value, others = memory.columns.point[column], memory.points[column, start:]
            if value == MISSING:
                for i in range(len(distances)):
                    distances[i] += 0.0 if others[i] == MISSING else _ONE_MISSING
            else:
                inverse = moments.inverse[memory.columns.slots[column]]
                for i in range(len(distances)):
                    distance = min(abs(others[i] - value) * inverse, _FARTHEST)
                    distances[i] += _ONE_MISSING if others[i] == MISSING else distance

    def find_nearest(self, count: int, stretch: float) -> None:
        nearest, ages = self.nearest, self.ages
        for rank in range(_COUNT):
            nearest[rank], ages[rank] = math.inf, 0
        for age in range(count):
            distance = (self.distances[count - 1 - age] + _SAME) * (1 + age * stretch)
            if distance < nearest[_COUNT - 1]:
                rank = _COUNT - 1
                while rank and distance < nearest[rank - 1]:
                    nearest[rank], ages[rank] = nearest[rank - 1], ages[rank - 1]
                    rank -= 1
                nearest[rank], ages[rank] = distance, age

    def vote(self, memory: Memory, voters: int, answer: np.ndarray) -> None:
        clear(answer)
        total, end = 0.0, memory.end()
        for rank in range(voters):
            position = memory.position(end, self.ages[rank])
            vote = memory.weights[position] * (self.nearest[0] / self.nearest[rank]) ** 4
            answer[memory.outputs[position]] += vote * memory.values[position]
            total += vote
        prior = self.smoothing * memory.weights[memory.position(end, self.ages[0])]
        for output in range(len(answer) if total else 0):
            answer[output] = (answer[output] + prior / len(answer)) / (total + prior)
