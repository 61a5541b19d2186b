"""Takes silence for a label, once a deadline has passed."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    Base,
    Sizes,
    Snapshot,
    Wrapper,
    as_number,
    check_integer,
    check_number,
    is_ours,
    layer,
    show,
)
from streamshift._parts.durations import parse_duration
from streamshift.delayed.scheduler import DeadlineScheduler
from streamshift.tracking import LinearClassifier, LinearRegressor


class Deadline(Wrapper):
    """Gives the label `default` to each announced row that gets no other in time.

    A chargeback or a cancellation is reported, and its absence is not. A model that learnt the
    reports as they came would see nothing else for a whole deadline. So each row is learnt at its
    deadline, reported or not, and the layers above this one get its label then too.

    Parameters
    ----------
    model
        A classifier or regressor, ours or River's.
    after
        A duration: a `timedelta`, or text like "30d", "12h" or "90min". Rows then need a `time`,
        as a date or in seconds. A number is in the units of a `time` that is a number, or in rows
        if they have none.
    default
        The label of a row that nobody reports.
    max_pending
        How many rows may be within their deadline. More are refused.
    seed
        Seeds the repeats that stand for a weight, for a River model that takes none.

    Examples
    --------
    >>> import datetime
    >>> from streamshift import delayed, tracking
    >>> model = delayed.Deadline(tracking.LinearClassifier(), after="30d", default=False)
    >>> for day in range(300):
    ...     now = datetime.date(2025, 1, 1) + datetime.timedelta(day)
    ...     model.learn_one({"abroad": day % 5 == 0}, None, event_id=day, time=now)
    ...     if day % 5 == 4:  # a chargeback, four days on
    ...         model.learn_one(None, True, event_id=day - 4)
    >>> model.predict_one({"abroad": True}), model.predict_one({"abroad": False})
    (True, False)
    >>> model.waiting, model.overdue
    (31, 0)

    References
    ----------
    [^1]: Chapelle, 2014. Modeling delayed feedback in display advertising.

    """

    _scheduler: DeadlineScheduler

    def __init__(
        self, model: Any, after: Any, default: Any, *, max_pending: int = 2_000_000, seed: int = 0
    ) -> None:
        if is_ours(model) and model._scheduler:
            raise TypeError("The model has a Deadline already, and a stack can have only one.")
        self.after, length = _checked(after)
        self.max_pending = check_integer("max_pending", max_pending, 1)
        super().__init__(model, seed)
        self.default = self._space.targets.clean(default)
        if self.default is None:
            raise ValueError("default must be the label of a row that nobody reports, like False.")
        self._check_label(self.default)
        self._scheduler = DeadlineScheduler(
            self._space.pending, length, isinstance(self.after, str), self.default, max_pending
        )

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier(), "after": 30, "default": "no"}
        yield {"model": LinearRegressor(), "after": 10, "default": 0}

    def _build(self, sizes: Sizes) -> Waiting:
        return Waiting(self._base())

    @property
    def waiting(self) -> int:
        """How many rows are within their deadline."""
        return len(self._space.pending.events)

    @property
    def overdue(self) -> int:
        """How many reports came after their deadline, or for a row that was never announced."""
        return self._scheduler.overdue

    def _snapshot(self) -> Snapshot:
        return super()._snapshot() | {"scheduler": self._scheduler.snapshot()}

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._scheduler.restore(snapshot["scheduler"])


@layer
class Waiting(NamedTuple):
    """Passes all on. The scheduler does the waiting, before any layer sees a label."""

    base: Base


def _checked(after: Any) -> tuple[str | float, float]:
    """Give `after` as it can be saved, and its length. That of a duration is in seconds."""
    duration = parse_duration(after) if isinstance(after, str) else after
    if isinstance(duration, datetime.timedelta | np.timedelta64):
        seconds = check_number("after", float(np.timedelta64(duration) / np.timedelta64(1, "s")))
        return after if isinstance(after, str) else _spelled(seconds), seconds
    if as_number(after) is None:
        raise ValueError(
            f'after must be a number, or a duration like "30s", "90min", "12h" or "30d", not '
            f"{show(after)}."
        )
    length = check_number("after", after)
    return int(length) if length.is_integer() else length, length


def _spelled(seconds: float) -> str:
    days, rest = divmod(seconds, 86_400)
    return f"{days:.0f}d" if not rest else f"{seconds:f}".rstrip("0").rstrip(".") + "s"
