"""A model that sees changed rows, and the z-scores that every change starts with."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    SOURCE,
    Base,
    Cells,
    Features,
    Row,
    Sizes,
    Wrapper,
    inline,
    kernel,
    layer,
    state,
)
from streamshift._parts.moments import WILD, Moments
from streamshift._parts.numerics import clip
from streamshift._parts.row_moments import add_row
from streamshift._parts.sample import Domains
from streamshift._parts.typical_rows import rows_like

_FEWEST_VALUES = 10  # with fewer, the target borrows the source's statistics


class Transforming(Wrapper):
    """A wrapper that shows its model changed rows."""

    def _mapping(self) -> MappedModel:
        return self._state

    def _scores(self) -> DomainScores:
        return self._mapping().map

    def _typical_rows(self) -> Iterator[Cells]:
        """Make up target rows, since those that the model knows have been changed."""
        target, source = self._scores().moments
        moments = target if target.counts.any() else source
        shares = moments.counts / moments.counts.max(initial=1)
        return rows_like(self._space.features, moments, shares)

    def transform_one(self, x: Features, *, domain: str | None = None) -> dict[Hashable, Any]:
        """Give a row as the model would see it, by default as a target row."""
        with self._visit(x, domain) as row:
            (mapping := self._mapping()).transform(row)
            return self._space.spell(mapping.mapped)


@inline
def finish_like(mapped: Row, row: Row) -> None:
    """Complete a changed row, with the event and the free text of the original."""
    mapped.seal()
    mapped.stamp_like(row)
    mapped.clear_texts()
    for index in range(min(len(row.text_lengths), len(mapped.text_lengths))):
        mapped.text_lengths[index] = row.text_lengths[index]
        for i in range(row.text_lengths[index]):
            mapped.texts[index, i] = row.texts[index, i]


@state
class DomainScores(NamedTuple):
    """The z-scores of each domain."""

    scales: bool
    moments: Domains

    @classmethod
    def build(cls, sizes: Sizes, scales: bool, memory: int | None) -> DomainScores:
        target = Moments.build(sizes.features, float(memory or math.inf))
        return cls(scales, Domains(target, Moments.build(sizes.features, math.inf)))

    @kernel
    def observe(self, row: Row) -> None:
        """Add a row to the running moments of its own domain."""
        add_row(self.moments[row.domain()], row)

    def is_flag(self, slot: int) -> bool:
        """Tell whether a feature has only ever been 1, as a category has."""
        target, source = self.moments
        low, high = (
            min(target.low[slot], source.low[slot]),
            max(target.high[slot], source.high[slot]),
        )
        return low >= 1 >= high

    def score(self, domain: int, slot: int, value: float) -> float:
        target, source = self.moments
        borrows = target.counts[slot] < _FEWEST_VALUES <= source.counts[slot]
        own = source if domain == SOURCE or borrows else target
        if self.scales:  # a deviation from few values may be far too small
            return own.standardize(slot, value, min(math.sqrt(own.counts[slot]), WILD))
        return clip(value - own.mean[slot], -1e50, 1e50)

    @kernel
    def transform(self, row: Row, mapped: Row) -> None:
        """Write (x - mean) / deviation, by the row's own domain. Flags pass through."""
        for run in row.runs():
            for slot in row.slots(run):
                value = row.values[slot]
                mapped.put(
                    slot, value if self.is_flag(slot) else self.score(row.domain(), slot, value)
                )
        finish_like(mapped, row)


@layer
class MappedModel(NamedTuple):
    """A model that sees each row through a map."""

    base: Base
    map: Any  # has `observe(row)` and `transform(row, mapped)`
    mapped: Row

    def transform(self, row: Row) -> None:
        self.map.transform(row, self.mapped)

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.transform(row)
        self.base.predict(self.mapped, out)

    def observe(self, row: Row) -> None:
        self.map.observe(row)
        self.transform(row)
        self.base.observe(self.mapped)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.transform(row)
        self.base.learn(self.mapped, y, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.map.observe(row)
        self.transform(row)
        self.base.learn_unlabeled(self.mapped, w)
