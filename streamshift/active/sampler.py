"""Asks for the labels that are worth most, within a hard budget."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base
from river.active.base import ActiveLearningClassifier

from streamshift import tracking
from streamshift._engine import (
    Base,
    Features,
    Row,
    Sizes,
    Traits,
    Unsaved,
    Wrapper,
    argmax,
    check_integer,
    check_number,
    layer,
)
from streamshift.active import migrations
from streamshift.active.budget import BudgetManager
from streamshift.active.horvitz_thompson import Estimate, HorvitzThompson
from streamshift.active.utility import PERIODIC, RANDOM, Utility, choose_measure

_EXPLORATION = 0.2


class BudgetSampler(Wrapper):
    """Decides, row by row, whether a label is worth its price. It wraps classifiers and regressors.

    Each predict method gives `(prediction, ask)`, and counts its rows. After any n rows it has
    asked at most `burst + budget * n` times, however late the labels come, and it spends nearly
    all of that. An untrained model asks for the whole burst. It must be the outermost layer.

    Parameters
    ----------
    model
        Any River classifier or regressor.
    budget
        The share of rows to ask for, above 0 and at most 1.
    burst
        The labels that may be spent ahead of the budget.
    seed
        Seeds the draws.
    strategy
        What is worth asking: "least_confidence", "margin", "entropy", "disagreement" among a
        default learner's experts, or the baselines "random" and "periodic". The default spends a
        fifth at random, so that drift far from the boundary is found and the error is known. The
        rest goes by margin; for a regressor by disagreement, or at random if it has no experts.

    Examples
    --------
    >>> from river import datasets
    >>> from streamshift import active, tracking
    >>> sampler = active.BudgetSampler(tracking.TrackingClassifier(), budget=0.05)
    >>> for x, y in datasets.Bananas():
    ...     prediction, ask = sampler.predict_one(x)
    ...     sampler.learn_one(x, y if ask else None)
    >>> sampler.rows, sampler.asked <= 10 + 0.05 * sampler.rows
    (5300, True)

    References
    ----------
    [^1]: Zliobaite, Bifet, Pfahringer and Holmes, 2014. Active learning with drifting streaming
        data.

    """

    _mutable = ("budget", "burst")
    _traits = Traits(asks=True)
    _upgrades = migrations.BUDGET_SAMPLER

    def __init__(
        self,
        model: Any,
        budget: float = 0.05,
        burst: int = 10,
        seed: int = 0,
        *,
        strategy: str | None = None,
    ) -> None:
        self.budget = check_number("budget", budget, high=1.0)
        self.burst = check_integer("burst", burst)
        self.strategy = strategy
        super().__init__(model, seed)
        self._measure = choose_measure(model, strategy)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": tracking.LinearClassifier(), "budget": 0.3}

    def _build(self, sizes: Sizes) -> Sampler:
        exploration = 1.0 if self._measure == RANDOM else _EXPLORATION * (self.strategy is None)
        return Sampler(
            self._base(),
            Utility.build(self.model, self._measure),
            BudgetManager.build(self.budget, self.burst, exploration, self.seed),
            HorvitzThompson.build(sizes, isinstance(self.model, base.Classifier)),
            labels=np.zeros(1),
            chance=np.zeros(1),
        )

    def _after_mutation(self, before: dict[str, Any]) -> None:
        """A new budget holds from the next row on."""
        self._state.manager.credit[0] += (before["budget"] - self.budget) * self.rows

    @property
    def rows(self) -> int:
        """How many rows have been predicted."""
        return int(self._state.manager.rows[0])

    @property
    def asked(self) -> int:
        """How many labels have been asked for."""
        return int(self._state.manager.asked[0])

    @property
    def chance(self) -> float:
        """The probability with which the row that was last predicted could be asked for.

        Divide a labeled row's loss by it, and a sum over those rows is unbiased for all rows.
        """
        return float(self._state.chance[0])

    @property
    def estimate(self) -> Estimate | None:
        """The `error` over all rows so far, asked for or not, and its `standard_error`.

        It is None, for undefined, before any label that was asked for, and under a strategy that
        gives some rows no chance: all but the default and "random".
        """
        state = self._state
        return state.errors._estimate() if state.manager.exploration else None

    def _utility(self, x: Features) -> float:
        """Give what a row's label is worth."""
        with self._visit():
            out = self._outputs(x)
            return self._state.utility.of(out)

    @property
    def _last_step(self) -> Any:
        """Make River's evaluator take a classifier's sampler for one of its own."""
        return (
            _Asking(self.model) if isinstance(self.model, base.Classifier) else super()._last_step
        )


class _Asking(ActiveLearningClassifier):
    """Stands in for a sampler in `isinstance` checks, and does nothing else."""

    def _ask_for_label(self, x: Any, y_pred: Any) -> bool:
        raise NotImplementedError


@layer
class Sampler(NamedTuple):
    """Turns the utility of each prediction into a request, and scores the labels that come."""

    base: Base
    utility: Utility
    manager: BudgetManager
    errors: HorvitzThompson
    labels: np.ndarray
    chance: Unsaved  # of the row that was last predicted

    def decide(self, row: Row, out: np.ndarray) -> bool:
        chance = self.manager.chance(self.utility.of(out))
        is_blank = self.is_blank(out)
        if self.utility.measure == PERIODIC:
            chance = 1.0 * self.manager.is_periodic_turn()
        if (is_blank and self.manager.is_in_burst()) or self.manager.budget == 1:
            chance = 1.0
        if self.manager.spare() < 1:
            chance = 0.0
        asks, self.chance[0] = self.manager.draw(chance), chance
        self.errors.cover(chance)
        if asks:
            classifies = self.errors.classifies
            prediction = (math.nan if is_blank else 1.0 * argmax(out)) if classifies else out[0]
            self.errors.request(row, chance, prediction)
        return asks

    def is_blank(self, out: np.ndarray) -> bool:
        """Tell whether the model has no opinion, neither from our labels nor from earlier ones."""
        blank = 1 / len(out) if self.errors.classifies else 0.0
        return self.labels[0] == 0 and out[argmax(out)] == blank

    def observe(self, row: Row) -> None:
        self.base.observe(row)
        self.errors.join(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.errors.add_label(row, y)
        self.labels[0] += 1
