"""What the kinds of target have in common: how labels reach models, and running totals."""

from __future__ import annotations

import abc
import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from streamshift._engine import Calls, Classes, clean_class, last_step
from streamshift.conformal import Intervals
from streamshift.evaluate.baselines import NO_CHANGE, Majority, NoChange
from streamshift.evaluate.curve import Curve
from streamshift.evaluate.runner import Answers
from streamshift.evaluate.schedule import Round
from streamshift.evaluate.scoring.coverage import Coverage
from streamshift.stream.chunk import Chunk
from streamshift.stream.spool import Spool

_Outputs = tuple[np.ndarray | slice, list[Any], np.ndarray]  # places, labels and probabilities


class Task(abc.ABC):
    """One run's kind of target. All of the run's models share it."""

    name: str
    headline: str  # the metric that is the mean of the curve
    direction = 1  # -1 if less is better

    @abc.abstractmethod
    def encode(self, chunk: Chunk) -> Chunk:
        """Turn the labels into floats, with NaN for none."""

    def named_classes(self) -> list[Any]:
        """List the classes that the user has named. Their spelling is the one that counts."""
        return []

    def may_show(self, y: np.ndarray) -> np.ndarray:
        """Mark the labels that models may see."""
        return ~np.isnan(y)

    def calls(self, round: Round) -> Calls:
        """Give a round's calls with what their labels stand for."""
        return round.calls

    def finish(self) -> None:  # noqa: B027
        """Take note that the stream has ended."""

    def baselines(self) -> dict[str, Any]:
        return {NO_CHANGE: NoChange(), "majority": Majority()}

    def truth(self, round: Round) -> np.ndarray:
        """Give the label in the data for each of a round's calls, with NaN for none."""
        return round.chunk.y[round.calls.rows]

    @abc.abstractmethod
    def decode(self, kept: np.ndarray) -> np.ndarray:
        """Spell out the labels or predictions that `Scorer` kept."""

    @abc.abstractmethod
    def scorer(self, keeps_predictions: bool, warmup: int, is_baseline: bool) -> Scorer:
        """Start one model's totals. The baseline gives no probabilities."""


class Scorer(abc.ABC):
    """Scores every row that is labeled in the data, on the prediction made when it arrived."""

    def __init__(self, task: Task, keeps_predictions: bool, warmup: int, is_baseline: bool) -> None:
        self.task, self.is_baseline, self._warmup = task, is_baseline, warmup
        self.rows = self.labeled = self.scored = self.unanswered = 0
        self.curve = Curve()
        self.records = Records(task) if keeps_predictions else None
        self.coverage: Coverage | None = None
        self.losses: Curve | None = None  # the log loss, where that is the verdict's metric

    def meet(self, model: Any) -> None:
        """Get ready for what this model says beside its outputs."""
        if type(learner := last_step(model)) is Intervals:
            self.coverage = Coverage(learner.level)

    def add(self, round: Round, parts: list[Answers]) -> None:
        arrives = round.calls.predicts
        if not arrives.any():
            return
        parts = [part for part in parts if arrives[part.calls].any()]
        truth = counted = self.task.truth(round)
        if self.rows < self._warmup:
            counted = np.where(self.rows + arrives.cumsum() > self._warmup, truth, np.nan)
        predicted = self._grade(round, parts, counted)
        truth, counted = select(arrives, truth, counted)
        if self.records:
            self.records.add(round, truth, predicted, [] if self.is_baseline else parts)
        self.rows += len(truth)
        self.labeled += int(np.count_nonzero(truth == truth))
        self.scored += int(np.count_nonzero(counted == counted))

    @abc.abstractmethod
    def _grade(self, round: Round, parts: list[Answers], truth: np.ndarray) -> np.ndarray:
        """Add the new rows to the curve and the totals, and give their predictions.

        `truth` has the label of each call, or NaN if it is not to be scored.
        """

    @abc.abstractmethod
    def metrics(self) -> dict[str, float]:
        """Give the metrics, with NaN for one that is undefined."""

    def finish(self) -> None:  # noqa: B027
        """Score what could not be scored before the stream had ended."""

    def positive(self) -> Any:
        """Give the class that F1 is about, if there is one."""
        return None

    def at_share(self) -> Callable[[float], tuple[float, float]] | None:
        """Give the function from a share of the rows to the precision and recall within it."""
        return None

    def class_counts(self) -> dict[Any, int]:
        return {}

    def _mean(self, total: float) -> float:
        return total / self.scored if self.scored else np.nan


class Records:
    """One model's answers, each given back at its row's place in the input."""

    def __init__(self, task: Task) -> None:
        self._task, self._rows = task, 0
        self._rounds: list[tuple[Any, np.ndarray, np.ndarray]] = []
        # The probabilities of two classes take no more room than the rest; more go to disk.
        self._narrow: list[list[_Outputs]] = []
        self._wide: Spool[list[_Outputs]] = Spool()
        self.bounds: list[np.ndarray] = []  # of each round's intervals

    def add(
        self, round: Round, truth: np.ndarray, predicted: np.ndarray, parts: list[Answers]
    ) -> None:
        chunk, calls = round
        places = np.arange(self._rows, self._rows + len(truth))
        self._rows += len(truth)
        if chunk.places is not None:
            places = chunk.places[calls.rows[calls.predicts]]
        self._rounds.append((None if chunk.places is None else places, truth, predicted))
        if any(part.labels for part in parts):
            by_call = np.full(len(calls.rows), -1)
            by_call[calls.predicts] = places
            is_wide = any(part.outputs.shape[1] > 2 for part in parts)
            (self._wide if is_wide else self._narrow).append(
                [_answered(by_call[part.calls], part) for part in parts]
            )

    def labels(self) -> np.ndarray:
        return self._column(1)

    def predictions(self) -> np.ndarray:
        return self._column(2)

    def probabilities(self) -> dict[Any, np.ndarray] | None:
        if not (self._narrow or self._wide):
            return None
        columns: dict[Any, np.ndarray] = defaultdict(lambda: np.zeros(self._rows))
        rounds = itertools.chain(self._narrow, self._wide)
        for places, labels, outputs in itertools.chain.from_iterable(rounds):
            for label, column in zip(labels, outputs.T, strict=False):
                columns[clean_class(label)][places] = column
        return {label: columns[label] for label in Classes(columns).sorted()}

    def _column(self, part: int) -> np.ndarray:
        return self._task.decode(self._in_place([each[part] for each in self._rounds]))

    def intervals(self) -> np.ndarray | None:
        return self._in_place(self.bounds) if self.bounds else None

    def _in_place(self, parts: list[np.ndarray]) -> np.ndarray:
        values = np.concatenate(parts)
        if self._rounds[0][0] is not None:
            values[np.concatenate([places for places, *_ in self._rounds])] = values.copy()
        return values


def _answered(places: np.ndarray, part: Answers) -> _Outputs:
    places, outputs = select(places >= 0, places, part.outputs)
    is_run = len(places) and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places, list(part.labels), outputs


def select(mask: np.ndarray, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    return arrays if mask.all() else tuple(each[mask] for each in arrays)
