"""Reusing a trained classifier where the features or the classes are others."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    TARGET,
    Base,
    Row,
    Scratch,
    Sizes,
    Traits,
    Wrapper,
    check_integer,
    is_ours,
    kernel,
    layer,
    state,
    within,
)
from streamshift._parts.algebra import add_scaled, dot
from streamshift._parts.numerics import clear, clip, normalize
from streamshift._parts.sample import MAX_WIDTH, Sample, width_of
from streamshift._parts.seeds import Draws
from streamshift._parts.tables import FARTHEST, Spread, are_flags
from streamshift.adapt._alignment.matching import class_profiles, match_features
from streamshift.adapt._review.ridge import product
from streamshift.tracking import LinearClassifier

_FEWEST_LABELS, _NEW_SHARE, _EAGER_LABELS = 5, 0.1, 50
_MANY_FEATURES, _ALIKE = 30, 4.0
_RIDGE, _LEAST_PROBABILITY = 0.1, 1e-3


class Transfer(Wrapper):
    """Reuses a trained classifier where the features, the classes or both differ.

    It leaves the model as it is, and learns two maps from a few labels. The first makes each
    number that the model expects from the new features that vary with the class as that one did.
    Features of the same name pass straight through, unless the labels show that the names mislead.
    The second is a kernel ridge regression from the model's answer, and the row, to the new
    classes.

    Parameters
    ----------
    model
        A trained classifier. A River model gets only the second map. Either side may have up to
        1,024 features.
    window
        How many of the latest labels to use, at most 2,000. The maps are fitted again for each of
        the first 50, and then whenever a tenth of them are new.

    Examples
    --------
    >>> from streamshift import adapt, tracking
    >>> old = tracking.LinearClassifier()
    >>> for parcel in range(500):
    ...     old.learn_one({"kg": parcel % 20}, "heavy" if parcel % 20 > 9 else "light")
    >>> model = adapt.Transfer(old)
    >>> for pounds in 2, 40, 8, 33, 15, 28:
    ...     model.learn_one({"pounds": pounds}, "van" if pounds > 21 else "bike")
    >>> model.predict_one({"pounds": 5}), model.predict_one({"pounds": 36})
    ('bike', 'van')

    References
    ----------
    [^1]: Cornuéjols, Murena and Olivier, 2020. Transfer learning by learning projections from
        target to source.

    """

    _traits = Traits(tasks=(base.Classifier,), trains_base=False, width=MAX_WIDTH)

    def __init__(self, model: Any, *, window: int = 300) -> None:
        self.window = check_integer("window", window, _FEWEST_LABELS, 2000)
        super().__init__(model)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier(), "window": 20}

    def _build(self, sizes: Sizes) -> Transferred:
        model, rows, width, outputs = self._base(), self.window, width_of(sizes), sizes.outputs
        expected = model.row if is_ours(self.model) else Row.build(0)
        inputs = min(len(expected.values), MAX_WIDTH)
        return Transferred(
            model,
            Sample.build(sizes, rows, True, Draws.SOURCE_FREE.random(self.seed), True),
            InputMap(
                np.zeros(width),
                np.zeros(width),
                np.zeros(width),
                np.zeros((inputs, width)),
                np.full(inputs, math.nan),
                np.ones(1, np.int8),
                expected,
            ),
            OutputMap(
                np.zeros(1, np.int64),
                np.zeros((rows, width)),
                *(np.zeros((rows, outputs)) for _ in range(2)),
                *(np.zeros(outputs) for _ in range(2)),
            ),
            Row.build(sizes.features),
            due=np.full(1, float(_FEWEST_LABELS)),
        )

    def _check(self) -> None:
        state = self._state
        labeled, inputs = state.labeled, state.inputs
        count, width, added = labeled.size(), labeled.used[0], labeled.added[0]
        if not state.alerts():
            return
        state.due[0] = added + (_NEW_SHARE * count if added >= _EAGER_LABELS else 1)
        rows, labels = labeled.values[:count, :width], labeled.labels[:count].astype(np.int64)
        points = inputs._measure(rows)
        if is_ours(self.model) and self.model.classes:
            self._fit_inputs(points, labels)
        state.outputs.used[0], rows_seen = 0, []
        for position in range(count):
            labeled.recall(position, state.row, TARGET)
            rows_seen.append(self._space.spell(state.row))
        answers = [self._outputs(x).copy() for x in rows_seen]
        # A River model may have named more classes on the way, and the state has then grown.
        padded = np.array([np.pad(each, (0, len(answers[-1]) - len(each))) for each in answers])
        is_known = bool(padded[:, labels].any(axis=0).all())
        self._state.outputs._fit(points, padded, labels, labeled.weights[:count], is_known)

    def _fit_inputs(self, points: np.ndarray, labels: np.ndarray) -> None:
        """A class that the model lacks borrows the looks of one that it has."""
        inputs, theirs = self._state.inputs, self.model.classes
        slots, profiles, deviations = class_profiles(self.model, len(inputs.offsets))
        ours = self._space.targets.labels
        stand_ins = [
            theirs.index(c) if c in theirs else k % len(theirs) for k, c in enumerate(ours)
        ]
        goals = profiles[np.array(stand_ins)[labels]]
        weights, likeness = match_features(points, labels, goals)
        keys = self.model._space.features.keys
        namesakes = np.array([self._space.features.find(*keys[slot]) for slot in slots], np.int64)
        shared = np.flatnonzero((namesakes >= 0) & (namesakes < points.shape[1]))
        inputs.keeps_names[0] = (
            not len(shared)
            or any(ours[label] not in theirs for label in labels)
            or likeness[shared, namesakes[shared]].mean() >= likeness[shared].max(axis=1).mean() / 2
        )
        spreads = product(points, weights.T).std(axis=0)
        gains = deviations / np.where(spreads > 1e-9, spreads, np.inf)
        inputs.offsets[:], inputs.weights[:] = math.nan, 0
        inputs.weights[slots, : points.shape[1]] = gains[:, None] * weights
        inputs.offsets[slots] = goals.mean(axis=0)
        if inputs.keeps_names[0]:  # what is missing from a row stays so
            inputs.offsets[slots[shared]] = math.nan


@state
class InputMap(NamedTuple):
    """Makes the numbers that the model expects, as linear functions of the row's z-scores."""

    centers: np.ndarray
    inverses: np.ndarray
    point: Scratch
    weights: np.ndarray  # by the model's slot and ours
    offsets: np.ndarray  # NaN for a number that it does not make
    keeps_names: np.ndarray
    expected: Row  # the model's next row

    @kernel
    def apply(self, row: Row) -> None:
        """Make a row the point, and put the numbers in the model's row."""
        clear(self.point)
        for run in row.runs():
            for slot in row.slots(run):
                if slot < len(self.point):
                    z = (row.values[slot] - self.centers[slot]) * self.inverses[slot]
                    self.point[slot] = clip(z, -FARTHEST, FARTHEST)
        for slot in range(len(self.offsets)):
            if not math.isnan(self.offsets[slot]):
                value = self.offsets[slot] + dot(self.weights[slot], self.point, len(self.point))
                self.expected.put(slot, clip(value, -1e100, 1e100))

    def _measure(self, rows: np.ndarray) -> np.ndarray:
        """Take units from some rows, and give them as points whose mean square length is 1.

        Many features of like spread, such as pixels, are taken to share a unit. Few rows would
        blow up those that happen to vary little.
        """
        spread, is_flag, width = Spread.of(rows), are_flags(rows), rows.shape[1]
        centers, deviations = np.where(is_flag, 0, spread.mean), spread.deviation
        if len(varying := deviations[spread.inverse > 0]) >= _MANY_FEATURES:
            usual, wide = np.quantile(varying, [0.5, 0.9])
            deviations = np.maximum(deviations, wide * (wide < _ALIKE * usual))
        inverses = np.where(is_flag, 1, 1 / np.where(deviations > 1e-150, deviations, np.inf))
        points = np.nan_to_num(np.clip((rows - centers) * inverses, -FARTHEST, FARTHEST))
        unit = 1 / math.sqrt(max((points**2).sum(axis=1).mean(), 1.0))
        self.centers[:width], self.inverses[:width] = centers, unit * inverses
        return np.nan_to_num(np.clip((rows - centers) * unit * inverses, -FARTHEST, FARTHEST))


@state
class OutputMap(NamedTuple):
    """Kernel ridge regression from the model's answer and the row to what that answer lacks."""

    used: np.ndarray
    points: np.ndarray
    answers: np.ndarray
    factors: np.ndarray
    kept: np.ndarray  # of the model's own probability of each class
    answer: Scratch

    def covariance(self, point: np.ndarray, answer: np.ndarray, i: int) -> float:
        square = 0.0
        for slot in range(len(point)):
            square += (point[slot] - self.points[i, slot]) ** 2
        return 1 + 2 * math.exp(-square / 2) + 0.3 * dot(answer, self.answers[i], len(answer))

    @kernel
    def apply(self, point: np.ndarray, out: np.ndarray) -> None:
        """Turn the model's answer into the probabilities of the new classes."""
        for k in range(len(out)):
            self.answer[k], out[k] = out[k], self.kept[k] * out[k]
        for i in range(self.used[0]):
            add_scaled(out, self.covariance(point, self.answer, i), self.factors[i], len(out))
        for k in range(len(out)):
            out[k] = max(out[k], _LEAST_PROBABILITY)
        normalize(out)

    def _fit(
        self, points: np.ndarray, answers: np.ndarray, labels: np.ndarray, w: np.ndarray, own: bool
    ) -> None:
        """With `own`, the classes are the model's, and its answer is the point to start from."""
        count, lengths = len(points), (points**2).sum(axis=1)
        squares = lengths[:, None] + lengths - 2 * product(points, points.T)
        gram = 1 + 2 * np.exp(-np.maximum(squares, 0) / 2) + 0.3 * product(answers, answers.T)
        gram += np.diag(_RIDGE / np.maximum(w / w.mean(), 1e-9))
        errors = (labels[:, None] == np.arange(answers.shape[1])) - own * answers
        self.points[:], self.answers[:count], self.kept[:] = 0, answers, own
        self.points[:count, : points.shape[1]] = points
        self.factors[:count], self.used[0] = np.linalg.solve(gram, errors), count

    def _is_sound(self) -> bool:
        return within(self.used, 0, len(self.points) + 1)


@layer
class Transferred(NamedTuple):
    """A frozen model between two maps, which its shell fits to the labeled rows."""

    model: Base
    labeled: Sample
    inputs: InputMap
    outputs: OutputMap
    row: Row
    due: np.ndarray  # the labels that call for a fit

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.inputs.apply(row)
        if self.inputs.keeps_names[0]:
            self.model.predict(row, out)
        else:
            self.row.seal()
            self.row.stamp_replayed(TARGET)
            self.model.predict(self.row, out)
        if self.outputs.used[0]:
            self.outputs.apply(self.inputs.point, out)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.labeled.add(row, y, w)

    def alerts(self) -> bool:
        return self.labeled.added[0] >= self.due[0]
