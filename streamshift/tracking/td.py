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
    UNSET,
    Features,
    Numbers,
    Regressor,
    Sizes,
    Table,
    Traits,
    check_flag,
    check_number,
    clean_each,
    clean_weight,
    is_missing,
    show,
)
from streamshift._parts.inputs import input_shape
from streamshift._parts.linear import Linear
from streamshift.tracking.linear import _LinearModel
from streamshift.tracking.steps import Constant
from streamshift.tracking.swift import Swift, Traces
from streamshift.tracking.td_state import Values

_STEEPEST_SIGMOID = 0.25
_LEAST_WEIGHT = sys.float_info.min  # a row of weight 0 is skipped, but an episode must still end
_CHANCE_RULE = (
    "With logistic=True a reward must lie between 0 and 1. "
    "Give 1 for success and 0 for all else, or leave logistic out."
)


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
        self.step = step or Swift()
        self._traits = Traits(fixed_steps=not isinstance(self.step, Swift))
        self.scale, self.intercept = check_flag("scale", scale), check_flag("intercept", intercept)
        self.discount = check_number("discount", discount, high=1.0, closed=True)
        self.trace_decay = check_number("trace_decay", trace_decay, high=1.0, closed=True)
        self.logistic = check_flag("logistic", logistic)
        Regressor.__init__(self, max_features, max_pending)

    def _numbers(self) -> Numbers:
        return Numbers((0.0, 1.0), _CHANCE_RULE) if self.logistic else Numbers()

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

    def learn_one(  # type: ignore[override]
        self,
        x: Features | None,
        y: Any = None,
        w: float = UNSET,
        *,
        done: bool = False,
        event_id: Hashable = None,
        domain: str | None = None,
        time: Any = None,
    ) -> None:
        """Learn from the next row of an episode. A row that is refused changes nothing.

        Parameters
        ----------
        x
            The situation, as numbers and categories.
        y
            The reward that followed it: 0 if there was none. None or NaN means that it is
            unknown, and cuts the episode short: this row's value stands in for the rest.
        w
            How much this row's own value matters. With 0 it is skipped, unless it is `done`.
        done
            Whether the episode ended with this reward.
        event_id
            With no reward, says that one is on its way. Rewards must come in their rows' order.
        domain, time
            They make no difference here.

        """
        if done is not False and (done := _clean_done(done)):
            _check_end(y, event_id)
            w = w if clean_weight(w) else _LEAST_WEIGHT
        self._learn(x, y, w, event_id, domain, time, done)

    def learn_many(
        self, X: Any, y: Any = None, w: Any = UNSET, *, done: Any = False, **keywords: Any
    ) -> None:
        """Learn from the rows of a frame or matrix in order, exactly as `learn_one` would.

        The other arguments hold a value for each row; `done` and `w` may also be one for all.
        A batch with a row that is refused changes nothing.
        """
        count = len(table := Table.of(X))
        calls = self._lessons(count, y, w, **keywords)
        ends = clean_each("done", done, count, _clean_done).astype(bool)
        if calls.event_ids is not None:
            for event_id in calls.event_ids[ends & np.isnan(calls.y)]:
                _check_end(None, event_id)
        self._run(table, calls._replace(w=np.maximum(calls.w, ends * _LEAST_WEIGHT), done=ends))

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


def _check_end(y: Any, event_id: Hashable) -> None:
    if is_missing(y) and not is_missing(event_id):
        raise ValueError("This row's reward is still on its way. Give done=True with the reward.")
