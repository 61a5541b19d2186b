"""The three families of experts that the default classifier and regressor share."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, Row, Sizes, kernel, state
from streamshift.tracking.bank import Bank
from streamshift.tracking.forest import TREES, Forest
from streamshift.tracking.inputs import Inputs
from streamshift.tracking.memory import Memory
from streamshift.tracking.neighbors import Neighbors
from streamshift.tracking.scaler import Scaler
from streamshift.tracking.splitter import Splitter
from streamshift.tracking.trees import Trees

_HORIZONS = (20.0, 500.0, math.inf)
_SAMPLED_NEIGHBORS = 1000


class Recipe(NamedTuple):
    """What differs between classification and regression."""

    softmax: bool
    steps: tuple[float, ...]
    neighbor_window: int
    neighbor_smoothing: float
    split_breadth: float
    smallest_split: int
    tree_lifetime: float


@state
class Panel(NamedTuple):
    """Its answers are those of the bank, then of the neighbors, then of the forest."""

    scaler: Scaler
    inputs: Inputs
    memory: Memory
    bank: Bank
    neighbors: Neighbors
    forest: Forest

    @classmethod
    def build(cls, sizes: Sizes, recipe: Recipe, forgets: bool, seed: int) -> Panel:
        sampling, splitting, staggering = (Random.seeded([seed, 0, part]) for part in range(3))
        memory = Memory.build(sizes, forgets, sampling)
        splitter = Splitter.build(sizes.outputs, recipe.split_breadth, splitting)
        trees = Trees.build(TREES, sizes, recipe.smallest_split, splitter)
        window = min(recipe.neighbor_window if forgets else _SAMPLED_NEIGHBORS, sizes.rows)
        horizons = _HORIZONS if forgets else (math.inf,)
        return cls(
            Scaler.build(sizes.features, forgets),
            Inputs.build(sizes.features),
            memory,
            Bank.build(sizes.features, sizes.outputs, recipe.steps, recipe.softmax, not forgets),
            Neighbors.build(window, horizons, recipe.neighbor_smoothing),
            Forest.build(trees, memory, recipe.tree_lifetime, staggering),
        )

    def _names(self) -> list[str]:
        ages = [
            "neighbors" if horizon == math.inf else f"neighbors, horizon {horizon:g}"
            for horizon in self.neighbors.horizons
        ]
        forests = ["forest", "forest, short windows", "forest, long windows"]
        steps = [f"linear, step {step:g}" for step in self.bank.steps]
        return steps + ages + forests[: len(self.forest.experts)]

    def first_neighbor(self) -> int:
        return len(self.bank.steps)

    def first_forest(self) -> int:
        return self.first_neighbor() + len(self.neighbors.horizons)

    def size(self) -> int:
        return self.first_forest() + len(self.forest.experts)

    @kernel
    def read(self, row: Row) -> None:
        self.scaler.transform(row, self.inputs, True)
        self.memory.columns.locate(row)

    def predict(self, row: Row, answers: np.ndarray) -> None:
        self.read(row)
        self.bank.predict(self.inputs, answers)
        self.neighbors.predict(self.memory, self.scaler.moments, answers[self.first_neighbor() :])
        self.forest.predict(self.memory.columns.point, answers[self.first_forest() :])

    def observe(self, row: Row) -> None:
        self.scaler.observe(row)
        self.memory.columns.observe(row, self.scaler)

    def learn(
        self, row: Row, output: int, value: float, score: float, change: float, w: float
    ) -> None:
        """Learn a label: the neighbors its `value`, the bank its `score`, trees its `change`."""
        self.read(row)
        self.bank.learn(self.inputs, output, score, w)
        self.memory.add(output, value, change, w)
        self.forest.learn(self.memory, output, change, w)
