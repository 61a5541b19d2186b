"""Writes a file so that a crash leaves either the old one or the new one."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path`, and its mode, once it is whole and on disk.

    A new file is its owner's alone, since it may hold rows. A pipe or a device is just written to.
    """
    try:
        mode = os.stat(path).st_mode if os.path.exists(path) else None
        is_plain = mode is None or stat.S_ISREG(mode)
        with _draft(Path(os.path.realpath(path)), mode) if is_plain else open(path, "wb") as file:
            yield file
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextlib.contextmanager
def _draft(target: Path, mode: int | None) -> Iterator[IO[bytes]]:
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            if mode is not None:
                draft.chmod(stat.S_IMODE(mode))
            sync(file)
        draft.replace(target)
        sync_folder(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def sync(file: IO[bytes]) -> None:
    """Make what was written last through a power cut."""
    if sys.platform == "darwin":  # where fsync leaves it in the drive's cache
        import fcntl

        with contextlib.suppress(OSError):  # as on a network drive, which fsync must serve
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)
            return
    os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make the names in a folder last through a power cut, where the system can."""
    with contextlib.suppress(PermissionError):  # as on Windows, or in a folder that is write-only
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
