"""Hands each event to its key's model, and holds the labels that come before their events."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from streamshift._engine import show
from streamshift.live.events import Event, Id, Key, one_spelling, other_spelling, parse
from streamshift.live.summary import Summary

_MAX_EARLY_BYTES = 2**24


class Model(Protocol):
    @property
    def key(self) -> Key: ...

    def answer(self, event: Event) -> dict[str, Any] | None:
        """Answer and learn a row."""

    def join(self, event: Event) -> bool:
        """Learn a late label, and tell whether its event was there."""


class Models(Protocol):
    fields: tuple[str, ...]  # that their events have, beyond those of any event

    def get(self, key: Key) -> Model:
        """Give a key's model."""

    def find(self, key: Key) -> Model | None:
        """Give it only if the key has had an event."""


class Dispatcher:
    """The one step of every source: an event in, and an answer, a refusal or nothing out.

    Parameters
    ----------
    models
        Gives each key's model.
    refuse
        Is told of each event that is refused, and why. That may be a label of some time ago.
    patience
        The answers for which an early label waits, and the most that may wait at once.
    early
        What `saved` gave.

    """

    def __init__(
        self,
        models: Models,
        refuse: Callable[[Event, Exception], None],
        summary: Summary,
        patience: int,
        early: Iterable[list[Any]] = (),
    ) -> None:
        self._model_of, self._known_model_of = models.get, models.find
        self._refuse, self._summary, self._patience = refuse, summary, patience
        # Each label, with the count of answers at which it stops waiting.
        self._early: OrderedDict[tuple[Key, Id], tuple[Event, int]] = OrderedDict()
        self._early_bytes = 0
        for key, line, number, deadline in early:
            self._hold(key, parse(line.encode(), number, models.fields), deadline)

    def handle(self, event: Event) -> dict[str, Any] | None:
        try:
            model = self._model_of(event.key)
            if event.x is None:
                if not model.join(event):
                    self._join_elsewhere(event, model.key)
                return None
            answer = model.answer(event)
        except (TypeError, ValueError) as error:
            self._refuse(event, error)
            return None
        if self._early and answer:
            self._join_early(model.key, event.id)
        return answer

    def saved(self) -> list[list[Any]]:
        return [
            [key, label.line.decode(), label.number, deadline]
            for (key, _), (label, deadline) in self._early.items()
        ]

    def _join_elsewhere(self, label: Event, key: Key) -> None:
        """A system that quotes the ids of its labels is likely to quote their keys too."""
        other = other_spelling(key)
        if other != key and (model := self._known_model_of(other)) and model.join(label):
            return
        if _place(key, label.id) in self._early:
            raise ValueError(f"Another label waits already for the event {show(label.given_id)}.")
        self._hold(key, label, self._summary.answers + self._patience)
        self._expire()

    def _join_early(self, key: Key, event_id: Id) -> None:
        if (place := _place(key, event_id)) in self._early:
            label = self._release(place)
            try:
                if not self._model_of(key).join(label):
                    raise _no_event(label)
            except (TypeError, ValueError) as error:
                self._refuse(label, error)
        self._expire()

    def _expire(self) -> None:
        while early := self._early:
            place = next(iter(early))
            has_room = len(early) <= self._patience and self._early_bytes <= _MAX_EARLY_BYTES
            if has_room and self._summary.answers < early[place][1]:
                return
            label = self._release(place)
            self._refuse(label, _no_event(label))

    def _hold(self, key: Key, label: Event, deadline: int) -> None:
        self._early[_place(key, label.id)] = label, deadline
        self._early_bytes += len(label.line)
        self._summary.early_labels = len(self._early)

    def _release(self, place: tuple[Key, Id]) -> Event:
        label, _ = self._early.pop(place)
        self._early_bytes -= len(label.line)
        self._summary.early_labels = len(self._early)
        return label


def _place(key: Key, event_id: Id) -> tuple[Key, Id]:
    return None if key is None else one_spelling(key), event_id


def _no_event(label: Event) -> ValueError:
    return ValueError(
        f"No event with the id {show(label.given_id)} waits for a label under this key. It never "
        'came, came with a "y" of its own, has had its label, has expired, or was not asked for.'
    )
