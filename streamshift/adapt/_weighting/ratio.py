"""What all estimators of the density ratio share."""

from __future__ import annotations

import abc
import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    SOURCE,
    TARGET,
    Estimator,
    Numbers,
    Row,
    Sizes,
    check_integer,
    is_missing,
    kernel,
    layer,
)
from streamshift._parts.sample import MAX_WIDTH, Domains, check_memory, input_samples
from streamshift.adapt import migrations
from streamshift.adapt._rows.coordinates import Coordinates
from streamshift.adapt._weighting.sparse_odds import SparseOdds

WARM_UP = 30
"""The rows of each domain that an estimate needs. Before that, the ratio is 1."""

_SAMPLE_ROWS = 1000
_SLACK = 16  # how far one domain may run ahead before the other is replayed
_NEW_FEATURE_PERIOD = 128
_MAX_WEIGHT = 1e4
_ROWS_PER_STRIDE, _MAX_STRIDE = 2000, 16


class _AnyLabels(Numbers):
    """A label only marks a row as source."""

    def clean(self, y: Any) -> float | None:
        return None if is_missing(y) else 0.0

    def clean_column(self, y: np.ndarray) -> tuple[np.ndarray, None]:
        return np.array([self.clean(label) for label in y.tolist()], float), None


class DensityRatio(Estimator):
    """Estimates how much likelier a row is in the target domain than in the source.

    `predict_one` gives that ratio of the target's density to the source's.
    """

    _dense = MAX_WIDTH  # the slots that the method sees. `SparseOdds` takes the rest
    _upgrades = migrations.DENSITY_RATIO

    def __init__(
        self, *, memory: int | None = None, max_features: int = MAX_FEATURES, seed: int = 0
    ) -> None:
        self.memory = check_memory(memory)
        self.max_features, self.seed = max_features, check_integer("seed", seed)
        self._start(_AnyLabels(), max_features)

    @abc.abstractmethod
    def _method(self, sizes: Sizes) -> Any:
        """Make the state that `Ratio` teaches."""

    def _samples(self, sizes: Sizes) -> Domains:
        return input_samples(sizes, _SAMPLE_ROWS, self.memory, self.seed, self._dense)

    def _build(self, sizes: Sizes) -> Ratio:
        dense = sizes._replace(features=min(sizes.features, self._dense))
        return Ratio(
            self._horizon(),
            self._samples(sizes),
            Coordinates.build(dense, limit=6.0),
            self._method(dense),
            SparseOdds.build(self._dense, sizes.features, self._horizon()),
            Row.build(sizes.features),
            taught=np.zeros(2),
            lead=np.zeros(1),
            age=np.zeros(1),
            targets_at_start=np.zeros(1),
        )

    def _horizon(self) -> float:
        return float(self.memory or math.inf)


@layer
class Ratio(NamedTuple):
    """Teaches a method both domains in equal numbers, whatever the order in which they come.

    A method has `start(coordinates, samples)`, `teach(coordinates, domain, w, test_weight)` and
    `evaluate(coordinates)`, the last two at the present point, and `is_stale(age, growth)`,
    which asks for a new start. A row with a test weight is fit to compare models on.
    """

    memory: float
    samples: Domains
    coordinates: Coordinates
    method: Any
    long_tail: SparseOdds
    row: Row  # the one that was last replayed
    taught: np.ndarray  # by domain
    lead: np.ndarray  # of the source over the target, in rows that were tests
    age: np.ndarray  # the rows since the start
    targets_at_start: np.ndarray

    def predict(self, row: Row, out: np.ndarray) -> None:
        out[0] = self.evaluate(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.add(row, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.add(row, w)

    def is_ready(self) -> bool:
        return self.targets_at_start[0] > 0

    @kernel
    def evaluate(self, row: Row) -> float:
        """Give the method's ratio at a row, or 1 before its first start."""
        if not self.is_ready():
            return 1.0
        self.coordinates.read(row)
        ratio = self.method.evaluate(self.coordinates)
        return ratio * self.long_tail.factor(row) if self.long_tail.is_needed(row) else ratio

    @kernel
    def add(self, row: Row, w: float) -> None:
        """Store a row and teach it. If its domain is ahead, replay a row of the other one."""
        domain, source, target = row.domain(), self.samples.source, self.samples.target
        self.samples[domain].add(row, 0.0, w)
        self.long_tail.observe(row)
        if min(source.size(), target.size()) < WARM_UP:
            return
        self.age[0] += 1
        growth = target.added[0] / max(self.targets_at_start[0], 1.0)
        if not self.is_ready() or self.method.is_stale(self.age[0], growth):
            self.start()
            return
        if self.age[0] % _NEW_FEATURE_PERIOD == 0:
            self.coordinates.complete(source, target)
        if self.samples[domain].added[0] % self.stride():
            return
        self.teach(row, w, True)
        if self.taught[domain] > self.taught[1 - domain] + _SLACK:
            self.replay(1 - domain)

    def stride(self) -> int:
        """Give the rows between lessons. An estimate that never forgets needs ever fewer."""
        if self.memory < math.inf:
            return 1
        fewest = min(self.samples.source.added[0], self.samples.target.added[0])
        return min(1 + fewest // _ROWS_PER_STRIDE, _MAX_STRIDE)

    def start(self) -> None:
        source, target = self.samples.source, self.samples.target
        self.age[0] = self.taught[SOURCE] = self.taught[TARGET] = 0
        self.coordinates.measure(source, target)
        self.targets_at_start[0] = target.added[0]
        self.method.start(self.coordinates, self.samples)
        for turn in range(2 * min(source.size(), target.size())):
            self.replay(SOURCE if turn % 2 == 0 else TARGET)

    @kernel
    def replay(self, domain: int) -> None:
        """Teach a stored row of a domain."""
        sample = self.samples[domain]
        position = sample.draw()
        sample.recall(position, self.row, domain)
        self.teach(self.row, sample.weights[position], self.taught[domain] < sample.size())

    @kernel
    def teach(self, row: Row, w: float, is_new: bool) -> None:
        """Teach a row's domain. The sparse term gets no repeats, which it would learn by heart."""
        domain = row.domain()
        self.coordinates.read(row)
        self.taught[domain] += 1
        # Repeating the rows of the smaller domain must not pass for more evidence.
        distinct = min(self.samples.source.added[0], self.samples.target.added[0])
        novelty = min(distinct / min(self.taught[domain], self.memory), 1.0)
        # Nor may it pass for a test, unless the method has forgotten them by now.
        is_test = self.memory < math.inf or (is_new and self.lead[0] * (2 * domain - 1) < _SLACK)
        self.lead[0] += is_test * (2 * domain - 1)
        w = min(w, _MAX_WEIGHT)
        if is_test and self.long_tail.is_needed(row):
            self.long_tail.learn(row, self.method.evaluate(self.coordinates), domain == TARGET, w)
        self.method.teach(self.coordinates, domain, novelty * w, is_test * w)
