"""The two logistic models of a learner from reports: of being reported, and of being positive."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Sizes, kernel, state
from streamshift._parts.adagrad import MAX_WEIGHT, LogOddsWeights, adagrad_linear
from streamshift._parts.linear import Linear
from streamshift._parts.numerics import clip, sigmoid
from streamshift.positive.reporting import BestBinEstimator, ReportShare, unreported_chance

METHODS = "em", "unbiased", "elkan_noto", "assume_negative"
EM, UNBIASED, ELKAN_NOTO, ASSUME_NEGATIVE = range(4)

_REPORTED, _POSITIVE = 0, 1
_LEAST_RATE = 1e-6
_ELKAN_NOTO_MEMORY = 200.0  # in reports


@state
class ReportModels(NamedTuple):
    """Both see the features, and the log odds of the user's model if there is one."""

    method: int
    prior: float  # 0 if it is not given
    linear: Linear
    model_weights: LogOddsWeights
    share: ReportShare
    best_bin: BestBinEstimator
    chance_of_reports: np.ndarray  # the mean chance of a report, over the rows that had one

    @classmethod
    def build(cls, sizes: Sizes, method: str, prior: float | None) -> ReportModels:
        return cls(
            METHODS.index(method),
            prior or 0.0,
            adagrad_linear(sizes.features, 2),
            LogOddsWeights.build(2),
            ReportShare.build(),
            BestBinEstimator.build(),
            np.full(1, 0.5),
        )

    def rate(self) -> float:
        """Give the chance that a positive is reported."""
        rate = self.chance_of_reports[0] if self.method == ELKAN_NOTO else self.best_bin.rate[0]
        return clip(self.share.mean() / self.prior if self.prior else rate, _LEAST_RATE, 1.0)

    def score(self, output: int, log_odds: float) -> float:
        return self.linear.score(output) + self.model_weights.weights[output] * log_odds

    @kernel
    def chance(self, row: Row, log_odds: float) -> float:
        """Give the probability that a row is positive."""
        self.linear.read(row)
        p = sigmoid(self.score(_POSITIVE if self.method <= UNBIASED else _REPORTED, log_odds))
        if not self.share.reports[0]:
            return 0.0  # silence alone says nothing of what a positive looks like
        return min(p / self.rate(), 1.0) if self.method == ELKAN_NOTO else p

    @kernel
    def observe(self, row: Row) -> None:
        """Add a row to the statistics of the features."""
        self.linear.observe(row)

    @kernel
    def learn(self, row: Row, log_odds: float, reported: float, w: float) -> None:
        """Move the model of reports towards `reported`, and that of positives towards a goal.

        For the reporting rate c, EM's goal is 1 for a report and else (1 - c) p / (1 - c p) (Ward
        and others, 2009). The unbiased goal is reported / c (du Plessis and others, 2015).
        """
        w = min(w, MAX_WEIGHT)
        self.linear.read(row)
        score = self.score(_REPORTED, log_odds)
        p = sigmoid(score)
        self.share.add(reported, w)
        self.best_bin.add(score, reported, w)
        if reported:
            pace = w / min(self.share.reports[0], _ELKAN_NOTO_MEMORY)
            self.chance_of_reports[0] += pace * (p - self.chance_of_reports[0])
        self.descend(_REPORTED, log_odds, reported - p, w)
        if self.method <= UNBIASED:
            p = sigmoid(self.score(_POSITIVE, log_odds))
            if self.method == EM:
                goal = 1.0 if reported else unreported_chance(p, self.rate())
            else:
                goal = reported / self.rate()
            self.descend(_POSITIVE, log_odds, goal - p, w)

    def descend(self, output: int, log_odds: float, error: float, w: float) -> None:
        self.linear.update(output, error, 0.0, w)
        self.model_weights.update(output, w * error * log_odds)
