"""Starts at an old model's answers, and leaves them as far as labels show a gain."""

from __future__ import annotations

import math
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    Base,
    Classes,
    Features,
    Fixed,
    Note,
    Row,
    Scratch,
    Sizes,
    Wrapper,
    class_probabilities,
    clean_class,
    kernel,
    layer,
    show,
    state,
)
from streamshift._parts.numerics import bounded, softmax
from streamshift.compat.frozen import Frozen, is_predictor
from streamshift.tracking import LinearClassifier, LinearRegressor
from streamshift.tracking.blend import Blend
from streamshift.tracking.mixer import MAX_ROW_WEIGHT

_LEAST = 1e-9  # probability
_OFFSET_STEP, _OFFSET_FADE = 0.3, 0.999
_PATIENCE = 200  # labels without the baseline, before a warning
_ABSENT, _REST = -1, -2


class OnlineCorrection(Wrapper):
    """Answers as an old model does, and moves toward a learner as far as labels show a gain.

    Two weights say how far. One adds an offset to the old answers, which mends a changed level.
    The other moves from there to the answers of `model`, in log odds or in the target's units.
    Both start at 0. A row that lacks the old answer gets that of `model`.

    Parameters
    ----------
    model
        The classifier or regressor that learns, ours or River's.
    baseline
        The name of the feature that holds the old model's probability or number. `model` sees that
        feature too. Several classes take a dict from each class to its feature, where one class
        may have None, for the rest. A fitted model of River, scikit-learn or LightGBM also serves.
        It learns nothing, and makes the stack run in the interpreter.
    positive
        The class whose probability a lone feature holds. If it is not True, the other class is
        unknown until its first label. `{"fraud": "old_score", "fine": None}` names both.
    seed
        Seeds the repeats that stand for a weight, for a River model that takes none.

    Examples
    --------
    >>> from streamshift import adapt, tracking
    >>> model = adapt.OnlineCorrection(tracking.LinearRegressor(), baseline="old_fare")
    >>> model.predict_one({"km": 10, "old_fare": 23.0})
    23.0
    >>> for trip in range(2000):  # fares have risen by half
    ...     km = 1 + trip % 20
    ...     model.learn_one({"km": km, "old_fare": 3 + 2 * km}, 4.5 + 3 * km)
    >>> round(model.predict_one({"km": 20, "old_fare": 43.0}), -1), round(model.departure, 1)
    (60.0, 1.0)

    References
    ----------
    [^1]: Herbster and Warmuth, 1998. Tracking the best expert.

    """

    def __init__(self, model: Any, baseline: Any, *, positive: Any = True, seed: int = 0) -> None:
        self.baseline = dict(baseline) if isinstance(baseline, Mapping) else baseline
        self.positive = clean_class(positive)
        classifies = isinstance(model, base.Classifier)
        self._fitted = _as_model(baseline, classifies)
        self._names = {} if self._fitted else _names_of(baseline, self.positive, classifies)
        features = [name for name in self._names.values() if name is not None]
        self._probability_features = features if classifies else ()
        super().__init__(model, seed)
        self._has_warned = False
        if not self._is_being_restored:
            classes = list(self._names) if classifies else []
            self._check_label_count(self._space.targets.newcomers(classes))
            self._space.expect(features, classes)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier(), "baseline": "word 1"}
        yield {"model": LinearRegressor(), "baseline": "b"}

    def _get_params(self) -> dict[str, Any]:
        """Have River's `clone` copy a fitted baseline as it is, and not make it anew."""
        return super()._get_params() | {"baseline": self.baseline}

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        """Give the corrected answer. It is None for a class that has had no label yet."""
        if len(self._space.targets.labels) != 1:
            return super().predict_one(x, **kwargs)
        chances = self.predict_proba_one(x, **kwargs)
        best = max(chances, key=chances.get)
        return best if chances[best] > 0.5 or len(chances) > 1 else None

    @property
    def departure(self) -> float:
        """How far the answers have moved toward those of `model`, from 0 to 1."""
        blend = self._state.corrector.toward_model
        return float(blend.weights @ blend.steps)

    @property
    def _multiclass(self) -> bool:
        return bool(self._fitted) or isinstance(self.baseline, dict)

    def _build(self, sizes: Sizes) -> Corrected:
        old: Any = BaselineFeatures(np.full(sizes.outputs, _ABSENT))
        if self._fitted:
            old = BaselineModel(self._fitted, self._space)
        classifies = isinstance(self._space.targets, Classes)
        return Corrected(self._base(), old, Corrector.build(sizes, classifies))

    def _look_up(self, state: Corrected) -> None:
        if self._fitted:
            return
        slots, find = state.baseline.slots, self._space.features.find
        for output, label in enumerate(self._space.targets.labels or self._names):
            if label in self._names and (name := self._names[label]) is not None:
                slots[output] = find(name, None)
            else:
                slots[output] = _REST if label in self._names or not self._multiclass else _ABSENT

    def _check_new_classes(self, labels: Sequence[Hashable]) -> None:
        self._check_label_count(labels)

    def _check_label_count(self, new: Sequence[Hashable]) -> None:
        labels = [*self._space.targets.labels, *new]
        if len(labels) > 2 and not self._multiclass:
            raise ValueError(
                f"The baseline {show(self.baseline)} is the probability of {show(self.positive)}, "
                f"one of two classes, but there are {show(labels)}. Name its class in positive=, "
                "or give a dict from each class to its feature."
            )

    def _check(self) -> None:
        if self._state.corrector.counts[0] == -_PATIENCE and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"None of the first {_PATIENCE} labeled rows had a number under the baseline "
                f"{show(self.baseline)}, so the answers are those of the new model alone.",
                stacklevel=2,
            )


def _as_model(baseline: Any, classifies: bool) -> Any:
    """Give a fitted model as River's, and None for the names of features."""
    if isinstance(baseline, Mapping | str | int | np.integer):
        return None
    is_foreign = not isinstance(baseline, base.Estimator) and is_predictor(baseline)
    model = Frozen(baseline) if is_foreign else baseline
    if not isinstance(model, base.Classifier if classifies else base.Regressor):
        raise TypeError(
            "baseline must be the name of a feature, a dict from classes to such names, or a "
            f"fitted {'classifier' if classifies else 'regressor'}, not {show(baseline)}."
        )
    return model


def _names_of(baseline: Any, positive: Hashable, classifies: bool) -> dict[Hashable, Hashable]:
    """Give the feature of each class, or None for the class that has the rest."""
    if not isinstance(baseline, Mapping):
        if classifies and positive is None:
            raise ValueError("positive must be the class whose probability the baseline is.")
        return {positive: baseline}
    names = {clean_class(label): name for label, name in baseline.items()}
    if not classifies or len(names) < 2 or None in names or [*names.values()].count(None) > 1:
        raise ValueError(
            "A dict as the baseline is for a classifier. It maps two or more classes to features, "
            f"and at most one of them to None. This one is {show(baseline)}."
        )
    return names


@state
class BaselineFeatures(NamedTuple):
    """Reads the old answers from the row."""

    slots: Fixed  # by output

    def read(self, row: Row, out: np.ndarray) -> bool:
        """Write them, and tell whether the row has any."""
        found, total = False, 0.0
        for output in range(len(out)):
            out[output], slot = 0.0, self.slots[output]
            for run in row.runs():
                if row.bounds[run, 0] <= slot < row.bounds[run, 1]:
                    out[output], found = row.values[slot], True
            total += out[output]
        for output in range(len(out)):
            if self.slots[output] == _REST:
                out[output] = max(1 - total, 0.0)
        return found


class BaselineModel(NamedTuple):
    """Asks a fitted model for them."""

    model: Any
    space: Any

    def read(self, row: Row, out: np.ndarray) -> bool:
        targets, x = self.space.targets, self.space.spell(row)
        if not isinstance(targets, Classes):
            out[0] = math.nan if (answer := self.model.predict_one(x)) is None else answer
            return math.isfinite(out[0])
        out[:] = 0.0
        for name, probability in class_probabilities(self.model, x).items():
            if (label := clean_class(name)) in targets.codes:
                out[int(targets.codes[label])] = probability
            elif label is not None:
                self.space.strangers.append(label)
        return bool(out.sum() > 0)


@state
class Corrector(NamedTuple):
    """Blends the old scores with themselves plus an offset, and that with the new model's."""

    classifies: bool
    toward_offset: Blend
    toward_model: Blend
    offsets: np.ndarray
    squares: np.ndarray  # of the offsets' gradients, fading
    counts: np.ndarray  # 1 once a label has had a baseline; till then, minus the labels
    has_old: Note
    old: Note
    new: Note
    shifts: Note  # the offsets then. Today's would have seen the labels just before the row
    shift_step: Note
    scores: Scratch  # old, shifted, their blend, and new

    @classmethod
    def build(cls, sizes: Sizes, classifies: bool) -> Corrector:
        blends = Blend.build(classifies, True), Blend.build(classifies, True)
        learnt = np.zeros(sizes.outputs), np.zeros(sizes.outputs), np.zeros(1, np.int64)
        old, new, shifts = (np.zeros((sizes.lines, sizes.outputs)) for _ in range(3))
        notes = np.zeros(sizes.lines, bool), old, new, shifts, np.zeros(sizes.lines)
        return cls(classifies, *blends, *learnt, *notes, np.zeros((4, sizes.outputs)))

    @kernel
    def score(self, line: int) -> None:
        old, shifted, leveled, new = self.scores[0], self.scores[1], self.scores[2], self.scores[3]
        for k in range(len(old)):
            old[k], new[k] = self.old[line, k], self.new[line, k]
            if self.classifies:
                old[k], new[k] = math.log(max(old[k], _LEAST)), math.log(max(new[k], _LEAST))
            shifted[k] = old[k] + self.shifts[line, k]
            leveled[k] = old[k] + self.shift_step[line] * self.shifts[line, k]

    @kernel
    def correct(self, line: int, out: np.ndarray) -> None:
        """Note the new model's answer, and put the blend in its place."""
        for k in range(len(out)):
            self.new[line, k], self.shifts[line, k] = out[k], self.offsets[k]
        self.shift_step[line] = self.toward_offset.step()
        if not self.has_old[line]:
            return
        if self.classifies and len(out) == 1:  # the other class has no name yet
            out[0] = self.old[line, 0]
            return
        self.score(line)
        self.toward_model.mix(self.scores[2], self.scores[3], out)
        if self.classifies:
            softmax(out)

    @kernel
    def learn(self, line: int, y: float, w: float) -> None:
        self.counts[0] = 1 if self.has_old[line] or self.counts[0] > 0 else self.counts[0] - 1
        if not self.has_old[line]:
            return
        self.score(line)
        shifted = self.scores[1]
        self.toward_model.learn(self.scores[2], self.scores[3], y, w)
        self.toward_offset.learn(self.scores[0], shifted, y, w)
        for k in range(len(shifted)):  # a step from the offsets then would overshoot
            shifted[k] = self.scores[0, k] + self.offsets[k]
        if self.classifies:
            softmax(shifted)
            for k in range(len(shifted)):
                self.step(k, (k == y) - shifted[k], 1.0, w)
        else:
            self.step(0, np.sign(y - shifted[0]), self.toward_offset.errors[1], w)

    def step(self, k: int, slope: float, unit: float, w: float) -> None:
        """Take an AdaGrad step on one offset."""
        gain = slope * min(w, MAX_ROW_WEIGHT)
        self.squares[k] = _OFFSET_FADE * self.squares[k] + gain * gain
        step = _OFFSET_STEP * unit * gain / math.sqrt(1 + self.squares[k])
        self.offsets[k] = bounded(self.offsets[k] + step)


@layer
class Corrected(NamedTuple):
    """Asks both models, and lets each label judge what they said when its row came."""

    base: Base
    baseline: Any
    corrector: Corrector

    def predict(self, row: Row, out: np.ndarray) -> None:
        line = row.line()
        self.base.predict(row, out)
        self.corrector.has_old[line] = self.baseline.read(row, self.corrector.old[line])
        self.corrector.correct(line, out)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.corrector.learn(row.line(), y, w)

    def alerts(self) -> bool:
        return self.corrector.counts[0] == -_PATIENCE
