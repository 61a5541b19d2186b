"""The replies to requests that had an idempotency key, so that one sent again is learnt once."""

from __future__ import annotations

import hashlib
import sqlite3
from typing import Any, NamedTuple

from streamshift.live.events import to_lines

MAX_RECEIPTS, MAX_BYTES = 1_000_000, 2**30
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS receipts "
    "(key TEXT UNIQUE, digest BLOB NOT NULL, errors INTEGER NOT NULL, text BLOB NOT NULL)",
)


class Reply(NamedTuple):
    """The answers and errors of one request, as JSON Lines, and how many are errors."""

    errors: int
    text: bytes

    @classmethod
    def of(cls, outcomes: list[dict[str, Any]]) -> Reply:
        return cls(sum("error" in each for each in outcomes), to_lines(outcomes))


class Receipts:
    """Holds the latest replies in the database. They are committed with the checkpoint.

    The window is a count and not an age, so no outage is too long for a client's retry.
    """

    def __init__(self, database: sqlite3.Connection, count: int = 0, size: int = 0) -> None:
        self._database, self._count, self._bytes = database, count, size

    def find(self, key: str, lines: list[bytes]) -> Reply | None:
        query = "SELECT digest, errors, text FROM receipts WHERE key = ?"
        if not (row := self._database.execute(query, [key]).fetchone()):
            return None
        if row[0] != _digest(lines):
            raise ValueError(
                "This Idempotency-Key came before with other events. Give each request a new key, "
                "and the same one only to send that request again."
            )
        return Reply(*row[1:])

    def add(self, key: str, lines: list[bytes], reply: Reply) -> None:
        execute = self._database.execute
        execute("INSERT INTO receipts VALUES (?, ?, ?, ?)", [key, _digest(lines), *reply])
        self._count, self._bytes = self._count + 1, self._bytes + len(reply.text)
        while self._count > MAX_RECEIPTS or self._bytes > MAX_BYTES:
            query = "SELECT rowid, length(text) FROM receipts ORDER BY rowid LIMIT 1"
            oldest, size = execute(query).fetchone()
            execute("DELETE FROM receipts WHERE rowid = ?", [oldest])
            self._count, self._bytes = self._count - 1, self._bytes - size

    def saved(self) -> list[int]:
        return [self._count, self._bytes]


def _digest(lines: list[bytes]) -> bytes:
    return hashlib.sha256(b"\n".join(lines)).digest()[:16]
