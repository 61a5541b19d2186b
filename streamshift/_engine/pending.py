"""The events whose labels are on their way."""

from __future__ import annotations

import contextlib
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import Any

import msgspec

from streamshift._engine.links import LEARN, NEW_ROW
from streamshift._engine.row import SOURCE, TARGET, UNKNOWN
from streamshift._engine.values import show


class PendingEvent(msgspec.Struct, gc=False):
    """A row that was announced."""

    line: int  # its own in every `Note`
    x: Any  # a dict; or a table and a position there, which a batch makes far faster; or None
    w: float
    domain: int
    time: float  # NaN if none was given
    memo: Any = None  # whatever its announcer wants back with the label
    serial: int = 0  # orders the events by age

    def row(self) -> Any:
        return self.x[0][self.x[1]] if type(self.x) is tuple else self.x

    def domain_name(self) -> str | None:
        return {SOURCE: "source", TARGET: "target"}.get(self.domain)

    def join(self, w: float | None, domain: int) -> tuple[int, int, float, int]:
        """Give the steps, line, weight and domain of its label, which may bring the last two.

        An event of weight 0 was not observed and left no notes, so its label is a new row.
        """
        steps, line = (LEARN, self.line) if self.w else (NEW_ROW, 0)
        return steps, line, self.w if w is None else w, self.domain if domain == UNKNOWN else domain


class PendingEvents:
    """The one table of a stack's pending events, oldest first. It grows on demand.

    Past `limit`, the oldest expires. An owner that has another rule, or another place for the
    overflow, sets `expires` to False and takes events out itself.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.expires = True
        self.expired = 0
        self.events: OrderedDict[Hashable, PendingEvent] = OrderedDict()
        self.lines = 1  # that were ever lent, with line 0 for the present row
        self._free: list[int] = []
        self._serial = 0
        # Each change's id, event and `expired`. It is flat, to spare the garbage collector.
        self._undo: list[Any] | None = None

    def free_line(self) -> int:
        """Give the line that the next event is to have."""
        return self._free[-1] if self._free else self.lines

    def recall(self, event_id: Hashable) -> Any:
        """Give the row of a label that came with an empty one, or with None."""
        event = self.events.get(event_id)
        if event is None or event.x is None:
            raise ValueError(
                f"No row waits under event_id={show(event_id)}, and this label brings none. The "
                "event was never announced, has had its label, or has expired. Give its x again."
            )
        return event.row()

    def add(self, event_id: Hashable, event: PendingEvent) -> None:
        """Take an event that has the `free_line`. One that is announced again starts anew."""
        # In this order an interrupt may waste a line, but never lends one twice.
        if self._free:
            self._free.pop()
        else:
            self.lines += 1
        self._serial = event.serial = self._serial + 1
        if event_id in self.events:
            self.remove(event_id)
        elif self._undo is not None:
            self._undo += event_id, None, self.expired
        self.events[event_id] = event
        while self.expires and len(self.events) > self.limit:
            self.remove(self.oldest())
            self.expired += 1

    def remove(self, event_id: Hashable) -> PendingEvent | None:
        if self._undo is not None:
            self._undo += event_id, self.events.get(event_id), self.expired
        if event := self.events.pop(event_id, None):
            self._free.append(event.line)
        return event

    def oldest(self) -> Hashable:
        return next(iter(self.events))

    def clear(self) -> None:
        self.events.clear()
        self.lines, self._free, self.expires = 1, [], True

    @contextlib.contextmanager
    def logging(self) -> Iterator[list[Any]]:
        """Log the changes, so that those that were made ahead of their rows can be undone."""
        try:
            self._undo = []
            yield self._undo
        finally:
            self._undo = None

    def undo(self, log: list[Any]) -> None:
        """Take back the changes at the end of a log."""
        for event_id, event, expired in zip(log[-3::-3], log[-2::-3], log[::-3], strict=True):
            self.expired = expired
            self.events.pop(event_id, None)
            self.events.update({event_id: event} if event else {})
        self.events = OrderedDict(sorted(self.events.items(), key=lambda item: item[1].serial))
        self._free = list({*range(1, self.lines)} - {event.line for event in self.events.values()})
