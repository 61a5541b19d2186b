"""Earlier checkpoints, which share the states that did not change between them.

A key's state is copied only when it is about to be overwritten, under the number of the newest
kept checkpoint. So its state at a checkpoint is its first copy from that number on, or else the
present one.
"""

from __future__ import annotations

import json
import sqlite3
import time
from typing import NamedTuple

from streamshift.live.events import Key
from streamshift.live.summary import Summary

SCHEMA = (
    "CREATE TABLE IF NOT EXISTS checkpoints "
    "(number INTEGER PRIMARY KEY AUTOINCREMENT, time, lines, keys, score, before)",
    "CREATE TABLE IF NOT EXISTS copies (checkpoint INTEGER, key TEXT, state BLOB)",
    "CREATE UNIQUE INDEX IF NOT EXISTS copies_in_order ON copies (checkpoint, key)",
)
_HOUR, _DAY = 3600, 86_400


class Checkpoint(NamedTuple):
    """A state that was kept. `before` names the rollback or import for which it was, if any."""

    number: int
    time: float
    lines: int
    keys: int
    score: float | None
    before: str | None


class History:
    """The kept checkpoints of a database. Changes are committed with its next checkpoint."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute
        self._load()

    def keep(self, summary: Summary, before: str | None = None) -> int:
        """Keep the states that the database holds now, and give their number."""
        last = self.checkpoints[-1] if self.checkpoints else None
        if before or not last or last.before or last.lines != summary.lines:
            fields = time.time(), summary.lines, summary.keys, summary.score, before
            self._execute("INSERT INTO checkpoints VALUES (NULL, ?, ?, ?, ?, ?)", fields)
            self._load()
        return self.checkpoints[-1].number

    def thin(self, count: int) -> None:
        """Leave the newest, the `count` before it, and the last of as many earlier hours and days.

        Checkpoints come every 30 seconds, and wrong labels may go unnoticed for days.
        """
        routine = [each for each in self.checkpoints if not each.before]
        series = [routine, [each for each in self.checkpoints if each.before]]
        for period in _HOUR, _DAY:
            series.append(list({each.time // period: each for each in routine}.values()))
        wanted = {each.number for one in series for each in one[-count - 1 :] if count}
        earlier = None
        for number, *_ in self.checkpoints:
            if number in wanted:
                earlier = number
                continue
            if earlier:  # it has shared these copies
                query = "UPDATE OR IGNORE copies SET checkpoint = ? WHERE checkpoint = ?"
                self._execute(query, [earlier, number])
            self._execute("DELETE FROM copies WHERE checkpoint = ?", [number])
            self._execute("DELETE FROM checkpoints WHERE number = ?", [number])
        self._load()

    def preserve(self, key: Key) -> None:
        """Copy a key's state, or note that it has none, before that changes."""
        if self.checkpoints:
            self._execute(
                "INSERT OR IGNORE INTO copies "
                "VALUES (?1, ?2, (SELECT state FROM keys WHERE key = ?2))",
                [self.checkpoints[-1].number, json.dumps(key)],
            )

    def changed_since(self, number: int) -> list[Key]:
        self._check(number)
        rows = self._execute("SELECT DISTINCT key FROM copies WHERE checkpoint >= ?", [number])
        return [json.loads(key) for (key,) in rows]

    def state_at(self, number: int, key: Key) -> bytes | None:
        self._check(number)
        for each in self.checkpoints:
            query = "SELECT state FROM copies WHERE checkpoint = ? AND key = ?"
            if each.number >= number:
                for (state,) in self._execute(query, [each.number, json.dumps(key)]):
                    return state
        rows = self._execute("SELECT state FROM keys WHERE key = ?", [json.dumps(key)])
        return next(rows, [None])[0]

    def _check(self, number: int) -> None:
        if all(each.number != number for each in self.checkpoints):
            raise ValueError(
                f"The checkpoint {number} is not kept. `streamshift state list` shows those that "
                "are, and --keep-checkpoints keeps them."
            )

    def _load(self) -> None:
        has_table = any(self._execute("SELECT 1 FROM sqlite_master WHERE name = 'checkpoints'"))
        rows = self._execute("SELECT * FROM checkpoints ORDER BY number") if has_table else ()
        self.checkpoints = [Checkpoint(*row) for row in rows]
