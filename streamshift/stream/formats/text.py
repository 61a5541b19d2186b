"""The lines of a text file."""

import contextlib
import io
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO

from streamshift.stream.formats.table import MAX_ROW_BYTES, is_too_long, too_long

_HEAD_LINES = 60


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
    if "\0" in text[:100] or text.startswith("ï»¿"):
        raise UnicodeError
    return text.removeprefix("\ufeff")


def numbered_lines(text: io.TextIOWrapper, skip: int) -> Iterator[str]:
    """Yield every line. Skipped ones come empty, so that the others keep their numbers."""
    with decoding(text):
        for number, line in enumerate(iter(partial(text.readline, MAX_ROW_BYTES + 2), ""), 1):
            if 4 * len(line) > MAX_ROW_BYTES and is_too_long(line.removesuffix("\n")):
                raise too_long(f"Line {number}")
            line = first_text(line) if number == 1 else line
            yield "\n" if number <= skip else line


def head_of(lines: Iterator[str]) -> tuple[list[str], Iterator[str]]:
    """Give the first lines that are not empty, and all lines again."""
    taken, head = [], []
    for line in lines:
        taken.append(line)
        head += [line] if line.strip() else []
        if len(head) == _HEAD_LINES or len(taken) > 1000 * _HEAD_LINES:
            break
    return head, chain(taken, lines)
