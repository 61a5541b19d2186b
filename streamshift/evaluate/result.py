"""What a prequential run gives."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from streamshift.evaluate.curve import Curve
from streamshift.evaluate.metrics import BALANCED, METRIC_NAMES, format_difference, format_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from streamshift.evaluate.plots import History

_RARE = 0.2  # of an even share
_FEWEST_RARE_ROWS = 5  # fewer may be slips of the pen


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
    positive
        Of two classes, the one that F1 and average precision are about.
    class_counts
        The scored rows of each class.
    rows, scored, unlabeled
        How many rows there were, and how many had a label in the data or had none.
    curve
        The accuracy, sample F1 or absolute error over time.
    expert_weights
        For a mixture, its experts' weights after some numbers of rows.
    spending
        For a sampler, the labels that it asked for over time.
    model, models
        The trained model; with `key=`, the untouched template and the model of each key.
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
    curve: Curve
    expert_weights: dict[int, dict[str, float]]
    spending: Curve | None
    model: Any
    models: dict[Hashable, Any]
    seconds: float
    _recall: Callable[[int], np.ndarray | None]

    @functools.cached_property
    def predictions(self) -> np.ndarray | None:
        """What was predicted for each row when it arrived; None if that was not kept."""
        return self._recall(1)

    @functools.cached_property
    def labels(self) -> np.ndarray | None:
        """Each row's label in the data; None if predictions were not kept."""
        return self._recall(0)

    @property
    def unlabeled(self) -> int:
        return self.rows - self.scored

    @property
    def labels_spent(self) -> int | None:
        """How many labels a sampler asked for; None for any other model."""
        return int(self.spending.sums.sum()) if self.spending else None

    def __repr__(self) -> str:
        scores = (f"{METRIC_NAMES[name]} {self._format(name)}" for name in self.metrics)
        spent = f", asking for {self.labels_spent:,} labels" if self.spending else ""
        return f"{self.model} on {self.scored:,} scored rows{spent}: {', '.join(scores)}"

    def plot(self) -> Figure:
        """Draw the rolling score and, for a mixture, which experts held the weight when."""
        from streamshift._plotting import stack
        from streamshift.evaluate.plots import panels

        return stack(panels({str(self.model): self._history()}, self._lead()))

    def _history(self) -> History:
        from streamshift.evaluate.plots import History

        return History(self.rows, self.scored, self.curve, self.spending, self.expert_weights)

    def _rare_classes(self) -> list[Any]:
        counts, most = self.class_counts, _RARE * self.scored / max(len(self.class_counts), 1)
        return [
            k
            for k in sorted(counts, key=counts.__getitem__)
            if _FEWEST_RARE_ROWS <= counts[k] < most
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
        return format_number(value) if metric in ("log_loss", "mae", "rmse") else f"{value:.2%}"
