"""Scoring classes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from streamshift._engine import (
    MAX_CLASSES,
    Calls,
    Classes,
    clean_class,
    factorize,
    kernel,
    label_array,
    last_step,
    show,
)
from streamshift.evaluate.curve import UNSCORED, Curve, judged_classes
from streamshift.evaluate.runner import Answers
from streamshift.evaluate.schedule import Round
from streamshift.evaluate.scoring.base import Scorer, Task, select
from streamshift.evaluate.scoring.ranking import OddsHistogram, f1
from streamshift.imbalance import AlertBudget
from streamshift.stream.chunk import Chunk

_LEAST_PROBABILITY = 1e-15  # as in River's log loss
_RANKING_BITS = 10


class Classification(Task):
    """Numbers the labels of one run."""

    name, headline = "classification", "accuracy"
    follows_log_loss = False
    ranks_unanswered = True  # at even odds. Under a deadline they are so many that they would lead

    def __init__(self) -> None:
        self.classes = Classes()

    def encode(self, chunk: Chunk) -> Chunk:
        labels, positions = factorize(chunk.y)
        return chunk._replace(y=self.codes(labels)[positions])

    def calls(self, round: Round) -> Calls:
        return round.calls._replace(labels=list(self.classes.labels))

    def decode(self, kept: np.ndarray) -> np.ndarray:
        labels = self.classes.labels
        positions = np.nan_to_num(kept, nan=len(labels)).astype(np.int64)
        return np.r_[label_array(labels).astype(object), None][positions]

    def scorer(self, keeps_predictions: bool, warmup: int, is_baseline: bool) -> Scorer:
        return _ClassScorer(self, keeps_predictions, warmup, is_baseline)

    def codes(self, labels: list[Any]) -> np.ndarray:
        """Give the code of each label, and then NaN."""
        self.classes.admit(self.classes.newcomers(each for each in labels if each is not None))
        return np.array([self.classes.codes.get(label, math.nan) for label in [*labels, None]])


class PositiveOnly(Classification):
    """One class is True and all others are False. Models never see a False."""

    def __init__(self, positive: Hashable) -> None:
        self.classes = Classes([False, True])
        self._positive = clean_class(positive)

    def encode(self, chunk: Chunk) -> Chunk:
        labels, positions = factorize(chunk.y)
        holds = np.array([*(label == self._positive for label in labels), math.nan])
        return chunk._replace(y=holds[positions])

    def named_classes(self) -> list[Any]:
        return [self._positive]

    def may_show(self, y: np.ndarray) -> np.ndarray:
        return y == 1

    def codes(self, labels: list[Any]) -> np.ndarray:
        for label in self.classes.newcomers(each for each in labels if each is not None):
            raise ValueError(
                f"With positive=, a model must answer True or False, not {show(label)}."
            )
        return super().codes(labels)


class _ClassScorer(Scorer):
    task: Classification

    def __init__(
        self, task: Classification, keeps_predictions: bool, warmup: int, is_baseline: bool
    ) -> None:
        super().__init__(task, keeps_predictions, warmup, is_baseline)
        self._answered = np.zeros(MAX_CLASSES + 1)  # by class, after the count of no answer
        self._surprise = 0.0
        self._ranking = None if is_baseline else OddsHistogram(_RANKING_BITS)
        self._flags: Any = None  # the class that an AlertBudget flags
        self.losses = Curve() if task.follows_log_loss and not is_baseline else None

    def meet(self, model: Any) -> None:
        super().meet(model)
        if type(learner := last_step(model)) is AlertBudget:
            self._flags = learner.positive

    def _grade(self, round: Round, parts: list[Answers], truth: np.ndarray) -> np.ndarray:
        graded = np.empty((4 + 2 * bool(self.coverage), len(truth)))
        for part in parts:
            codes = self.task.codes([clean_class(label) for label in part.labels])[:-1]
            read = _read_answers(part.outputs, codes, truth[part.calls])
            if part.details is not None and len(codes):
                read = self._with_details(read, part.outputs, part.details[:, 0], codes)
            elif self.coverage:  # no class is known, so nothing is ruled out
                read = np.vstack([read, np.zeros(read.shape[1]), np.full(read.shape[1], np.inf)])
            if read.shape == graded.shape:  # the only part
                graded = read
            else:
                graded[:, part.calls] = read
        truth, predicted, *chances = select(round.calls.predicts, truth, *graded)
        self.curve._add(truth == predicted, _as_integers(truth))
        if self.coverage:
            *chances, least, sizes = chances
            self.coverage._add(truth, chances[0] >= least, sizes)
        if self.losses:
            surprise = -np.log(np.maximum(chances[0], _LEAST_PROBABILITY))
            self.losses._add(surprise, np.where(np.isnan(truth + predicted), UNSCORED, 0))
        held, answered, *chances = select(~np.isnan(truth), truth, predicted, *chances)
        self._answered += np.bincount(_as_integers(answered) + 1, minlength=len(self._answered))
        self.unanswered = int(self._answered[0])
        if self._ranking:
            of_truth, of_first, of_second = chances
            (of_truth,) = select(~np.isnan(answered), of_truth)
            self._surprise -= np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).sum()
            if self._is_binary():
                ranked = ~np.isnan(answered) | self.task.ranks_unanswered
                self._ranking.add(*select(ranked, of_second, of_first, held == 1))
        return predicted.copy()  # a view would keep the probabilities too

    def _with_details(
        self, read: np.ndarray, outputs: np.ndarray, details: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """Put in an AlertBudget's answers, or add each set's least probability and its size."""
        is_answered = ~np.isnan(read[0])
        if not self.coverage:
            read[0] = np.where(is_answered, codes[details.astype(np.int64)], np.nan)
            return read
        sizes = (outputs[:, : len(codes)] >= details[:, None]).sum(axis=1)
        return np.vstack([read, details * is_answered, np.where(is_answered, sizes, np.inf)])

    def finish(self) -> None:
        if self._ranking:
            self._ranking.compact()

    def at_share(self) -> Callable[[float], tuple[float, float]] | None:
        if not (self._ranking and self._is_binary()):
            return None
        is_first = self.task.classes.codes.get(self.positive()) == 0
        return functools.partial(self._ranking.at_share, reverse=is_first)

    def metrics(self) -> dict[str, float]:
        right, rows = self._by_class()
        judged = judged_classes(rows)
        metrics = {
            "accuracy": self._mean(right.sum()),
            "balanced_accuracy": (right[judged] / rows[judged]).mean() if self.scored else math.nan,
        }
        if self._ranking:
            answered = self.scored - self.unanswered
            metrics["log_loss"] = self._surprise / answered if answered else math.nan
        if self._is_binary():
            # A positive that never came has the code after those that did.
            code = int(self.task.classes.codes.get(self.positive(), 2))
            metrics["f1"] = f1(right[code], self._answered[code + 1], rows[code])
            if self._ranking:
                areas = self._ranking.areas(reverse=code == 0)
                metrics["roc_auc"], metrics["average_precision"] = areas
        if self._flags is not None:
            code = int(self.task.classes.codes.get(self._flags, len(self.task.classes.labels)))
            flagged, held = self._answered[code + 1], rows[code]
            metrics["flagged"] = self._mean(flagged)
            metrics["precision"] = right[code] / flagged if flagged else math.nan
            metrics["recall"] = right[code] / held if held else math.nan
        return metrics

    def positive(self) -> Any:
        """Of two classes, give True or 1 beside False, 0 or -1, and else the rarer."""
        labels, counts = self.task.classes.labels, self.class_counts()
        if labels and ({*labels} <= {0, 1} or {*labels} <= {-1, 1}):
            return next((label for label in labels if label == 1), 1)
        if len(labels) == 2:
            return min(sorted(labels, key=str, reverse=True), key=lambda k: counts.get(k, 0))
        return None

    def class_counts(self) -> dict[Any, int]:
        rows = zip(self.task.classes.labels, self._by_class()[1], strict=False)
        return {label: int(count) for label, count in rows if count}

    def _is_binary(self) -> bool:
        return len(self.task.classes.labels) <= 2

    def _by_class(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the right answers and the rows of each class, and then some zeros."""
        return np.r_[self.curve._sums.sum(0), 0, 0], np.r_[self.curve._counts.sum(0), 0, 0]


def _as_integers(codes: np.ndarray) -> np.ndarray:
    """Put -1, which is also `UNSCORED`, for NaN."""
    return np.fmax(codes, -1).astype(np.int64)


@kernel
def _read_answers(outputs: np.ndarray, codes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Give each row's class, and the probabilities of the true one and of the first two."""
    graded = np.empty((4, len(truth)))
    for row in range(len(truth)):
        best, greatest, of_truth, of_first, of_second = math.nan, 0.0, 0.0, 0.0, 0.0
        for column in range(min(len(codes), outputs.shape[1])):
            output, code = outputs[row, column], codes[column]
            best = code if output > greatest else best
            greatest = max(greatest, output)
            of_truth = output if code == truth[row] else of_truth
            of_first = output if code == 0 else of_first
            of_second = output if code == 1 else of_second
        graded[0, row], graded[1, row] = best, of_truth
        graded[2, row], graded[3, row] = of_first, of_second
    return graded
