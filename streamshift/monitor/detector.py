"""An alarm on the inputs alone."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from river import base

from streamshift._engine import (
    Calls,
    Numbers,
    Shell,
    Sizes,
    Snapshot,
    Table,
    as_columns,
    as_number,
    check_integer,
    check_number,
    dates,
    is_missing,
    show,
)
from streamshift.monitor import migrations
from streamshift.monitor.changes import Change
from streamshift.monitor.reference import ASPECTS
from streamshift.monitor.sequential import QUIET_ROWS, SequentialTest

_ROWS = dict, Mapping  # the first is the quicker to test
_PLAIN = frozenset({float, int, bool, str, np.float64, type(None)})


class _RowAndFeatures(NamedTuple):
    row: int
    features: list[Hashable]


class Alarm(_RowAndFeatures):
    """The pair of the `row` that raised an alarm, counted from 0, and the `features` that moved.

    The clearest is first. `changes` says which way each feature went, and how far.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import monitor
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> X[1500:, 2] += 3
    >>> (alarm,) = monitor.ShiftDetector().update_many(X)
    >>> alarm
    Alarm(row=15..., features=[2])
    >>> alarm.changes[0].direction, round(alarm.changes[0].size)
    ('up', 3)

    """

    changes: Sequence[Change] = ()

    def __new__(cls, row: int, features: list[Hashable], changes: Sequence[Change] = ()) -> Self:
        alarm = super().__new__(cls, row, features)
        alarm.changes = list(changes)
        return alarm


class ShiftDetector(Shell, base.DriftAndWarningDetector):
    """Raises an alarm when the inputs change, and names the features that moved.

    It sees changes in a feature's level or spread, in how often it is missing, and in the shares
    of categories. It needs 700 rows to start, and starts afresh after an alarm. Dates are left
    out, since a clock always moves, and would hide the other features' changes.

    If the rows are independent and from one distribution, the chance of any alarm within n rows is
    at most `n * false_alarm_rate`. Where a row resembles the one before it, as in most time series,
    it tests the means of blocks of rows, and the bound holds as far as those are independent.

    Parameters
    ----------
    false_alarm_rate
        The bound on false alarms for each row. The default allows 5 % in 50,000 rows.
    block
        Tests the means of so many rows. "auto" goes by the autocorrelation of the first 200, and
        chooses from 1 to 100. For a longer cycle, such as a week, give its rows. With longer
        blocks alarms come later, and the start takes at least 40 blocks.
    max_features
        How many numeric features and categories to watch. Later ones are counted in `dropped`.

    Examples
    --------
    >>> import random
    >>> from streamshift import monitor
    >>> chance, detector = random.Random(0), monitor.ShiftDetector()
    >>> for row in range(3000):
    ...     x = {"heat": chance.gauss(20 + 2 * (row >= 2000), 2), "load": chance.random()}
    ...     detector.update(x)
    ...     if detector.drift_detected:
    ...         print(detector.last_alarm)
    Alarm(row=2..., features=['heat'])

    References
    ----------
    [^1]: Shekhar and Ramdas, 2023. Nonparametric two-sample testing by betting.
    [^2]: Shin, Ramdas and Rinaldo, 2023. E-detectors: a nonparametric framework for sequential
        change detection.

    """

    _mutable = ("false_alarm_rate",)
    _upgrades = migrations.SHIFT_DETECTOR

    def __init__(
        self, false_alarm_rate: float = 1e-6, *, block: int | str = "auto", max_features: int = 1000
    ) -> None:
        self.false_alarm_rate = check_number("false_alarm_rate", false_alarm_rate, high=0.01)
        if isinstance(block, str) and block != "auto":
            raise ValueError(f'block must be a number of rows or "auto", not {show(block)}.')
        self.block = block if isinstance(block, str) else check_integer("block", block, 1)
        self.max_features = max_features
        self._changes: list[Change] = []
        self._start(Numbers(), max_features)

    def _build(self, sizes: Sizes) -> SequentialTest:
        block = 0 if isinstance(self.block, str) else self.block
        return SequentialTest.build(sizes, self.false_alarm_rate, block)

    def update(self, x: Any) -> None:
        """Watch one row. A lone number, as River's detectors take it, is the feature "value"."""
        if type(x) is not dict and (as_number(x) is not None or is_missing(x)):
            x = {"value": x}
        elif isinstance(x, _ROWS) and not _PLAIN.issuperset(map(type, x.values())):
            x = {name: value for name, value in x.items() if not dates.is_date(value)}
        self._learn(x)

    def update_many(self, X: Any) -> list[Alarm]:
        """Watch the rows of a frame or matrix in order, and give the alarms that they raise."""
        table = Table.of(X)
        if any(map(dates.is_calendar, table.names)):
            columns = {k: each for k, each in as_columns(X).items() if not dates.holds_dates(each)}
            table = Table(columns, len(table), table.declared)
        return self._update_table(table)

    def _update_table(self, table: Table) -> list[Alarm]:
        alarms, rows = [], np.arange(len(table))
        for start in range(0, len(rows), QUIET_ROWS):
            part, before = rows[start : start + QUIET_ROWS], self._state.alarm[0]
            self._run(table, Calls.learning(part))
            if self._state.alarm[0] != before:
                alarms.append(self._alarm())
        return alarms

    @property
    def drift_detected(self) -> bool:
        """Whether the last row raised an alarm."""
        test = self._state
        return bool(0 < test.alarm[0] == test.rows[0])

    @property
    def warning_detected(self) -> bool:
        """Whether an alarm is near. River then starts to train a model in reserve."""
        test = self._state
        return bool(test.martingale.mean_wealth() >= test.threshold() ** 0.75)

    @property
    def last_alarm(self) -> Alarm | None:
        """The latest alarm, or None if there has been none."""
        return self._alarm() if self._state.alarm[0] else None

    def _alarm(self) -> Alarm:
        return Alarm(int(self._state.alarm[0]) - 1, list(self._moved()), self._changes)

    def _moved(self) -> dict[Hashable, int]:
        """Give the features of the last alarm, each with its clearest slot."""
        keys = self._space.features.keys
        evidence = self._state.evidence[: len(keys)]
        # About the greatest evidence that so many features would show by chance, and a margin.
        noise = math.sqrt(2 * math.log(ASPECTS * np.count_nonzero(evidence) + 1)) + 1
        slots = np.argsort(-evidence, kind="stable")[: max(1, np.count_nonzero(evidence > noise))]
        moved: dict[Hashable, int] = {}
        for slot in slots.tolist():
            moved.setdefault(keys[slot][0], slot)
        return moved

    def _check(self) -> None:
        history, keys = self._state.history, self._space.features.keys
        if self.drift_detected and history.rows[0]:
            changes = (history._change(slot, *keys[slot]) for slot in self._moved().values())
            self._changes = list(filter(None, changes))
            history._reset()

    def _snapshot(self) -> Snapshot:
        return super()._snapshot() | {"changes": list(map(list, self._changes))}

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._changes = [Change(*each) for each in snapshot["changes"]]
