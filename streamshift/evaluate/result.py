"""What a prequential run gives."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from streamshift._engine import check_number
from streamshift.evaluate.curve import FEWEST_ROWS, Curve
from streamshift.evaluate.metrics import (
    BALANCED,
    ERRORS,
    LOG_LOSS,
    METRIC_NAMES,
    format_difference,
    format_number,
)
from streamshift.evaluate.scoring.base import Records
from streamshift.evaluate.scoring.coverage import Coverage
from streamshift.stream.feeds import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from streamshift.evaluate.plots import History

_RARE = 0.2  # of an even share


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Result:
    """One model's run over a stream.

    Attributes
    ----------
    task
        "classification", "multi-label classification" or "regression".
    metrics
        `accuracy`, `balanced_accuracy` and `log_loss`, or `mae` and `rmse`; and
        `gain_over_no_change`, by which the first of them beats repeating the last known label.
        Two classes add `f1`, `roc_auc` and `average_precision`. Sets of labels have `sample_f1`,
        `micro_f1`, `macro_f1` and `mean_average_precision`. One that is undefined is NaN.
        A `TD` model has `mse`, `rmse` and `mae`, against the discounted return.
        `Intervals` adds `coverage`, `width` and, for numbers, `interval_score`. `AlertBudget` adds
        the share `flagged`, and its `precision` and `recall`.
    positive
        Of two classes, the one that F1 and average precision are about.
    class_counts
        The scored rows of each class.
    rows, scored, unlabeled
        How many rows there were, how many were scored, and how many had no label in the data.
    unanswered
        The scored rows on which a classifier had no answer yet. They count as wrong, and are left
        out of the log loss.
    overdue
        Under a deadline, the reports that came too late; else None.
    findings
        What was wrong with the table, and was put right.
    curve
        The accuracy, sample F1 or absolute error over time.
    expert_weights
        For a mixture, its experts' weights after some numbers of rows.
    feature_importances
        For the first model of a comparison, its features' shares after some numbers of rows.
    spending
        For a sampler, the labels that it asked for over time.
    models
        With `key=`, the trained model of each key.
    seconds
        The CPU time spent in the model, without reading and compiling.

    Examples
    --------
    >>> from river import datasets
    >>> from streamshift import evaluate, tracking
    >>> result = evaluate.prequential(datasets.Phishing(), tracking.LinearClassifier())
    >>> result.rows, result.class_counts, round(result.metrics["accuracy"], 1)
    (1250, {True: 548, False: 702}, 0.9)

    """

    task: str
    metrics: dict[str, float]
    positive: Any
    class_counts: dict[Any, int]
    rows: int
    scored: int
    unlabeled: int
    unanswered: int
    overdue: int | None
    findings: list[Finding]
    curve: Curve
    expert_weights: dict[int, dict[str, float]]
    feature_importances: dict[int, dict[Hashable, float]]
    spending: Curve | None
    models: dict[Hashable, Any]
    seconds: float
    _model: Any  # with `key=`, the template
    _records: Records | None
    _coverage: Coverage | None
    _losses: Curve | None
    _at_share: Callable[[float], tuple[float, float]] | None

    @property
    def model(self) -> Any:
        """The trained model."""
        if self.models:
            raise ValueError(
                "With key=, each key has a model of its own, and there is no one model. "
                "Take them from result.models."
            )
        return self._model

    @functools.cached_property
    def predictions(self) -> np.ndarray | None:
        """What was predicted for each row when it arrived; None if that was not kept."""
        return self._records.predictions() if self._records else None

    @functools.cached_property
    def labels(self) -> np.ndarray | None:
        """Each row's label in the data; None if predictions were not kept."""
        return self._records.labels() if self._records else None

    @functools.cached_property
    def probabilities(self) -> dict[Any, np.ndarray] | None:
        """For each class, the probability that each row was given when it arrived.

        All are 0 where there was no answer. It is None for a regressor, for a baseline, and if
        predictions were not kept.
        """
        return self._records.probabilities() if self._records else None

    @functools.cached_property
    def intervals(self) -> np.ndarray | None:
        """The lower and upper bound that `Intervals` gave each row, in two columns; or None."""
        return self._records.intervals() if self._records else None

    def at_share(self, share: float) -> tuple[float, float]:
        """Give the precision and recall among the riskiest share of the scored rows.

        They are about the class `positive`, and rank the whole run at once. `AlertBudget` shows
        what is left of that when each row must be decided as it comes.
        """
        if not self._at_share:
            raise ValueError("Precision at a share needs two classes, and their probabilities.")
        return self._at_share(check_number("share", share, high=1.0))

    @property
    def labels_spent(self) -> int | None:
        """How many labels a sampler asked for; None for any other model."""
        return int(self.spending.sums.sum()) if self.spending else None

    def __repr__(self) -> str:
        scores = (f"{METRIC_NAMES[name]} {self._format(name)}" for name in self.metrics)
        spent = f", asking for {self.labels_spent:,} labels" if self.spending else ""
        spent += "" if self.overdue is None else f", with {self.overdue:,} overdue reports"
        return f"{self._model} on {self.scored:,} scored rows{spent}: {', '.join(scores)}"

    def plot(self) -> Figure:
        """Draw the rolling score and, for a mixture, which experts held the weight when."""
        from streamshift._plotting import stack
        from streamshift.evaluate.plots import panels

        return stack(panels({str(self._model): self._history()}, self._lead()))

    def _curve_of(self, metric: str) -> Curve:
        return self._losses if metric == LOG_LOSS and self._losses else self.curve

    def _history(self, metric: str = "") -> History:
        from streamshift.evaluate.plots import History

        return History(
            self.rows,
            self.scored,
            self._curve_of(metric),
            self.spending,
            self.expert_weights,
            self._coverage,
            self.feature_importances,
        )

    def _rare_classes(self) -> list[Any]:
        counts, most = self.class_counts, _RARE * self.scored / max(len(self.class_counts), 1)
        return [
            k for k in sorted(counts, key=counts.__getitem__) if FEWEST_ROWS <= counts[k] < most
        ]

    def _lead(self) -> str:
        """Choose the metric to judge by. Accuracy hardly notices a rare class."""
        return BALANCED if self._rare_classes() else next(iter(self.metrics))

    def _format(self, metric: str) -> str:
        if metric not in self.metrics:
            return ""
        value = self.metrics[metric]
        if math.isnan(value):
            return "undefined"
        if metric == "gain_over_no_change":
            return format_difference(value, self.task, "+")
        return format_number(value) if metric in ERRORS else f"{value:.2%}"
