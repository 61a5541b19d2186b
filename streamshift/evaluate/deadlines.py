"""Back-tests of models that take silence for a label."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from streamshift._engine import Calls, clean_class, dates, is_missing, is_ours, last_step, show
from streamshift.delayed import Deadline
from streamshift.evaluate.curve import FEWEST_ROWS
from streamshift.evaluate.schedule import Round, Schedule
from streamshift.evaluate.scoring.base import Task
from streamshift.evaluate.scoring.classification import Classification, PositiveOnly
from streamshift.evaluate.scoring.values import ValuePrediction
from streamshift.stream.chunk import Chunk
from streamshift.stream.feeds import Feed, Finding
from streamshift.stream.messages import listing
from streamshift.stream.times import as_times

_MICROSECONDS = 1e6


def check_deadline(deadline: Any, default_label: Any) -> None:
    if (deadline is None) != (default_label is None):
        raise ValueError(
            "deadline= / --deadline and default_label= / --default-label go together: the label "
            "that a row gets when its deadline passes with no report."
        )


def deadline_in(model: Any) -> Deadline | None:
    layers = learner._layers() if is_ours(learner := last_step(model)) else ()
    found = (layer for layer in layers if type(layer) is Deadline)
    return next(found, None) if layers and learner._scheduler else None


def unreported_classes(feed: Feed) -> Iterator[Finding]:
    """Find the classes whose labels would never come, as where only frauds are reported."""
    target, label_time = feed.roles.target, feed.roles.label_time
    if label_time is None or not feed.data.is_table:
        return
    rows: Counter[Any] = Counter()
    reported: set[Any] = set()
    spelling = feed.spelling()
    for columns in feed.data.preview([target, label_time]):
        labels = [clean_class(label) for label in spelling(columns[target]).tolist()]
        times = dates.in_utc(as_times(label_time, columns[label_time]))
        rows.update(labels)
        reported.update(itertools.compress(labels, ~np.isnan(dates.on_clock(times))))
    silent = [k for k, n in rows.items() if n >= FEWEST_ROWS and k not in {*reported, None}]
    if silent:
        message = (
            f"{show(label_time)} is empty for every row of {listing(silent, 10)}, so no model ever "
            "gets that label. If silence stands for it, give deadline= / --deadline and "
            "default_label= / --default-label."
        )
        yield Finding("unreported_class", [label_time], message).announced()


class BackTest:
    """Announces every row, and reports those whose label is not the default.

    The baselines have no deadline of their own, so they get each row's label at the longest one.
    """

    def __init__(self, deadlines: Sequence[Deadline], feed: Feed, task: Task) -> None:
        if isinstance(task, PositiveOnly | ValuePrediction):
            raise ValueError("A deadline cannot be tested with positive=, or on a TD model.")
        self.default, self._task = deadlines[0].default, task
        if any(each.default != self.default for each in deadlines):
            raise ValueError("The models' deadlines must all have the same default label.")
        time = feed.roles.time
        first = None if time is None else next(feed.column(time), None)
        self._has_time = first is not None
        self._has_dates = first is not None and as_times(time, first).dtype.kind != "f"
        for each in deadlines:
            self._check_clock(each, feed)
        if isinstance(task, Classification):
            self._check_default(feed)
        self._longest = max(deadlines, key=lambda each: each._scheduler.after)
        self._delay, self._has_report_times = feed.roles.delay, feed.roles.label_time is not None

    @classmethod
    def of(cls, models: Iterable[Any], feed: Feed, task: Task) -> BackTest | None:
        deadlines = [each for each in map(deadline_in, models) if each is not None]
        return cls(deadlines, feed, task) if deadlines else None

    def filled(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Give the default label to the rows that have neither a label nor a report."""
        for chunk in chunks:
            is_silent = np.fromiter(map(is_missing, chunk.y.tolist()), bool, len(chunk.y))
            if chunk.label_times is not None and self._has_report_times:
                is_silent &= np.isnan(chunk.label_times)
            if is_silent.any():
                chunk = chunk._replace(
                    y=np.where(is_silent, np.array(self.default, object), chunk.y)
                )
            yield chunk

    def schedule(self, label_rate: float, seed: int, first: int) -> Schedule:
        task = self._task
        default = (
            task.codes([self.default])[0] if isinstance(task, Classification) else self.default
        )
        ticks = _MICROSECONDS if self._has_dates else 1.0
        return Schedule(self._delay, label_rate, seed, first, default=default, ticks=ticks)

    def baselines_rounds(self, chunks: Iterable[Chunk], rate: float, seed: int) -> Iterator[Round]:
        after = self._longest._scheduler.after

        def clocked(chunk: Chunk) -> Chunk:
            times = None if self.counts_rows(self._longest) else chunk.times
            return chunk._replace(
                arrivals=times, label_times=None if times is None else times + after
            )

        return Schedule(after, rate, seed).rounds(map(clocked, chunks), self._task.may_show)

    def calls_for(self, model: Any, calls: Calls) -> Calls:
        deadline = deadline_in(model)
        return calls._replace(times=None) if deadline and self.counts_rows(deadline) else calls

    def counts_rows(self, deadline: Deadline) -> bool:
        """As with `delay`, a number counts rows unless the time is a number too."""
        return not isinstance(deadline.after, str) and (self._has_dates or not self._has_time)

    def _check_clock(self, deadline: Deadline, feed: Feed) -> None:
        if feed.order == "shuffle" and not self.counts_rows(deadline):
            raise ValueError("Shuffled rows have no time to wait for. Give the deadline in rows.")
        if self.counts_rows(deadline) and self._has_dates and feed.roles.label_time is not None:
            raise ValueError(
                f"The reports come by date, so the deadline {deadline.after} needs a unit. Write "
                f"it like {deadline.after}d or {deadline.after}h."
            )
        if isinstance(deadline.after, str) and not self._has_time:
            raise ValueError(
                f"The deadline {deadline.after} needs each row's time. Name it in time= / --time."
            )
        if isinstance(deadline.after, str) and not self._has_dates:
            raise ValueError(
                f"The time {show(feed.roles.time)} holds numbers, so the deadline must be a number "
                f"in the same units, and not {deadline.after}."
            )

    def _check_default(self, feed: Feed) -> None:
        columns = map(feed.spelling([self.default]), feed.column(feed.roles.target))
        held = {clean_class(label) for y in columns for label in set(y.tolist())}
        if len(held) > 1 and not held & {self.default, None}:
            raise ValueError(
                f"No row has the default label {show(self.default)}. The target holds "
                f"{listing(sorted(held, key=str), 10)}. Give the one that silence stands for."
            )
