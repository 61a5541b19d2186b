"""The input and the outputs of a run, and how far into each it has come."""

from __future__ import annotations

import os
import select
import stat
import time
import zlib
from pathlib import Path
from typing import IO, NamedTuple

from streamshift._engine import show
from streamshift._store import sync_folder
from streamshift.live.events import MAX_LINE_BYTES

_BLOCK = 2**16
_PATIENCE = 0.05  # seconds to wait for input before looking up


class Offset(NamedTuple):
    """A place in a file, with a checksum of all that is before it."""

    length: int = 0
    lines: int = 0
    checksum: int = 0

    def after(self, data: bytes, lines: int) -> Offset:
        return Offset(self.length + len(data), self.lines + lines, zlib.crc32(data, self.checksum))

    def fits(self, file: IO[bytes]) -> bool:
        """Read a file up to this place, and tell whether it is the one that was marked."""
        checksum, left = 0, self.length
        file.seek(0)
        while left and (data := file.read(min(left, 16 * _BLOCK))):
            checksum, left = zlib.crc32(data, checksum), left - len(data)
        return not left and checksum == self.checksum


class Input:
    """Gives the whole lines that have arrived. Of one that is too long, it keeps only enough."""

    def __init__(self, file: IO[bytes], path: Path | None, follow: bool) -> None:
        self._file, self._path, self._follow = file, path, follow
        self.is_file = path is not None and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self.mark = Offset()  # after the last line that was given
        self.has_ended = False
        self.is_replaced = False
        self._ahead = self.mark  # after the start of the next line
        self._start = b""  # of that line
        self._unsplit = b""
        self._last_block = b""

    def resume(self, mark: Offset) -> bool:
        """Go on after a mark, unless it is of another file. A pipe only takes its numbering."""
        if self.is_file:
            if not mark.fits(self._file):
                self._file.seek(0)
                return False
            self._file.seek(max(mark.length - _BLOCK, 0))
            self._last_block = self._file.read(min(mark.length, _BLOCK))
        self.mark = self._ahead = mark
        return True

    @property
    def can_stop(self) -> bool:
        """Whether stopping loses no line. What was taken from a pipe cannot be read again."""
        return self.is_file or not self._unsplit

    def take(self, limit: int) -> list[bytes]:
        """Give up to `limit` lines, or none after a short wait."""
        data, self._unsplit = self._unsplit or self._read(), b""
        if self.has_ended:  # the last line needs no line break
            self.mark = self._ahead
            return [self._start] if self._start else []
        *lines, rest = data.split(b"\n", limit)
        if lines:
            lines[0], self._start = self._start + lines[0], b""
            self.mark = self._ahead = self._ahead.after(data[: len(data) - len(rest)], len(lines))
        if len(lines) == limit:
            self._unsplit = rest
        else:
            self._ahead = self._ahead.after(rest, 0)
            self._start += rest[: MAX_LINE_BYTES + 1 - len(self._start)]
        if lines:
            lines[0] = lines[0][: MAX_LINE_BYTES + 1]
        return lines

    def _read(self) -> bytes:
        if not self.is_file and not select.select([self._file], [], [], _PATIENCE)[0]:
            return b""
        is_following = self.is_file and self._follow
        if is_following and not self._is_unchanged():
            self.is_replaced = True
            return b""
        was_moved = is_following and not self._has_its_name()  # asked first, to miss no last line
        if data := self._file.read(_BLOCK):
            self._last_block = data
        elif is_following:
            self.is_replaced = was_moved
            time.sleep(_PATIENCE)
        else:
            self.has_ended = data is not None
        return data or b""

    def _is_unchanged(self) -> bool:
        self._file.seek(-len(self._last_block), os.SEEK_CUR)
        return self._file.read(len(self._last_block)) == self._last_block

    def _has_its_name(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._path or ""), os.fstat(self._file.fileno()))
        except FileNotFoundError:
            return False


class Output:
    """A file that only grows, and that a restart cuts back to its length at the checkpoint.

    Parameters
    ----------
    path
        The file.
    name
        What the checkpoint calls it: its path from the state folder.
    last
        The name and the mark at the checkpoint. An empty file under another name starts anew.

    """

    def __init__(self, path: Path, name: str, last: tuple[str, Offset] | None) -> None:
        self.path, self.name = path, name
        last_name, self.mark = last or ("", Offset())
        if path.exists() and not path.is_file():
            raise ValueError(f"{show(str(path))} is not a plain file. Choose another path.")
        is_empty = not path.exists() or not path.stat().st_size
        if name != last_name and is_empty:
            self.mark = Offset()
        elif name != last_name and not (self.mark.length and self._fits()):
            raise ValueError(
                f"{show(str(path))} holds lines that this state folder did not write. "
                "Move it away, or choose another path."
            )
        elif name == last_name and self.mark.length and (is_empty or not self._fits()):
            raise ValueError(
                f"{show(str(path))} has lost or changed some of the {self.mark.lines:,} lines that "
                "were written to it. Put it back, or go on in a file with a new name."
            )

    def __enter__(self) -> Output:
        self._file = open(self.path, "ab", buffering=0)
        self._file.truncate(self.mark.length)
        sync_folder(self.path.parent)
        self._synced = self.mark
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, data: bytes, lines: int) -> None:
        written = 0
        while written < len(data):
            written += self._file.write(data[written:])
        self.mark = self.mark.after(data, lines)

    def sync(self) -> None:
        if self._synced != self.mark:
            os.fsync(self._file.fileno())
            self._synced = self.mark

    def _fits(self) -> bool:
        with open(self.path, "rb") as file:
            return self.mark.fits(file)
