"""A write-ahead log for the lines whose source cannot give them again, or not in the same order."""

from __future__ import annotations

import struct
import zlib
from collections import deque
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from streamshift._engine import show
from streamshift._store import replacing, sync
from streamshift.live.files import open_private, write_all

JOURNAL = "journal"
_HEADER = struct.Struct("<QQI")  # the lines before a record, its length, and its checksum


class Record(NamedTuple):
    """One line or more, which hold no line break. After a crash all of them are there, or none.

    Attributes
    ----------
    request
        Marks the lines of one request, which are taken together. It is the idempotency key, or "".
    progress
        What a checkpoint must hold once all of the lines have been taken.

    """

    lines: list[bytes]
    request: str | None = None
    progress: dict[str, Any] | None = None


class Journal:
    """A queue of records, each of which is on disk before it is given out.

    One sync serves all that has been appended so far.

    Parameters
    ----------
    path
        The file. It is made by the first line.
    taken
        How many lines had been taken at the last checkpoint. Those after them are queued again.

    Attributes
    ----------
    size
        The bytes of the file.
    queued_bytes
        The bytes of the lines that have not been taken.

    """

    def __init__(self, path: Path, taken: int) -> None:
        self._path, self.taken = path, taken
        self.size = self.queued_bytes = self._queued_lines = 0
        self.records: deque[Record] = deque()
        self._durable = 0  # of those
        self._file: IO[bytes] | None = None
        if path.exists():
            self._recover(path.read_bytes())

    def __len__(self) -> int:
        return self._queued_lines

    def append(self, *records: Record) -> None:
        content = _encoded(self.taken + len(self), records)
        try:
            write_all(self._opened(), content)
        except OSError:
            if self._file:
                self._file.truncate(self.size)
            raise
        self.size += len(content)
        for record in records:
            self._queue(record)

    def take(self, limit: int) -> list[Record]:
        """Give up to `limit` of the oldest lines, or more to finish a request."""
        if self.records and not self._durable:
            sync(self._opened())
            self._durable = len(self.records)
        taken = []
        while self._durable and limit > 0:
            record = self.records[0]
            if len(record.lines) > limit and record.request is None:
                self.records[0] = record._replace(lines=record.lines[limit:])
                record = Record(record.lines[:limit])
            else:
                self.records.popleft()
                self._durable -= 1
            taken.append(record)
            limit -= (count := len(record.lines))
            self.taken += count
            self._queued_lines -= count
            self.queued_bytes -= sum(map(len, record.lines))
        return taken

    def trim(self) -> None:
        """Forget the lines that were taken, now that a checkpoint holds what came of them."""
        content = _encoded(self.taken, tuple(self.records))
        if len(content) < self.size:
            self.close()
            with replacing(self._path) as file:
                file.write(content)
            self.size, self._durable = len(content), len(self.records)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def delete(self) -> None:
        self.close()
        self._path.unlink(missing_ok=True)

    def _opened(self) -> IO[bytes]:
        if not self._file:
            self._file = open_private(self._path)
            self._file.truncate(self.size)  # a record that is torn would hide all later ones
        return self._file

    def _queue(self, record: Record) -> None:
        self.records.append(record)
        self._queued_lines += len(record.lines)
        self.queued_bytes += sum(map(len, record.lines))

    def _recover(self, content: bytes) -> None:
        """Read up to the first torn record. No line of that one was given out."""
        while (start := self.size + _HEADER.size) <= len(content):
            before, length, checksum = _HEADER.unpack_from(content, self.size)
            body = content[start : start + length]
            if len(body) < length or checksum != _checksum(before, body):
                return
            if (known := self.taken + len(self) - before) < 0:
                raise ValueError(
                    f"{show(str(self._path))} is newer than the checkpoint beside it. Restore the "
                    "whole folder from one copy."
                )
            fields, *lines = body.split(b"\n")
            if lines[known:]:
                self._queue(Record(lines[known:], *msgspec.json.decode(fields)))
            self.size = start + length


def _encoded(before: int, records: tuple[Record, ...]) -> bytes:
    parts: list[bytes] = []
    for record in records:
        body = b"\n".join([msgspec.json.encode(record[1:]), *record.lines])
        parts += _HEADER.pack(before, len(body), _checksum(before, body)), body
        before += len(record.lines)
    return b"".join(parts)


def _checksum(before: int, body: bytes) -> int:
    return zlib.crc32(body, zlib.crc32(b"%d" % before))
