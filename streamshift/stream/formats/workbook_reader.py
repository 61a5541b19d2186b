"""The program that `workbook` starts. It imports nothing of ours, so that it starts at once.

It takes a cap on its memory, and perhaps a sheet. The workbook is its standard input. It writes
pickles: the names of all sheets and of the chosen ones, then lists of rows, and an empty list.
"""

import contextlib
import datetime
import itertools
import pickle
import sys
from typing import Any


def main(memory: str, wanted: str | None = None) -> None:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with contextlib.suppress(ImportError, ValueError):  # not every system has such a cap
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as file:
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if wanted is None:
        chosen = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if chosen[1:]:
            chosen = [name for name in chosen if book.get_sheet_by_name(name).height]
    else:
        chosen = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        chosen = chosen or [name for place, name in enumerate(names, 1) if str(place) == wanted]
    _send((names, chosen))
    sheet = book.get_sheet_by_name(chosen[0])
    rows = sheet.iter_rows() if sheet.height else iter(())
    while batch := [[*map(_cell, row)] for row in itertools.islice(rows, 100)]:
        _send(batch)
    _send([])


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
