"""The labeled rows that trees are grown on, with each input sorted into bins."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, inline, kernel, state, within
from streamshift._parts.reservoir import Reservoir

BINS = 64
MISSING = -math.inf
_SAMPLE = 1024  # the rows whose quantiles are the edges


@state
class Window(NamedTuple):
    """A value's bin is the number of its input's edges that lie below it."""

    labels: Reservoir
    values: np.ndarray  # by input and position
    bins: np.ndarray
    edges: np.ndarray  # by input, rising. The last is always infinite
    is_category: np.ndarray
    binned_at: np.ndarray  # by input: the label at which its edges were set
    sample: Scratch

    @classmethod
    def build(cls, inputs: int, labels: Reservoir) -> Window:
        shape = inputs, len(labels.values)
        return cls(
            labels,
            values=np.zeros(shape, np.float32),
            bins=np.zeros(shape, np.uint8),
            edges=np.full((inputs, BINS), math.inf, np.float32),
            is_category=np.zeros(inputs, np.int8),
            binned_at=np.zeros(inputs, np.int64),
            sample=np.zeros(min(shape[1], _SAMPLE), np.float32),
        )

    @kernel
    def open(self, place: int, past: float, is_category: bool) -> None:
        """Begin an input. A number's edges stay infinite until it is binned."""
        self.is_category[place], self.binned_at[place] = is_category, 0
        for edge in range(BINS - 1):
            self.edges[place, edge] = edge + 0.5 if is_category else math.inf
        for position in range(self.labels.size()):
            self.values[place, position], self.bins[place, position] = past, 0

    def store(self, position: int, point: np.ndarray, is_taken: np.ndarray) -> None:
        for place in range(len(point)):
            if is_taken[place]:
                self.values[place, position] = point[place]
                self.bins[place, position] = _bin(self.edges[place], point[place])

    def is_stale(self, place: int) -> bool:
        age = self.labels.added[0] - self.binned_at[place]
        return not self.is_category[place] and 2 * age > self.labels.size()

    @kernel
    def rebin(self, place: int) -> None:
        """Take quantiles for edges. No single value counts for more than one bin's share."""
        rows, values, edges = self.labels.size(), self.values[place], self.edges[place]
        sample = self.sample[: min(rows, _SAMPLE)]
        for i in range(len(sample)):
            sample[i] = values[i * rows // len(sample)]
        _sort(sample)
        share, left = len(sample) // BINS + 1, 0
        for i in range(len(sample)):
            left += i < share or sample[i] != sample[i - share]
        count = held = 0
        for i in range(len(sample) - 1):
            held += i < share or sample[i] != sample[i - share]
            if sample[i] < sample[i + 1] and held * (BINS - count) >= left and count < BINS - 1:
                middle = np.float32(0.5 * float(sample[i]) + 0.5 * float(sample[i + 1]))
                edges[count] = middle if middle < sample[i + 1] else sample[i]
                count, left, held = count + 1, left - held, 0
        for edge in range(count, BINS):
            edges[edge] = math.inf
        for position in range(rows):
            self.bins[place, position] = _bin(edges, values[position])
        self.binned_at[place] = self.labels.added[0]

    def _is_sound(self) -> bool:
        return within(self.bins, 0, BINS)


@inline
def _bin(edges: np.ndarray, value: float) -> int:
    """Compare with all edges at once, which is quicker than a search."""
    below = np.uint8(0)
    for edge in range(BINS):
        below = np.uint8(below + (edges[edge] < value))
    return int(below)


@inline
def _sort(values: np.ndarray) -> None:
    """Sort in place by Batcher's merge exchange, whose loops have no branch to mispredict."""
    count, top = len(values), 1
    while 2 * top < count:
        top *= 2
    p = top
    while p:
        q, r, d = top, 0, p
        while d:
            for start in range(r, count - d, 2 * p):
                for i in range(start, min(start + p, count - d)):
                    a, b = values[np.uint64(i)], values[np.uint64(i + d)]
                    values[np.uint64(i)], values[np.uint64(i + d)] = min(a, b), max(a, b)
            q, r, d = q // 2, p, q - p
        p //= 2
