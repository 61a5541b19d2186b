"""The four families of experts that the default classifier and regressor share."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, Row, Sizes, kernel, state
from streamshift.tracking.bank import Bank
from streamshift.tracking.columns import Columns
from streamshift.tracking.forest import Forest, TreeRecipe
from streamshift.tracking.inputs import Inputs
from streamshift.tracking.kalman import Kalman
from streamshift.tracking.memory import Memory
from streamshift.tracking.neighbors import Neighbors
from streamshift.tracking.scaler import Scaler

_HORIZONS = (20.0, 500.0, math.inf)
_SAMPLED_NEIGHBORS = 1000


class Recipe(NamedTuple):
    """What differs between classification and regression."""

    softmax: bool
    steps: tuple[float, ...]
    process_noises: tuple[float, ...]
    filter_inputs: int  # a row costs the square of this
    neighbor_window: int
    neighbor_smoothing: float
    forest: TreeRecipe


@state
class Panel(NamedTuple):
    """Its answers are those of the bank, the filters, the neighbors and the forest, in turn."""

    scaler: Scaler
    inputs: Inputs
    columns: Columns
    bank: Bank
    kalman: Kalman
    neighbors: Neighbors
    forest: Forest

    @classmethod
    def build(cls, sizes: Sizes, recipe: Recipe, forgets: bool, seed: int) -> Panel:
        columns = Columns.build(sizes.features)
        window = recipe.neighbor_window if forgets else _SAMPLED_NEIGHBORS
        memory = Memory.build(sizes, window, forgets, Random.seeded([seed, 0, 3]))
        horizons = _HORIZONS if forgets else (math.inf,)
        noises = recipe.process_noises if forgets else (0.0,)
        return cls(
            Scaler.build(sizes.features, forgets),
            Inputs.build(sizes.features),
            columns,
            Bank.build(sizes.features, sizes.outputs, recipe.steps, recipe.softmax, not forgets),
            Kalman.build(sizes.features, sizes.outputs, noises, recipe.filter_inputs),
            Neighbors.build(columns, memory, horizons, recipe.neighbor_smoothing),
            Forest.build(sizes, columns, recipe.forest, forgets, seed),
        )

    def _names(self) -> list[str]:
        families = self.bank, self.kalman, self.neighbors, self.forest
        return [name for family in families for name in family._names()]

    def first_neighbor(self) -> int:
        return len(self.bank.steps) + len(self.kalman.noises)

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
        self.kalman.predict(self.inputs, answers[len(self.bank.steps) :])
        self.neighbors.predict(self.columns, self.scaler.moments, answers[self.first_neighbor() :])
        self.forest.predict(self.columns.point, answers[self.first_forest() :])

    def observe(self, row: Row) -> None:
        self.scaler.observe(row)
        self.columns.observe(row, self.scaler)

    def learn(
        self, row: Row, output: int, value: float, score: float, change: float, w: float
    ) -> None:
        """Learn a label: neighbors its `value`, linear experts its `score`, trees its `change`."""
        self.read(row)
        self.bank.learn(self.inputs, output, score, w)
        self.kalman.learn(self.inputs, self.columns, output, score, w)
        self.neighbors.learn(self.columns, output, value, w)
        self.forest.learn(self.columns, output, change, w)
