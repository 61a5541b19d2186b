"""Where lines come from. A file can be read again after a kill; a pipe's lines go to a journal."""

from __future__ import annotations

import abc
import contextlib
import os
import select
import sys
import time
import warnings
from pathlib import Path
from typing import IO, Any

from streamshift._engine import show
from streamshift.live.events import MAX_LINE_BYTES, is_blank, is_object, is_unfinished
from streamshift.live.files import Offset
from streamshift.live.journal import Journal, Record
from streamshift.live.receipts import Reply

_BLOCK = 2**16
_PIPE_BYTES = 2**20
_AHEAD_BYTES, _AHEAD_LINES = 2**22, 2**15  # a pipe is read so far ahead, for one sync to serve all
PATIENCE = 0.05  # seconds to wait for input before looking up


class LineSource(abc.ABC):
    """Gives whole lines. Of one that is too long, it keeps only enough to tell."""

    has_ended = False

    @property
    @abc.abstractmethod
    def lines(self) -> int:
        """How many lines it has given, over all runs."""

    @abc.abstractmethod
    def take(self, limit: int) -> list[Record]:
        """Give up to `limit` lines, or none after a short wait."""

    @abc.abstractmethod
    def stop(self) -> None:
        """End as soon as that loses no line."""

    def progress(self) -> dict[str, Any]:
        """Give what a checkpoint must hold for the next run to go on from here."""
        return {}

    def reply(self, replies: list[Reply]) -> None:
        """Hear what came of the requests that were just taken."""
        return None

    def acknowledge(self) -> None:
        """Hear that a checkpoint holds all that was taken."""
        return None


class FileSource(LineSource):
    """The lines of a plain file, from an offset that fits it.

    Parameters
    ----------
    follow
        Whether to wait at the end for more.
    is_complete
        Whether it will not grow, so that a last line which is cut off is given as it is.

    """

    def __init__(
        self,
        file: IO[bytes],
        path: Path,
        offset: Offset,
        *,
        follow: bool = False,
        is_complete: bool = False,
    ) -> None:
        self._file, self._path, self._follow, self._is_complete = file, path, follow, is_complete
        self.is_replaced = False
        self._offset = offset  # after the last line that was given
        self._ahead = offset  # after the start of the next line
        self._start = b""  # of that line
        self._unsplit = b""
        file.seek(max(offset.length - _BLOCK, 0))
        self._last_block = file.read(min(offset.length, _BLOCK))
        self._size = offset.length

    @property
    def lines(self) -> int:
        return self._offset.lines

    def take(self, limit: int) -> list[Record]:
        while data := self._unsplit or self._read():
            *lines, rest = data.split(b"\n", limit)
            if lines:
                lines[0], self._start = _joined(self._start, lines[0]), b""
                self._ahead = self._ahead.after(data[: len(data) - len(rest)], len(lines))
                self._offset = self._ahead
            self._unsplit = rest if len(lines) == limit else b""
            if len(lines) < limit:
                self._ahead, self._start = self._ahead.after(rest, 0), _joined(self._start, rest)
            if lines:
                return [Record(lines)]
        return self._last_line() if self.has_ended and not self.is_replaced else []

    def stop(self) -> None:
        self.has_ended = True

    def progress(self) -> dict[str, Any]:
        status = os.fstat(self._file.fileno())
        self._size = max(self._size, 0 if self.is_replaced else status.st_size, self._ahead.length)
        unread = self._size - (self._ahead if is_blank(self._start) else self._offset).length
        seen = {"path": str(self._path.resolve()), "inode": status.st_ino, "unread": unread}
        return {"file": self._offset, "last_file": seen}

    def _last_line(self) -> list[Record]:
        """The last line needs no line break, unless more text could still make an event of it."""
        if is_blank(self._start):
            return []
        if self._is_complete or not is_unfinished(self._start):
            self._offset = self._ahead
            return [Record([self._start])]
        warnings.warn(
            f"The last line of {show(str(self._path))} is unfinished. The next run will read it.",
            stacklevel=1,
        )
        return []

    def _read(self) -> bytes:
        if self._follow and not self._is_unchanged():
            self.has_ended = self.is_replaced = True
            return b""
        was_moved = self._follow and not self._has_its_name()  # asked first, to miss no last line
        if data := self._file.read(_BLOCK):
            self._last_block = data
        elif self._follow and not was_moved:
            time.sleep(PATIENCE)
        else:
            self.has_ended, self.is_replaced = True, was_moved
        return data

    def _is_unchanged(self) -> bool:
        self._file.seek(-len(self._last_block), os.SEEK_CUR)
        return self._file.read(len(self._last_block)) == self._last_block

    def _has_its_name(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._path), os.fstat(self._file.fileno()))
        except FileNotFoundError:
            return False


class JournalSource(LineSource):
    """The lines of a journal. A subclass fills it."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @property
    def lines(self) -> int:
        return self._journal.taken

    def take(self, limit: int) -> list[Record]:
        is_open = self._fill()
        records = self._journal.take(limit)
        self.has_ended = not (is_open or self._journal)
        return records

    def stop(self) -> None:
        return None

    def _fill(self) -> bool:
        """Append what has come, after a short wait if need be. Tell whether more may come."""
        return False


class PipeSource(JournalSource):
    """The lines that a journal still holds, and then those of a pipe."""

    def __init__(self, journal: Journal, pipe: IO[bytes], progress: dict[str, Any]) -> None:
        super().__init__(journal)
        self._pipe: IO[bytes] | None = pipe
        self._start = b""  # of the next line
        self._left_over = progress.get("unfinished", "").encode("latin-1")
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):  # so that the writer need not wait during a sync
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def stop(self) -> None:
        self._read(0)
        self._pipe = None

    def progress(self) -> dict[str, Any]:
        """A clean stop keeps the line that has partly come, in case the pipe outlives the run.

        After a kill, what comes next might be the end of some other line.
        """
        unfinished = self._left_over + self._start if self.has_ended else b""
        return {"unfinished": unfinished.decode("latin-1")}

    def _fill(self) -> bool:
        journal = self._journal
        if journal.queued_bytes < _AHEAD_BYTES and len(journal) < _AHEAD_LINES:
            self._read(0 if journal else PATIENCE)
        return self._pipe is not None

    def _read(self, patience: float) -> None:
        if not (self._pipe and _is_ready(self._pipe, patience)):
            return
        if (data := self._pipe.read(_PIPE_BYTES)) is None:  # another reader came first
            return
        if not data:
            self._pipe, data = None, b"\n" if self._start else b""
        lines = data.split(b"\n")
        lines[0] = _joined(self._start, lines[0])
        self._start = lines.pop()
        if lines:
            if self._left_over and is_object(whole := self._left_over + lines[0]):
                lines[0] = whole
            self._left_over = b""
            self._journal.append(Record(lines))


def _joined(start: bytes, more: bytes) -> bytes:
    return start + more[: MAX_LINE_BYTES + 1 - len(start)]


def _is_ready(pipe: IO[bytes], patience: float) -> bool:
    """Tell whether a read would not block, and wait some seconds for that."""
    if sys.platform == "win32":  # where only sockets can be polled
        import _winapi
        import msvcrt

        with contextlib.suppress(OSError):  # it has ended, or is no pipe
            if not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe.fileno()))[0]:
                time.sleep(patience / 10)
                return False
        return True
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    return bool(poll.poll(1000 * patience))
