"""The models that know nothing of the features, and that any other should beat."""

from __future__ import annotations

import abc
import math
from collections import Counter
from typing import Any

import numpy as np
from river import base

from streamshift._engine import Calls

NO_CHANGE, BASE_RATE = "no-change", "base rate"


class Baseline(abc.ABC):
    """Answers many calls at once, each by the labels that had arrived before it."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def run(self, calls: Calls) -> tuple[list[Any], np.ndarray]:
        answers = self._answer(calls.y)
        if calls.labels is None:
            return [], np.nan_to_num(answers)[:, None]
        outputs, rows = np.zeros((len(answers), len(calls.labels))), np.flatnonzero(answers >= 0)
        outputs[rows, answers[rows].astype(np.int64)] = 1
        return list(calls.labels), outputs

    @abc.abstractmethod
    def _answer(self, y: np.ndarray) -> np.ndarray:
        """Give a number or a class's code for each call, with NaN before the first label."""


class NoChange(Baseline):
    """Repeats the last label."""

    def __init__(self) -> None:
        self.last = math.nan

    def _answer(self, y: np.ndarray) -> np.ndarray:
        labels = np.r_[self.last, y]
        repeated = labels[np.maximum.accumulate(np.arange(len(labels)) * ~np.isnan(labels))]
        self.last = repeated[-1]
        return repeated[:-1]


class Majority(Baseline):
    """Answers the most common class so far. Of equals, the one that got there first leads."""

    def __init__(self) -> None:
        self._counts: dict[float, int] = {}
        self._leader, self._most = math.nan, 0

    def _answer(self, y: np.ndarray) -> np.ndarray:
        answers, counts = [], self._counts
        for code in y.tolist():
            answers.append(self._leader)
            if code == code:
                count = counts[code] = counts.get(code, 0) + 1
                if count > self._most:
                    self._leader, self._most = code, count
        return np.array(answers)


class BaseRate(Baseline):
    """Gives each class its share of the labels so far. Half a label each keeps that above 0."""

    def __init__(self) -> None:
        self._counts = np.zeros(0)

    def run(self, calls: Calls) -> tuple[list[Any], np.ndarray]:
        labels = list(calls.labels or ())
        self._counts = np.pad(self._counts, (0, len(labels) - len(self._counts)))
        return labels, self._answer(calls.y)

    def _answer(self, y: np.ndarray) -> np.ndarray:
        counts = np.vstack([self._counts, y[:, None] == np.arange(len(self._counts))]).cumsum(0)
        self._counts, counts = counts[-1], counts[:-1]
        totals = counts.sum(axis=1, keepdims=True)
        return (counts + 0.5) / (totals + len(self._counts) / 2) * (totals > 0)


class RunningMean(Baseline):
    """Answers the mean of all labels so far."""

    def __init__(self) -> None:
        self._total = self._count = 0.0

    def _answer(self, y: np.ndarray) -> np.ndarray:
        totals = np.nancumsum(np.r_[self._total, y])
        counts = np.cumsum(np.r_[self._count, ~np.isnan(y)])
        self._total, self._count = totals[-1], counts[-1]
        return totals[:-1] / np.maximum(counts[:-1], 1)


class LastLabelSet(base.MultiLabelClassifier):
    """No-change, for sets of labels."""

    def __init__(self) -> None:
        self._answer: dict[Any, bool] = {}

    def learn_one(self, x: Any, y: dict[Any, bool]) -> None:
        self._answer = y

    def predict_one(self, x: Any, **kwargs: Any) -> dict[Any, bool]:
        return self._answer

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, dict[bool, float]]:
        return {label: {True: 1.0} for label, holds in self._answer.items() if holds}


class MajorityLabelSet(LastLabelSet):
    """Answers the labels that have held in most rows."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: Counter[Any] = Counter()
        self._rows = 0

    def learn_one(self, x: Any, y: dict[Any, bool]) -> None:
        self._counts.update(label for label, holds in y.items() if holds)
        self._rows += 1
        self._answer = {label: 2 * count > self._rows for label, count in self._counts.items()}
