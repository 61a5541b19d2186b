"""The events whose labels are on their way."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable

from streamshift._engine.row import UNTAGGED

Event = tuple[int, float, int]
"""A ticket, a weight and a tag."""


class Pending:
    """Lends each event a ticket: its line in the learners' notes. The oldest expires first."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.expired = 0
        self.events: OrderedDict[Hashable, Event] = OrderedDict()
        self._returned: list[int] = []

    def open(self, event_id: Hashable, w: float, tag: int) -> int:
        """Give an event a ticket. One that is announced again starts anew."""
        self.close(event_id)
        if len(self.events) == self.limit:
            self.expired += 1
            self.close(next(iter(self.events)))
        ticket = self._returned.pop() if self._returned else len(self.events) + 1
        self.events[event_id] = ticket, w, tag
        return ticket

    def find(self, event_id: Hashable, w: float, tag: int) -> Event:
        """Complete a label: with no weight or tag of its own, it has those that were announced.

        The ticket is 0 for an unknown event, and for one of weight 0, which left no notes.
        """
        ticket, first_w, first_tag = self.events.get(event_id, (0, w, tag))
        return (
            ticket if first_w else 0,
            first_w if w == 1 else w,
            first_tag if tag == UNTAGGED else tag,
        )

    def close(self, event_id: Hashable) -> None:
        if event_id in self.events:
            self._returned.append(self.events.pop(event_id)[0])
