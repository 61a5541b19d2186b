"""A classifier that learns from reported positives and unlabeled rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    MAX_FEATURES,
    MAX_PENDING,
    Base,
    Classes,
    Classifier,
    Note,
    OuterLayer,
    Random,
    Row,
    Scratch,
    Sizes,
    Traits,
    as_number,
    check_choice,
    check_flag,
    check_integer,
    is_ours,
    layer,
    show,
)
from streamshift._parts.seeds import Draws
from streamshift.positive import migrations
from streamshift.positive.logistic import METHODS, ReportModels
from streamshift.tracking import LinearClassifier, TrackingClassifier

_SMOOTHING = 0.01  # bounds the log odds of a model that is sure
_RULE = "PositiveUnlabeled takes True for a reported positive, and None or False for any other row."


class PositiveUnlabeled(Classifier, OuterLayer):
    """Learns what positives look like from some that were reported, and answers True or False.

    Give it every row: `True` for a reported positive, and `None` for the rest. `False` also means
    "not reported". It assumes that every positive is equally likely to be reported. Until the
    first report, it answers False.

    Parameters
    ----------
    model
        A classifier, ours or River's, by default `TrackingClassifier`. It learns to tell the
        reports from as many other rows, and its log odds join the features of a linear model.
    prior
        The share of rows that are positive, reported or not. By default it is estimated, which
        comes out too high unless some region holds positives alone.
    method
        "em" learns an unreported row as positive with the chance that it is. "unbiased" makes
        each report stand for the missing ones. "elkan_noto" predicts reports and divides by the
        reporting rate. "assume_negative" is the baseline that just predicts reports.
    linear
        Whether to do without a `model`, which is far faster.
    max_features, max_pending
        How many features and categories to keep, and how many events may wait for their labels.
        A `model` of ours has its own.
    seed
        Seeds the choice of the rows that `model` learns.

    Examples
    --------
    >>> import random
    >>> from streamshift import positive
    >>> chance, model = random.Random(0), positive.PositiveUnlabeled()
    >>> for _ in range(10_000):
    ...     is_faulty = chance.random() < 0.3
    ...     is_reported = is_faulty and chance.random() < 0.2
    ...     model.learn_one({"noise": chance.gauss(60 + 8 * is_faulty, 2)}, is_reported or None)
    >>> model.predict_one({"noise": 67}), round(model.estimated_prior, 1)
    (True, 0.3)

    References
    ----------
    [^1]: Ward, Hastie, Barry, Elith and Leathwick, 2009. Presence-only data and the EM algorithm.
    [^2]: Elkan and Noto, 2008. Learning classifiers from only positive and unlabeled data.
    [^3]: du Plessis, Niu and Sugiyama, 2015. Convex formulation for learning from positive and
        unlabeled data.

    """

    _mutable = ("prior",)
    _traits = Traits(
        tasks=(base.Classifier,),
        outermost="learns from the rows that have no label",
        classes=(False, True),
        class_rule=_RULE,
    )
    _upgrades = migrations.POSITIVE_UNLABELED

    def __init__(
        self,
        model: Any = None,
        *,
        prior: float | None = None,
        method: str = "em",
        linear: bool = False,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
        seed: int = 0,
    ) -> None:
        self.prior = None if prior is None else as_number(prior)
        if prior is not None and not 0 < (self.prior or 0) < 1:
            raise ValueError(f"prior must be a share above 0 and below 1, not {show(prior)}.")
        self.method = check_choice("method", method, METHODS)
        self.seed = check_integer("seed", seed)
        limits = self.max_features, self.max_pending = max_features, max_pending
        self.linear = check_flag("linear", linear)
        if self.linear and model is not None:
            raise ValueError("linear=True does without a model. Leave out one of the two.")
        if model is None and not self.linear:
            model = TrackingClassifier(
                max_features=max_features, max_pending=max_pending, seed=self.seed
            )
        elif is_ours(model):
            own = model._space.features.limit, model._space.pending.limit
            if limits not in (own, (MAX_FEATURES, MAX_PENDING)):
                raise ValueError(
                    "Give max_features and max_pending to the model, whose limits hold."
                )
        self.model = model
        if self.linear:
            self._start(Classes(), *limits)
        else:
            self._wrap(*limits)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from (
            {"linear": True},
            {"model": LinearClassifier(), "method": "unbiased", "prior": 0.4},
        )

    def _build(self, sizes: Sizes) -> Reported:
        return Reported(
            base=ConstantModel() if self.model is None else self._base(),
            true=self._space.targets.labels.index(True),
            models=ReportModels.build(sizes, self.method, self.prior),
            random=Draws.POSITIVE_UNLABELED.random(self.seed),
            log_odds=np.zeros(sizes.lines),
            out=np.zeros(2),
        )

    @property
    def estimated_prior(self) -> float:
        """The share of recent rows that are positive, reported or not. It is `prior`, if given."""
        models = self._state.models
        return self.prior or float(min(models.share.mean() / models.rate(), 1.0))

    @property
    def reporting_rate(self) -> float | None:
        """The estimated share of positives that are reported. It is None before any report."""
        models = self._state.models
        return float(models.rate()) if models.share.reports[0] else None


@layer
class ConstantModel(NamedTuple):
    """Stands in for a model that was not given."""

    chance: float = 0.5

    def predict(self, row: Row, out: np.ndarray) -> None:
        out[0] = out[1] = self.chance


@layer
class Reported(NamedTuple):
    """Teaches its model the reports and as many other rows, and `models` every row."""

    base: Base
    true: int  # the output of the class True
    models: ReportModels
    random: Random
    log_odds: Note
    out: Scratch

    def note_log_odds(self, row: Row) -> None:
        self.base.predict(row, self.out)
        odds = (self.out[self.true] + _SMOOTHING) / (self.out[1 - self.true] + _SMOOTHING)
        self.log_odds[row.line()] = math.log(odds)

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.note_log_odds(row)
        out[self.true] = self.models.chance(row, self.log_odds[row.line()])
        out[1 - self.true] = 1 - out[self.true]

    def observe(self, row: Row) -> None:
        self.base.observe(row)
        self.models.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        # Among all the other rows, reports are too few to shape a tree or a neighborhood.
        share = self.models.share
        odds = (share.reports[0] + 1) / (share.rows[0] - share.reports[0] + 1)
        if y == self.true or self.random.uniform() < odds:
            self.base.learn(row, y, w)
        self.models.learn(row, self.log_odds[row.line()], 1.0 if y == self.true else 0.0, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.note_log_odds(row)
        self.observe(row)
        self.learn(row, 1.0 - self.true, w)
