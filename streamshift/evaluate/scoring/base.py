"""What the kinds of target have in common: how labels reach models, and running totals."""

from __future__ import annotations

import abc
from typing import Any

import numpy as np

from streamshift._engine import Calls
from streamshift.evaluate.baselines import NoChange
from streamshift.evaluate.curve import Curve
from streamshift.evaluate.runner import Answers
from streamshift.evaluate.schedule import Round
from streamshift.stream.chunk import Chunk


class Task(abc.ABC):
    """One run's kind of target. All of the run's models share it."""

    name: str
    headline: str  # the metric that is the mean of the curve
    direction = 1  # -1 if less is better

    @abc.abstractmethod
    def encode(self, chunk: Chunk) -> Chunk:
        """Turn the labels into floats, with NaN for none."""

    def may_show(self, y: np.ndarray) -> np.ndarray:
        """Mark the labels that models may see."""
        return ~np.isnan(y)

    def calls(self, round: Round) -> Calls:
        """Give a round's calls with what their labels stand for."""
        return round.calls

    def baseline(self) -> Any:
        return NoChange()

    @abc.abstractmethod
    def decode(self, kept: np.ndarray) -> np.ndarray:
        """Spell out the labels or predictions that `Scorer` kept."""

    @abc.abstractmethod
    def scorer(self, keeps_predictions: bool, is_baseline: bool) -> Scorer:
        """Start one model's totals. The baseline gives no probabilities."""


class Scorer(abc.ABC):
    """Scorer every row that is labeled in the data, on the prediction made when it arrived."""

    def __init__(self, task: Task, keeps_predictions: bool) -> None:
        self.task = task
        self.rows = self.scored = 0
        self.curve = Curve()
        self._kept: list[tuple[np.ndarray, np.ndarray]] | None = [] if keeps_predictions else None

    def add(self, round: Round, parts: list[Answers]) -> None:
        arrives = round.calls.predicts
        if arrives.any():
            truth, predicted = self._grade(round, [p for p in parts if arrives[p.calls].any()])
            if self._kept is not None:
                self._kept.append((truth, predicted))
            self.rows += len(truth)
            self.scored += int(np.count_nonzero(truth == truth))

    @abc.abstractmethod
    def _grade(self, round: Round, parts: list[Answers]) -> tuple[np.ndarray, np.ndarray]:
        """Add the new rows to the curve and totals. Give their labels, or NaN, and predictions."""

    @abc.abstractmethod
    def metrics(self) -> dict[str, float]:
        """Give the metrics, with NaN for one that is undefined."""

    def positive(self) -> Any:
        """Give the class that F1 is about, if there is one."""
        return None

    def class_counts(self) -> dict[Any, int]:
        return {}

    def recall(self, part: int) -> np.ndarray | None:
        """Give each row's label (part 0) or prediction (part 1), if they were kept."""
        if self._kept is None:
            return None
        return self.task.decode(np.concatenate([np.zeros(0), *(each[part] for each in self._kept)]))

    def _mean(self, total: float) -> float:
        return total / self.scored if self.scored else np.nan


def select(mask: np.ndarray, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    return arrays if mask.all() else tuple(each[mask] for each in arrays)
