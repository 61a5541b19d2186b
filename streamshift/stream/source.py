"""`read`, and the source of rows that it returns."""

import datetime
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from streamshift._engine import dates as engine_dates
from streamshift.stream.columns import ColumnType
from streamshift.stream.conversion import Conversion
from streamshift.stream.formats.table import Block, ReadOptions, block_rows
from streamshift.stream.messages import show
from streamshift.stream.survey import Scan

_SPARSE_WIDTH, _SPARSE_SHARE = 200, 0.1


class Source:
    """The typed rows of a file, as `read` returns them. It can be iterated many times.

    Attributes
    ----------
    target
        The name of the target as the file spells it, or None.
    columns
        The type of each column that is read, in file order: "number", "text" or "date".
    notes
        Sentences on what was inferred or left out.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from streamshift import stream
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "parcels.csv")
    ...     _ = path.write_text("town;kg\\nBo;2.5\\nAberly;4\\n")
    ...     source = stream.read(path)
    >>> len(source), source.columns, source.notes
    (2, {'town': 'text', 'kg': 'number'}, ['Fields are separated by semicolons.'])
    >>> [chunk["kg"].tolist() for chunk in source.chunks("kg")]
    [[2.5, 4.0]]
    """

    def __init__(self, scan: Scan, target: str | None, names: Iterable[str]) -> None:
        conversion = Conversion(scan, target, names)
        self.target = target
        self.columns: dict[str, ColumnType] = conversion.types
        self.notes = conversion.notes
        self._conversion, self._length = conversion, scan.length
        width = len(scan.table.names)
        self._is_sparse = width > _SPARSE_WIDTH and scan.cells < _SPARSE_SHARE * width * len(self)

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return (
            f"<Source of {len(self):,} rows, {len(self.columns)} columns, target {self.target!r}>"
        )

    def chunks(self, *names: str) -> Iterator[dict[str, np.ndarray]]:
        """Yield runs of rows as one array for each column, or for the named ones.

        Numbers are float64 with NaN for missing, text is an object array with None, and dates are
        datetime64[us] in UTC with NaT.
        """
        for chunk in self._exact_chunks(names or self.columns):
            yield {name: self._plain(name, engine_dates.in_utc(chunk[name])) for name in chunk}

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Any]]:
        """Yield `(x, y)`. Missing values are absent from `x`, and a missing `y` is None."""
        for x in self._rows(exact=[self.target]):
            y = x.pop(self.target, None)
            yield x, int(y) if self._conversion.is_whole and y is not None else y

    def _plain(self, name: str, column: np.ndarray) -> np.ndarray:
        return column.astype(float, copy=False) if self.columns[name] == "number" else column

    def _exact_chunks(self, names: Iterable[str]) -> Iterator[dict[str, np.ndarray]]:
        """Like `chunks`, but dates keep their zones, and large whole numbers all their digits."""
        gaps = {name: self._conversion.gaps[name] for name in names}
        size = block_rows(len(gaps))
        for block in self._conversion.blocks:
            for start in range(0, block.length, size):
                stop = min(start + size, block.length)
                yield {name: _part(block, name, start, stop, gap) for name, gap in gaps.items()}

    def _rows(self, exact: Collection[Any]) -> Iterator[dict[Any, Any]]:
        for block in self._conversion.blocks:
            rows: list[dict[Any, Any]] = [{} for _ in range(block.length)]
            for name, column in block.columns.items():
                if name in self.columns:
                    values = _as_values(column if name in exact else self._plain(name, column))
                    places = block.positions[name].tolist() if block.positions else range(len(rows))
                    for place, value in zip(places, values, strict=True):
                        if value is not None and value == value:
                            rows[place][name] = value
            yield from rows


def _part(block: Block, name: str, start: int, stop: int, gap: np.ndarray) -> np.ndarray:
    if block.positions is None:
        return block.columns[name][start:stop]
    part = gap.repeat(stop - start)
    if name in block.columns:
        first, last = block.positions[name].searchsorted([start, stop])
        part[block.positions[name][first:last] - start] = block.columns[name][first:last]
    return part


def _as_values(column: np.ndarray) -> list[Any]:
    if column.dtype != engine_dates.ZONED:
        return column.tolist()
    return [
        local and local.replace(tzinfo=datetime.timezone(local - utc))
        for utc, local in column.tolist()
    ]


def read(
    path: str | os.PathLike[str],
    target: str | None = None,
    *,
    ignore: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    na: str | float | Iterable[str | float] = (),
    decimal: str | None = None,
    dates: str | None = None,
    skip: int = 0,
    no_header: bool = False,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
) -> Source:
    """Find the table in a file, and decide the type of each column from all of its rows.

    Parameters
    ----------
    path
        A local file: a workbook, Parquet, JSON, ARFF or LIBSVM by its suffix, and otherwise
        delimited text such as CSV or TSV. It may be compressed.
    target
        The column that becomes `y`. Here and below, a name may be in any letter case.
    ignore
        Columns to leave out.
    categorical
        Columns to read as text, whatever they look like.
    na
        More values that mean missing, in any column. A number matches however it is spelled.
    decimal
        The decimal mark, "." or ",". By default the numbers show it.
    dates
        "day-first", "month-first" or "year-first". By default the dates show it.
    skip
        The number of lines above the header. By default the header is found.
    no_header
        Whether the first row is data. The columns are then called "1", "2" and so on.
    sheet
        The name of a workbook's sheet, or its number from 1.
    encoding
        The encoding of a text file.

    Raises
    ------
    ValueError
        If the file cannot be read without guessing. The message names the cause and the remedy.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from streamshift import stream
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "parcels.csv")
    ...     _ = path.write_text("ok,kg\\n1,2.5\\n0,\\n,4\\n")
    ...     list(stream.read(path, "ok"))
    [({'kg': 2.5}, 1), ({}, 0), ({'kg': 4.0}, None)]
    """
    options = ReadOptions(tuple(_items(na)), decimal, dates, skip, no_header, sheet, encoding)
    target = None if target is None else str(target)
    scan = Scan(Path(path), target, options)
    target = scan.table.target if target is None else target
    return as_source(scan, target, _items(ignore), _items(categorical))


def as_source(scan: Scan, target: str | None, ignore: list[str], categorical: list[str]) -> Source:
    target = None if target is None else scan.find(target, "target")
    ignored = {scan.find(name, "ignore") for name in ignore}
    if target in ignored:
        raise ValueError(f"{show(target)} is the target. Take it out of ignore= / --ignore.")
    for name in categorical:
        scan.declare(scan.find(name, "categorical"), "category")
    names = [name for name in scan.run().table.names if name not in ignored]
    if not names:
        raise ValueError("No column is left to read. Name fewer in ignore= / --ignore.")
    return Source(scan, target, names)


def _items(value: object) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(item) for item in value]
    return [] if value is None else [str(value)]
