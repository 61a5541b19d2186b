"""A forest that keeps rebuilding its trees on windows of several lengths."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Random, kernel, state
from streamshift.tracking.memory import CAPACITY, Memory
from streamshift.tracking.numerics import clear
from streamshift.tracking.trees import Trees

TREES = 20
_WINDOWS: tuple[int, ...] = (250, 500, 1000, 2000, CAPACITY)
_FIRST_BUILD = 4
_LEAF_MEMORY = 8.0
_YOUNG_LIFETIME = 0.5  # until its window is full, a tree gains most from being rebuilt


@state
class Forest(NamedTuple):
    """Each expert is the mean of a range of trees.

    A tree on n rows is rebuilt after about n more labels, so rebuilds are staggered and their
    cost for each row does not grow with the window.
    """

    lifetime: float  # of a tree, as a share of the rows that it was built on
    leaf_memory: float
    width: int
    windows: Fixed  # by tree
    experts: Fixed  # the start and stop of each range
    due: np.ndarray  # the label at which each tree is rebuilt
    random: Random
    trees: Trees

    @classmethod
    def build(cls, trees: Trees, memory: Memory, lifetime: float, random: Random) -> Forest:
        if memory.forgets:
            windows, experts = _WINDOWS, [(0, TREES), (0, 8), (TREES - 8, TREES)]
        else:
            windows, experts = (CAPACITY,) * len(_WINDOWS), [(0, TREES)]
        return cls(
            lifetime,
            leaf_memory=_LEAF_MEMORY if memory.forgets else math.inf,
            width=len(memory.points),
            windows=np.repeat(windows, TREES // len(windows)),
            experts=np.array(experts),
            due=np.arange(TREES, dtype=float) + _FIRST_BUILD,
            random=random,
            trees=trees,
        )

    @kernel
    def predict(self, point: np.ndarray, answers: np.ndarray) -> None:
        for expert in range(len(self.experts)):
            clear(answers[expert])
        for tree in range(TREES):
            mean = self.trees.means[tree, self.trees.find_leaf(tree, point)]
            for expert in range(len(self.experts)):
                start, stop = self.experts[expert, 0], self.experts[expert, 1]
                if start <= tree < stop:
                    share = 1 / (stop - start)
                    for output in range(len(mean)):
                        answers[expert, output] += share * mean[output]

    def learn(self, memory: Memory, output: int, change: float, w: float) -> None:
        """Learn the present point, which the memory has just been given."""
        for tree in range(TREES):
            if memory.added[0] >= self.due[tree]:
                rows = min(self.windows[tree], memory.size())
                self.trees.grow(tree, memory, rows)
                lifetime = self.lifetime if rows == self.windows[tree] else _YOUNG_LIFETIME
                self.due[tree] = memory.added[0] + lifetime * rows * (0.5 + self.random.uniform())
            else:
                leaf = self.trees.find_leaf(tree, memory.columns.point)
                self.trees.nudge(tree, leaf, output, change, w, self.leaf_memory)

    def _is_sound(self) -> bool:
        return self.trees.is_sound(self.width)
