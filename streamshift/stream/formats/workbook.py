"""A sheet of a workbook."""

import contextlib
import pickle
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from streamshift.stream.formats.layout import Rows, find_table
from streamshift.stream.formats.table import RawTable, ReadOptions, is_too_long, too_long
from streamshift.stream.messages import NO_ROWS, listing, show

MAX_UNPACKED_BYTES = 400_000_000
MAX_MEMORY_BYTES = 2**31


def open_workbook(file: IO[bytes], target: str | None, options: ReadOptions) -> RawTable:
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(
                f"The workbook unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. "
                "Save the sheet as CSV."
            )
    messages = _ask_reader(file, options.sheet, target)
    sheets, chosen = next(messages)
    if len(chosen) != 1:
        messages.close()
        if options.sheet is not None:
            raise ValueError(
                f"There is no sheet {show(options.sheet)}. Give sheet= / --sheet one of these: "
                f"{listing(sheets)}."
            )
        several = (
            f"The workbook has the sheets {listing(chosen)}. Choose one with sheet= / --sheet."
        )
        raise ValueError(several if chosen else NO_ROWS)
    if cell := next(messages):
        messages.close()
        raise ValueError(
            f"The sheet has formulas that were never calculated, such as in {cell}. Open the "
            "workbook in a spreadsheet program, let it recalculate, and save it."
        )
    table = find_table(_rows(messages, options), target, options)
    table.notes[:0] = [f"The sheet is {show(chosen[0])}."] if sheets[1:] else []
    return table


def _ask_reader(file: IO[bytes], sheet: str | int | None, target: str | None) -> Any:
    """Read in a process with capped memory: one far cell can make a small sheet take gigabytes."""
    program = Path(__file__).with_name("workbook_reader.py")
    command = [sys.executable, "-P", str(program), str(MAX_MEMORY_BYTES)]
    command += ["" if each is None else str(each) for each in (sheet, target)]
    pipe = subprocess.PIPE
    with file, subprocess.Popen(command, stdin=file, stdout=pipe, stderr=pipe) as process:
        assert process.stdout
        assert process.stderr
        try:
            while (message := pickle.load(process.stdout)) != []:
                yield message
        except (EOFError, pickle.UnpicklingError):
            raise _failure(process.stderr.read().decode(errors="replace")) from None
        finally:
            process.kill()


def _failure(output: str) -> ValueError:
    if "memory" in output.lower() or "Cell limit" in output:
        return ValueError(
            f"The sheet takes more memory than the limit of {MAX_MEMORY_BYTES >> 30} GiB. Save it "
            "as CSV, or delete the cells that lie far from the table."
        )
    cause = output.strip().rpartition("\n")[2][:200]
    return ValueError(
        f"The file is damaged, has a password, or is no workbook. Save it again. ({cause!r})"
    )


def _rows(batches: Iterator[list[list[str | float]]], options: ReadOptions) -> Rows:
    done = 0
    for batch in batches:
        rows = [[c if isinstance(c, str) else options.spell(repr(c)) for c in row] for row in batch]
        numbers = range(done + 1, (done := done + len(rows)) + 1)
        for number, row in zip(numbers, rows, strict=True):
            if is_too_long("".join(row)):
                raise too_long(f"Row {number}")
            if number <= options.skip:
                row.clear()
        yield numbers, rows
