"""The files that commands read and write."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamshift.cli.console import printable, say

if TYPE_CHECKING:
    from streamshift.stream import Source

# Some spreadsheets also take the full-width signs.
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_HARMLESS = re.compile(r"[-+/]+|[=@]|[-+][$€£]?[\d.,]+([eE][-+]?\d+)? ?[%€]?")  # signs, numbers
_NAMED = 8
_WRITTEN_AS = {"--predictions": ".csv", "--output": ".csv", "--report": ".html"}
_FORMAT = re.compile(r"\.(csv|html|xls[xmb]?|ods|parquet|pq|jsonl?|gz|zst|zip|pdf|png|svg|docx)")


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or that is already in use."""
    taken = {os.path.realpath(path): "the input" for path in inputs}
    for flag, path in outputs.items():
        if path is None:
            continue
        real = Path(os.path.realpath(path))
        if (user := taken.setdefault(str(real), flag)) != flag:
            raise ValueError(f"{flag} {path} would overwrite {user}. Choose another path.")
        suffix = path.suffix.lower()
        if _FORMAT.fullmatch(suffix) and (written := _WRITTEN_AS.get(flag, suffix)) != suffix:
            raise ValueError(
                f"{flag} writes {written[1:].upper()}, which would not open as {path}. "
                f"End the name in {written}."
            )
        if real.is_dir():
            raise ValueError(f"{flag} needs the path of a file, but {path} is a folder.")
        if path.exists() and not path.is_file():  # a pipe or a device is written to as it is
            continue
        try:
            tempfile.TemporaryFile(dir=real.parent).close()
        except OSError as error:
            raise ValueError(
                f"{flag} {path} cannot be written ({error.strerror}). "
                "Choose a folder that exists and that you may write to."
            ) from None


def describe(source: Source) -> None:
    """Say what the reader inferred."""
    say(f"Read {len(source):,} rows.", *source.notes)
    titles = {"number": "Numbers", "text": "Categories or text", "date": "Dates"}
    for kind, title in titles.items():
        names = [n for n, each in source.columns.items() if each == kind and n != source.target]
        if names:
            more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
            say(f"{title}: {', '.join(map(repr, names[:_NAMED]))}{more}.")


def write_csv(path: Path | None, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a table to a file, or to standard output."""
    from streamshift._store import replacing

    with contextlib.nullcontext(sys.stdout.buffer) if path is None else replacing(path) as file:
        spell = _cell if path or not file.isatty() else lambda value: printable(str(value))
        text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
        try:
            csv.writer(text).writerows(map(spell, row) for row in itertools.chain([header], rows))
        finally:
            text.detach()


def _cell(value: Any) -> Any:
    """Leave a missing value empty, and keep a spreadsheet from running text as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _HARMLESS.fullmatch(value):
        return f"'{value}"
    return value if value == value else None
