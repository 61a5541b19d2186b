"""The program that `workbook` starts. It imports nothing of ours, so that it starts at once.

Its arguments are a cap on its memory, a sheet and a target, of which the last two may be empty. The
workbook is its standard input. It writes pickles: the names of all sheets and of those that may be
meant, then lists of rows, and an empty list.
"""

import contextlib
import datetime
import itertools
import pickle
import sys
from typing import Any


def main(memory: str, wanted: str, target: str) -> None:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with contextlib.suppress(ImportError, ValueError):  # not every system has such a cap
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as file:
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if not wanted:
        chosen = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if chosen[1:]:
            tops = {name: _top(book.get_sheet_by_name(name)) for name in chosen}
            chosen = [name for name in chosen if target.strip().casefold() in tops[name]]
            chosen = chosen or [name for name in tops if tops[name]]
    else:
        chosen = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        chosen = chosen or [name for place, name in enumerate(names, 1) if str(place) == wanted]
    _send((names, chosen))
    sheet = book.get_sheet_by_name(chosen[0])
    rows = sheet.iter_rows() if sheet.height else iter(())
    while batch := [[*map(_cell, row)] for row in itertools.islice(rows, 100)]:
        _send(batch)
    _send([])


def _top(sheet: Any) -> set[str]:
    """Give the texts in a sheet's first rows, among which its header is."""
    rows = itertools.islice(sheet.iter_rows(), 60) if sheet.height else ()
    return {str(cell).strip().casefold() for row in rows for cell in row} - {""}


def _send(message: Any) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _cell(value: Any) -> str | float:
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(hours=1)
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else value
    return str(value)


if __name__ == "__main__":
    main(*sys.argv[1:])
