"""Where packed events wait for their labels, once their model's table has no room for them."""

from __future__ import annotations

import abc
import sqlite3
import zlib
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from streamshift.live.events import Id, Key

MAX_DISK_EVENTS, MAX_DISK_BYTES = 10_000_000, 2**34
MAX_STATE_BYTES = 2**24
_SPAN = 2**31 - 1  # of a key's digests
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS waiting (digest INTEGER, key TEXT, id TEXT, event BLOB NOT NULL)",
    "CREATE INDEX IF NOT EXISTS waiting_by_digest ON waiting (digest)",
)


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
        rows = [(*_identify(key, event_id), event) for event_id, event in events]
        self._database.executemany("INSERT INTO waiting VALUES (?, ?, ?, ?)", rows)
        self.count = count = self.count + len(rows)
        self._bytes += sum(len(event) for _, event in events)
        while self.count > MAX_DISK_EVENTS or self._bytes > MAX_DISK_BYTES:
            query = "SELECT rowid, event FROM waiting ORDER BY rowid LIMIT 1"
            self._last = self._database.execute(query).fetchone()
            self.remove_last()
        return count - self.count

    def get(self, key: Key, event_id: Id) -> bytes | None:
        query = "SELECT rowid, event FROM waiting WHERE digest = ? AND key = ? AND id = ?"
        self._last = self._database.execute(query, _identify(key, event_id)).fetchone()
        return self._last and self._last[1]

    def remove_last(self) -> None:
        self._database.execute("DELETE FROM waiting WHERE rowid = ?", self._last[:1])
        self.count -= 1
        self._bytes -= len(self._last[1])

    def rewrite(self, key: Key, change: Callable[[bytes], bytes]) -> list[str]:
        """Change all events of a key, and give their ids as text."""
        execute, (first, name, _) = self._database.execute, _identify(key, 0)
        query = "SELECT rowid, id FROM waiting WHERE digest BETWEEN ? AND ? AND key = ?"
        rows = execute(query, [first, first + _SPAN, name]).fetchall()
        for place, _ in rows:
            (old,) = execute("SELECT event FROM waiting WHERE rowid = ?", [place]).fetchone()
            execute("UPDATE waiting SET event = ? WHERE rowid = ?", [new := change(old), place])
            self._bytes += len(new) - len(old)
        return [event_id for _, event_id in rows]

    def saved(self) -> list[int]:
        return [self.count, self._bytes]


def _identify(key: Key, event_id: Id) -> tuple[int, str, str]:
    """Give a digest, the key and the id. An index of digests is small enough to stay in memory.

    Ids that count up stay side by side in it, so a checkpoint writes few of its pages.
    """
    name = ascii(key)
    number = event_id if isinstance(event_id, int) else zlib.crc32(event_id.encode())
    return (zlib.crc32(name.encode()) << 31) + number % _SPAN, name, str(event_id)
