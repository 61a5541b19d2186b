"""A multi-label classifier that is told one true label a row."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    FAILS,
    HOLDS,
    MAX_CLASSES,
    MAX_FEATURES,
    MAX_PENDING,
    SEVERAL,
    UNOBSERVED,
    MultiLabelClassifier,
    Row,
    Scratch,
    Sizes,
    check_choice,
    check_integer,
    check_number,
    layer,
)
from streamshift._parts.adagrad import MAX_WEIGHT, adagrad_linear
from streamshift._parts.linear import Linear
from streamshift._parts.numerics import sigmoid
from streamshift.positive import migrations
from streamshift.positive.low_rank import LowRankScores
from streamshift.positive.reporting import ReportShare, unreported_chance

_DOWN_WEIGHTED, _EXPECTED_POSITIVES, _EM, _SMOOTHED, _ASSUME_NEGATIVE, _IGNORE = range(6)
_LOSSES = {
    "down_weighted": _DOWN_WEIGHTED,
    "expected_positives": _EXPECTED_POSITIVES,
    "em": _EM,
    "smoothed": _SMOOTHED,
    "assume_negative": _ASSUME_NEGATIVE,
    "fully_observed": _ASSUME_NEGATIVE,  # the assumption is then true
    "ignore_unobserved": _IGNORE,
}
_STEP, _SMOOTHING, _TOTAL_PACE = 0.3, 0.1, 0.05


class SinglePositive(MultiLabelClassifier):
    """Learns all the labels that hold for a row, though it is told only one of them.

    `y` is that label, or `{label: True}`. A dict or set may also name several. A label that is
    False or absent was not reported, and may still hold. New labels may come at any time.

    Parameters
    ----------
    loss
        What to make of a label that was not reported. "down_weighted" takes it as false, with all
        of them together weighing as much as one report. "expected_positives" ignores it, and
        holds the sum of the probabilities near `labels_per_row`. "em" takes it as true with the
        chance that it is. "assume_negative" takes it as false, and "smoothed" as 90 % false;
        these two rank labels well, but seldom answer True. The baselines are "fully_observed",
        to be given all true labels, and "ignore_unobserved", to be given some False ones too.
    labels_per_row
        How many labels hold for a row, on average. "expected_positives" and "em" need it.
    rank
        How many factors the labels share. Each label's score is then mostly reconstructed from
        those of all, which helps if many labels go together. None keeps the labels apart.
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
    max_pending
        How many events may wait for their labels. The oldest is then counted in `dropped`.

    Examples
    --------
    >>> from streamshift import positive
    >>> model = positive.SinglePositive()
    >>> tags = {"coast": ["sea", "sand"], "alps": ["snow", "rock"], "city": ["street", "car"]}
    >>> for photo in range(600):
    ...     place = list(tags)[photo % 3]
    ...     model.learn_one({"place": place}, tags[place][photo % 2])
    >>> [tag for tag, holds in model.predict_one({"place": "coast"}).items() if holds]
    ['sea', 'sand']

    References
    ----------
    [^1]: Cole, Mac Aodha, Lorieul, Perona, Morris and Jojic, 2021. Multi-label learning from
        single positive labels.
    [^2]: Weng, Zhang and Hwang, 2003. Candid covariance-free incremental principal component
        analysis.

    """

    _upgrades = migrations.SINGLE_POSITIVE

    def __init__(
        self,
        loss: str = "down_weighted",
        *,
        labels_per_row: float | None = None,
        rank: int | None = None,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
    ) -> None:
        self.loss = check_choice("loss", loss, list(_LOSSES))
        if labels_per_row is not None:
            labels_per_row = check_number("labels_per_row", labels_per_row, high=MAX_CLASSES)
        elif loss in ("expected_positives", "em"):
            raise ValueError(
                f'The loss "{loss}" needs labels_per_row: how many labels hold for a row, on '
                "average. Count them on a few rows, or use the default loss."
            )
        self.labels_per_row = labels_per_row
        self.rank = None if rank is None else check_integer("rank", rank, 1, 100)
        super().__init__(max_features, max_pending)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from ({}, {"rank": 2})

    def _build(self, sizes: Sizes) -> BinaryRelevance:
        expected = self.labels_per_row or 0.0
        return BinaryRelevance(
            loss=_LOSSES[self.loss],
            expected=expected,
            linear=adagrad_linear(sizes.features, sizes.outputs, _STEP),
            low_rank=LowRankScores.build(self.rank or 0, sizes.outputs),
            share=ReportShare.build(),
            total=np.full(1, expected),
            marks=self._targets.marks,
            chances=np.zeros(sizes.outputs),
        )


@layer
class BinaryRelevance(NamedTuple):
    """One logistic model for each label."""

    loss: int
    expected: float
    linear: Linear
    low_rank: LowRankScores
    share: ReportShare
    total: np.ndarray  # the recent mean of the sum of a row's probabilities
    marks: Scratch
    chances: Scratch

    def score(self, row: Row, out: np.ndarray) -> None:
        self.linear.read(row)
        for label in range(len(out)):
            out[label] = self.linear.score(label)

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.score(row, out)
        if len(self.low_rank.factors):
            self.low_rank.reconstruct(out)
        for label in range(len(out)):
            out[label] = sigmoid(out[label])

    def observe(self, row: Row) -> None:
        self.linear.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.score(row, self.chances)
        if len(self.low_rank.factors):
            self.low_rank.learn(self.chances)
        total, reports, w = 0.0, 0.0, min(w, MAX_WEIGHT)
        for label in range(len(self.chances)):
            self.chances[label] = sigmoid(self.chances[label])
            total += self.chances[label]
            reports += self.mark(label, y) == HOLDS
        self.total[0] += _TOTAL_PACE * (total - self.total[0])
        self.share.add(reports, w)
        for label in range(len(self.chances)):
            self.linear.update(label, self.error(self.chances[label], self.mark(label, y)), 0.0, w)

    def mark(self, label: int, y: float) -> int:
        if y == SEVERAL:
            return self.marks[label]
        return HOLDS if label == y else UNOBSERVED

    def error(self, p: float, mark: int) -> float:
        """Give the slope of the loss, downhill, at one label's score."""
        labels, reported = len(self.chances), 1.0 if mark == HOLDS else 0.0
        if self.loss == _DOWN_WEIGHTED:
            return 1 - p if reported else -p / max(labels - 1, 1)
        if self.loss == _EXPECTED_POSITIVES:
            return reported * (1 - p) - 2 * (self.total[0] - self.expected) * p * (1 - p) / labels
        if self.loss == _EM and not reported:
            return unreported_chance(p, min(self.share.mean() / self.expected, 1.0)) - p
        if self.loss == _SMOOTHED:
            return (1 - _SMOOTHING if reported else _SMOOTHING) - p
        if self.loss == _IGNORE and not reported:
            return -p if mark == FAILS else 0.0
        return reported - p
