"""Flags as many rows as can be looked into."""

from __future__ import annotations

import math
import warnings
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    Base,
    Features,
    Fixed,
    Note,
    Row,
    Scratch,
    Sizes,
    Traits,
    Wrapper,
    check_number,
    clean_class,
    label_array,
    layer,
    series_like,
    show,
)
from streamshift._parts.numerics import clip, sigmoid
from streamshift._parts.quantiles import RecentQuantiles
from streamshift._spelling import respell
from streamshift.tracking import LinearClassifier

_SLACK = 20.0  # the alerts by which it may be ahead of its budget
_ALERTS_IN_WINDOW, _SHORTEST_WINDOW, _LONGEST_WINDOW = 25, 500, 50_000
_GOLDEN, _JITTER = 0.618033988749895, 1e-7
_PATIENCE = 1000  # rows without the positive class, between two looks at the labels
_ROWS, _FLAGGED = range(2)


class AlertBudget(Wrapper):
    """Flags the riskiest share of the rows, however the model's scores drift.

    `predict_one` gives the positive class for those, and `predict_proba_one` the model's own
    probabilities. The threshold is a quantile of the latest scores, corrected by how far the alerts
    are ahead of their budget or behind it. It moves with each row that is learnt, labeled or not.

    Parameters
    ----------
    model
        A classifier, ours or River's.
    share
        The share of the rows to flag. It is never more than 21 alerts ahead of that.
    positive
        The class to flag. A row that is not flagged gets the most probable of the others.
    seed
        Seeds the repeats that stand for a weight, for a River model that takes none.

    Examples
    --------
    >>> import random
    >>> from streamshift import imbalance, tracking
    >>> chance, model = random.Random(0), imbalance.AlertBudget(tracking.LinearClassifier(), 0.05)
    >>> for _ in range(10_000):
    ...     amount = chance.expovariate(1)
    ...     model.learn_one({"amount": amount}, chance.random() < amount / 50)
    >>> round(model.flagged / model.rows, 2), model.threshold < 0.5
    (0.05, True)
    >>> model.predict_one({"amount": 6}), model.predict_one({"amount": 1})
    (True, False)

    """

    def __init__(self, model: Any, share: float, *, positive: Any = True, seed: int = 0) -> None:
        self.share, self.positive = check_number("share", share, high=1.0), clean_class(positive)
        if self.positive is None:
            raise ValueError("positive must be the class to flag.")
        self._traits = Traits(
            (base.Classifier,),
            outermost="decides which rows are flagged",
            classes=(False, True) if isinstance(self.positive, bool) else (),
            class_rule="Name the class that AlertBudget is to flag in positive=.",
        )
        super().__init__(model, seed)
        self._check_new_classes(self._classes().labels)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier(), "share": 0.3}

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        """Give the positive class if the row is among the riskiest."""
        with self._space.gate.lock:
            labels = self._classes().labels
            super().predict_one(x, **kwargs)
            return labels[int(self._state.answer[0])] if labels else None

    def predict_many(self, X: Any, *, domain: Any = None, time: Any = None, **kwargs: Any) -> Any:
        """Give the answer for each row, all by the present threshold."""

        def decode(X: Any, codes: np.ndarray) -> Any:
            labels = label_array(self._classes().labels or [None])
            return series_like(X, labels[codes[:, 0].astype(int)])

        return self._answer_many(X, decode, domain, time, kwargs, detailed=True)

    @property
    def threshold(self) -> float:
        """The probability above which a row is flagged now."""
        return sigmoid(float(self._state.threshold[0]))

    @property
    def rows(self) -> int:
        """How many rows have been learnt."""
        return int(self._state.counts[_ROWS])

    @property
    def flagged(self) -> int:
        """How many of them were flagged."""
        return int(self._state.counts[_FLAGGED])

    @property
    def _multiclass(self) -> bool:
        return not self._traits.classes

    def _build(self, sizes: Sizes) -> Alerting:
        window = clip(_ALERTS_IN_WINDOW / self.share, _SHORTEST_WINDOW, _LONGEST_WINDOW)
        return Alerting(
            base=self._base(),
            share=self.share,
            positive=np.full(1, -1),
            recent=RecentQuantiles.build(int(window)),
            threshold=np.full(1, math.inf if self.share < 1 else -math.inf),
            credit=np.zeros(1),
            counts=np.zeros(2, np.int64),
            score=np.zeros(sizes.lines),
            answer=np.zeros(1),
            out=np.zeros(sizes.outputs),
        )

    def _look_up(self, state: Alerting) -> None:
        state.positive[0] = self._classes().codes.get(self.positive, -1)

    def _details(self, state: Alerting) -> np.ndarray:
        return state.answer

    def _check(self) -> None:
        labels = self._classes().labels
        if self._state.alerts() and len(labels) > 1:
            warnings.warn(
                f"No label has been positive={show(self.positive)}, so no row is flagged. The "
                f"labels so far are {show(labels)}.",
                stacklevel=2,
            )

    def _check_new_classes(self, labels: Sequence[Hashable]) -> None:
        for label in labels:
            if label != self.positive and respell(label, [self.positive]) == self.positive:
                raise ValueError(
                    f"The label {show(label)} would be another class than positive="
                    f"{show(self.positive)}. Spell them alike."
                )


@layer
class Alerting(NamedTuple):
    """Scores a row by its log odds, with a jitter that parts the ties of a coarse model."""

    base: Base
    share: float
    positive: Fixed  # its output, or -1 before its first label
    recent: RecentQuantiles
    threshold: np.ndarray
    credit: np.ndarray  # the alerts that are owed; negative if it is ahead
    counts: np.ndarray
    score: Note
    answer: Scratch
    out: Scratch

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.base.predict(row, out)
        positive, yes, no, other = self.positive[0], 1e-300, 1e-300, -1
        for k in range(len(out)):
            if k == positive:
                yes += out[k]
            else:
                no += out[k]
                other = k if other < 0 or out[k] > out[other] else other
        phase = self.counts[_ROWS] * _GOLDEN
        for run in row.runs():
            for slot in row.slots(run):
                phase += row.values[slot] * (slot + 1 + _GOLDEN) % 1
        score = self.score[row.line()] = math.log(yes / no) + _JITTER * (phase % 1)
        is_flagged = positive >= 0 and score > self.threshold[0]
        self.answer[0] = positive if is_flagged else max(other, 0)

    def observe(self, row: Row) -> None:
        self.base.observe(row)
        self.tally(self.score[row.line()])

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.predict(row, self.out)
        self.tally(self.score[row.line()])
        self.base.learn_unlabeled(row, w)

    def alerts(self) -> bool:
        return self.positive[0] < 0 and self.counts[_ROWS] % _PATIENCE == _PATIENCE - 1

    def tally(self, score: float) -> None:
        self.counts[_ROWS] += 1
        if self.positive[0] < 0:
            return
        is_flagged = score > self.threshold[0]
        self.counts[_FLAGGED] += is_flagged
        self.recent.add(score)
        self.credit[0] += self.share - is_flagged
        owed = self.credit[0] / _SLACK
        pace = math.exp(min(owed + owed * owed, 50.0)) if owed > 0 else 1 + owed
        self.threshold[0] = self.recent.exceeded_by(self.share * pace)
