"""What the linear maps into a common space share."""

from __future__ import annotations

import abc
import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    TARGET,
    Row,
    Scratch,
    Sizes,
    check_flag,
    check_integer,
    kernel,
    layer,
    state,
    within,
)
from streamshift._parts.algebra import add_scaled, product, transposed
from streamshift._parts.numerics import clear
from streamshift._parts.sample import Domains, check_memory, input_samples, width_of
from streamshift.adapt import migrations
from streamshift.adapt._alignment.mapping import DomainScores, MappedModel, Transforming
from streamshift.adapt._rows.replay import Replay, Replaying

_SAMPLE_ROWS = 2000
_FEWEST_ROWS = 50


class Aligning(Replaying, Transforming):
    """Standardizes each domain, maps it by a matrix, and replays the source as the maps change."""

    _upgrades = migrations.ALIGNING

    def __init__(
        self, model: Any, scale: bool, memory: int | None, period: int, replay: int, seed: int
    ) -> None:
        self.scale, self.memory = check_flag("scale", scale), check_memory(memory)
        self.period = check_integer("period", period, 1)
        super().__init__(model, replay, seed)

    @abc.abstractmethod
    def _method(self) -> Any:
        """Make a state with `fit(source, target, unspanned, maps)`.

        It takes the two covariances, and the share of directions that the target's rows are too
        few to span.
        """

    def _mapping(self) -> MappedModel:
        return self._state.base

    def _scores(self) -> DomainScores:
        return self._mapping().map.scores

    def refit(self) -> None:
        """Fit the maps now, as the batch method would if no more rows were to come."""
        with self._visit():
            maps = self._mapping().map
            if not maps.samples.source.size() or not maps.samples.target.size():
                raise ValueError("refit needs source rows and target rows. Learn both first.")
            _refit(maps, 0.0)

    def _build(self, sizes: Sizes) -> Aligned:
        width = width_of(sizes)
        maps = Maps(
            self._method(),
            self.period,
            DomainScores.build(sizes, self.scale, self.memory),
            input_samples(sizes, _SAMPLE_ROWS, self.memory, self.seed),
            age=np.zeros(1, np.int64),
            used=np.zeros(1, np.int64),
            matrices=np.zeros((2, width, width)),
            point=np.zeros(width),
        )
        return Aligned(
            MappedModel(self._base(), maps, Row.build(sizes.features, sizes.texts)),
            self._replay(sizes),
        )


@state
class Maps(NamedTuple):
    """A matrix for each domain, from the features to the same features.

    So a model's weights keep their meaning when the eigenvectors behind a map flip or turn.
    """

    method: Any
    period: int
    scores: DomainScores
    samples: Domains
    age: np.ndarray  # the rows since the last fit
    used: np.ndarray  # the slots that the matrices cover
    matrices: np.ndarray
    point: Scratch

    @kernel
    def observe(self, row: Row) -> None:
        """Add a row to its domain's moments and sample, and refit the maps once a period."""
        self.scores.observe(row)
        self.samples[row.domain()].add(row, 0.0, 1.0)
        self.age[0] += 1
        fewest = min(self.samples.source.added[0], self.samples.target.added[0])
        if fewest >= _FEWEST_ROWS and (self.age[0] >= self.period or not self.used[0]):
            target = self.samples.target
            _refit(self, max(1 - target.size() / max(target.used[0], 1), 0.0))

    def is_mapped(self, slot: int) -> bool:
        return slot < self.used[0] and not self.scores.is_flag(slot)

    @kernel
    def transform(self, row: Row, mapped: Row) -> None:
        """Write z M, for the row's z-scores z and its domain's matrix M. Flags pass through."""
        self.scores.transform(row, mapped)
        matrix = self.matrices[row.domain()]
        clear(self.point)
        for run in mapped.runs():
            for slot in mapped.slots(run):
                if self.is_mapped(slot):
                    add_scaled(self.point, mapped.values[slot], matrix[slot], self.used[0])
        for run in mapped.runs():
            for slot in mapped.slots(run):
                if self.is_mapped(slot):
                    mapped.values[slot] = max(min(self.point[slot], 1e100), -1e100)

    def _is_sound(self) -> bool:
        return within(self.used, 0, len(self.point) + 1)


@kernel
def _refit(maps: Maps, unspanned: float) -> None:
    """Give the method both covariances, for it to write the matrices."""
    maps.age[0] = 0
    maps.used[0] = max(maps.samples.source.used[0], maps.samples.target.used[0])
    if maps.used[0]:
        covariances = [_covariance(maps, domain) for domain in range(2)]
        maps.method.fit(covariances[1 - TARGET], covariances[TARGET], unspanned, maps.matrices)


@kernel
def _covariance(maps: Maps, domain: int) -> np.ndarray:
    """Give Z'Z / n, for the z-scores Z of a domain's n stored rows. A missing one is 0."""
    sample = maps.samples[domain]
    points, unit = np.zeros((sample.size(), maps.used[0])), 1 / math.sqrt(sample.size())
    for position in range(sample.size()):
        for slot in range(maps.used[0]):
            value = sample.values[position, slot]
            if maps.is_mapped(slot) and not math.isnan(value):
                points[position, slot] = unit * maps.scores.score(domain, slot, value)
    return product(transposed(points), points)


@layer
class Aligned(NamedTuple):
    """A model behind the maps. Each target row replays labeled ones through them."""

    base: MappedModel
    replay: Replay

    def observe(self, row: Row) -> None:
        if self.rehearse(row):
            self.base.predict(row, self.replay.out)  # replay has overwritten the notes
        self.base.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.replay.add(row, y, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.base.learn_unlabeled(row, w)
        self.rehearse(row)

    def rehearse(self, row: Row) -> bool:
        mapping = self.base
        if row.domain() != TARGET or not mapping.map.used[0]:
            return False
        for _ in self.replay.turns():
            y, weight = self.replay.draw()
            mapping.predict(self.replay.row, self.replay.out)
            mapping.base.observe(mapping.mapped)  # a new map changes the statistics of the inputs
            mapping.base.learn(mapping.mapped, y, weight)
        return True
