"""Correcting probabilities for a changed mix of classes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    SOURCE,
    TARGET,
    Base,
    Note,
    Row,
    Scratch,
    Sizes,
    Traits,
    Wrapper,
    check_choice,
    check_integer,
    layer,
)
from streamshift._parts.sample import MAX_WIDTH, Sample
from streamshift._parts.seeds import Draws
from streamshift.adapt._weighting.class_mix import ClassMix
from streamshift.tracking import LinearClassifier

_SOURCE_ROWS, _FEWEST_SOURCE_ROWS = 1000, 50


class LabelShift(Wrapper):
    """Corrects a classifier for a new mix of classes, which it estimates without labels.

    It assumes that each class still looks as it did. Where that is false, as in most streams
    that drift, it does harm. It leaves the answers alone until the predicted classes of the
    target differ clearly from those of the source.

    It calibrates on the latest 1,000 labeled source rows, and needs 50, so a trained model must
    learn some more through the wrapper. Rows with a label are source and the others target,
    unless `domain` says otherwise. Target labels train the model and count towards the mix.
    Predicting teaches nothing, so give it target rows with `learn_one(x)`.

    Parameters
    ----------
    model
        A classifier, ours or River's. It may have up to 1,024 features.
    method
        "em" averages the corrected probabilities. "bbse" inverts the confusion matrix, which
        gains more from a weak classifier, and is noisier.
    memory
        About how many target rows the estimate covers.
    seed
        Seeds the repeats of a weighted row, for a River model that takes no weights.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import adapt, tracking
    >>> random = np.random.default_rng(0)
    >>> before, after = random.random(2000) < 0.5, random.random(1000) < 0.9
    >>> model = adapt.LabelShift(tracking.LinearClassifier())
    >>> model.learn_many(random.normal(3 * before[:, None]), before)
    >>> model.learn_many(random.normal(3 * after[:, None]))
    >>> model.is_shifted, round(model.class_shares[True], 1)
    (True, 0.9)

    References
    ----------
    [^1]: Saerens, Latinne and Decaestecker, 2002. Adjusting the outputs of a classifier to new a
        priori probabilities.
    [^2]: Lipton, Wang and Smola, 2018. Detecting and correcting for label shift with black box
        predictors.

    """

    _traits = Traits(tasks=(base.Classifier,), width=MAX_WIDTH)

    def __init__(self, model: Any, method: str = "em", *, memory: int = 100, seed: int = 0) -> None:
        self.method = check_choice("method", method, ("em", "bbse"))
        self.memory = check_integer("memory", memory, 10)
        super().__init__(model, seed)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from ({"model": LinearClassifier(), "method": each} for each in ("em", "bbse"))

    def _build(self, sizes: Sizes) -> Shifted:
        return Shifted(
            self._base(),
            ClassMix.build(sizes.outputs, _SOURCE_ROWS, self.method == "bbse", self.memory),
            Sample.build(
                sizes, _SOURCE_ROWS, True, Draws.LABEL_SHIFT.random(self.seed), classifies=True
            ),
            Row.build(sizes.features),
            forecast=np.zeros((sizes.lines, sizes.outputs)),
            is_stale=np.zeros(1, np.int8),
            age=np.full(1, math.inf),
            answer=np.zeros(sizes.outputs),
        )

    @property
    def is_shifted(self) -> bool:
        """Whether the answers are being corrected at present."""
        return bool(self._state.mix.is_shifted[0])

    @property
    def class_shares(self) -> dict[Any, float]:
        """The estimated share of each class in the target. It is empty until there is one."""
        mix = self._state.mix
        shares = mix.mix.tolist() if mix.source_rows[0] else []
        return dict(zip(self._classes().labels, shares, strict=False))


@layer
class Shifted(NamedTuple):
    """Corrects its model's answers on target rows, and keeps source rows to calibrate on."""

    base: Base
    mix: ClassMix
    labeled: Sample
    row: Row
    forecast: Note
    is_stale: np.ndarray  # the model has learnt since the calibration
    age: np.ndarray  # and so many target rows have come
    answer: Scratch

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.base.predict(row, out)
        for k in range(len(out)):
            self.forecast[row.line(), k] = out[k]
        if self.mix.is_shifted[0] and row.domain() == TARGET:
            self.mix.reweigh(out)
            for k in range(len(out)):
                out[k] = self.mix.p[k]

    def observe(self, row: Row) -> None:
        if row.line() and row.domain() == TARGET:  # announced: its label may be long in coming
            self.add_target(row, math.nan, 1.0)
        self.base.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.is_stale[0] = True
        if row.domain() == TARGET:
            self.add_target(row, y, w)
            return
        position = self.labeled.add(row, y, w)
        for k in range(len(self.answer)):
            self.mix.forecasts[position, k] = self.forecast[row.line(), k]

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.base.learn_unlabeled(row, w)
        if row.domain() == TARGET:
            self.add_target(row, math.nan, w)

    def add_target(self, row: Row, y: float, w: float) -> None:
        if self.labeled.size() < _FEWEST_SOURCE_ROWS:
            return
        self.age[0] += 1
        if self.is_stale[0] and 2 * self.age[0] >= self.mix.source_rows[0]:
            for position in range(self.labeled.size()):
                self.labeled.recall(position, self.row, SOURCE)
                self.base.predict(self.row, self.mix.answers[position])
            self.mix.calibrate(self.labeled)
            self.is_stale[0], self.age[0] = False, 0
        self.base.predict(row, self.answer)
        self.mix.add(self.answer, y, w)
