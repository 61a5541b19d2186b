"""The model of a key whose template has a `Deadline`."""

from __future__ import annotations

from typing import Any

from streamshift._engine import PendingEvent, show
from streamshift.live.events import ABSENT, Event
from streamshift.live.model import KeyModel, is_same_event

_MILLISECONDS = 1e11  # as seconds, it would be after the year 5000


class DeadlineModel(KeyModel):
    """Its events wait in the model until their deadline, and are scored when they are learnt.

    A score of the reports as they come would know nothing of the silent rows.
    """

    def __init__(self, model: Any, *owners: Any) -> None:
        super().__init__(model, *owners)
        self._scheduler = model._scheduler
        self._scheduler.on_label = self._close

    def answer(self, event: Event) -> dict[str, Any] | None:
        self._check_time(event)
        if event.y is not ABSENT and event.y is not None and self._has_passed(event):
            raise _overdue(event)
        return super().answer(event)

    def join(self, event: Event) -> bool:
        """Take a report, also of a row that the template was left waiting for."""
        y = self.clean(event.y)
        self._check_time(event)
        waiting, overdue = self.pending.events.get(event.id), self._scheduler.overdue
        if self._has_passed(event):
            raise _overdue(event)
        if not waiting or (event.x is not None and not waiting.memo):
            return False
        self.has_changed = True
        self._learn_late(None, y, event.id, event.keywords)
        if self._scheduler.overdue > overdue:
            raise _overdue(event)
        if y is None:
            self._close(waiting, None)
        self._summary.late_labels += y is not None
        return True

    def take_over(self, other: KeyModel) -> None:
        for event_id, event in list(self.pending.events.items()):
            theirs = other.pending.events.get(event_id)
            if event.memo and not (theirs and is_same_event(theirs, event)):
                self.pending.remove(event_id)
        self._scheduler.take_over(other.model._scheduler)

    def _learn(self, event: Event, y: Any, memo: list[Any]) -> bool:
        if y is None:
            return super()._learn(event, y, memo)
        self.model.learn_one(event.x, None, event_id=event.id, **event.keywords)
        self.pending.events[event.id].memo = memo
        self._line_bytes += memo[1]
        self._summary.pending += 1
        if y is not ABSENT:
            self.model.learn_one(None, y, event_id=event.id)
        return False

    def _close(self, event: PendingEvent, y: Any) -> None:
        if event.memo:
            self._line_bytes -= event.memo[1]
            self._summary.pending -= 1
            if y is not None:
                self._score(event.memo, y)

    def _has_passed(self, event: Event) -> bool:
        return self._scheduler.has_passed(event.id) and event.id not in self.pending.events

    def _check_time(self, event: Event) -> None:
        if not self._scheduler.is_duration:
            return
        if (time := event.keywords.get("time")) is None and event.x is not None:
            raise ValueError(
                'The deadline is a duration, so a row needs "time": seconds since 1970, or a date '
                'like "2024-05-01T09:30:00Z".'
            )
        if time is not None and abs(time) > _MILLISECONDS:
            raise ValueError(f'"time" is {time:.0f}, which is not in seconds. Is it milliseconds?')


def _overdue(event: Event) -> ValueError:
    return ValueError(
        f"The label of the event {show(event.given_id)} came after its deadline, and is not "
        "learnt. If many do, lengthen the Deadline."
    )
