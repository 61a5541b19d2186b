"""Correcting a model that cannot be retrained."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    Base,
    Note,
    Row,
    Scratch,
    Sizes,
    Traits,
    Wrapper,
    check_integer,
    kernel,
    layer,
    state,
    within,
)
from streamshift._parts.algebra import add_scaled, dot, eigen, product, transposed
from streamshift._parts.numerics import clip, normalize
from streamshift._parts.sample import MAX_WIDTH, Sample, width_of
from streamshift._parts.seeds import Draws
from streamshift.adapt import migrations
from streamshift.adapt._rows.coordinates import Coordinates
from streamshift.tracking import LinearClassifier

_FEWEST_LABELS = 5
_STALE_SHARE = 0.05
_RIDGES = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)
_LEAST_PROBABILITY = 1e-3


class SourceFree(Wrapper):
    """Leaves a trained model as it is, and learns its errors from a few labels. For both tasks.

    It needs no source rows. Every label that it gets, whatever its `domain`, trains a kernel
    ridge regression from the features and the model's answer to the model's error. Leaving each
    label out in turn chooses the ridge, or no correction at all if none helps.

    Parameters
    ----------
    model
        A trained classifier or regressor, ours or River's. It may have up to 1,024 features.
    window
        How many of the latest labels to use, at most 2,000. The correction is fitted again
        whenever a twentieth of them are new, at a cost that is the cube of their number.

    Examples
    --------
    >>> from streamshift import adapt, tracking
    >>> old = tracking.LinearRegressor()
    >>> for trip in range(2000):
    ...     old.learn_one({"km": trip % 17}, 2 * (trip % 17))
    >>> model = adapt.SourceFree(old)
    >>> for km in range(0, 17, 2):
    ...     model.learn_one({"km": km}, 2 * km + 5)
    >>> round(old.predict_one({"km": 9})), round(model.predict_one({"km": 9}))
    (18, 23)

    """

    _traits = Traits(trains_base=False, width=MAX_WIDTH)
    _upgrades = migrations.SOURCE_FREE

    def __init__(self, model: Any, *, window: int = 300) -> None:
        self.window = check_integer("window", window, _FEWEST_LABELS, 2000)
        super().__init__(model)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier(), "window": 40}

    def _build(self, sizes: Sizes) -> ResidualCorrected:
        classifies = isinstance(self.model, base.Classifier)
        rows, outputs = self.window, sizes.outputs
        correction = KernelRidge(
            classifies,
            Sample.build(sizes, rows, True, Draws.SOURCE_FREE.random(self.seed), classifies),
            Coordinates.build(sizes, limit=6.0),
            answers=np.zeros((rows, outputs)),
            age=np.zeros(1),
            used=np.zeros(1, np.int64),
            points=np.zeros((rows, width_of(sizes))),
            probabilities=np.zeros((rows, outputs)),
            factors=np.zeros((rows, outputs)),
            p=np.zeros(outputs),
        )
        return ResidualCorrected(self._base(), correction, np.zeros((sizes.lines, outputs)))


@state
class KernelRidge(NamedTuple):
    """Kernel ridge regression from the latest labeled rows to a model's errors on them."""

    classifies: bool
    labeled: Sample
    coordinates: Coordinates
    answers: np.ndarray  # the model's, by position
    age: np.ndarray
    used: np.ndarray  # the rows of the last fit, to which the next three belong
    points: np.ndarray
    probabilities: np.ndarray  # a classifier's answers, so that its confusions can be learnt
    factors: np.ndarray
    p: Scratch

    def covariance(self, point: np.ndarray, p: np.ndarray, i: int, features: int) -> float:
        """Give how alike the errors at a point and at a fitted row are expected to be."""
        linear = dot(point, self.points[i], self.coordinates.used[0]) / features
        near = self.coordinates.similarity(point, self.points[i], math.sqrt(features))
        return 1 + linear + near + dot(p, self.probabilities[i], len(p))

    @kernel
    def apply(self, row: Row, out: np.ndarray) -> None:
        """Add the predicted error, the sum of k(row, i) * factors[i], to the model's answer."""
        if not self.used[0]:
            return
        self.coordinates.read(row)
        features = self.coordinates.dimensions()
        for k in range(len(out)):
            self.p[k] = out[k] * self.classifies
        for i in range(self.used[0]):
            covariance = self.covariance(self.coordinates.point, self.p, i, features)
            add_scaled(out, covariance, self.factors[i], len(out))
        if self.classifies:
            for k in range(len(out)):
                out[k] = max(out[k], _LEAST_PROBABILITY)
            normalize(out)

    @kernel
    def add(self, row: Row, answer: np.ndarray, y: float, w: float) -> None:
        """Store a row with the model's answer, and refit once a twentieth of them are new."""
        position = self.labeled.add(row, y, w)
        for k in range(len(answer)):
            self.answers[position, k] = clip(answer[k], -1e100, 1e100)
        self.age[0] += 1
        rows = self.labeled.size()
        if rows >= _FEWEST_LABELS and self.age[0] >= _STALE_SHARE * rows:
            self.age[0] = 0
            _refit(self)

    def _is_sound(self) -> bool:
        return within(self.used, 0, len(self.points) + 1)


@kernel
def _refit(correction: KernelRidge) -> None:
    """Solve (K + ridge) factors = errors, with each row scaled by the root of its weight."""
    labeled, coordinates = correction.labeled, correction.coordinates
    rows, outputs = labeled.size(), len(correction.p)
    coordinates.measure(labeled, labeled)
    features, mean_weight = coordinates.dimensions(), labeled.weights[:rows].sum() / rows
    gram, errors, roots = np.empty((rows, rows)), np.empty((rows, outputs)), np.empty(rows)
    for i in range(rows):
        point, p, y = correction.points[i], correction.probabilities[i], labeled.labels[i]
        coordinates.recall(labeled, i, point)
        roots[i] = math.sqrt(labeled.weights[i] / mean_weight)
        for k in range(outputs):
            answer = correction.answers[i, k]
            p[k] = answer * correction.classifies
            errors[i, k] = roots[i] * ((1.0 * (k == y) if correction.classifies else y) - answer)
        for j in range(i + 1):
            covariance = correction.covariance(point, p, j, features)
            gram[i, j] = gram[j, i] = roots[i] * roots[j] * covariance
    factors = _best_ridge_fit(gram, errors)
    correction.used[0] = len(factors)
    for i in range(len(factors)):
        for k in range(outputs):
            correction.factors[i, k] = roots[i] * factors[i, k]


@kernel
def _best_ridge_fit(gram: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Give the dual weights with the least leave-one-out loss, or none if zeros do as well."""
    rows, outputs = errors.shape
    values, vectors = eigen(gram)
    columns, rotated = transposed(vectors), product(vectors, errors)
    best, least = np.empty((0, outputs)), 0.0
    for i in range(rows):
        least += dot(errors[i], errors[i], outputs)
    for ridge in _RIDGES:
        shrunk, loss = rotated.copy(), 0.0
        for j in range(rows):
            for k in range(outputs):
                shrunk[j, k] /= values[j] + ridge
        factors = product(columns, shrunk)
        for i in range(rows):
            precision = 0.0
            for j in range(rows):
                precision += columns[i, j] ** 2 / (values[j] + ridge)
            loss += dot(factors[i], factors[i], outputs) / precision**2
        if loss < least:
            best, least = factors, loss
    return best


@layer
class ResidualCorrected(NamedTuple):
    """A frozen model, with its predicted error added to its answers."""

    model: Base
    correction: KernelRidge
    answers: Note

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.model.predict(row, out)
        for k in range(len(out)):
            self.answers[row.line(), k] = out[k]
        self.correction.apply(row, out)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.correction.add(row, self.answers[row.line()], y, w)
