"""The events whose labels are on their way."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable


class Pending:
    """Lends each event a ticket: its line in the learners' notes. The oldest expires first."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.expired = 0
        self.events: OrderedDict[Hashable, tuple[int, float]] = OrderedDict()
        self._returned: list[int] = []

    def open(self, event_id: Hashable, w: float) -> int:
        """Give an event a ticket. One that is announced again starts anew."""
        if event_id not in self.events and len(self.events) == self.limit:
            self.expired += 1
            leaving = next(iter(self.events))
        else:
            leaving = event_id
        self.close(leaving, w)
        ticket = self._returned.pop() if self._returned else len(self.events) + 1
        self.events[event_id] = ticket, w
        return ticket

    def find(self, event_id: Hashable, w: float) -> tuple[int, float]:
        """Give an event's ticket, or 0, and the weight of its label.

        A label that brings no weight of its own has the one that was announced. An event of
        weight 0 left no notes, so its label has no ticket.
        """
        ticket, announced = self.events.get(event_id, (0, w))
        return ticket if announced else 0, announced if w == 1 else w

    def close(self, event_id: Hashable, w: float) -> tuple[int, float]:
        """Find an event and forget it."""
        found = self.find(event_id, w)
        if event_id in self.events:
            self._returned.append(self.events.pop(event_id)[0])
        return found
