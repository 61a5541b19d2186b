"""Scoring predictions of the rewards to come."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from streamshift._engine import Calls, is_ours, last_step
from streamshift.evaluate.baselines import NO_CHANGE, Baseline
from streamshift.evaluate.curve import UNSCORED
from streamshift.evaluate.returns import DiscountedReturns
from streamshift.evaluate.runner import Answers
from streamshift.evaluate.schedule import Round
from streamshift.evaluate.scoring.base import Scorer
from streamshift.evaluate.scoring.regression import NumberScorer, Regression


def discount_of(model: Any) -> float | None:
    """Give the discount of a model that predicts sums of rewards, and None for any other."""
    innermost = learner._layers()[0] if is_ours(learner := last_step(model)) else None
    return innermost.discount if innermost and innermost._traits.episodic else None


def task_for_regressors(models: Iterable[Any]) -> Regression:
    models = list(models)
    discounts = set(map(discount_of, models))
    if None in discounts and not any(discounts):
        return Regression()  # with a discount of 0, the return is the next reward
    if len(discounts) > 1:
        raise ValueError(
            "A TD model is scored on the discounted return, so the models beside it must be TD "
            "models of the same discount."
        )
    return ValuePrediction(
        discounts.pop() or 0.0, all(last_step(m)._traits.episodic for m in models)
    )


class ValuePrediction(Regression):
    """Models learn the rewards, and are scored on the returns.

    The score is the squared error. The absolute one is least at the median, so where rewards are
    rare it would favor a model that always answers 0.
    """

    headline = "mse"

    def __init__(self, discount: float, takes_episodes: bool) -> None:
        self.returns, self._takes_episodes = DiscountedReturns(discount), takes_episodes
        self.settled = np.zeros((0, 2))  # the numbers and returns that the present round brought
        self.known = np.zeros((0, 2))  # by row of its chunk, the last return and the mean till then

    def baselines(self) -> dict[str, Any]:
        return {NO_CHANGE: _KnownReturn(self, 0), "running mean": _KnownReturn(self, 1)}

    def calls(self, round: Round) -> Calls:
        (chunk, calls), returns = round, self.returns
        nothing = np.full(len(chunk.y), None)
        keys, names = (nothing if each is None else each for each in (chunk.keys, chunk.episodes))
        done = np.zeros(len(chunk.y), bool) if chunk.done is None else chunk.done
        new, known = calls.rows[calls.predicts], []
        for key, name, reward, ends in zip(
            *(a[new].tolist() for a in (keys, names, chunk.y, done)), strict=True
        ):
            known.append((returns.last, returns.mean))
            returns.add((key, name), reward, ends)
        self.known = np.zeros((len(chunk.y), 2))
        self.known[new] = np.reshape(known, (-1, 2))
        self.settled = np.reshape(returns.take(), (-1, 2))
        is_named = any(name is not None for name in names.tolist())
        if self._takes_episodes:
            return calls._replace(
                done=done[calls.rows], episodes=names[calls.rows] if is_named else None
            )
        if is_named or done.any():
            raise ValueError("A wrapper cannot pass done or episode on. Give the TD model itself.")
        return calls

    def finish(self) -> None:
        self.returns.finish()
        self.settled = np.reshape(self.returns.take(), (-1, 2))

    def scorer(self, keeps_predictions: bool, warmup: int, is_baseline: bool) -> Scorer:
        return _ReturnScorer(self, keeps_predictions, warmup, is_baseline)


class _KnownReturn(Baseline):
    """Answers the last return that was known when a row came, or the mean of all."""

    def __init__(self, task: ValuePrediction, column: int) -> None:
        self._task, self._column = task, column

    def __deepcopy__(self, memo: Any) -> _KnownReturn:
        return self  # all keys share the returns

    def run(self, calls: Calls) -> tuple[list[Any], np.ndarray]:
        return [], self._answer(calls.rows)[:, None]

    def _answer(self, rows: np.ndarray) -> np.ndarray:
        return self._task.known[rows, self._column]


class _ReturnScorer(NumberScorer):
    """Holds each prediction until its return is known. The curve is in that order."""

    task: ValuePrediction

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._numbers, self._predictions, self._absolute = np.zeros(0), np.zeros(0), 0.0
        self._labels: list[np.ndarray] = []  # those of the records, which are filled in at the end
        self._kept: list[np.ndarray] = []

    def add(self, round: Round, parts: list[Answers]) -> None:
        predicted = self._predicted(round, parts)[round.calls.predicts]
        if self.records and len(predicted):
            self._labels.append(np.full(len(predicted), np.nan))
            self.records.add(round, self._labels[-1], predicted, [])
        self._numbers = np.r_[self._numbers, self.rows : self.rows + len(predicted)]
        self._predictions = np.r_[self._predictions, predicted]
        self.rows += len(predicted)
        self._score_settled()

    def finish(self) -> None:
        self._score_settled()
        if self.rows and not self.labeled:
            raise ValueError(
                "No row was scored, since no episode ended and no return is known. Name the column "
                "of episodes in episode= / --episode, or that of their ends in done= / --done."
            )
        if self._labels:
            numbers, returns = np.concatenate(self._kept).T
            ordered, ends = returns[numbers.argsort()], np.cumsum(list(map(len, self._labels)))
            for labels, part in zip(self._labels, np.split(ordered, ends[:-1]), strict=True):
                labels[:] = part

    def _score_settled(self) -> None:
        numbers, returns = self.task.settled.T
        places = np.searchsorted(self._numbers, numbers)
        errors = np.abs(self._predictions[places] - returns)
        self._numbers, self._predictions = (
            np.delete(a, places) for a in (self._numbers, self._predictions)
        )
        is_scored = ~np.isnan(returns) & (numbers >= self._warmup)
        with np.errstate(over="ignore"):  # a model that diverges scores infinity
            self.curve._add(np.square(errors), np.where(is_scored, 0, UNSCORED))
        self._absolute += errors[is_scored].sum()
        self.labeled += int(np.count_nonzero(~np.isnan(returns)))
        self.scored += int(is_scored.sum())
        if self.records:
            self._kept.append(self.task.settled)

    def metrics(self) -> dict[str, float]:
        mse = self._mean(self.curve.sums.sum())
        return {"mse": mse, "rmse": math.sqrt(mse), "mae": self._mean(self._absolute)}
