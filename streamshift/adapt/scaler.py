"""Standardizing each domain by its own statistics."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    SOURCE,
    Base,
    Features,
    Row,
    Sizes,
    Wrapper,
    check_flag,
    kernel,
    layer,
    state,
)
from streamshift._parts.moments import WILD, Moments
from streamshift._parts.numerics import clip
from streamshift._parts.sample import Domains, check_memory
from streamshift.tracking import LinearClassifier

_FEWEST_VALUES = 10  # with fewer, the target borrows the source's statistics


class Transforming(Wrapper):
    """A wrapper that shows its model changed rows."""

    def _mapping(self) -> Mapping:
        return self._state

    def transform_one(self, x: Features, *, domain: str | None = None) -> dict[Hashable, Any]:
        """Give a row as the model would see it, by default as a target row."""
        with self._visit(x, domain) as row:
            (mapping := self._mapping()).transform(row)
            return self._space.spell(mapping.mapped)


class DomainScaler(Transforming):
    """Gives a model each domain's z-scores by that domain's own statistics. For both tasks.

    It undoes a change of offset or gain, as when a sensor ages, and is the first thing to try.
    It does harm when the mean moved because the classes did. Categories pass through. Rows with
    a label are source and the others target, unless `domain` says otherwise. Predicting teaches
    nothing, so give it target rows with `learn_one(x)`.

    Parameters
    ----------
    model
        A classifier or regressor, ours or River's.
    scale
        Whether to divide by the deviation, or only to center, as suits pixels.
    memory
        About how many rows the target's statistics cover. None means all.
    seed
        Seeds the repeats of a weighted row, for a River model that takes no weights.

    Examples
    --------
    >>> from streamshift import adapt, tracking
    >>> model = adapt.DomainScaler(tracking.LinearClassifier())
    >>> for hour in range(500):
    ...     celsius = hour * 7 % 30
    ...     model.learn_one({"temperature": celsius}, "warm" if celsius > 15 else "cold")
    ...     model.learn_one({"temperature": 32 + 1.8 * celsius})
    >>> model.predict_one({"temperature": 41})
    'cold'

    """

    def __init__(
        self, model: Any, *, scale: bool = True, memory: int | None = None, seed: int = 0
    ) -> None:
        self.scale, self.memory = check_flag("scale", scale), check_memory(memory)
        super().__init__(model, seed)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier()}

    def _build(self, sizes: Sizes) -> Mapping:
        scores = Scores.build(sizes, self.scale, self.memory)
        return Mapping(self._base(), scores, Row.build(sizes.features))


@state
class Scores(NamedTuple):
    """The z-scores of each domain."""

    scales: bool
    moments: Domains

    @classmethod
    def build(cls, sizes: Sizes, scales: bool, memory: int | None) -> Scores:
        target = Moments.build(sizes.features, float(memory or math.inf))
        return cls(scales, Domains(target, Moments.build(sizes.features, math.inf)))

    @kernel
    def observe(self, row: Row) -> None:
        moments = self.moments[row.domain()]
        for run in row.runs():
            for slot in row.slots(run):
                moments.add(slot, row.values[slot])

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
        for run in row.runs():
            for slot in row.slots(run):
                value = row.values[slot]
                mapped.put(
                    slot, value if self.is_flag(slot) else self.score(row.domain(), slot, value)
                )
        mapped.seal()
        mapped.stamp_like(row)


@layer
class Mapping(NamedTuple):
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
