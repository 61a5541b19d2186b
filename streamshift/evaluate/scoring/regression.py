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
        return predicted

    @staticmethod
    def _predicted(round: Round, parts: list[Answers]) -> np.ndarray:
        predicted = np.empty(len(round.calls.rows))
        for part in parts:
            predicted[part.calls] = part.outputs[:, 0]
        return predicted

    def metrics(self) -> dict[str, float]:
        mae, rmse = self._mean(self.curve.sums.sum()), math.sqrt(self._mean(self._squares))
        return {"mae": mae, "rmse": rmse}
