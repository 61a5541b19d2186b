"""The lines of a text file."""

import contextlib
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from streamshift.stream.formats.table import MAX_ROW_BYTES, is_too_long, too_long

_HEAD_LINES = 150
_PIECE = 2**16  # characters

Batches = Iterator[list[str]]  # of lines. One by one, they would take as long as all the rest


def as_text(file: IO[bytes], encoding: str) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(file, encoding)
    except LookupError:
        raise ValueError(
            f"There is no text encoding {encoding!r}. "
            "Give encoding= / --encoding a name such as utf-8, cp1252 or utf-16."
        ) from None


@contextlib.contextmanager
def decoding(text: io.TextIOWrapper) -> Iterator[None]:
    """Explain bytes that are not text, and close the file in the end."""
    try:
        with text:
            yield
    except UnicodeError:
        raise ValueError(
            f"The file is not text in the encoding {text.encoding!r}. Save it as UTF-8, or name "
            "its encoding with encoding= / --encoding (Windows often writes cp1252 or utf-16)."
        ) from None


def first_text(text: str) -> str:
    # These decode without complaint: UTF-16 as UTF-8, and UTF-8's mark as cp1252.
    if "\0" in text[:100].partition("\n")[0] or text.startswith("ï»¿"):
        raise UnicodeError
    return text.removeprefix("\ufeff")


def read_lines(text: io.TextIOWrapper, skip: int) -> Batches:
    """Yield every line. Skipped ones come empty, so that the others keep their numbers."""
    done = 0
    with decoding(text):
        while piece := text.read(_PIECE):
            piece = (piece if done else first_text(piece)) + text.readline(MAX_ROW_BYTES + 2)
            lines = io.StringIO(piece).readlines()
            if lines and is_too_long(lines[-1].removesuffix("\n")):  # no other can be
                raise too_long(f"Line {done + len(lines)}")
            skipped = min(max(skip - done, 0), len(lines))
            done += len(lines)
            yield ["\n"] * skipped + lines[skipped:]


def head_of(batches: Batches) -> tuple[list[str], Batches]:
    """Give the first lines that are not empty, and all lines again."""
    taken: list[list[str]] = []
    head: list[str] = []
    while len(head) < _HEAD_LINES > len(taken) and (lines := next(batches, None)):
        taken.append(lines)
        head += islice(filter(str.strip, lines), _HEAD_LINES - len(head))
    return head, chain(taken, batches)
