"""Labeled rows that are kept to be learnt again."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    SOURCE,
    TARGET,
    Row,
    Scratch,
    Sizes,
    Traits,
    Wrapper,
    check_integer,
    kernel,
    state,
)
from streamshift._parts.sample import MAX_WIDTH, Domains, Sample
from streamshift._parts.seeds import Draws
from streamshift.tracking import LinearClassifier

SOURCE_ROWS, _TARGET_ROWS = 2000, 500
_TARGET_WORTH = 4  # a labeled target row is replayed as often as so many source rows


@state
class Replay(NamedTuple):
    """A uniform sample of the labeled source rows, and the latest labeled target rows."""

    at_a_time: int
    samples: Domains
    row: Row
    out: Scratch

    @classmethod
    def build(
        cls, sizes: Sizes, at_a_time: int, classifies: bool, seed: int, dense: int | None = None
    ) -> Replay:
        target, source = Draws.TARGET_REPLAY.random(seed), Draws.SOURCE_REPLAY.random(seed)
        samples = Domains(
            Sample.build(sizes, _TARGET_ROWS, True, target, classifies, dense),
            Sample.build(sizes, SOURCE_ROWS, False, source, classifies, dense),
        )
        return cls(at_a_time, samples, Row.build(sizes.features), np.zeros(sizes.outputs))

    def add(self, row: Row, y: float, w: float) -> None:
        self.samples[row.domain()].add(row, y, w)

    def turns(self) -> range:
        is_empty = self.samples.source.size() + self.samples.target.size() == 0
        return range(0 if is_empty else self.at_a_time)

    def draw_domain(self) -> int:
        source, target = self.samples.source, self.samples.target
        odds = _TARGET_WORTH * target.size()
        return TARGET if target.random.below(odds + source.size()) < odds else SOURCE

    def recall(self, domain: int, position: int) -> tuple[float, float]:
        """Write a stored row to `row`, and give its label and weight."""
        sample = self.samples[domain]
        sample.recall(position, self.row, domain)
        return sample.labels[position], sample.weights[position]

    @kernel
    def draw(self) -> tuple[float, float]:
        """Write a random stored row to `row`, and give its label and weight."""
        domain = self.draw_domain()
        return self.recall(domain, self.samples[domain].draw())


class Replaying(Wrapper):
    """A wrapper that teaches its model stored rows."""

    _traits = Traits(replays=True, width=MAX_WIDTH)

    def __init__(self, model: Any, replay: int, seed: int, clones: int = 0) -> None:
        self.replay = check_integer("replay", replay, 0, 1000)
        super().__init__(model, seed, clones=clones)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier()}

    def _replay(self, sizes: Sizes, dense: int | None = None) -> Replay:
        classifies = isinstance(self.model, base.Classifier)
        return Replay.build(sizes, self.replay, classifies, self.seed, dense)
