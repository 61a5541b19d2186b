"""The four families of experts that the default classifier and regressor share."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Row, Sizes, kernel, state
from streamshift._parts.columns import Columns
from streamshift._parts.inputs import Inputs
from streamshift._parts.neighbors import Neighbors
from streamshift._parts.reservoir import Reservoir
from streamshift._parts.scaler import Scaler
from streamshift._parts.seeds import Draws
from streamshift.tracking.boosting.settings import Boosting
from streamshift.tracking.forest import Forest, TreeRecipe
from streamshift.tracking.kalman import Kalman
from streamshift.tracking.linear_experts import LinearExperts

_HORIZONS = (20.0, 500.0, math.inf)


class Recipe(NamedTuple):
    """What differs between the tasks, and between the efforts."""

    softmax: bool
    steps: tuple[float, ...]
    process_noises: tuple[float, ...]
    filter_inputs: int  # a row costs the square of this
    neighbor_window: int  # the rows that are searched while the data drifts
    neighbor_rows: int  # and otherwise
    neighbor_smoothing: float
    forest: TreeRecipe
    boosting: Boosting


@state
class Place(NamedTuple):
    """The lines of one family in the table of all experts' answers."""

    start: int
    stop: int

    @classmethod
    def of(cls, family: str, names: list[str]) -> Place:
        lines = [line for line, name in enumerate(names) if family_of(name) == family]
        return cls(lines[0], lines[-1] + 1) if lines else cls(0, 0)

    def holds(self, line: int) -> bool:
        return self.start <= line < self.stop


class Places(NamedTuple):
    """Each field is named as the experts of its family are."""

    linear: Place
    kalman: Place
    neighbors: Place
    forest: Place


def family_of(expert: str) -> str:
    """Give the start of a name such as "linear, step 0.1"."""
    return expert.partition(",")[0]


@state
class Experts(NamedTuple):
    """The families of experts, and the views of a row that they share."""

    places: Places
    neighbor_window: int
    scaler: Scaler
    inputs: Inputs
    columns: Columns
    linear: LinearExperts
    kalman: Kalman
    neighbors: Neighbors
    forest: Forest

    @classmethod
    def build(cls, sizes: Sizes, recipe: Recipe, forgets: bool, seed: int) -> Experts:
        columns = Columns.build(sizes.features)
        window = recipe.neighbor_window if forgets else recipe.neighbor_rows
        memory = Reservoir.build(sizes, recipe.neighbor_rows, forgets, Draws.NEIGHBORS.random(seed))
        horizons = _HORIZONS if forgets else (math.inf,)
        noises = recipe.process_noises if forgets else (0.0,)
        families: tuple[Any, ...] = (
            LinearExperts.build(
                sizes.features, sizes.outputs, recipe.steps, recipe.softmax, not forgets
            ),
            Kalman.build(sizes.features, sizes.outputs, noises, recipe.filter_inputs),
            Neighbors.build(columns, memory, horizons, recipe.neighbor_smoothing),
            Forest.build(sizes, columns, recipe.forest, forgets, seed),
        )
        names = [name for family in families for name in family._names()]
        places = Places(*(Place.of(family, names) for family in Places._fields))
        views = Scaler.build(sizes.features, forgets), Inputs.build(sizes.features), columns
        return cls(places, window, *views, *families)

    def _names(self) -> list[str]:
        return [name for family in Places._fields for name in getattr(self, family)._names()]

    @kernel
    def read(self, row: Row) -> None:
        self.scaler.transform(row, self.inputs, True)
        self.columns.locate(row)

    def predict(self, row: Row, answers: np.ndarray) -> None:
        self.read(row)
        places, moments = self.places, self.scaler.moments
        self.linear.predict(self.inputs, answers[places.linear.start :])
        self.kalman.predict(self.inputs, answers[places.kalman.start :])
        rows = self.neighbors.memory.size() if self.forest.is_still() else self.neighbor_window
        self.neighbors.predict_by_latest(
            rows, self.columns, moments, answers[places.neighbors.start :]
        )
        if self.forest.is_on():
            self.forest.predict(self.columns.point, answers[places.forest.start :])

    def observe(self, row: Row) -> None:
        self.scaler.observe(row)
        self.columns.observe(row, self.scaler)

    def learn(
        self, row: Row, output: int, value: float, score: float, change: float, w: float
    ) -> None:
        """Learn a label: neighbors its `value`, linear experts its `score`, trees its `change`."""
        self.read(row)
        self.linear.learn(self.inputs, output, score, w)
        self.kalman.learn(self.inputs, self.columns, output, score, w)
        self.neighbors.learn(self.columns, output, value, w)
        if self.forest.is_on():
            self.forest.learn(self.columns, output, change, w)
