"""Choosing how to adapt, with no target labels."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    SOURCE,
    TARGET,
    Base,
    Cells,
    Note,
    Row,
    Scratch,
    Sizes,
    Wrapper,
    clean_row,
    layer,
)
from streamshift._parts.numerics import bounded, normalize
from streamshift._parts.sample import DENSE_SLOTS, Domains, Sample
from streamshift._parts.seeds import Draws
from streamshift.adapt._review.corrections import LinearCorrection, Rescaling
from streamshift.adapt._review.review import fit_to_labels, review
from streamshift.tracking import LinearClassifier, LinearRegressor

FEWEST_ROWS = 30
"""The rows of each domain that a review needs."""

_ROWS, _GROWTH = 1000, 1.25
_FEWEST_LABELS, _NEW_SHARE, _MOST_NEW_LABELS = 5, 0.05, 500
_NOTHING, _REVIEW, _LABELS = range(3)


class AutoAdapt(Wrapper):
    """Works out what has changed between the domains, and undoes that or does nothing.

    It serves both tasks, and needs no target labels. Rows with a label are source and the others
    target, unless `domain` says otherwise. The model learns each label once, as it would alone.
    From samples of 1,000 rows, which it reviews whenever a domain has grown by a quarter, it may:

    - put features back in the source's units, if no choice of source rows looks like the target;
    - correct for a new mix of classes, if the features' means and the answers agree on one;
    - or else correct the model's errors where the target lies, if importance-weighted validation
      shows a gain.

    Target labels then correct whatever error is left. A few dozen are worth more than all the rest.

    Parameters
    ----------
    model
        A classifier or regressor, ours or River's. A trained one must learn some more source rows
        through the wrapper.
    seed
        Seeds the samples of rows.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import adapt, tracking
    >>> random = np.random.default_rng(0)
    >>> def patients(share_ill):
    ...     ill = random.random(500) < share_ill
    ...     return random.normal(37 + ill[:, None], 0.5, (500, 3)), ill
    >>> def method_for(target):
    ...     model = adapt.AutoAdapt(tracking.LinearClassifier())
    ...     model.learn_many(*patients(0.5))
    ...     model.learn_many(target)
    ...     return model.method
    >>> method_for(patients(0.5)[0]), method_for(patients(0.9)[0])
    ('none', 'label-shift')
    >>> method_for(32 + 1.8 * patients(0.5)[0])
    'scaling'

    References
    ----------
    [^1]: Sugiyama, Krauledat and Müller, 2007. Covariate shift adaptation by importance weighted
        cross validation.
    [^2]: Saerens, Latinne and Decaestecker, 2002. Adjusting the outputs of a classifier to new a
        priori probabilities.

    """

    def __init__(self, model: Any, *, seed: int = 0) -> None:
        super().__init__(model, seed)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from ({"model": LinearClassifier()}, {"model": LinearRegressor()})

    def _build(self, sizes: Sizes) -> AutoAdapted:
        classifies, outputs = isinstance(self.model, base.Classifier), sizes.outputs

        def sample(draws: Draws, is_window: bool = False) -> Sample:
            random = draws.random(self.seed)
            return Sample.build(sizes, _ROWS, is_window, random, classifies, DENSE_SLOTS)

        return AutoAdapted(
            self._base(),
            classifies,
            Domains(sample(Draws.TARGET_INPUTS), sample(Draws.SOURCE_INPUTS)),
            sample(Draws.TARGET_REPLAY, is_window=True),
            Rescaling.build(sizes.features),
            log_factors=np.zeros(outputs),
            weighting=LinearCorrection.build(sizes, classifies),
            by_labels=LinearCorrection.build(sizes, classifies),
            overlap=np.ones(1),
            answers=np.zeros((2, _ROWS, outputs)),
            forecasts=np.zeros((2, _ROWS, outputs)),
            due=np.zeros(3),
            task=np.zeros(1, np.int8),
            is_announcing=np.zeros(1, np.int8),
            answer=np.zeros((sizes.lines, outputs)),
            row=Row.build(sizes.features),
            mapped=Row.build(sizes.features, sizes.texts),
            out=np.zeros(outputs),
        )

    @property
    def method(self) -> str:
        """What it does at present, such as "none" or "scaling + labels"."""
        state = self._state
        in_use = {
            "scaling": state.rescaling.is_on[0],
            "label-shift": state.log_factors.any(),
            "weighting": state.weighting.is_on[0],
            "labels": state.by_labels.is_on[0],
        }
        return " + ".join(name for name in in_use if in_use[name]) or "none"

    @property
    def overlap(self) -> float:
        """The probability mass that the domains have in common. It is 1 until each has 30 rows."""
        return float(self._state.overlap[0])

    @property
    def rescaled(self) -> list[Hashable]:
        """The features that it puts back in the source's units, or at the source's mean."""
        names = self._space.features.names()
        return [names[slot] for slot in np.flatnonzero(self._state.rescaling._changed())]

    def _check(self) -> None:
        state = self._state
        task, state.task[0] = state.task[0], _NOTHING
        if task == _REVIEW:
            if review(state):  # the stored answers are of rows in other units
                state.labeled.added[0] = state.by_labels.is_on[0] = state.due[TARGET] = 0
            state.due[_LABELS] = 0
        elif task == _LABELS:
            fit_to_labels(state)

    def _typical_rows(self) -> Iterator[Cells]:
        """Give stored target rows, since those that the model knows may be in other units."""
        state = self._state
        if not state.rescaling.is_on[0]:
            yield from super()._typical_rows()
            return
        for position in range(state.samples.target.size()):
            state.samples.target.recall(position, state.row, TARGET)
            yield clean_row(self._space.spell(state.row))


@layer
class AutoAdapted(NamedTuple):
    """Corrects target rows and their answers, and now and then asks its shell for a review."""

    base: Base
    classifies: bool
    samples: Domains
    labeled: Sample  # the latest target rows with a label
    rescaling: Rescaling
    log_factors: np.ndarray
    weighting: LinearCorrection
    by_labels: LinearCorrection
    overlap: np.ndarray
    answers: np.ndarray  # the model's on `samples`, at the last review
    forecasts: np.ndarray  # its answers on `labeled` before it learnt them, and those corrected
    due: np.ndarray  # the rows of each domain that call for a review, and the labels for a fit
    task: np.ndarray
    is_announcing: np.ndarray  # the last event was a row whose label is on its way
    answer: Note
    row: Row
    mapped: Row
    out: Scratch

    def is_rescaled(self, row: Row) -> bool:
        """Tell whether the model must see `mapped`, and if so write it."""
        if not self.rescaling.is_on[0] or row.domain() != TARGET:
            return False
        self.rescaling.transform(row, self.mapped)
        return True

    def correct(self, row: Row, out: np.ndarray) -> None:
        """Make the corrections that need no target labels."""
        is_shifted = False
        for k in range(len(out)):
            is_shifted |= self.log_factors[k] != 0
            out[k] *= math.exp(self.log_factors[k])
        if is_shifted:
            normalize(out)
        self.weighting.apply(row, out)

    def predict(self, row: Row, out: np.ndarray) -> None:
        seen = self.mapped if self.is_rescaled(row) else row
        self.base.predict(seen, out)
        for k in range(len(out)):
            self.answer[row.line(), k] = out[k]
        if self.samples.target.added[0] and row.domain() == TARGET:
            self.correct(seen, out)
            self.by_labels.apply(row, out)

    def observe(self, row: Row) -> None:
        self.base.observe(self.mapped if self.is_rescaled(row) else row)
        if row.domain() == TARGET:
            self.samples.target.add(row, 0.0, 1.0)
        if self.is_announcing[0] and row.line():  # a survey overwrites line 0 of the notes
            self.prepare_task()
        self.is_announcing[0] = True

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(self.mapped if self.is_rescaled(row) else row, y, w)
        if row.domain() == TARGET:
            position = self.labeled.add(row, y, w)
            for k in range(len(self.out)):
                self.forecasts[0, position, k] = bounded(self.answer[row.line(), k])
        else:
            self.samples.source.add(row, y, w)
        self.is_announcing[0] = False
        self.prepare_task()

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.base.learn_unlabeled(self.mapped if self.is_rescaled(row) else row, w)
        if row.domain() == TARGET:
            self.samples.target.add(row, 0.0, 1.0)
        self.prepare_task()

    def alerts(self) -> bool:
        return self.task[0] != _NOTHING

    def prepare_task(self) -> None:
        source, target = self.samples.source.added[0], self.samples.target.added[0]
        labels = self.labeled.added[0]
        has_grown = source >= self.due[SOURCE] or target >= self.due[TARGET]
        if has_grown and min(source, target) >= FEWEST_ROWS:
            self.due[SOURCE], self.due[TARGET] = _GROWTH * source, _GROWTH * target
            self.survey()
            self.task[0] = _REVIEW
        elif labels >= max(self.due[_LABELS], _FEWEST_LABELS) and self.task[0] == _NOTHING:
            self.due[_LABELS] = labels + min(_NEW_SHARE * labels, _MOST_NEW_LABELS)
            self.correct_forecasts()
            self.task[0] = _LABELS

    def survey(self) -> None:
        for domain in range(2):
            for position in range(self.samples[domain].size()):
                self.samples[domain].recall(position, self.row, domain)
                seen = self.mapped if self.is_rescaled(self.row) else self.row
                self.base.predict(seen, self.answers[domain, position])

    def correct_forecasts(self) -> None:
        for position in range(self.labeled.size()):
            self.labeled.recall(position, self.row, TARGET)
            for k in range(len(self.out)):
                self.forecasts[1, position, k] = self.forecasts[0, position, k]
            seen = self.mapped if self.is_rescaled(self.row) else self.row
            self.correct(seen, self.forecasts[1, position])
