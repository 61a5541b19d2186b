"""Randomized trees that are grown on stored rows, and then nudged by each label."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, Sizes, inline, kernel, state, within
from streamshift._parts.columns import Columns
from streamshift._parts.numerics import clear
from streamshift.tracking.splitter import Splitter

_MAX_LEAVES = 512
_LEAF = -1
_NODE_EFFORT = 10  # what a node costs beyond its rows


@state
class Trees(NamedTuple):
    """The first axis of each learnt array is the tree. A fresh tree is one empty leaf."""

    smallest_split: int
    splitter: Splitter
    columns: np.ndarray  # by node, or _LEAF
    thresholds: np.ndarray
    links: np.ndarray  # the left child, with the right one after it; or a leaf's number
    means: np.ndarray  # by leaf and output
    masses: np.ndarray  # by leaf: the weight of its rows
    positions: np.ndarray  # the rows of a growing tree, sorted by node
    spans: np.ndarray  # each node's stretch of those
    queue: np.ndarray  # the start and stop of the nodes that have yet to be split or filled
    walking: Scratch  # the trees in which a walk has not yet reached a leaf
    leaves: Scratch  # by tree: where the last walk ended
    walked: Scratch  # the point of that walk

    @classmethod
    def build(cls, count: int, sizes: Sizes, smallest_split: int, splitter: Splitter) -> Trees:
        leaves = min(sizes.rows, _MAX_LEAVES)
        nodes = 2 * leaves - 1
        return cls(
            smallest_split,
            splitter,
            columns=np.full((count, nodes), _LEAF, np.int16),
            thresholds=np.zeros((count, nodes)),
            links=np.zeros((count, nodes), np.uint16),
            means=np.zeros((count, leaves, sizes.outputs)),
            masses=np.zeros((count, leaves)),
            positions=np.zeros(len(splitter.points), np.uint16),
            spans=np.zeros((nodes, 2), np.uint16),
            queue=np.zeros(2, np.int64),
            walking=np.zeros(count, np.uint16),
            leaves=np.zeros(count, np.uint16),
            walked=np.full(splitter.points.shape[1], np.nan),
        )

    @kernel
    def find_leaves(self, point: np.ndarray) -> None:
        """Walk all trees in step, so that their waits for memory overlap."""
        same = True
        for column in range(len(point)):
            same &= self.walked[column] == point[column]
            self.walked[column] = point[column]
        if same:
            return
        nodes, walking, count = self.leaves, self.walking, np.uint64(0)
        for tree in range(len(nodes)):
            nodes[tree], walking[count] = 0, tree
            count += np.uint64(self.columns[tree, 0] != _LEAF)
        while count:
            walked, count = count, np.uint64(0)
            for i in range(walked):
                tree = walking[i]
                node = nodes[tree]
                goes_right = (
                    point[np.uint16(self.columns[tree, node])] > self.thresholds[tree, node]
                )
                nodes[tree], walking[count] = self.links[tree, node] + goes_right, tree
                count += np.uint64(self.columns[tree, nodes[tree]] != _LEAF)
        for tree in range(len(nodes)):
            self.leaves[tree] = self.links[tree, nodes[tree]]

    def nudge(self, tree: int, output: int, value: float, w: float, span: float) -> None:
        """Move a leaf toward a label, as a mean over a weight of at most `span`."""
        leaf = self.leaves[tree]
        self.masses[tree, leaf] += w
        rate, mean = min(w / min(self.masses[tree, leaf], span), 1.0), self.means[tree, leaf]
        for k in range(len(mean)):
            mean[k] *= 1 - rate
        mean[output] += rate * value

    def is_growing(self) -> bool:
        return self.queue[0] < self.queue[1]

    def plant(self, rows: int) -> None:
        """Queue a root that holds the latest rows."""
        memory = self.splitter.memory
        end = memory.end()
        for age in range(rows):
            self.positions[age] = memory.position(end, age)
        self.spans[0, 0], self.spans[0, 1] = 0, rows
        self.queue[0], self.queue[1] = 0, 1

    @kernel
    def grow(self, tree: int, columns: Columns, effort: int) -> int:
        """Overwrite a tree with the queued nodes, breadth first. Give the effort that is left."""
        spans, node, nodes = self.spans, self.queue[0], self.queue[1]
        while node < nodes and effort > 0:
            start, stop = np.int64(spans[node, 0]), np.int64(spans[node, 1])
            positions = self.positions[start:stop]
            column, threshold = _LEAF, 0.0
            if nodes < len(spans) and len(positions) >= self.smallest_split:
                column, threshold = self.splitter.choose(columns, positions)
            self.columns[tree, node], self.thresholds[tree, node] = column, threshold
            if column == _LEAF:
                self.links[tree, node] = leaf = node - nodes // 2
                self.fill_leaf(tree, leaf, positions)
            else:
                middle = start + _partition(positions, self.splitter.points[:, column], threshold)
                spans[nodes, 0], spans[nodes, 1] = start, middle
                spans[nodes + 1, 0], spans[nodes + 1, 1] = middle, stop
                self.links[tree, node] = nodes
                nodes += 2
            node += 1
            effort -= len(positions) + _NODE_EFFORT + self.means.shape[2] // 8
        self.queue[0], self.queue[1] = node, nodes
        self.walked[0] = np.nan
        return effort

    def fill_leaf(self, tree: int, leaf: int, positions: np.ndarray) -> None:
        memory, mean, mass = self.splitter.memory, self.means[tree, leaf], 0.0
        clear(mean)
        for position in positions:
            mean[memory.outputs[position]] += memory.weights[position] * memory.values[position]
            mass += memory.weights[position]
        for output in range(len(mean)):
            mean[output] /= mass
        self.masses[tree, leaf] = mass

    def _is_sound(self) -> bool:
        return self._walks_end() and self._can_grow()

    def _can_grow(self) -> bool:
        (start, stop), rows = self.queue, len(self.positions)
        if start >= stop:
            return True
        spans = self.spans[start:stop]
        is_tree = stop % 2 == 1 and 0 <= stop // 2 <= start and stop <= len(self.spans)
        return is_tree and within(spans, 0, rows + 1) and within(self.positions, 0, rows)

    def _walks_end(self) -> bool:
        nodes = np.arange(self.links.shape[1])
        leads_on = (nodes < self.links) & (self.links < nodes[-1])
        is_leaf = self.links < self.masses.shape[1]
        linked = np.where(self.columns == _LEAF, is_leaf, leads_on).all()
        return bool(linked) and within(self.columns, _LEAF, len(self.walked))


@inline
def _partition(positions: np.ndarray, values: np.ndarray, threshold: float) -> int:
    """Move the rows that go left to the front, with no branch to mispredict, and count them."""
    left = np.uint64(0)
    for i in range(len(positions)):
        position = positions[i]
        positions[i], positions[left] = positions[left], position
        left += np.uint64(values[position] <= threshold)
    return int(np.int64(left))
