"""Accuracy while labels are away."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    Base,
    Note,
    Random,
    Row,
    Scratch,
    Sizes,
    Traits,
    Wrapper,
    argmax,
    check_integer,
    layer,
    state,
)
from streamshift._parts.ring import Ring
from streamshift._parts.sample import DENSE_SLOTS, Sample
from streamshift.monitor import migrations
from streamshift.monitor.staleness import share_at_risk
from streamshift.tracking import LinearClassifier

_BINS = 10
_FEWEST_ROWS, _MAX_WINDOW = 100, 1_000_000
_KEPT_ROWS, _STANDARD_ERRORS = 500, 2.0


class AccuracyEstimator(Wrapper):
    """Estimates a classifier's accuracy on rows that have no label. Its answers are the model's.

    While labels come, it learns how often the model is right at each level of confidence. The
    estimate is the mean of that over the latest rows, which it is given by `learn_one(x)`.

    It is dependable only under covariate shift: the inputs move, and the rule from inputs to
    labels stays. If the rule changes, the model is as sure as ever, and the estimate too high.
    `interval` allows for that, as far as the inputs and the past labels give a sign of it.

    Parameters
    ----------
    model
        A classifier, ours or River's. A trained one must learn some more through the wrapper.
    window
        How many rows `estimate` covers at most, and how many labels `last_known` does.
    seed
        Seeds the repeats that stand for a weight, for a River model that takes none.

    Examples
    --------
    >>> import random
    >>> from streamshift import monitor, tracking
    >>> chance, model = random.Random(0), monitor.AccuracyEstimator(tracking.LinearClassifier())
    >>> for _ in range(3000):
    ...     margin = chance.gauss(0, 3)
    ...     model.learn_one({"margin": margin}, margin + chance.gauss(0, 1) > 0)
    >>> for _ in range(500):  # only close calls now, and no labels
    ...     model.learn_one({"margin": chance.gauss(0, 0.7)})
    >>> round(model.last_known, 1), round(model.estimate, 1)
    (0.9, 0.7)

    """

    _traits = Traits(tasks=(base.Classifier,))
    _upgrades = migrations.ACCURACY_ESTIMATOR

    def __init__(self, model: Any, *, window: int = 1000, seed: int = 0) -> None:
        self.window = check_integer("window", window, 1, _MAX_WINDOW)
        super().__init__(model, seed)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier()}

    def _build(self, sizes: Sizes) -> Estimated:
        def window() -> Sample:  # it draws nothing
            return Sample.build(sizes, _KEPT_ROWS, True, Random.seeded(0), True, DENSE_SLOTS)

        return Estimated(
            labeled_rows=window(),
            rows=window(),
            base=self._base(),
            outcomes=RecentValues.build(self.window),
            confidences=RecentValues.build(self.window),
            quiet=np.zeros(1, np.int64),
            guess=np.zeros(sizes.lines),
            confidence=np.zeros(sizes.lines),
            labeled_confidences=RecentValues.build(self.window),
            out=np.zeros(sizes.outputs),
        )

    @property
    def estimate(self) -> float | None:
        """The accuracy on the rows since the last label, or on the last 100 if that is more.

        It is None, for undefined, before the first label.
        """
        state = self._state
        if self.last_known is None:
            return None
        right, weights = state.outcomes._latest()
        known = _bins(state.labeled_confidences._latest()[0])
        hits, counts = (np.bincount(known, each, _BINS) for each in (right * weights, weights))
        confidence, w = state.confidences._latest(max(self.rows_since_label, _FEWEST_ROWS))
        # The model's own confidence counts as one more label, so it speaks where none has come.
        one, bins = weights.mean(), _bins(confidence)
        return float(np.average((hits[bins] + one * confidence) / (counts[bins] + one), weights=w))

    @property
    def interval(self) -> tuple[float, float] | None:
        """A range that is meant to hold the accuracy of `estimate`'s rows nine times in ten.

        It widens with the age of the last label, the faster the more the inputs have moved since,
        and the more the labels came in runs. It is None before the first label.
        """
        if (estimate := self.estimate) is None:
            return None
        state, age = self._state, self.rows_since_label
        rows = max(age, _FEWEST_ROWS)
        labels, covered = state.outcomes.ring.size(), min(rows, state.confidences.ring.size())
        p = (estimate * labels + 2) / (labels + 4)  # a spotless record still leaves doubt
        noise = _STANDARD_ERRORS * math.sqrt(p * (1 - p) * (1 / labels + 1 / covered))
        risk = share_at_risk(state.labeled_rows, state.rows, rows, age)
        low, high = estimate * (1 - risk) - noise, estimate + risk * (1 - estimate) / 2 + noise
        return max(low, 0.0), min(high, 1.0)

    @property
    def last_known(self) -> float | None:
        """The accuracy on the latest labels, or None before the first."""
        right, weights = self._state.outcomes._latest()
        return float(np.average(right, weights=weights)) if len(right) else None

    @property
    def rows_since_label(self) -> int:
        """How many rows have come since the last label."""
        return int(self._state.quiet[0])


def _bins(confidences: np.ndarray) -> np.ndarray:
    return np.clip(confidences * _BINS, 0, _BINS - 1).astype(np.int64)


@state
class RecentValues(NamedTuple):
    """The latest values of a series and their weights, in a ring."""

    ring: Ring
    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def build(cls, size: int) -> RecentValues:
        return cls(Ring.build(size), np.zeros(size), np.zeros(size))

    def add(self, value: float, w: float) -> None:
        position = self.ring.add()
        self.values[position], self.weights[position] = value, w

    def _latest(self, count: int = _MAX_WINDOW) -> tuple[np.ndarray, np.ndarray]:
        positions = self.ring._latest(count)
        return self.values[positions], self.weights[positions]


@layer
class Estimated(NamedTuple):
    """Notes its model's confidence on every row, and on labeled ones whether it was right."""

    base: Base
    outcomes: RecentValues  # of the labeled rows: whether the model was right
    labeled_confidences: RecentValues
    confidences: RecentValues  # of all rows
    labeled_rows: Sample
    rows: Sample
    quiet: np.ndarray
    guess: Note
    confidence: Note
    out: Scratch

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.base.predict(row, out)
        best = argmax(out)
        self.guess[row.line()], self.confidence[row.line()] = best, out[best]

    def observe(self, row: Row) -> None:
        self.base.observe(row)
        self.add_row(row, 1.0)

    def add_row(self, row: Row, w: float) -> None:
        self.confidences.add(self.confidence[row.line()], w)
        self.rows.add(row, 0.0, w)
        self.quiet[0] += 1

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.outcomes.add(self.guess[row.line()] == y, w)
        self.labeled_confidences.add(self.confidence[row.line()], w)
        self.labeled_rows.add(row, y, w)
        self.quiet[0] = 0

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.predict(row, self.out)
        self.add_row(row, w)
        self.base.learn_unlabeled(row, w)
