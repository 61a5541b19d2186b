"""The program that `workbook` starts. It imports nothing of ours, so that it starts at once.

Its arguments are a cap on its memory, a sheet and a target, of which the last two may be empty. The
workbook is its standard input. It writes pickles: the names of all sheets and of those that may be
meant, a cell whose formula was never calculated or None, then lists of rows, and an empty list.
"""

import contextlib
import datetime
import itertools
import pickle
import re
import sys
import zipfile
from collections.abc import Iterator
from typing import IO, Any
from xml.etree import ElementTree

_TO_CALCULATE = re.compile(rb'fullCalcOnLoad="(1|true)"')
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"[^<>]*><f\b[^<]*(?:</f>)?(?:<v>([^<]*))?')


def main(file: IO[bytes], memory: str, wanted: str, target: str) -> None:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with contextlib.suppress(ImportError, ValueError):  # not every system has such a cap
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    if not wanted:
        chosen = visible
        if chosen[1:]:
            tops = {name: _top(book, name) for name in chosen}
            chosen = [name for name in chosen if target.strip().casefold() in tops[name]]
            chosen = chosen or [name for name in tops if tops[name]]
    else:
        chosen = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        chosen = chosen or [name for place, name in enumerate(visible, 1) if str(place) == wanted]
    _send((names, chosen))
    sheet, merges = _open(book, chosen[0])
    _send(_uncalculated(file, sheet))
    rows = _rows(sheet, merges)
    while batch := [[*map(_cell, row)] for row in itertools.islice(rows, 100)]:
        _send(batch)
    _send([])


def _open(book: Any, name: str) -> tuple[Any, list[Any]]:
    """Give a sheet and its merged ranges, which calamine does not know for ODS."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _rows(sheet: Any, merges: list[Any]) -> Iterator[list[Any]]:
    """Yield the rows from the sheet's first, and the columns from the first that is used.

    Only the first row of a merged cell has its value. The others get it, unless they are empty.
    """
    if not sheet.height:
        return
    last_rows: dict[int, dict[int, int]] = {}  # by the row and column of a merged cell
    for (top, left), (bottom, _) in merges:
        if bottom > top and 0 <= left - sheet.start[1] < sheet.width:
            last_rows.setdefault(top, {})[left - sheet.start[1]] = bottom
    held: list[tuple[int, int, Any]] = []
    for number, row in enumerate(sheet.iter_rows()):
        if held and row.count("") < len(row):
            held = [(column, last, cell) for column, last, cell in held if number <= last]
            for column, _, cell in held:
                row[column] = cell
        held += [(column, last, row[column]) for column, last in last_rows.get(number, {}).items()]
        yield row


def _uncalculated(file: IO[bytes], sheet: Any) -> str | None:
    """Find a formula that has no result, but for one in the last row, which is likely a total.

    calamine gives only the stored results. A script stores nothing there, or 0, and leaves the
    calculation to the spreadsheet program that opens the file.
    """
    if not sheet.height or not zipfile.is_zipfile(file):
        return None
    archive = zipfile.ZipFile(file)
    index = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
    if not _TO_CALCULATE.search(index):
        return None
    sheets = ElementTree.fromstring(index).iterfind("{*}sheets/{*}sheet")
    entry = next(each for each in sheets if each.get("name") == sheet.name)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    part = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    first = None
    for formula in _FORMULA.finditer(archive.read(part[1:] if part[0] == "/" else f"xl/{part}")):
        column, row, result = formula.groups()
        if result and result != b"0":
            return None
        if not first and int(row) <= sheet.end[0]:
            first = (column + row).decode()
    return first


def _top(book: Any, name: str) -> set[str]:
    """Give the texts in a sheet's first rows, among which its header is."""
    rows = itertools.islice(_rows(book.get_sheet_by_name(name, load_merged_cells=False), []), 60)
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
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as workbook:
        main(workbook, *sys.argv[1:])
