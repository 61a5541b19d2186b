"""`read`, and the source of rows that it returns."""

import difflib
import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamshift.stream.arff import open_arff
from streamshift.stream.cells import Cells
from streamshift.stream.columns import Column, ColumnType, decide
from streamshift.stream.database import batches
from streamshift.stream.delimited import open_delimited
from streamshift.stream.json_lines import open_json_lines
from streamshift.stream.messages import IGNORE, NO_ROWS, listing, show
from streamshift.stream.parquet import open_parquet
from streamshift.stream.survey import survey
from streamshift.stream.table import RawTable
from streamshift.stream.text import read_lines

_CHUNK_CELLS = 250_000
_CHUNK_ROWS = 8192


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

    def __init__(
        self, table: RawTable, columns: dict[str, Column], target: str | None, length: int
    ) -> None:
        self.target = target
        self.columns: dict[str, ColumnType] = {name: c.type for name, c in columns.items()}
        self.notes = table.notes + [column.note for column in columns.values() if column.note]
        self._table = table
        self._columns = columns
        self._length = length

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return (
            f"<Source of {len(self):,} rows, {len(self.columns)} columns, target {self.target!r}>"
        )

    def chunks(self, *names: str) -> Iterator[dict[str, NDArray[Any]]]:
        """Yield runs of rows as one array for each column, or for the named ones.

        Numbers are float64 with NaN for missing, text is an object array with None, and dates are
        datetime64[us] with NaT.
        """
        columns = {name: self._columns[name] for name in names or self._columns}
        selects = ", ".join(column.select for column in columns.values())
        size = min(_CHUNK_ROWS, max(1, _CHUNK_CELLS // len(columns)))
        for rows in batches(f"SELECT {selects} FROM ({self._table.query})", size):
            block = np.array(rows, dtype=object)
            yield {
                name: column.convert(values)
                for (name, column), values in zip(columns.items(), block.T, strict=True)
            }

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Any]]:
        """Yield `(x, y)`. Missing values are absent from `x`, and a missing `y` is None."""
        is_whole = self.target is not None and self._columns[self.target].is_whole
        for chunk in self.chunks():
            for row in zip(*(values.tolist() for values in chunk.values()), strict=True):
                x = {
                    name: value
                    for name, value in zip(chunk, row, strict=True)
                    if value is not None and value == value
                }
                y = None if self.target is None else x.pop(self.target, None)
                yield x, int(y) if is_whole and y is not None else y


def read(
    path: str | os.PathLike[str],
    target: str | None = None,
    *,
    ignore: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    na: str | float | Iterable[str | float] = (),
    decimal: str = ".",
    skip: int = 0,
    encoding: str = "utf-8",
) -> Source:
    """Open a table, and decide the type of each column from all of its rows.

    Parameters
    ----------
    path
        A local file: Parquet, JSON Lines or ARFF by its suffix, and otherwise delimited text such
        as CSV or TSV. Text may be gzipped.
    target
        The column that becomes `y`. Here and below, a name may be in any letter case.
    ignore
        Columns to leave out.
    categorical
        Columns to read as text, whatever they look like.
    na
        More values that mean missing, in any column. A number matches however it is spelled.
    decimal
        The decimal mark, "." or ",".
    skip
        The number of lines above the header.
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
    if decimal not in (".", ","):
        raise ValueError(f"decimal= / --decimal must be '.' or ',', not {decimal!r}.")
    if not isinstance(skip, int) or skip < 0:
        raise ValueError(f"skip= / --skip must be a number of lines, 0 or more, not {skip!r}.")
    table = _open(Path(path).expanduser(), target, encoding, skip)

    if target is not None:
        target = _find(str(target), table.names, "target")
    ignored = {_find(name, table.names, "ignore") for name in _items(ignore)}
    if target in ignored:
        raise ValueError(f"{show(str(target))} is the target. Take it out of ignore= / --ignore.")
    for name in _items(categorical):
        table.declared[_find(name, table.names, "categorical")] = "category"

    cells = Cells(tuple(mark.strip() for mark in _items(na)), decimal, table.always_allows_point)
    columns, length = _type_columns(table, cells, ignored, target)
    return Source(table, columns, target, length)


def _open(path: Path, target: str | None, encoding: str, skip: int) -> RawTable:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        path.open("rb").close()  # A bad path fails as it does for the other formats.
        return open_parquet(path)
    lines = read_lines(path, encoding, skip)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return open_json_lines(lines)
    return open_arff(lines) if suffix == ".arff" else open_delimited(lines, target)


def _items(value: object) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(item) for item in value]
    return [] if value is None else [str(value)]


def _find(wanted: str, names: list[str], option: str) -> str:
    """The file's spelling of a name that the user typed."""

    def fold(name: str) -> str:
        return unicodedata.normalize("NFC", name).strip().casefold()

    if wanted and wanted in names:
        return wanted
    names = [name for name in names if name]
    alike = [name for name in names if fold(name) == fold(wanted)]
    if len(alike) == 1:
        return alike[0]
    folded = {fold(name): name for name in names}
    near = alike or [folded[name] for name in difflib.get_close_matches(fold(wanted), folded)]
    raise ValueError(
        f"There is no column {show(wanted)} for {option}= / --{option}. "
        + (f"Did you mean {' or '.join(map(show, near))}? " if near else "")
        + f"The header has {listing(names)}."
    )


def _type_columns(
    table: RawTable, cells: Cells, ignored: set[str], target: str | None
) -> tuple[dict[str, Column], int]:
    """The columns that are read, and the number of rows."""
    kept = [index for index, name in enumerate(table.names) if name not in ignored]
    if not kept:
        raise ValueError("No column is left to read. Name fewer in ignore= / --ignore.")
    for name, declared in table.declared.items():
        if declared == "nested" and name not in ignored:
            raise ValueError(
                f"Column {show(name)} holds lists, objects or bytes, not single values. "
                f"Spread them over columns of their own, or {IGNORE}."
            )

    tallies = survey(table, kept, cells)
    columns, empty, nameless = {}, [], []
    for index in kept:
        name = table.names[index]
        if not name:
            nameless.append(str(index + 1))
        elif tallies[index].keys() <= {"missing", "mark"} and name != target:
            empty.append(name)
        else:
            columns[name] = decide(table, index, tallies[index], cells, name == target)
    if nameless:
        table.notes.append(f"Columns with no name are left out: number {', '.join(nameless)}.")
    if empty:
        table.notes.append(f"Columns with no values are left out: {listing(empty)}.")
    length = sum(tally.cells for tally in tallies[kept[0]].values())
    if not length or not columns:
        raise ValueError(NO_ROWS)
    return columns, length
