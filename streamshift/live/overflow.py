"""Where packed events wait for their labels, once their model's table has no room for them."""

from __future__ import annotations

import abc
import sqlite3
from collections import OrderedDict
from typing import Any

from streamshift.live.events import Id, Key

MAX_DISK_EVENTS, MAX_DISK_BYTES = 10_000_000, 2**34
MAX_STATE_BYTES = 2**24
TABLE = "CREATE TABLE waiting (key TEXT, id TEXT, event BLOB NOT NULL, UNIQUE (key, id))"


class Overflow(abc.ABC):
    """Holds events by key and id, up to a limit."""

    @abc.abstractmethod
    def add(self, key: Key, events: list[tuple[Id, bytes]]) -> int:
        """Take some events, and give how many of the oldest expired to make room."""

    @abc.abstractmethod
    def get(self, key: Key, event_id: Id) -> bytes | None:
        """Give an event, if it is here."""

    @abc.abstractmethod
    def remove_last(self) -> None:
        """Remove the event that `get` has just given."""


class StateOverflow(Overflow):
    """The events of one key, which travel in its state."""

    def __init__(self, ids: list[Id], events: list[bytes]) -> None:
        self._events = OrderedDict(zip(ids, events, strict=True))
        self._bytes = sum(map(len, events))

    def add(self, key: Key, events: list[tuple[Id, bytes]]) -> int:
        self._events.update(events)
        self._bytes += sum(len(event) for _, event in events)
        count = len(self._events)
        while self._bytes > MAX_STATE_BYTES:
            self._bytes -= len(self._events.popitem(last=False)[1])
        return count - len(self._events)

    def get(self, key: Key, event_id: Id) -> bytes | None:
        self._last = event_id
        return self._events.get(event_id)

    def remove_last(self) -> None:
        self._bytes -= len(self._events.pop(self._last))

    def saved(self) -> list[Any]:
        return [list(self._events), list(self._events.values())]


class DiskOverflow(Overflow):
    """The events of all keys, in the database. They are committed with the checkpoint."""

    def __init__(self, database: sqlite3.Connection, count: int = 0, size: int = 0) -> None:
        self._database, self.count, self._bytes = database, count, size

    def add(self, key: Key, events: list[tuple[Id, bytes]]) -> int:
        name = ascii(key)
        rows = [(name, str(event_id), event) for event_id, event in events]
        # One may be here already, if its key could not be saved after it was added.
        insert = "INSERT OR IGNORE INTO waiting VALUES (?, ?, ?)"
        self.count = count = self.count + self._database.executemany(insert, rows).rowcount
        self._bytes += sum(len(event) for _, event in events)
        while self.count > MAX_DISK_EVENTS or (self.count and self._bytes > MAX_DISK_BYTES):
            query = "SELECT rowid, event FROM waiting ORDER BY rowid LIMIT 1"
            self._last = self._database.execute(query).fetchone()
            self.remove_last()
        return count - self.count

    def get(self, key: Key, event_id: Id) -> bytes | None:
        query = "SELECT rowid, event FROM waiting WHERE key = ? AND id = ?"
        self._last = self._database.execute(query, (ascii(key), str(event_id))).fetchone()
        return self._last and self._last[1]

    def remove_last(self) -> None:
        self._database.execute("DELETE FROM waiting WHERE rowid = ?", self._last[:1])
        self.count -= 1
        self._bytes -= len(self._last[1])

    def saved(self) -> list[int]:
        return [self.count, self._bytes]
