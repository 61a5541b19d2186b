"""Scoring numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streamshift._engine import as_numbers
from streamshift.evaluate.baselines import NO_CHANGE, NoChange, RunningMean
from streamshift.evaluate.curve import UNSCORED
from streamshift.evaluate.runner import Answers
from streamshift.evaluate.schedule import Round
from streamshift.evaluate.scoring.base import Scorer, Task, select
from streamshift.evaluate.scoring.coverage import Coverage
from streamshift.stream.chunk import Chunk


class Regression(Task):
    name, headline, direction = "regression", "mae", -1

    def encode(self, chunk: Chunk) -> Chunk:
        return chunk._replace(y=as_numbers(chunk.y))

    def baselines(self) -> dict[str, Any]:
        return {NO_CHANGE: NoChange(), "running mean": RunningMean()}

    def decode(self, kept: np.ndarray) -> np.ndarray:
        return kept

    def scorer(self, keeps_predictions: bool, warmup: int, is_baseline: bool) -> Scorer:
        return NumberScorer(self, keeps_predictions, warmup, is_baseline)


class NumberScorer(Scorer):
    _squares = 0.0

    def _grade(self, round: Round, parts: list[Answers], truth: np.ndarray) -> np.ndarray:
        truth, predicted = select(round.calls.predicts, truth, self._predicted(round, parts))
        errors, scored = np.abs(truth - predicted), ~np.isnan(truth)
        self.curve._add(errors, np.where(scored, 0, UNSCORED))
        with np.errstate(over="ignore"):  # a model that diverges scores infinity
            self._squares += np.square(*select(scored, errors)).sum()
        if self.coverage:
            self._grade_intervals(self.coverage, round, parts, truth)
        return predicted

    def _grade_intervals(
        self, coverage: Coverage, round: Round, parts: list[Answers], truth: np.ndarray
    ) -> None:
        details = np.empty((len(round.calls.rows), 3))
        for part in parts:
            details[part.calls] = part.details
        bounds = details[round.calls.predicts, 1:]
        coverage._add_intervals(truth, *bounds.T)
        if self.records:
            self.records.bounds.append(bounds)

    @staticmethod
    def _predicted(round: Round, parts: list[Answers]) -> np.ndarray:
        predicted = np.empty(len(round.calls.rows))
        for part in parts:
            predicted[part.calls] = part.outputs[:, 0]
        return predicted

    def metrics(self) -> dict[str, float]:
        mae, rmse = self._mean(self.curve.sums.sum()), math.sqrt(self._mean(self._squares))
        return {"mae": mae, "rmse": rmse}
