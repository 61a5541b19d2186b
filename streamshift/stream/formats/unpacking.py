"""Opens a file that may be compressed."""

import bz2
import gzip
import lzma
import re
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePath
from typing import IO, Any

from streamshift.stream.messages import listing

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RATIO, ALWAYS_UNPACKED = 100, 250_000_000  # bytes

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}
_DAMAGE = EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile
_NO_TABLE = re.compile(
    r"(^|/)(\.|__MACOSX/|read.?me|licen[cs]e)|(/|\.(md|pdf|names|html?|docx?))$", re.IGNORECASE
)
_PIECE = 2**23  # longer than any row


def unpack(path: Path) -> tuple[IO[bytes], str]:
    """Give a file's contents, and the suffix that tells their format."""
    name = PurePath(path.name.lower())
    if {".tar", ".tgz", ".7z", ".rar"} & {*name.suffixes[-2:]}:
        raise ValueError("This kind of archive is not read. Unpack it, and name the table in it.")
    file = path.open("rb")
    if name.suffix != ".zip" and name.suffix not in _OPENERS:
        return file, name.suffix
    with file:
        try:
            if name.suffix == ".zip":
                archive = zipfile.ZipFile(file)
                member = _only_table(archive.namelist())
                packed, suffix = archive.open(member), PurePath(member.lower()).suffix
            else:
                packed, suffix = _OPENERS[name.suffix](file), PurePath(name.stem).suffix
        except (*_DAMAGE, RuntimeError) as error:  # a password, or a rare method
            raise _damaged(name.suffix, error) from None
        limit = max(ALWAYS_UNPACKED, MAX_RATIO * path.stat().st_size)
        return _copy(packed, limit, name.suffix, has_lines=suffix != ".json"), suffix


def _only_table(names: list[str]) -> str:
    tables = [name for name in names if not _NO_TABLE.search(name)]
    if len(tables) != 1:
        held = f"several tables: {listing(tables)}" if tables else "no table"
        raise ValueError(f"The archive holds {held}. Unpack it, and name one file.")
    return tables[0]


def _copy(packed: IO[bytes], limit: int, suffix: str, has_lines: bool) -> IO[bytes]:
    """Unpack it all first, which is far quicker than to read rows until the limit is reached."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    while True:
        try:
            piece = packed.read(_PIECE)
        except _DAMAGE as error:
            raise _damaged(suffix, error) from None
        if copy.tell() + len(piece) > limit:
            raise ValueError(
                f"The file unpacks to more than the limit of {limit:,} bytes, which is {MAX_RATIO} "
                "times its size or more. If you trust it, unpack it yourself."
            )
        copy.write(piece)
        is_one_line = len(piece) == _PIECE and b"\n" not in piece and b"\r" not in piece
        if not piece or (has_lines and is_one_line):  # the reader will name that line
            copy.seek(0)
            return copy


def _damaged(suffix: str, error: Exception) -> ValueError:
    return ValueError(
        f"The file is cut off, damaged, locked or no {suffix} file ({str(error)[:100]!r}). Fetch "
        f"it again, or drop the {suffix!r} from its name if it is not compressed."
    )
