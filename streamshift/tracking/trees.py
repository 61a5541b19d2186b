"""Randomized trees that are grown in one go and then nudged by each label."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, Sizes, inline, kernel, state
from streamshift.tracking.columns import within
from streamshift.tracking.memory import CAPACITY, Memory
from streamshift.tracking.numerics import clear
from streamshift.tracking.splitter import Splitter

_MAX_LEAVES = 512
_LEAF = -1


@state
class Trees(NamedTuple):
    """The first axis of each learnt array is the tree. A fresh tree is one empty leaf."""

    smallest: int  # a node with fewer rows is not split
    splitter: Splitter
    columns: np.ndarray  # by node, or _LEAF
    thresholds: np.ndarray
    links: np.ndarray  # the left child, with the right one after it; or a leaf's number
    means: np.ndarray  # by leaf and output
    masses: np.ndarray  # by leaf: the weight of its rows
    positions: Scratch  # the rows of a growing tree, sorted by node
    spans: Scratch  # each node's stretch of those

    @classmethod
    def build(cls, count: int, sizes: Sizes, smallest: int, splitter: Splitter) -> Trees:
        leaves = min(sizes.rows, _MAX_LEAVES)
        nodes = 2 * leaves - 1
        return cls(
            smallest,
            splitter,
            columns=np.full((count, nodes), _LEAF, np.int16),
            thresholds=np.zeros((count, nodes)),
            links=np.zeros((count, nodes), np.uint16),
            means=np.zeros((count, leaves, sizes.outputs)),
            masses=np.zeros((count, leaves)),
            positions=np.zeros(min(sizes.rows, CAPACITY), np.uint16),
            spans=np.zeros((nodes, 2), np.int64),
        )

    def find_leaf(self, tree: int, point: np.ndarray) -> int:
        node = 0
        while self.columns[tree, node] != _LEAF:
            goes_right = point[self.columns[tree, node]] > self.thresholds[tree, node]
            node = np.int64(self.links[tree, node]) + goes_right
        return self.links[tree, node]

    def nudge(self, tree: int, leaf: int, output: int, value: float, w: float, span: float) -> None:
        """Move a leaf toward a label, as a mean over a weight of at most `span`."""
        self.masses[tree, leaf] += w
        rate = min(w / min(self.masses[tree, leaf], span), 1.0)
        for k in range(self.means.shape[2]):
            self.means[tree, leaf, k] += rate * (value * (k == output) - self.means[tree, leaf, k])

    @kernel
    def grow(self, tree: int, memory: Memory, rows: int) -> None:
        """Replace a tree by one on the latest rows, breadth first."""
        end, spans = memory.end(), self.spans
        for age in range(rows):
            self.positions[age] = memory.position(end, age)
        spans[0, 0], spans[0, 1] = 0, rows
        node, nodes, leaves = 0, 1, 0
        while node < nodes:
            start, stop = spans[node, 0], spans[node, 1]
            positions = self.positions[start:stop]
            column, threshold = _LEAF, 0.0
            if nodes < len(spans) and len(positions) >= self.smallest and _vary(memory, positions):
                column, threshold = self.splitter.choose(memory, positions)
            self.columns[tree, node], self.thresholds[tree, node] = column, threshold
            if column == _LEAF:
                self.links[tree, node] = leaves
                self.fill_leaf(tree, leaves, memory, positions)
                leaves += 1
            else:
                middle = start + _partition(positions, memory.points[column], threshold)
                spans[nodes, 0], spans[nodes, 1] = start, middle
                spans[nodes + 1, 0], spans[nodes + 1, 1] = middle, stop
                self.links[tree, node] = nodes
                nodes += 2
            node += 1

    def fill_leaf(self, tree: int, leaf: int, memory: Memory, positions: np.ndarray) -> None:
        mean, mass = self.means[tree, leaf], 0.0
        clear(mean)
        for position in positions:
            mean[memory.outputs[position]] += memory.weights[position] * memory.changes[position]
            mass += memory.weights[position]
        for output in range(len(mean)):
            mean[output] /= mass
        self.masses[tree, leaf] = mass

    def is_sound(self, width: int) -> bool:
        """Check that every walk ends in a leaf."""
        nodes = np.arange(self.links.shape[1])
        leads_on = (nodes < self.links) & (self.links < nodes[-1])
        is_leaf = self.links < self.masses.shape[1]
        linked = np.where(self.columns == _LEAF, is_leaf, leads_on).all()
        return bool(linked) and within(self.columns, _LEAF, width)


@inline
def _vary(memory: Memory, positions: np.ndarray) -> bool:
    output, change = memory.outputs[positions[0]], memory.changes[positions[0]]
    for position in positions:
        if memory.outputs[position] != output or memory.changes[position] != change:
            return True
    return False


@inline
def _partition(positions: np.ndarray, values: np.ndarray, threshold: float) -> int:
    """Move the rows that go left to the front, with no branch to mispredict, and count them."""
    left = 0
    for i in range(len(positions)):
        position = positions[i]
        positions[i], positions[left] = positions[left], position
        left += values[position] <= threshold
    return left
