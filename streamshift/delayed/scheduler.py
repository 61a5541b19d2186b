"""Holds back each label until its row's deadline."""

from __future__ import annotations

import heapq
import math
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from streamshift._engine import (
    UNKNOWN,
    UNSET,
    Calls,
    PendingEvent,
    PendingEvents,
    Session,
    check_integer,
    clean_time,
    clean_weight,
    dates,
    is_missing,
    show,
)

_FEWEST_REMEMBERED = 1000
_WILD_LEAP = 100  # deadlines


class DeadlineScheduler:
    """The rows wait in the stack's table of pending events, and a heap orders them by time.

    The clock is the time of the latest row, and not the greatest so far, which one wrong date
    would hold in the future for good. Rows that have no time are numbered, and that is their time.

    Attributes
    ----------
    after
        The length of the deadline: in rows, in the units of the times, or in seconds.
    overdue
        The reports that came too late.
    on_label
        Is told of each event, and its label, once that has been learnt.

    """

    def __init__(
        self, pending: PendingEvents, after: float, is_duration: bool, default: Any, limit: int
    ) -> None:
        self._pending, self.after, self.is_duration = pending, after, is_duration
        self._default, self._limit = default, limit
        self.on_label: Callable[[PendingEvent, Any], None] | None = None
        self.restore({"clock": [math.nan, False], "counts": [0, 0], "reports": [], "past": []})

    def learn(
        self, session: Session, x: Any, y: Any, w: Any, event_id: Hashable, domain: int, time: Any
    ) -> None:
        """Take a row or a report."""
        if event_id.__hash__ is None:
            raise TypeError(f"event_id must be a string or a number, not {show(event_id)}.")
        event_id = None if is_missing(event_id) else event_id
        label = None if y is None else session.space.targets.clean(y)
        self.check_time(time)
        w, time = w if w is UNSET else clean_weight(w), clean_time(time)
        with session.space.gate.lock:
            if label is not None and event_id is not None and self._is_report(x, event_id):
                self._report(session, x, label, w, event_id, domain, time)
            elif event_id is None and not (self._pending.events and w):
                session.learn_event(x, label, w, 0, math.nan, domain, time)
            else:
                self._add_row(session, x, label, w, event_id, domain, time)

    def check_time(self, time: Any) -> None:
        """Refuse a date beside a bare number, which users mean in days as often as in seconds."""
        if dates.is_date(time) and not self.is_duration and not is_missing(time):
            raise ValueError(
                f"The time is a date, so the deadline {self.after:g} needs a unit. Write after= "
                f'like "{self.after:g}d" or "{self.after:g}s", or leave time= out to count rows.'
            )

    def check_batch(self, session: Session, calls: Calls) -> None:
        """Refuse times and labels that do not fit, and more rows than there is room for."""
        ids = np.full(len(calls.rows), None) if calls.event_ids is None else calls.event_ids
        has_id, has_label = np.not_equal(ids, np.array(None)), ~np.isnan(calls.y)
        if not (self._pending.events or has_id.any()):
            return
        for code in np.unique(calls.y[has_label]).tolist() if calls.labels else ():
            self._check_label(session, (calls.labels or [])[int(code)])
        is_row = calls.learns & ~(has_id & has_label)
        times = np.full(len(ids), math.nan) if calls.times is None else calls.times
        clock, counts_rows, starts = self._clock, self._counts_rows, [e[0] for e in self._heap]
        stale = len(starts) - len(self._pending.events)
        for time, may_wait, is_announced in zip(
            *(each[is_row].tolist() for each in (times, has_label, has_id)), strict=True
        ):
            if starts or is_announced:
                clock, now, counts_rows = self._tick(clock, counts_rows, bool(starts), time)
                while starts and self._is_due(starts[0], now, counts_rows):
                    heapq.heappop(starts)
                if is_announced or may_wait:
                    heapq.heappush(starts, clock)
            if len(starts) - stale > self._limit:
                raise self._full()

    def has_passed(self, event_id: Hashable) -> bool:
        """Tell whether a row's deadline has lately passed."""
        return event_id in self._past

    def take_over(self, other: DeadlineScheduler) -> None:
        """Go on from the clock of another, with its rows and its reports.

        Announcing a row would teach its inputs. So one that is new here waits with a weight of 0,
        which makes its label a new row, and its true weight waits with its report.
        """
        pending, reports = self._pending, self._reports | other._reports
        pending.expires = False
        for event_id, event in other._pending.events.items():
            if event_id not in pending.events:
                fields = event.row(), 0.0, event.domain, event.time, event.memo
                pending.add(event_id, PendingEvent(pending.free_line(), *fields))
                y, w, domain = other._reports.get(event_id, (self._default, None, UNKNOWN))
                reports[event_id] = y, event.w if w is None else w, domain
        kept = [[key, *each] for key, each in reports.items() if key in pending.events]
        self.restore(other.snapshot() | {"reports": kept})

    def snapshot(self) -> dict[str, Any]:
        events = self._pending.events
        return {
            "clock": [self._clock, self._counts_rows],
            "counts": [self.overdue, self._unnamed],
            "reports": [[key, *each] for key, each in self._reports.items() if key in events],
            "past": list(self._past),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._clock, self._counts_rows = clean_time(snapshot["clock"][0]), snapshot["clock"][1]
        self.overdue, self._unnamed = (check_integer("count", n) for n in snapshot["counts"])
        self._reports = {event_id: tuple(report) for event_id, *report in snapshot["reports"]}
        self._past = OrderedDict.fromkeys(snapshot["past"])
        self._promised = {self._default, *(label for label, *_ in self._reports.values())}
        events = self._pending.events.items()
        self._heap = sorted((e.time, e.serial, key) for key, e in events if not math.isnan(e.time))

    def _is_report(self, x: Any, event_id: Hashable) -> bool:
        is_bare = x is None or (type(x) is dict and not x)
        return is_bare or event_id in self._pending.events or event_id in self._past

    def _report(
        self, session: Session, x: Any, y: Any, w: Any, event_id: Hashable, domain: int, time: float
    ) -> None:
        if x is not None:
            session.clean_row(x)
        self._check_label(session, y)
        event = self._pending.events.get(event_id)
        if event is None or (not self._counts_rows and time > event.time + self.after):
            self.overdue += 1
        elif math.isnan(event.time):  # it was announced to the model itself, with no deadline
            session.learn_event(x, y, w, 0, event_id, domain, time)
        else:
            earlier = self._reports.get(event_id, (None, None))[1]
            self._reports[event_id] = y, earlier if w is UNSET else w, domain

    def _add_row(
        self, session: Session, x: Any, y: Any, w: Any, event_id: Hashable, domain: int, time: float
    ) -> None:
        """Announce a row, and then learn those that are due. The other way round, its notes would
        not be those of the answer that it got.
        """
        pending = self._pending
        clock, now, counts_rows = self._tick(self._clock, self._counts_rows, bool(self._heap), time)
        if y is None and event_id is None:
            session.learn_event(x, None, w, 0, math.nan, domain, time)
        else:
            if len(pending.events) >= self._limit and event_id not in pending.events:
                self._check_room(now, counts_rows)
            if y is not None:
                self._check_label(session, y)
            name = ("row", self._unnamed) if event_id is None else event_id
            if name not in pending.events:  # one that is announced again keeps its report
                self._reports.pop(name, None)
            pending.expires = False
            session.learn_event(x, None, w, 0, name, domain, time)
            event = pending.events[name]
            event.time, self._unnamed = clock, self._unnamed + (event_id is None)
            heapq.heappush(self._heap, (clock, event.serial, name))
            if y is not None:
                self._reports[name] = y, None, UNKNOWN
        self._clock, self._counts_rows = clock, counts_rows
        while (event := self._first()) and self._is_due(event.time, now, counts_rows):
            self._learn_first(session, event)

    def _tick(
        self, clock: float, counts_rows: bool, any_waits: bool, time: float
    ) -> tuple[float, float, bool]:
        """Give a new row's time, the time by which others are due, and whether these count rows."""
        if not math.isnan(time):
            if counts_rows and any_waits:
                raise ValueError(
                    "This row has a time, but the rows that wait had none, so their deadline "
                    "counts rows. Give time= with every row, or with none."
                )
            is_wild = not counts_rows and time - clock > _WILD_LEAP * self.after
            return time, clock if is_wild else time, False  # a leap waits for a second row
        if math.isnan(clock) and self.is_duration:
            raise ValueError(
                "The deadline is a duration, so a row needs its time. Give time=, or make after= "
                "a number of rows."
            )
        if math.isnan(clock):
            return 0.0, 0.0, True
        return clock + counts_rows, clock + counts_rows, counts_rows

    def _is_due(self, start: float, now: float, counts_rows: bool) -> bool:
        """More reports may yet come with the present time, which is not so of a row's number."""
        return start + self.after <= now if counts_rows else start + self.after < now

    def _first(self) -> Any:
        """Give the event that is due first. Those that have left the table leave the heap here."""
        while self._heap:
            _, serial, event_id = self._heap[0]
            if (event := self._pending.events.get(event_id)) and event.serial == serial:
                return event
            heapq.heappop(self._heap)
            if event is None:
                self._reports.pop(event_id, None)
        return None

    def _learn_first(self, session: Session, event: PendingEvent) -> None:
        event_id, past = self._heap[0][2], self._past
        y, w, domain = self._reports.get(event_id, (self._default, None, UNKNOWN))
        time = math.nan if self._counts_rows else event.time
        try:
            session.learn_event(
                event.row(), y, UNSET if w is None else w, 0, event_id, domain, time
            )
        except Exception:  # a River model has refused the row, which must not hold up the others
            self._pending.remove(event_id)
            raise
        past[event_id] = None
        while len(past) > max(len(self._pending.events), _FEWEST_REMEMBERED):
            past.popitem(last=False)
        if self.on_label:
            self.on_label(event, y)

    def _check_label(self, session: Session, label: Any) -> None:
        """Refuse now a class that could not be learnt beside those that wait."""
        targets = session.space.targets
        if label not in self._promised and targets.newcomers([label]):
            session.check_room([], [*self._promised, label])
            self._promised.add(label)

    def _check_room(self, now: float, counts_rows: bool) -> None:
        if not ((first := self._first()) and self._is_due(first.time, now, counts_rows)):
            raise self._full()

    def _full(self) -> ValueError:
        return ValueError(
            f"No more than {self._limit:,} rows can be within their deadline, so this one is "
            "refused. Shorten after=, or raise the Deadline's max_pending."
        )
