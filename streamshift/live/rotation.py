"""Finds the rest of the file that the last run read, once another has taken its place."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import IO, Any

from streamshift._engine import show
from streamshift.live.files import Offset

_REMEDY = "or add --skip-unread to go on without"


class LastFile:
    """What a checkpoint knows of its input file, beside the file that is given now."""

    def __init__(self, progress: dict[str, Any], given: Path) -> None:
        self.offset = Offset(*progress.get("file", ()))
        self._given = given.resolve()
        seen = progress.get("last_file", {})
        self._path = Path(seen.get("path", self._given))
        self._inode, self._unread = seen.get("inode"), seen.get("unread", 0)

    def is_same(self, file: IO[bytes]) -> bool:
        """Tell whether the given file goes on from what was read."""
        if self.offset.length:
            return self.offset.fits(file)
        return self.find() is None  # with nothing read, any file would fit

    def find(self) -> Path | None:
        """Look for it where it was, under a new name, and as a copy such as events.jsonl.1."""
        files = _files_in(self._path.parent) | _files_in(self._given.parent)
        files.pop(self._given, None)
        moved = [path for path, status in files.items() if status.st_ino == self._inode]
        rotated = [path for path in files if _is_rotation(path, self._path)]
        if not self.offset.length:
            return next((path for path in moved if path in rotated and files[path].st_size), None)
        rotated.sort(key=lambda path: -files[path].st_mtime)
        for path in [self._path, *moved, *rotated]:
            with contextlib.suppress(OSError):
                if path in files and self.offset.is_in(path):
                    return path
        return None

    def check_nothing_is_skipped(self, found: Path | None, was_cut_short: bool) -> None:
        """Refuse to lose lines. A run that was cut short has read some since its checkpoint."""
        if not found:
            if self._unread or was_cut_short:
                amount = f"At least {self._unread:,} bytes" if self._unread else "The last lines"
                raise ValueError(
                    f"{amount} of the old {show(str(self._path))} are unread, and it is gone. Put "
                    f"it beside the new file as {self._path.name}.1, {_REMEDY} them."
                )
            return
        after, before = found.stat().st_mtime, self._given.stat().st_mtime
        between = {
            path: status
            for path, status in _files_in(self._given.parent).items()
            if _is_rotation(path, self._given) and status.st_size
            if after < status.st_mtime <= before and not self.offset.is_in(path)
        }
        if between:
            oldest = min(between, key=lambda path: between[path].st_mtime)
            raise ValueError(
                f"{show(str(oldest))} was written between the old file and this one, and its "
                f"{between[oldest].st_size:,} bytes are unread. Run on it first, with --next-file, "
                f"{_REMEDY} it."
            )


def _is_rotation(path: Path, of: Path) -> bool:
    """Tell a name that ends in a count or a date, as logrotate's do."""
    ending = path.name.removeprefix(of.name)
    return path.name.startswith(of.name) and ending.strip("._-")[:1].isdigit()


def _files_in(folder: Path) -> dict[Path, os.stat_result]:
    files = {}
    for path in folder.glob("*"):
        with contextlib.suppress(OSError):
            if path.is_file():
                files[path] = path.stat()
    return files
