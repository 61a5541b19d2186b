"""The three families of experts that the default classifier and regressor share."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, Row, Sizes, kernel, state
from streamshift.tracking.bank import Bank
from streamshift.tracking.columns import Columns
from streamshift.tracking.forest import Forest
from streamshift.tracking.inputs import Inputs
from streamshift.tracking.memory import Memory
from streamshift.tracking.neighbors import Neighbors
from streamshift.tracking.scaler import Scaler

_HORIZONS = (20.0, 500.0, math.inf)
_SAMPLED_NEIGHBORS = 1000


class Recipe(NamedTuple):
    """What differs between classification and regression."""

    softmax: bool
    steps: tuple[float, ...]
    neighbor_window: int
    neighbor_smoothing: float
    smallest_split: int
    tree_lifetime: float


@state
class Panel(NamedTuple):
    """Its answers are those of the bank, then of the neighbors, then of the forest."""

    scaler: Scaler
    inputs: Inputs
    columns: Columns
    bank: Bank
    neighbors: Neighbors
    forest: Forest

    @classmethod
    def build(cls, sizes: Sizes, recipe: Recipe, forgets: bool, seed: int) -> Panel:
        columns = Columns.build(sizes.features)
        window = recipe.neighbor_window if forgets else _SAMPLED_NEIGHBORS
        memory = Memory.build(sizes, window, forgets, Random.seeded([seed, 0, 3]))
        horizons = _HORIZONS if forgets else (math.inf,)
        return cls(
            Scaler.build(sizes.features, forgets),
            Inputs.build(sizes.features),
            columns,
            Bank.build(sizes.features, sizes.outputs, recipe.steps, recipe.softmax, not forgets),
            Neighbors.build(columns, memory, horizons, recipe.neighbor_smoothing),
            Forest.build(
                sizes, columns, recipe.smallest_split, recipe.tree_lifetime, forgets, seed
            ),
        )

    def _names(self) -> list[str]:
        return self.bank._names() + self.neighbors._names() + self.forest._names()

    def first_neighbor(self) -> int:
        return len(self.bank.steps)

    def first_forest(self) -> int:
        return self.first_neighbor() + len(self.neighbors.horizons)

    def size(self) -> int:
        return self.first_forest() + len(self.forest.experts)

    @kernel
    def read(self, row: Row) -> None:
        self.scaler.transform(row, self.inputs, True)
        self.columns.locate(row)

    def predict(self, row: Row, answers: np.ndarray) -> None:
        self.read(row)
        self.bank.predict(self.inputs, answers)
        self.neighbors.predict(self.columns, self.scaler.moments, answers[self.first_neighbor() :])
        self.forest.predict(self.columns.point, answers[self.first_forest() :])

    def observe(self, row: Row) -> None:
        self.scaler.observe(row)
        self.columns.observe(row, self.scaler)

    def learn(
        self, row: Row, output: int, value: float, score: float, change: float, w: float
    ) -> None:
        """Learn a label: the neighbors its `value`, the bank its `score`, trees its `change`."""
        self.read(row)
        self.bank.learn(self.inputs, output, score, w)
        self.neighbors.learn(self.columns, output, value, w)
        self.forest.learn(self.columns, output, change, w)
