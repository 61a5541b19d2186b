"""A write-ahead log for the lines whose source cannot give them again."""

from __future__ import annotations

import struct
import threading
import zlib
from pathlib import Path
from typing import IO

from streamshift._engine import show
from streamshift._store import replacing, sync
from streamshift.live.files import open_private, write_all

JOURNAL = "journal"
_HEADER = struct.Struct("<QQI")  # the lines before a record, its length, and its checksum


class Journal:
    """A queue of lines, each of which is on disk before it is given out.

    Any thread may append. One takes, and a sync then serves all that has been appended so far.
    A record is the lines of one `append`: after a crash all of them are there, or none.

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
        self.size = self.queued_bytes = 0
        self._lines: list[bytes] = []
        self._durable = 0  # of those
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        if path.exists():
            self._recover(path.read_bytes())

    def __len__(self) -> int:
        return len(self._lines)

    def append(self, lines: list[bytes]) -> int:
        """Queue one line or more, which hold no line break. Give the number of the last."""
        with self._lock:
            record = _record(self.taken + len(self._lines), lines)
            try:
                write_all(self._opened(), record)
            except OSError:
                if self._file:
                    self._file.truncate(self.size)
                raise
            self.size += len(record)
            self._queue(lines)
            return self.taken + len(self._lines)

    def take(self, limit: int) -> list[bytes]:
        """Give up to `limit` of the oldest lines."""
        if not self._durable and self._lines:
            with self._lock:
                file, count = self._opened(), len(self._lines)
            sync(file)  # without the lock, so that the next sync's lines can gather
            self._durable = count
        with self._lock:
            lines = self._lines[: min(limit, self._durable)]
            del self._lines[: len(lines)]
            self._durable -= len(lines)
            self.taken += len(lines)
            self.queued_bytes -= sum(map(len, lines))
        return lines

    def trim(self) -> None:
        """Forget the lines that were taken, now that a checkpoint holds what came of them."""
        with self._lock:
            record = _record(self.taken, self._lines) if self._lines else b""
            if len(record) < self.size:
                self.close()
                with replacing(self._path) as file:
                    file.write(record)
                self.size, self._durable = len(record), 0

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

    def _queue(self, lines: list[bytes]) -> None:
        self._lines += lines
        self.queued_bytes += sum(map(len, lines))

    def _recover(self, content: bytes) -> None:
        """Read up to the first torn record. No line of that one was given out."""
        while (start := self.size + _HEADER.size) <= len(content):
            before, length, checksum = _HEADER.unpack_from(content, self.size)
            body = content[start : start + length]
            if len(body) < length or checksum != _checksum(before, body):
                return
            if (known := self.taken + len(self._lines) - before) < 0:
                raise ValueError(
                    f"{show(str(self._path))} is newer than the checkpoint beside it. Restore the "
                    "whole folder from one copy."
                )
            self._queue(body.split(b"\n")[known:])
            self.size = start + length


def _record(before: int, lines: list[bytes]) -> bytes:
    body = b"\n".join(lines)
    return _HEADER.pack(before, len(body), _checksum(before, body)) + body


def _checksum(before: int, body: bytes) -> int:
    return zlib.crc32(body, zlib.crc32(b"%d" % before))
