"""Decides a column's type from its survey, and says how to read it."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from streamshift._spelling import SPREADSHEET_ERRORS, means_no_label, spellings
from streamshift.stream.cells import Form, is_missing
from streamshift.stream.dates import to_clocks, to_dates
from streamshift.stream.formats.table import Declared, ReadOptions
from streamshift.stream.messages import CATEGORICAL, NA, bad_cell, show
from streamshift.stream.numbers import Locale, Notation, Tallies
from streamshift.stream.survey import COMPACT_DAYS, ColumnSurvey

ColumnType = Literal["number", "text", "date"]

_FEWEST_DAYS = 5  # that are unlikely to look like dates by chance
_CODES = 0.1  # the share of varied text that makes codes of numbers
_FEW_QUANTITIES, _FEW_UNITS = 20, 4


@dataclass(frozen=True)
class Column:
    """How one column is read. `convert` takes some cells, and the numbers of their rows."""

    type: ColumnType
    convert: Callable[[list[str], Sequence[int]], np.ndarray]
    note: str | None = None
    is_clock: bool = False  # times of day, which come as durations
    is_day: bool = False  # dates with no time of day
    holds_codes: bool = False  # text that may look like numbers


@dataclass
class ColumnJudge:
    """Types a column by what most of its cells hold, and refuses the cells that disagree."""

    name: str
    survey: ColumnSurvey
    declared: Declared | None
    is_target: bool
    options: ReadOptions

    def __post_init__(self) -> None:
        tallies = self.survey.tallies
        self.values = {form: tally for form, tally in tallies.items() if form.kind != "missing"}
        self._has_gaps = len(self.values) < len(tallies)
        has_mixed_units = len({form.unit for form in self._of("number")}) > 1
        self._has_lettered_codes = has_mixed_units and not self._are_quantities()  # 12a, 12b
        if self._has_lettered_codes:
            words = [self.values.pop(f) for f in tallies if f.unit or f.kind == "word"]
            self.values[Form("word")] = replace(min(words), cells=sum(t.cells for t in words))
        self._total = self._count(*{form.kind for form in self.values})

    @property
    def holds_numbers(self) -> bool:
        if self.declared is not None or not self.values:
            return self.declared in ("number", "quantity", None)
        mostly = self._is_mostly("number", "huge", "bound") and self._count("number", "huge") > 0
        return (mostly or self._has_a_placeholder()) and not self._code_note()

    def decide(self, locale: Locale) -> Column:
        if self.declared in ("number", "quantity", None) and self.values.keys() == {
            Form("boolean")
        }:
            return Column("text" if self.is_target else "number", self._to_booleans)
        may_be_hours = self._is_mostly("clock") or self.survey.has_dotted_clocks
        if self.declared == "quantity" and may_be_hours and (hours := self._as_times()):
            return hours
        is_free = self.declared is None and not self.is_target and self._total >= _FEWEST_DAYS
        if (is_free or self.declared == "date") and COMPACT_DAYS in self.survey.disguises:
            note = f"The numbers in {show(self.name)} are read as dates."
            return Column("date", _from_compact_days, note, is_day=True)
        if self.holds_numbers:
            self._refuse_strays("number", "a number")
            notation = Notation(self.name, self.values, self._has_gaps, locale, self.options)
            return Column("number", notation.convert, notation.note())
        if self.declared in (None, "string", "date") and (column := self._as_times()):
            return column
        return self._as_text()

    def _of(self, *kinds: str) -> Tallies:
        return {form: tally for form, tally in self.values.items() if form.kind in kinds}

    def _count(self, *kinds: str) -> int:
        return sum(tally.cells for tally in self._of(*kinds).values())

    def _is_mostly(self, *kinds: str) -> bool:
        return 0 < self._total <= 2 * self._count(*kinds)

    def _are_quantities(self) -> bool:
        """Tell many amounts in a few units from codes, and from a few terms such as 1 week."""
        forms, values = self._of("number"), self.survey.values
        is_varied = values is None or len(values) > _FEW_QUANTITIES
        units = {form.unit for form in forms}
        has_amounts = any(form.is_quantity for form in forms)
        return has_amounts and ("%" in units or (is_varied and len(units) <= _FEW_UNITS))

    def _are_words_varied(self) -> bool:
        words = self.survey.words
        has_digits = self._has_lettered_codes or b"9" in b"".join(words)
        return len(words) > 1 or (has_digits and self._count("word") > 2)

    def _has_a_placeholder(self) -> bool:
        """Tell readings, however few, among repeats of one word such as 'offline'."""
        if self._count("number", "word") < self._total or self._are_words_varied():
            return False
        values = self.survey.values
        is_varied = values is None or sum(not is_missing(value) for value in values) > 2
        return self._count("number") > 1 and is_varied

    def _code_note(self) -> str | None:
        """Say why a column that is mostly numbers holds codes, if it does."""
        if self.declared is not None or not self._is_mostly("number"):
            return None
        numbers, name = self._of("number"), show(self.name)
        if self._are_words_varied() and self._count("word") >= _CODES * self._total:
            example = show(self.values[Form("word")].first_value)
            return f"{name} has codes such as {example} among its numbers, so it holds categories."
        padded = [tally for form, tally in numbers.items() if form.digits == "padded"]
        if padded and all(form.digits for form in numbers):
            example = show(padded[0].first_value)
            return f"{name} has leading zeros, as in {example}, so it holds categories."
        return None

    def _refuse_strays(self, kind: str, one: str) -> None:
        strays = [(tally, form.kind) for form, tally in self.values.items() if form.kind != kind]
        if strays:
            tally, found = min(strays)
            fault = "infinite" if found == "huge" else f"not {one} like the others"
            remedies = [NA] if self.declared else [NA, CATEGORICAL]
            raise bad_cell(
                self.name, tally.first_row, tally.first_value, f"which is {fault}", *remedies
            )

    def _to_booleans(self, cells: list[str], rows: Sequence[int]) -> np.ndarray:
        truths = [None if is_missing(cell) else cell.lower() == "true" for cell in cells]
        return np.array(truths, object if self.is_target else float)

    def _unmarked(self, cells: list[str]) -> list[str]:
        return ["" if is_missing(cell) else cell for cell in cells] if self._has_gaps else cells

    def _as_times(self) -> Column | None:
        """Give None for codes that only have the shape of dates or times."""
        dates, bad = self.survey.dates, self.survey.bad_clocks
        hours = f"Times of day in {show(self.name)} are read as hours."
        if self._is_mostly("clock") and 2 * bad.cells <= self._total:
            self._refuse_strays("clock", "a time of day")
            if bad.cells:
                fault = "which is not a time of day like the others"
                raise bad_cell(self.name, bad.first_row, bad.first_value, fault, NA, CATEGORICAL)
            return Column("number", lambda cells, _: to_clocks(self._unmarked(cells)), hours, True)
        if self.survey.has_dotted_clocks:
            return Column("number", _from_dotted_clocks, hours, is_clock=True)
        if not dates or not self._is_mostly("date") or 2 * dates.failures > self._total:
            return None
        if dates.failures and len(self.values[Form("date")].first_value) == len("2012-13"):
            return None  # seasons
        self._refuse_strays("date", "a date")
        order = dates.decide(self.name, self.options.dates)

        def convert(cells: list[str], rows: Sequence[int]) -> np.ndarray:
            return to_dates(self._unmarked(cells), order.name, dates.has_offsets)

        return Column("date", convert, order.note, is_day=not dates.has_times)

    def _as_text(self) -> Column:
        values = [value for value, _ in (self.survey.values or Counter()).most_common()]
        present = [value for value in values if not self._is_no_value(value, values)]
        is_exact = self.declared == "nominal"
        usual = {} if is_exact else spellings(present)

        def read(cell: str) -> str | None:
            if cell not in usual and self._is_no_value(cell, values):
                return None
            return unicodedata.normalize("NFC", usual.get(cell, cell))

        def convert(cells: list[str], rows: Sequence[int]) -> np.ndarray:
            meanings: dict[str, Any] = {cell: read(cell) for cell in set(cells)}
            return np.fromiter(map(meanings.get, cells), object, len(cells))

        notes, name = [self._code_note()], show(self.name)
        for spelling in [each for each in usual if usual[each] != each][:1]:
            meant = show(usual[spelling])
            notes.append(f"Spellings in {name} such as {show(spelling)} are read as {meant}.")
        for mark in [] if is_exact else [each for each in present if is_missing(each)][:1]:
            notes.append(
                f"{show(mark)} in {name} is read as a category, unless na= / --na names it."
            )
        note = " ".join(filter(None, notes)) or None
        is_declared = self.declared in ("category", "nominal")
        numbers = self._count("number")  # a few of them may be part of free text
        holds_codes = numbers > (0 if is_declared else _CODES * self._total)
        return Column("text", convert, note, holds_codes=holds_codes)

    def _is_no_value(self, cell: str, values: list[str]) -> bool:
        """Among words, NA may be Namibia and None a kind of discount."""
        if not cell or self.declared == "nominal" or not is_missing(cell):
            return not cell
        if Form("word") not in self.values or cell.lower() in SPREADSHEET_ERRORS:
            return True
        return self.is_target and means_no_label(cell, values)


def _from_compact_days(cells: list[str], rows: Sequence[int]) -> np.ndarray:
    return to_dates([c and f"{c[:4]}-{c[4:6]}-{c[6:]}" for c in cells], "year first", False)


def _from_dotted_clocks(cells: list[str], rows: Sequence[int]) -> np.ndarray:
    return to_clocks([cell.replace(".", ":") for cell in cells])
