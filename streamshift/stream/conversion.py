"""The second pass over a file, which turns its text into typed columns."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable

import numpy as np

from streamshift._engine import dates
from streamshift.stream.columns import Column, ColumnJudge, ColumnType
from streamshift.stream.formats.table import Block
from streamshift.stream.messages import IGNORE, NO_ROWS, listing, show
from streamshift.stream.numbers import Locale
from streamshift.stream.spool import Spool
from streamshift.stream.survey import Scan, rows_of

_HOUR = np.timedelta64(1, "h")
_MOST_NOTES = 12


class Conversion:
    """Some columns of a scanned file. Every fault is found here, before any row is given out.

    Attributes
    ----------
    blocks
        The rows, with an array for each column.
    gaps
        For each column, an array of one missing value.
    codes
        The columns of text that may look like numbers.
    counts
        The cells of each column, which in a sparse file are fewer than the rows.
    clocks
        The times of day that were added to a date, by the name of that date.
    is_whole
        Whether the target is all whole numbers.

    """

    def __init__(self, scan: Scan, target: str | None, names: Iterable[str]) -> None:
        self._scan, self._target = scan, target
        self._indexes = {name: index for index, name in enumerate(scan.table.names)}
        columns = self._decide(names := list(names))
        self.clocks = _pair_clocks(columns, target)
        self.gaps = {
            name: each.convert([""], [0]) for name, each in columns.items() if each.type != "number"
        }
        self.is_whole = target in columns and columns[str(target)].type == "number"
        self.counts: Counter[str] = Counter()
        self.blocks: Spool[Block] = Spool()
        filled, before = {target}, 0
        for text in scan.blocks():
            block = self._convert(text, columns, before)
            self._note_values(block, filled)
            self.blocks.append(block)
            before += block.length
        self.types: dict[str, ColumnType] = {n: c.type for n, c in columns.items() if n in filled}
        self.codes = {name for name in self.types if columns[name].holds_codes}
        if not self.types:
            raise ValueError(NO_ROWS)
        self.notes = [*scan.table.notes, *self._notes(columns, names)]

    def _decide(self, names: list[str]) -> dict[str, Column]:
        table, surveys, judges = self._scan.table, self._scan.surveys, []
        for name in filter(None, names):
            declared, survey = table.declared.get(name), surveys[self._indexes[name]]
            if declared == "nested":
                raise ValueError(
                    f"Column {show(name)} holds lists, objects or bytes, not single values. "
                    f"Spread them over columns of their own, or {IGNORE}."
                )
            judges.append(
                ColumnJudge(name, survey, declared, name == self._target, self._scan.options)
            )
        numbers = (judge.values for judge in judges if judge.holds_numbers)
        locale = Locale.of(numbers, table.has_semicolons)
        fixed = locale._replace(is_fixed=True)
        return {
            judge.name: judge.decide(fixed if judge.declared == "number" else locale)
            for judge in judges
        }

    def _convert(self, text: Block, columns: dict[str, Column], before: int) -> Block:
        arrays, positions, names = {}, {}, self._scan.table.names
        for index, joined in text.columns.items():
            if (name := names[index]) in columns:
                cells, rows = joined.split("\0"), rows_of(text, index, before)
                arrays[name] = columns[name].convert(cells, rows)
                if text.positions:
                    positions[name] = np.array(text.positions[index])
        for day, clock in self.clocks.items():
            times = arrays.pop(clock, np.zeros(0, "m8[us]"))
            if text.positions:
                every = np.full(text.length, np.timedelta64("NaT", "us"))
                every[positions.pop(clock, [])] = times
                times = every[positions.get(day, [])]
            if day in arrays:
                arrays[day] = dates.in_utc(arrays[day]) + times
                self.gaps[day] = dates.in_utc(self.gaps[day])
        for name, column in arrays.items():
            if columns[name].is_clock:
                arrays[name] = column / _HOUR
        return Block(text.length, arrays, None if text.positions is None else positions)

    def _note_values(self, block: Block, filled: set[str | None]) -> None:
        for name, column in block.columns.items():
            self.counts[name] += len(column)
            if name not in self.gaps:
                self.gaps[name] = np.array([None], column.dtype)
            if name not in filled and dates.first_value(dates.in_utc(column)) is not None:
                filled.add(name)
            if name == self._target and self.is_whole and column.dtype != object:
                self.is_whole = not (column % 1 > 0).any()

    def _notes(self, columns: dict[str, Column], names: list[str]) -> list[str]:
        notes = [
            f"The date {show(day)} and the time of day {show(clock)} are read as one time."
            for day, clock in self.clocks.items()
        ]
        if "" in names:
            numbers = [str(n) for n, name in enumerate(self._scan.table.names, 1) if not name]
            notes.append(f"Columns with no name are left out: number {', '.join(numbers[:30])}.")
        if empty := [n for n in columns if n not in self.types and n not in self.clocks.values()]:
            notes.append(f"Columns with no values are left out: {listing(empty)}.")
        own = list(dict.fromkeys(filter(None, (columns[name].note for name in self.types))))
        if more := len(own[_MOST_NOTES:]):
            own[_MOST_NOTES:] = [f"There are such notes on {more:,} more columns."]
        return notes + own


def _pair_clocks(columns: dict[str, Column], target: str | None) -> dict[str, str]:
    """Match dates that have no time of day with the one beside them, or with the only one."""
    names = [name for name in columns if name != target]
    days = [name for name in names if columns[name].is_day]
    clocks = [name for name in names if columns[name].is_clock]
    if len(days) == len(clocks) == 1:
        return {days[0]: clocks[0]}
    return {
        day: clock
        for day, clock in itertools.pairwise(names)
        if columns[day].is_day and columns[clock].is_clock
    }
