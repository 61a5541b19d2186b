"""Running totals of a model's scores."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streamshift._engine import kernel
from streamshift._engine.estimator import label_array
from streamshift._engine.targets import MAX_CLASSES, Classes, as_numbers, clean_class, factorize
from streamshift.evaluate.curve import Curve
from streamshift.evaluate.players import Answers
from streamshift.evaluate.schedule import Round

_LEAST_PROBABILITY = 1e-15  # as in River's log loss


class Classification:
    """Numbers the labels of one run, for all of its models."""

    name, headline, direction = "classification", "accuracy", 1

    def __init__(self) -> None:
        self._classes = Classes()
        self.labels: list[Any] | None = self._classes.labels

    def encode(self, y: np.ndarray) -> np.ndarray:
        labels, positions = factorize(y)
        return self._codes(labels)[positions]

    def decode(self, codes: np.ndarray) -> np.ndarray:
        labels = self._classes.labels
        positions = np.nan_to_num(codes, nan=len(labels)).astype(np.int64)
        return np.r_[label_array(labels).astype(object), None][positions]

    def grade(self, answers: Answers, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the predicted class, and the probability of the true one."""
        codes = self._codes([clean_class(label) for label in answers.labels])[:-1]
        return _grade(answers.outputs, codes, truth)

    def totals(self, truth: np.ndarray, predicted: np.ndarray, probability: np.ndarray) -> Any:
        """Give each row's headline score, and the sums that the metrics need."""
        right, classes = truth == predicted, truth.astype(np.int64)
        return right, (
            np.bincount(classes, minlength=MAX_CLASSES),
            np.bincount(classes, right, MAX_CLASSES),
            -np.log(np.maximum(probability, _LEAST_PROBABILITY)).sum(),
        )

    def metrics(self, count: int, rows: Any, right: Any, surprise: float) -> dict[str, float]:
        return {
            "accuracy": right.sum() / count,
            "balanced_accuracy": (right[rows > 0] / rows[rows > 0]).mean(),
            "log_loss": surprise / count,
        }

    def _codes(self, labels: list[Any]) -> np.ndarray:
        """Give the code of each label, and then NaN."""
        self._classes.admit(self._classes.newcomers(each for each in labels if each is not None))
        return np.array([self._classes.codes.get(label, math.nan) for label in [*labels, None]])


@kernel
def _grade(outputs: np.ndarray, codes: np.ndarray, truth: np.ndarray) -> tuple[Any, Any]:
    predicted, probability = np.empty(len(truth)), np.empty(len(truth))
    for row in range(len(truth)):
        best, greatest, of_truth = math.nan, 0.0, 0.0
        for column in range(min(len(codes), outputs.shape[1])):
            output = outputs[row, column]
            best = codes[column] if output > greatest else best
            greatest = max(greatest, output)
            of_truth = output if codes[column] == truth[row] else of_truth
        predicted[row], probability[row] = best, of_truth
    return predicted, probability


class Regression:
    name, headline, direction = "regression", "mae", -1
    labels: list[Any] | None = None

    def encode(self, y: np.ndarray) -> np.ndarray:
        return as_numbers(y)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return codes

    def grade(self, answers: Answers, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return answers.outputs[:, 0], np.zeros(len(truth))

    def totals(self, truth: np.ndarray, predicted: np.ndarray, probability: np.ndarray) -> Any:
        errors = np.abs(truth - predicted)
        with np.errstate(over="ignore"):  # a model that diverges scores infinity
            return errors, (errors.sum(), np.square(errors).sum())

    def metrics(self, count: int, absolute: float, squared: float) -> dict[str, float]:
        return {"mae": absolute / count, "rmse": math.sqrt(squared / count)}


Task = Classification | Regression


class Scores:
    """Scores every row that is labeled in the data, on the prediction made when it arrived."""

    def __init__(self, task: Task, keeps_predictions: bool) -> None:
        self.task = task
        self.rows = self.scored = 0
        self.curve = Curve()
        self.kept: list[tuple[np.ndarray, np.ndarray]] | None = [] if keeps_predictions else None
        self._totals: Any = None

    def add(self, round: Round, parts: list[Answers]) -> None:
        arrives = round.calls.predicts
        if not arrives.any():
            return
        truth = round.chunk.y[round.calls.rows]
        predicted, probability = np.empty((2, len(truth)))
        for part in parts:
            if arrives[part.calls].any():
                predicted[part.calls], probability[part.calls] = self.task.grade(
                    part, truth[part.calls]
                )
        truth, predicted, probability = (
            _select(a, arrives) for a in (truth, predicted, probability)
        )
        if self.kept is not None:
            self.kept.append((truth, predicted))
        scored, scores = ~np.isnan(truth), np.zeros(len(truth))
        graded = (_select(each, scored) for each in (truth, predicted, probability))
        scores[scored], totals = self.task.totals(*graded)
        self._totals = totals if self._totals is None else tuple(map(np.add, self._totals, totals))
        self.curve._add(scores, scored)
        self.rows += len(scored)
        self.scored += int(scored.sum())

    def recall(self, part: int) -> np.ndarray | None:
        """Give each row's label (part 0) or prediction (part 1), if they were kept."""
        if self.kept is None:
            return None
        return self.task.decode(np.concatenate([np.zeros(0), *(each[part] for each in self.kept)]))

    def metrics(self) -> dict[str, float]:
        """Give the metrics, which are NaN if no row had a label."""
        if not self.scored:
            _, totals = self.task.totals(np.zeros(1), np.zeros(1), np.zeros(1))
            return dict.fromkeys(self.task.metrics(1, *totals), math.nan)
        metrics = self.task.metrics(self.scored, *self._totals)
        return {name: float(value) for name, value in metrics.items()}


def _select(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return values if mask.all() else values[mask]
