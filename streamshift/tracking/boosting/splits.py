"""Chooses the splits of one oblivious tree, level by level, from histograms of a sample."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, indices, inline, kernel, lanes, state, within
from streamshift.tracking.boosting.window import BINS

WIDTH = 8
"""The inputs that one tree may split on."""

# One float holds a gradient as a multiple of 2^24, and a curvature below that. So a row costs a
# histogram one addition. Adding and subtracting _ROUND leaves the multiple.
_SHIFT = 2.0**24
_ROUND = 1.5 * 2.0**76
_GAIN_UNIT = 16 * _SHIFT**3


@inline
def pack(gradient: float, curvature: float) -> float:
    """Join the two, given as shares of their usual totals over the sample."""
    return (gradient * _SHIFT * _SHIFT + _ROUND) - _ROUND + curvature * _SHIFT / 16


@state
class SplitFinder(NamedTuple):
    """Takes the split with the greatest sum of G^2 / (H + ridge) over all children.

    G and H are sums of gradients and curvatures. Of two children only the smaller gets a pass
    over its rows, and the other's histogram is what is left of their parent's.
    """

    size: np.ndarray  # of the sample
    bins: np.ndarray  # by row of the sample and input
    packed: np.ndarray
    nodes: np.ndarray
    is_category: np.ndarray  # by input
    histograms: np.ndarray  # by node, and then by bin and input
    sides: Scratch
    chosen: Scratch  # the rows of the smaller side
    gains: Scratch  # by bin and input

    @classmethod
    def build(cls, rows: int, depth: int) -> SplitFinder:
        return cls(
            size=np.zeros(1, np.int64),
            bins=np.zeros((rows, WIDTH), np.uint8),
            packed=np.zeros(rows),
            nodes=np.zeros(rows, np.uint8),
            is_category=np.zeros(WIDTH),
            histograms=lanes.zeros(2**depth // 2, BINS * WIDTH),
            sides=np.zeros(rows, np.uint8),
            chosen=np.zeros(rows + 1, np.uint32),
            gains=lanes.zeros(BINS * WIDTH),
        )

    def start(self) -> int:
        """Make the root's histogram, and count the rows that it took."""
        for i in range(self.size[0]):
            self.nodes[i], self.chosen[i] = 0, i
        self.accumulate(self.size[0], 0, 1)
        return self.size[0]

    @kernel
    def divide(self, level: int, column: int, low: int, high: int) -> int:
        """Split all nodes of a level by whether an input's bin is from `low` to `high`."""
        rows, nodes, inside = self.size[0], 1 << level, 0
        bins, sides = self.bins[:rows, column], self.sides
        for i in range(rows):
            sides[i] = np.uint64(int(bins[i]) - low & 255) <= np.uint64(high - low)
        for i in range(rows):
            inside += int(sides[i])
        count, takes_inside = np.uint64(0), 2 * inside < rows
        for i in range(rows):
            sides[i] = sides[i] == takes_inside
            self.nodes[i] |= sides[i] << level
        for i in range(rows):
            self.chosen[count] = i
            count += np.uint64(sides[i])
        self.accumulate(int(np.int64(count)), nodes, 2 * nodes)
        for node in range(nodes):
            parent, child = self.histograms[node], self.histograms[node + nodes]
            for j in indices(0, BINS * WIDTH, lanes.WIDTH):
                lanes.store(parent, j, lanes.load(parent, j) - lanes.load(child, j))
        return int(np.int64(count))

    @kernel
    def accumulate(self, count: int, first: int, stop: int) -> None:
        for node in range(first, stop):
            for j in indices(0, BINS * WIDTH, lanes.WIDTH):
                lanes.store(self.histograms[node], j, lanes.full(0.0))
        for i in self.chosen[:count]:
            histogram, bins, packed = self.histograms[self.nodes[i]], self.bins[i], self.packed[i]
            for column in range(WIDTH):
                histogram[np.uint64(int(bins[column]) * WIDTH + column)] += packed

    @kernel
    def best(self, level: int, ridge: float) -> tuple[int, int, float]:
        """Give the input, bin and gain of the best split. `ridge` is a share, as in `pack`."""
        gains, ridge, unsplit = self.gains, ridge * _SHIFT / 16, 0.0
        for j in indices(0, BINS * WIDTH, lanes.WIDTH):
            lanes.store(gains, j, lanes.full(0.0))
        for node in range(1 << level):
            histogram, total = self.histograms[node], 0.0
            for j in indices(0, BINS * WIDTH, WIDTH):
                total += histogram[j]
            gradient = (total + _ROUND) - _ROUND
            curvature = max(total - gradient, 0.0) + 2 * ridge
            unsplit += gradient * gradient / (curvature - ridge)
            for block in indices(0, WIDTH if gradient else 0, lanes.WIDTH):
                # A category is parted from all others, and a number's bin from all above it.
                keeps, left = 1.0 - lanes.load(self.is_category, block), lanes.full(0.0)
                for j in indices(block, BINS * WIDTH, WIDTH):
                    left = keeps * left + lanes.load(histogram, j)
                    g = (left + _ROUND) - _ROUND
                    h = abs(left - g) + ridge
                    other_g, other_h = gradient - g, abs(curvature - h)
                    gain = (g * g * other_h + other_g * other_g * h) / (h * other_h)
                    lanes.store(gains, j, lanes.load(gains, j) + gain)
        best, greatest = 0, 0.0
        for j in range(BINS * WIDTH):
            if gains[j] > greatest:
                best, greatest = j, gains[j]
        return best % WIDTH, best // WIDTH, max(greatest - unsplit, 0.0) / _GAIN_UNIT

    def _is_sound(self) -> bool:
        is_placed = within(self.nodes, 0, max(len(self.histograms), 1))
        return (
            is_placed and within(self.size, 0, len(self.nodes) + 1) and within(self.bins, 0, BINS)
        )
