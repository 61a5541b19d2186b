"""An alarm on the loss, which says where it rose."""

from __future__ import annotations

import itertools
import math
import warnings
from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    Base,
    Classes,
    Fixed,
    Note,
    Row,
    Sizes,
    Snapshot,
    Wrapper,
    check_number,
    kernel,
    layer,
    show,
    state,
    within,
)
from streamshift.monitor.cusum import BETS, LossTests
from streamshift.tracking import LinearClassifier, LinearRegressor

_MAX_SEGMENTS, _MAX_FEATURES, _MAX_ALARMS = 1024, 8, 100
_NAMING_ODDS = 200.0  # against any segment's being named by chance
_PATIENCE = 200  # rows without a feature of `by`, before a warning
_ALL = 0  # the test on all rows. Those of the segments follow
_ROWS, _ALARM, _IS_NEW = range(3)


class Segment(NamedTuple):
    """The rows that have one value of a feature, and their mean loss `before` and `after` a rise.

    Examples
    --------
    >>> from streamshift import monitor
    >>> print(monitor.Segment("region", "north", 0.1, 0.25, labels=80))
    region = north: 0.1 to 0.25

    """

    feature: Hashable
    value: Any
    before: float
    after: float
    labels: int

    def __str__(self) -> str:
        return f"{self.feature} = {self.value}: {self.before:.3g} to {self.after:.3g}"


class ErrorAlarm(NamedTuple):
    """A rise of the loss: the latest row by then, counted from 0, the mean loss of all rows
    `before` and `after` it began, and the `segments` in which it rose, clearest first.

    Examples
    --------
    >>> from streamshift import monitor
    >>> print(monitor.ErrorAlarm(4000, 0.1, 0.2, []))
    By row 4,000 the loss went from 0.1 to 0.2.

    """

    row: int
    before: float
    after: float
    segments: list[Segment]

    def __str__(self) -> str:
        where = f" It rose for {'; '.join(map(str, self.segments))}." * bool(self.segments)
        return (
            f"By row {self.row:,} the loss went from {self.before:.3g} to {self.after:.3g}.{where}"
        )


class ErrorMonitor(Wrapper):
    """Raises an alarm when a model's loss rises, and names the segments in which it did.

    Its answers are the model's. The loss is the absolute error or, for classes, half the squared
    distance of the probabilities from the truth, which for two classes is the Brier score. Each
    label is held against what the model said when its row came. It starts afresh after an alarm,
    and when the loss has halved.

    Parameters
    ----------
    model
        A classifier or regressor, ours or River's. `compat.Frozen` brings any other.
    by
        A feature, or up to eight. Each of their values is a segment with a test of its own, so a
        small one can raise the alarm. The first 1,024 segments are watched.
    false_alarm_rate
        About the most false alarms for each label, if the labels are independent and alike.
    seed
        Seeds the repeats that stand for a weight, for a River model that takes none.

    Examples
    --------
    >>> import random
    >>> from streamshift import monitor, tracking
    >>> chance = random.Random(0)
    >>> model = monitor.ErrorMonitor(tracking.LinearRegressor(), by="town")
    >>> for trip in range(4000):
    ...     x = {"km": chance.uniform(1, 9), "town": chance.choice(["Aberly", "Brook", "Crail"])}
    ...     is_jammed = trip > 3000 and x["town"] == "Brook"
    ...     model.learn_one(x, 2 * x["km"] + chance.gauss(0, 4 if is_jammed else 1))
    >>> print(model.last_alarm)
    By row 3,0... It rose for town = Brook: ...

    References
    ----------
    [^1]: Page, 1954. Continuous inspection schemes.
    [^2]: Podkopaev and Ramdas, 2022. Tracking the risk of a deployed model and detecting harmful
        distribution shifts.

    """

    _mutable = ("false_alarm_rate",)

    def __init__(
        self, model: Any, by: Any = None, *, false_alarm_rate: float = 1e-6, seed: int = 0
    ) -> None:
        is_many = isinstance(by, Iterable) and not isinstance(by, str)
        self.by = list(by) if is_many else by
        self._by = list(dict.fromkeys(self.by)) if is_many else [by] * (by is not None)
        if len(self._by) > _MAX_FEATURES:
            raise ValueError(f"by takes at most {_MAX_FEATURES} features, not {show(self.by)}.")
        self.false_alarm_rate = check_number("false_alarm_rate", false_alarm_rate, high=0.01)
        self._alarms: deque[ErrorAlarm] = deque(maxlen=_MAX_ALARMS)
        super().__init__(model, seed)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier(), "by": "town"}
        yield {"model": LinearRegressor()}

    @property
    def alarms(self) -> list[ErrorAlarm]:
        """The latest 100 alarms, oldest first."""
        return list(self._alarms)

    @property
    def last_alarm(self) -> ErrorAlarm | None:
        """The latest alarm, or None if there has been none."""
        return self._alarms[-1] if self._alarms else None

    @property
    def drift_detected(self) -> bool:
        """Whether an alarm has been raised since the latest row came."""
        counts = self._state.counts
        return bool(0 < counts[_ALARM] == counts[_ROWS])

    @property
    def loss(self) -> float | None:
        """The mean loss since it last started afresh, or None before any label."""
        return self._state.tests._mean(_ALL)

    def _build(self, sizes: Sizes) -> Monitored:
        room = min(_MAX_SEGMENTS, sizes.rows * len(self._by))
        classifies = isinstance(self._space.targets, Classes)
        return Monitored(
            base=self._base(),
            classifies=classifies,
            threshold=math.log(len(BETS) * (1 + len(self._by)) / self.false_alarm_rate),
            segments=Segments.build(room, len(self._by), self._space.features.slots.columns),
            tests=LossTests.build(1 + room, classifies),
            counts=np.zeros(3, np.int64),
            answers=np.zeros((sizes.lines, sizes.outputs)),
        )

    def _look_up(self, state: Monitored) -> None:
        features = self._space.features
        for place, name in enumerate(self._by):
            state.segments.sought[place] = features.find(name, None), features.columns.get(name, -2)

    def _check(self) -> None:
        state = self._state
        if state.counts[_ROWS] == _PATIENCE:
            for name in itertools.filterfalse(self._space.features.knows, self._by):
                problem = f"None of the first {_PATIENCE} rows had the feature {show(name)}"
                warnings.warn(f"{problem}, so by= finds no segments in it.", stacklevel=2)
        if not state.counts[_IS_NEW]:
            return
        tests, size = state.tests, int(state.segments.size[0])
        evidence = tests.evidence[: size + 1].max(axis=1)
        bar = math.log(_NAMING_ODDS * len(BETS) * max(size, 1))
        risen = [test for test in np.argsort(-evidence).tolist() if test and evidence[test] > bar]
        segments = [Segment(*self._name(test - 1), *tests._rise(test)) for test in risen]
        before, after, _ = tests._rise(_ALL, since=int(evidence.argmax()))
        self._alarms.append(ErrorAlarm(int(state.counts[_ROWS]) - 1, before, after, segments))
        tests._reset()
        state.segments.size[0], state.counts[_ALARM:] = 0, (state.counts[_ROWS], False)

    def _name(self, segment: int) -> tuple[Hashable, Any]:
        slot, number = self._state.segments.keys[segment].tolist()
        name, category = self._space.features.keys[int(slot)]
        return name, (
            int(number) if number.is_integer() else number
        ) if category is None else category

    def _snapshot(self) -> Snapshot:
        alarms = [[*each[:3], list(map(list, each.segments))] for each in self._alarms]
        return super()._snapshot() | {"alarms": alarms}

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._alarms.clear()
        for row, before, after, segments in snapshot["alarms"]:
            self._alarms.append(ErrorAlarm(row, before, after, [Segment(*s) for s in segments]))


@state
class Segments(NamedTuple):
    """Numbers the values of some features as they come."""

    sought: Fixed  # by feature: its slot as a number, and its column as a category
    columns: Fixed  # by slot
    keys: np.ndarray  # the slot and the value of each
    size: np.ndarray

    @classmethod
    def build(cls, room: int, features: int, columns: np.ndarray) -> Segments:
        sought = np.full((features, 2), -2)
        return cls(sought, columns, np.zeros((room, 2)), np.zeros(1, np.int64))

    @kernel
    def find(self, row: Row, feature: int) -> int:
        """Give a row's segment by one feature, or -1 if it has none or there is no room."""
        found = -1
        for run in row.runs():
            for slot in row.slots(run):
                is_number = found < 0 and slot == self.sought[feature, 0]
                if is_number or self.columns[slot] == self.sought[feature, 1]:
                    found = np.int64(slot)  # type: ignore[assignment]
        if found < 0:
            return -1
        size, value = self.size[0], row.values[found]
        for segment in range(size):
            if self.keys[segment, 0] == found and self.keys[segment, 1] == value:
                return segment
        if size == len(self.keys):
            return -1
        self.keys[size, 0], self.keys[size, 1], self.size[0] = found, value, size + 1
        return size

    def _forget(self, fresh: Segments, slots: np.ndarray) -> None:
        """No value equals NaN, so a new category does not inherit the test of an old one."""
        self.keys[np.isin(self.keys[:, 0], slots + len(self.columns)), 1] = math.nan

    def _is_sound(self) -> bool:
        return within(self.size, 0, len(self.keys) + 1)


@layer
class Monitored(NamedTuple):
    """Gives each label's loss to the test on all rows, and to those of its row's segments."""

    base: Base
    classifies: bool
    threshold: float
    segments: Segments
    tests: LossTests
    counts: np.ndarray  # the rows, the rows by the last alarm, and whether that is yet to be told
    answers: Note

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.base.predict(row, out)
        has_choice = len(out) > 1 or not self.classifies
        for k in range(len(out)):
            self.answers[row.line(), k] = out[k] * has_choice

    def observe(self, row: Row) -> None:
        self.base.observe(row)
        self.counts[_ROWS] += 1

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.base.learn_unlabeled(row, w)
        self.counts[_ROWS] += 1

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        answers = self.answers[row.line()]
        if (self.classifies or self.tests.is_empty()) and not answers.any():
            return  # the model had no answer yet when this row came
        loss = 0.0 if self.classifies else abs(answers[0] - y)
        for k in range(len(answers) if self.classifies else 0):
            loss += (answers[k] - (k == y)) ** 2 / 2
        evidence = self.tests.add(_ALL, loss, w)
        for feature in range(len(self.segments.sought)):
            segment = self.segments.find(row, feature)
            if segment >= 0:
                evidence = max(evidence, self.tests.add(1 + segment, loss, w))
        if evidence > self.threshold:
            self.counts[_IS_NEW] = True

    def alerts(self) -> bool:
        return self.counts[_IS_NEW] != 0 or self.counts[_ROWS] == _PATIENCE
