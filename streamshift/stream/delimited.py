"""CSV, TSV and their kin: find the separator and check the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from streamshift.stream.messages import NO_ROWS, listing
from streamshift.stream.table import Copy, RawTable

# The first wins a tie: in a file of semicolons, commas may be decimal marks.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "vertical bars"}
_SAMPLE_LINES = 100
_TOTAL = re.compile(r'[\s";,|]*(grand )?totals?:?[ "]*[\t;,|]', re.IGNORECASE)
_FIGURES = re.compile(r"[-+.,]*\d[-+.,:/\deETZ ]*")

# The first rows that hold a value, by the number of the line on which they end.
Sample = dict[int, list[str]]


def open_delimited(lines: Iterator[str], target: str | None) -> RawTable:
    head = _head(lines)
    samples = {separator: _split(head, separator) for separator in _SEPARATORS}
    separator = max(samples, key=lambda separator: _fit(samples[separator], target))
    sample = samples[separator]
    if not sample:
        raise ValueError(NO_ROWS)
    header_end = min(sample)
    names = sample[header_end]
    _check_width(sample)
    if target not in names or _FIGURES.fullmatch(target or ""):
        _check_is_header(names, list(sample.values())[1:])

    # DuckDB lets rows end in more separators than the header, but not in fewer.
    while not names[-1] and len(names) > min(map(len, sample.values())):
        names = names[:-1]

    copy = Copy(chain("\n" * header_end, _refuse_totals(chain(head[header_end:], lines))))
    cells = ", ".join(f"nullif(trim(c{index}), '')" for index in range(len(names)))
    query = f"{copy.as_csv(len(names), separator)} WHERE coalesce({cells}) IS NOT NULL"
    table = RawTable(names, query, copy, always_allows_point=False)
    if separator != "," and len(names) > 1:
        table.notes.append(f"Fields are separated by {_SEPARATORS[separator]}.")
    return table


def _head(lines: Iterator[str]) -> list[str]:
    head, filled = [], 0
    for line in lines:
        head.append(line)
        filled += line != "\n"
        if filled == _SAMPLE_LINES:
            break
    return head


def _refuse_totals(lines: Iterator[str]) -> Iterator[str]:
    """Pass lines on, and fail at the end if the last row, and no other, is labeled as a total."""
    totals, ends_in_total = 0, False
    for line in lines:
        if line.strip('\n\t;,|"'):
            ends_in_total = bool(_TOTAL.match(line))
            totals += ends_in_total
        yield line
    if ends_in_total and totals == 1:
        raise ValueError("The last row is a total, which would be learnt as an event. Remove it.")


def _split(head: list[str], separator: str) -> Sample:
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    sample = {}
    with suppress(csv.Error):  # A very long value ends the sample.
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                sample[reader.line_num] = cells
    return sample


def _usual_width(sample: Sample) -> tuple[int, int]:
    """The most common number of fields, and how many rows have it."""
    widths = Counter(map(len, reversed(sample.values())))
    return widths.most_common(1)[0] if widths else (0, 0)


def _fit(sample: Sample, target: str | None) -> tuple[bool, bool, int, bool]:
    width, rows = _usual_width(sample)
    header = next(iter(sample.values()), [])
    return width > 1 and len(header) > 1, width > 1, rows, target in header


def _check_width(sample: Sample) -> None:
    """Refuse a first line that leaves columns without a name, as a title does."""
    (_, names), *rows = sample.items()
    filled = {index for _, row in rows for index, cell in enumerate(row) if cell}
    # pandas and R write a nameless first column of row labels.
    needed = {index for index in filled if 0 < index < _usual_width(sample)[0]}

    def names_all(row: list[str]) -> bool:
        return all(index < len(row) and row[index] for index in needed)

    if names_all(names):
        return
    remedy = "Name every column, or pass over lines above the header with skip= / --skip."
    line, row = next(((line, row) for line, row in rows if names_all(row)), (0, []))
    if row and not any(map(_FIGURES.fullmatch, row)):
        remedy = f"If line {line} is the header, pass skip={line - 1} / --skip {line - 1}."
    raise ValueError(
        f"The header ({listing(names, 5)}) does not name all {max(needed) + 1} columns of the rows "
        f"below it. {remedy}"
    )


def _check_is_header(names: list[str], rows: list[list[str]]) -> None:
    """Refuse a first line that has figures wherever the rows below it have them."""
    above_figures = [
        name
        for name, *cells in zip(names, *rows, strict=False)
        if name not in ("", "NA", "?") and any(map(_FIGURES.fullmatch, cells))
    ]
    numbered_by_pandas = all(name == str(index) for index, name in enumerate(filter(None, names)))
    if above_figures and all(map(_FIGURES.fullmatch, above_figures)) and not numbered_by_pandas:
        raise ValueError(
            f"The file has no header: its first line ({listing(names, 5)}) looks like data. "
            "Add a line of column names, or check that skip= / --skip does not pass over it."
        )
