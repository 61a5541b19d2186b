"""Temporal-difference learning of the rewards to come."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    MAX_PENDING,
    Regressor,
    Sizes,
    check_flag,
    check_number,
    show,
)
from streamshift._engine.drivers import NEW_ROW
from streamshift._engine.estimator import Features, domain_tags, row_weights
from streamshift._engine.table import Table, as_column
from streamshift._engine.targets import as_numbers
from streamshift._engine.values import clean_domain, clean_number, clean_weight, is_missing
from streamshift.tracking.inputs import input_shape
from streamshift.tracking.linear import _LinearModel
from streamshift.tracking.linear_state import Linear
from streamshift.tracking.steps import Constant
from streamshift.tracking.swift import Swift, Traces
from streamshift.tracking.td_state import DONE, Values

_STEEPEST_SIGMOID = 0.25
_LEAST_WEIGHT = sys.float_info.min  # a row of weight 0 is skipped, but an episode must still end


class TD(_LinearModel, Regressor):
    """Predicts the sum of the rewards to come, and learns before they have all arrived.

    Give it an episode's rows in order, each with the reward that followed it, and mark the last
    with `done=True`. Each prediction is moved towards the reward plus the next prediction.

    Parameters
    ----------
    step
        `Constant(size)` gives true online TD(λ). The default, `Swift()`, gives SwiftTD, which
        sets its own step sizes.
    discount
        What a reward is worth for each row that it lies ahead. It must be below 1 for a stream
        whose episodes never end.
    trace_decay
        λ. At 0 an error corrects only the last row, and at 1 the whole episode so far.
    logistic
        Whether the sum lies between 0 and 1, as does the chance that an episode ends well.
    scale
        Whether to standardize the features, and the errors that step sizes are learnt from.
    intercept
        Whether to add a constant input.
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
    max_pending
        How many events may wait for their rewards. The oldest is then counted in `dropped`.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.TD()
    >>> for trip in range(1000):
    ...     for place, minutes in [("office", 5), ("highway", 20), ("home street", 3)]:
    ...         model.learn_one({"at": place}, minutes, done=place == "home street")
    >>> round(model.predict_one({"at": "highway"}))
    23

    References
    ----------
    [^1]: Sutton, 1988. Learning to predict by the methods of temporal differences.
    [^2]: van Seijen and Sutton, 2014. True online TD(λ).

    """

    step: Any

    def __init__(
        self,
        step: Constant | Swift | None = None,
        *,
        discount: float = 1.0,
        trace_decay: float = 0.8,
        logistic: bool = False,
        scale: bool = True,
        intercept: bool = True,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
    ) -> None:
        if not isinstance(step, Constant | Swift | None):
            raise TypeError(
                f"step must be Constant(size) or Swift() from streamshift.tracking, "
                f"not {show(step)}."
            )
        super().__init__(
            scale=scale, intercept=intercept, max_features=max_features, max_pending=max_pending
        )
        self.step = step or Swift()
        self.discount = check_number("discount", discount, high=1.0, closed=True)
        self.trace_decay = check_number("trace_decay", trace_decay, high=1.0, closed=True)
        self.logistic = check_flag("logistic", logistic)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from ({"discount": 0.5}, {"step": Constant(0.01), "scale": False})

    def _build(self, sizes: Sizes) -> Values:
        step, shape = self.step, input_shape(sizes.features)
        if isinstance(step, Swift):
            bound = step.bound / (_STEEPEST_SIGMOID if self.logistic else 1.0)
            traces = Traces.build(shape, step.initial, step.meta_step, bound, step.decay)
        else:
            traces = Traces.build(shape, step.size, 0.0, math.inf, 1.0)
        linear = Linear.build(sizes.features, 1, Constant(), self.scale, self.intercept)
        linear = linear._replace(rule=traces)
        return Values.build(self.discount, self.trace_decay, self.logistic, linear)

    def learn_one(
        self,
        x: Features,
        y: Any = None,
        *,
        done: bool = False,
        w: float = 1.0,
        event_id: Hashable = None,
        domain: str | None = None,
    ) -> None:
        """Learn from the next row of an episode. A row that is refused changes nothing.

        Parameters
        ----------
        x
            The situation, as numbers and categories.
        y
            The reward that followed it: 0 if there was none. None or NaN means that it is
            unknown, and cuts the episode short: this row's value stands in for the rest.
        done
            Whether the episode ended with this reward.
        w
            How much this row's own value matters. With 0 it is skipped, unless it is `done`.
        event_id
            With no reward, says that one is on its way. Rewards must come in their rows' order.
        domain
            Makes no difference here.

        """
        tag = clean_domain(domain)
        if self.logistic:
            _check_chance(clean_number(y) or 0.0)
        if done is not False and _clean_done(done):
            _check_end(y, event_id)
            tag, w = DONE, max(clean_weight(w), _LEAST_WEIGHT)
        if event_id is None:
            self._session.update(x, y, w, NEW_ROW, 0, tag)
        else:
            self._session.learn_event(x, y, w, event_id, tag)

    def learn_many(
        self,
        X: Any,
        y: Any = None,
        *,
        done: Any = False,
        w: Any = 1.0,
        event_id: Any = None,
        domain: Any = None,
    ) -> None:
        """Learn from the rows of a frame or matrix in order, exactly as `learn_one` would.

        The other arguments hold a value for each row; `done` and `w` may also be one for all.
        A batch with a row that is refused changes nothing.
        """
        table = Table.of(X)
        count = len(table)
        rewards = np.full(count, np.nan) if y is None else as_numbers(as_column("y", y, count))
        ends = _ends(done, count)
        if self.logistic:
            _check_chance(np.nanmin(rewards, initial=0.0))
            _check_chance(np.nanmax(rewards, initial=0.0))
        if event_id is not None:
            for each in as_column("event_id", event_id, count)[ends & np.isnan(rewards)]:
                _check_end(None, each)
        w = np.maximum(row_weights(w, count), ends * _LEAST_WEIGHT)
        self._learn_table(
            table, rewards, w, event_id, np.where(ends, DONE, domain_tags(domain, count))
        )

    def predict_one(self, x: Features, *, done: bool = False, **keywords: Any) -> float:
        """Give the discounted sum of the rewards that are expected from this row on."""
        return super().predict_one(x, **keywords)

    @property
    def weights(self) -> dict[Hashable, float]:
        """Each feature's weight in its own units, on the value or, if logistic, its log odds."""
        return self._by_name(self._line(0)[0])

    @property
    def bias(self) -> float:
        """What is added to the weighted features of a full row."""
        return float(self._line(0)[1])

    @property
    def step_sizes(self) -> dict[Hashable, float]:
        """The present step size of each weight."""
        return self._step_sizes(0)


def _clean_done(done: Any) -> bool:
    if not isinstance(done, int | float | np.number | np.bool_) or done not in (0, 1):
        raise TypeError(f"done must be True or False, not {show(done)}.")
    return bool(done)


def _ends(done: Any, count: int) -> np.ndarray:
    if isinstance(done, str) or not hasattr(done, "__len__"):
        return np.full(count, _clean_done(done))
    column = as_column("done", done, count)
    if column.dtype.kind in "biuf" and np.isin(column, (0, 1)).all():
        return column.astype(bool)
    return np.array([_clean_done(each) for each in column.tolist()], bool)


def _check_end(y: Any, event_id: Hashable) -> None:
    if is_missing(y) and not is_missing(event_id):
        raise ValueError("This row's reward is still on its way. Give done=True with the reward.")


def _check_chance(reward: float) -> None:
    if not 0 <= reward <= 1:
        raise ValueError(
            f"With logistic=True a reward must lie between 0 and 1, not {reward:g}. "
            "Give 1 for success and 0 for all else, or leave logistic out."
        )
