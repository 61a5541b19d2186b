"""The files that a run writes, and how far into a file it has come."""

from __future__ import annotations

import abc
import os
import sys
import zlib
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from streamshift._engine import show
from streamshift._store import sync, sync_folder
from streamshift.live.events import to_lines

_BLOCK = 2**20


class Offset(NamedTuple):
    """A place in a file, with a checksum of all that is before it."""

    length: int = 0
    lines: int = 0
    checksum: int = 0

    def after(self, data: bytes, lines: int) -> Offset:
        return Offset(self.length + len(data), self.lines + lines, zlib.crc32(data, self.checksum))

    def fits(self, file: IO[bytes]) -> bool:
        """Read a file up to this place, and tell whether it is the one that the place is in."""
        checksum, left = 0, self.length
        file.seek(0)
        while left and (data := file.read(min(left, _BLOCK))):
            checksum, left = zlib.crc32(data, checksum), left - len(data)
        return not left and checksum == self.checksum

    def is_in(self, path: Path) -> bool:
        with open(path, "rb") as file:
            return self.fits(file)


class Sink(abc.ABC):
    """Takes answers or dead letters. What it has passed on, it cannot take back."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    @property
    def is_ahead(self) -> bool:
        """Whether it is known to hold more than the checkpoint knows of."""
        return False

    @abc.abstractmethod
    def write(self, records: list[dict[str, Any]]) -> None: ...

    @abc.abstractmethod
    def sync(self) -> None:
        """See that all has arrived for good."""

    def cut_surplus(self) -> None:
        """Drop what is ahead, once the input has no line left that could account for it."""
        return None

    def clear(self) -> None:
        """Drop all, since the folder starts anew."""
        return None


class StandardOutput(Sink):
    def write(self, records: list[dict[str, Any]]) -> None:
        sys.stdout.buffer.write(to_lines(records))
        self.sync()

    def sync(self) -> None:
        sys.stdout.flush()


class Output(Sink):
    """A file of lines that only grows.

    After a kill it holds more than the checkpoint knows of. Those lines have been delivered, so
    they stay for as long as the restart would write the same.

    Parameters
    ----------
    path
        The file.
    name
        What the checkpoint calls it: its path from the state folder.
    last
        The name and the offset at the checkpoint. An empty file under another name starts anew.

    """

    def __init__(self, path: Path, name: str, last: tuple[str, Offset] | None) -> None:
        self.path, self.name = path, name
        last_name, self.offset = last or ("", Offset())
        if path.exists() and not path.is_file():
            raise ValueError(f"{show(str(path))} is not a plain file. Choose another path.")
        is_empty = not path.exists() or not path.stat().st_size
        if name != last_name and is_empty:
            self.offset = Offset()
        elif name != last_name and not (self.offset.length and self.offset.is_in(path)):
            raise ValueError(
                f"{show(str(path))} holds lines that this state folder did not write. "
                "Move it away, or choose another path."
            )
        elif name == last_name and self.offset.length and (is_empty or not self.offset.is_in(path)):
            raise ValueError(
                f"{show(str(path))} has lost or changed some of the {self.offset.lines:,} lines "
                "that were written to it. Put it back, or go on in a file with a new name."
            )

    def __enter__(self) -> Self:
        self._file = open_private(self.path)
        self._ahead = self._file.seek(0, os.SEEK_END) - self.offset.length
        self._synced = self.offset
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def is_ahead(self) -> bool:
        return self._ahead > 0

    def write(self, records: list[dict[str, Any]]) -> None:
        data, there = to_lines(records), b""
        if self._ahead:
            self._file.seek(self.offset.length)
            there = self._file.read(len(data))
            self._ahead -= len(there)
            if not data.startswith(there):
                there = b""
                self._cut(self.offset)
        write_all(self._file, data[len(there) :])
        self.offset = self.offset.after(data, len(records))

    def cut_surplus(self) -> None:
        if self._ahead:
            self._cut(self.offset)

    def clear(self) -> None:
        self._cut(Offset())

    def sync(self) -> None:
        if self._synced != self.offset:
            sync(self._file)
            self._synced = self.offset

    def _cut(self, offset: Offset) -> None:
        self._file.truncate(offset.length)
        self.offset, self._ahead = offset, 0


def open_private(path: Path) -> IO[bytes]:
    """Open a file to read and append. One that is new is its owner's alone."""
    file = open(path, "a+b", 0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    sync_folder(path.parent)
    return file


def write_all(file: IO[bytes], data: bytes) -> None:
    while data:
        data = data[file.write(data) :]
