"""Takes pending events out of a stack as bytes, for an owner that keeps them elsewhere."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import msgspec
import numpy as np

from streamshift._engine.archive import from_archive, to_archive
from streamshift._engine.estimator import Shell
from streamshift._engine.pending import PendingEvent


class EventPacker:
    """Packs an event with the notes that the layers made on it, so its label is learnt as ever.

    The stack must be this thread's alone.
    """

    def __init__(self, model: Shell) -> None:
        self._session, self._pending = model._session, model._space.pending
        self._versions = [len(layer._upgrades) for layer in model._layers()]

    def note_bytes(self) -> int:
        """Give the size of one event's notes."""
        return sum(each[:1].nbytes for each in self._notes())

    def pack_oldest(self, count: int) -> list[tuple[Hashable, PendingEvent, bytes]]:
        """Remove some events from the table. Give the id, the event and the bytes of each."""
        notes, pending, packed = self._notes(), self._pending, []
        shapes = [list(each.shape[1:]) for each in notes]
        for _ in range(count):
            event = pending.events[event_id := pending.oldest()]
            event.x = event.row()
            lines = [each[event.line].tobytes() for each in notes]
            parts = [self._versions, shapes, lines, *msgspec.structs.astuple(event)]
            packed.append((event_id, event, to_archive(parts, _refuse)))
            pending.remove(event_id)
        return packed

    def unpack(self, event_id: Hashable, content: bytes) -> PendingEvent:
        """Put an event back in the table, unless its notes are those of an earlier version."""
        versions, shapes, lines, *fields = from_archive(content, _refuse)
        event, pending = PendingEvent(*fields), self._pending
        if versions != self._versions:
            return event
        event.line = pending.free_line()
        if event.line >= self._session.space.sizes.lines:
            with self._session.turn():
                self._session.make_room(0, event.line + 1)
        for notes, shape, line in zip(self._notes(), shapes, lines, strict=True):
            saved = np.ndarray(shape, notes.dtype, line)
            if saved.shape == notes.shape[1:]:
                notes[event.line] = saved
            else:  # classes have come since
                notes[event.line] = 0
                notes[event.line][tuple(map(slice, shape))] = saved
        pending.add(event_id, event)
        return event

    @staticmethod
    def without_notes(content: bytes) -> bytes:
        """Fit an event for another model, which will learn its label as a new row."""
        return to_archive([None, [], [], *from_archive(content, _refuse)[3:]], _refuse)

    @staticmethod
    def peek(content: bytes) -> PendingEvent:
        return PendingEvent(*from_archive(content, _refuse)[3:])

    def _notes(self) -> list[np.ndarray]:
        return self._session.built().notes


def _refuse(value: Any) -> None:
    raise TypeError(f"A pending event cannot be stored with a {type(value).__name__} in it.")
