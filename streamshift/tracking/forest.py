"""A forest that keeps rebuilding its trees on windows of several lengths."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Random, Sizes, kernel, state, within
from streamshift._parts.columns import Columns
from streamshift._parts.numerics import clear
from streamshift._parts.reservoir import Reservoir
from streamshift._parts.seeds import Draws
from streamshift.tracking.splitter import Splitter
from streamshift.tracking.trees import Trees

_TREES = 20
_WINDOWS = 250, 500, 1000, 2000, 4000  # the trees are shared equally among them
_EXPERTS = (0, 20), (0, 8), (12, 20)
_CAPACITY = 4096  # above the longest window, so that a tree's rows outlast its growth
_FIRST_BUILD = 4
_YOUNG_LIFETIME = 0.5  # until its window is full, a tree gains most from being rebuilt
_GROUP = _TREES // len(_WINDOWS)
_LOSS_MEMORY, _CLEARLY = 300.0, 0.92
_EFFORT = 3000  # about how many rows one label may sort into nodes, so that no call stalls


class TreeRecipe(NamedTuple):
    smallest_split: int  # rows
    sample: int  # a split is judged on this many rows, or up to twice as many
    tries: int  # thresholds for each column
    leaf_memory: float  # labels
    lifetime: float  # of a tree, in windows
    is_on: bool = True


@state
class Forest(NamedTuple):
    """Each expert is the mean of a range of trees.

    A tree on n rows is rebuilt after a multiple of n labels, so rebuilds are staggered and their
    cost for each row does not grow with the window. One tree at a time grows over several labels,
    and has no vote until it is whole. While the longest windows clearly beat the shortest, the
    data holds still, and all trees between them take the longest too.
    """

    leaf_memory: float
    lifetime: float
    windows: Fixed  # by tree
    experts: Fixed  # the start and stop of each range
    due: np.ndarray  # the label at which each tree is rebuilt
    planted: np.ndarray  # the tree that was last rebuilt
    losses: np.ndarray  # the recent ones of the shortest windows, and of the longest
    random: Random
    trees: Trees

    @classmethod
    def build(
        cls, sizes: Sizes, columns: Columns, recipe: TreeRecipe, forgets: bool, seed: int
    ) -> Forest:
        parts = Draws.FOREST_SAMPLE, Draws.FOREST_SPLITS, Draws.FOREST_STAGGER
        sampling, splitting, staggering = (part.random(seed) for part in parts)
        memory = Reservoir.build(sizes, _CAPACITY * recipe.is_on, forgets, sampling)
        splitter = Splitter.build(columns, memory, recipe.sample, recipe.tries, splitting)
        windows, count = _WINDOWS if forgets else (_CAPACITY,), _TREES * recipe.is_on
        return cls(
            leaf_memory=recipe.leaf_memory if forgets else math.inf,
            lifetime=recipe.lifetime,
            windows=np.repeat(windows, count // len(windows)),
            experts=np.array(_EXPERTS[: (3 if forgets else 1) * recipe.is_on], int).reshape(-1, 2),
            due=np.arange(count, dtype=float) + _FIRST_BUILD,
            planted=np.zeros(1, np.int64),
            losses=np.zeros(2),
            random=staggering,
            trees=Trees.build(count, sizes, recipe.smallest_split, splitter),
        )

    def _names(self) -> list[str]:
        return ["forest", "forest, short windows", "forest, long windows"][: len(self.experts)]

    def is_on(self) -> bool:
        return len(self.due) > 0

    def is_grown(self, tree: int) -> bool:
        return tree != self.planted[0] or not self.trees.is_growing()

    @kernel
    def predict(self, point: np.ndarray, answers: np.ndarray) -> None:
        self.trees.find_leaves(point)
        for expert in range(len(self.experts)):
            answer, count = answers[expert], 0
            clear(answer)
            for tree in range(self.experts[expert, 0], self.experts[expert, 1]):
                if self.is_grown(tree):
                    count += 1
                    for output in range(len(answer)):
                        answer[output] += self.trees.means[tree, self.trees.leaves[tree], output]
            for output in range(len(answer)):
                answer[output] /= count

    @kernel
    def learn(self, columns: Columns, output: int, change: float, w: float) -> None:
        self.trees.splitter.remember(columns, output, change, w)
        self.trees.find_leaves(columns.point)
        was_still = self.is_still()
        for side in range(2):
            loss = self.loss(side * (len(self.due) - _GROUP), output, change)
            self.losses[side] += (loss - self.losses[side]) / _LOSS_MEMORY
        for tree in range(len(self.due)):
            is_stretched = self.is_still() and tree >= _GROUP
            if self.is_grown(tree):
                self.trees.nudge(tree, output, change, w, self.leaf_memory * (1 + 7 * is_stretched))
            if was_still and not self.is_still():
                now = self.trees.splitter.memory.added[0]
                self.due[tree] = min(
                    self.due[tree], now + self.windows[tree] * self.random.uniform()
                )
        effort = _EFFORT
        while effort > 0 and (self.trees.is_growing() or self.replant()):
            effort = self.trees.grow(self.planted[0], columns, effort)

    def is_still(self) -> bool:
        return self.losses[1] < _CLEARLY * self.losses[0]

    def loss(self, first: int, output: int, change: float) -> float:
        """Give the absolute error, at the label's output, of the trees that share one window."""
        total, count = 0.0, 0
        for tree in range(first, first + _GROUP):
            if self.is_grown(tree):
                total += self.trees.means[tree, self.trees.leaves[tree], output]
                count += 1
        return abs(change - total / count)

    def replant(self) -> bool:
        """Start on the tree that is most overdue. Tell whether there was one."""
        memory, tree = self.trees.splitter.memory, 0
        for other in range(len(self.due)):
            if self.due[other] < self.due[tree]:
                tree = other
        if memory.added[0] < self.due[tree]:
            return False
        window = self.windows[-1 if self.is_still() and tree >= _GROUP else tree]
        rows = min(window, memory.size())
        lifetime = self.lifetime if rows == window else _YOUNG_LIFETIME
        self.due[tree] = memory.added[0] + lifetime * rows * (0.5 + self.random.uniform())
        self.planted[0] = tree
        self.trees.plant(rows)
        return True

    def _is_sound(self) -> bool:
        return within(self.planted, 0, max(len(self.due), 1))
