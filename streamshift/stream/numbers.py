"""How a column's numbers are written: their decimal mark, their currency and their unit."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from streamshift._engine import MAX_MAGNITUDE
from streamshift.stream.cells import Form, as_json_numbers, is_missing, to_number
from streamshift.stream.formats.table import ReadOptions
from streamshift.stream.messages import CATEGORICAL, NA, bad_cell, show
from streamshift.stream.survey import Tally

Tallies = dict[Form, Tally]


class Locale(NamedTuple):
    """What a whole file tells of a number such as 1,234."""

    proven: frozenset[str] = frozenset()  # the decimal marks that some cell leaves no doubt of
    grouping: frozenset[str] = frozenset()  # and likewise the marks of thousands
    has_semicolons: bool = False
    is_fixed: bool = False  # the format has only the point

    @classmethod
    def of(cls, columns: Iterable[Tallies], has_semicolons: bool) -> Locale:
        sure = {form for tallies in columns for form in tallies if len(form.decimals) == 1}
        groups = {form.group for form in sure}
        return cls(frozenset(form.decimals for form in sure), frozenset(groups), has_semicolons)


class Notation:
    """The one way in which all of a column's numbers are written."""

    def __init__(
        self, name: str, tallies: Tallies, has_gaps: bool, locale: Locale, options: ReadOptions
    ) -> None:
        self._name, self._has_gaps = name, has_gaps
        self._tallies = dict(sorted(tallies.items(), key=lambda item: item[1]))
        self._check_units()
        self._decimal = "." if locale.is_fixed else options.decimal or self._find_decimal(locale)
        for form in self._tallies:
            if self._decimal not in form.decimals:
                raise self._refusal(
                    form,
                    f"but the decimal mark is {self._decimal!r}",
                    f'pass decimal="{form.decimals}" / --decimal "{form.decimals}" if it is not',
                )
        self._is_plain = all(f.is_plain and (self._decimal == "." or f.digits) for f in tallies)
        self._is_long = all(f.digits for f in tallies) and "many" in {f.digits for f in tallies}
        self._missing = []
        for mark in options.na:
            with suppress(ValueError):
                self._missing.append(float(mark.replace(",", ".")))

    def note(self) -> str | None:
        for form, tally in self._tallies.items():
            if form.unit or form.currency or not (form.is_plain or self._is_simple(tally)):
                number = to_number(tally.first_value, self._decimal)
                return f"In {show(self._name)}, {show(tally.first_value)} is read as {number:.15g}."
        is_comma = self._decimal == "," and not self._is_plain
        return "The decimal mark is a comma." if is_comma else None

    def convert(self, cells: list[str], rows: Sequence[int]) -> np.ndarray:
        """Give floats or, for whole numbers that floats would merge, Python's integers."""
        if self._has_gaps:
            cells = ["nan" if is_missing(cell) else cell for cell in cells]
        numbers = _as_plain(cells) if self._is_plain else np.array([*map(self._read, cells)])
        if self._missing:
            numbers[np.isin(numbers, self._missing)] = np.nan
        if (huge := np.abs(numbers) > MAX_MAGNITUDE).any():
            first = int(huge.argmax())
            raise bad_cell(self._name, rows[first], cells[first], "which is larger than 1e100", NA)
        if not self._is_long:
            return numbers
        exact = (None if math.isnan(n) else int(c) for n, c in zip(numbers, cells, strict=True))
        return np.fromiter(exact, object, len(cells))

    def _read(self, cell: str) -> float:
        if self._decimal == "," and "." not in cell:
            try:  # most are as simple as 2,5
                return float(cell.replace(",", "."))
            except ValueError:
                pass
        return math.nan if cell == "nan" else to_number(cell, self._decimal)

    def _is_simple(self, tally: Tally) -> bool:
        return tally.first_value.replace(self._decimal, "").lstrip("+-").isdigit()

    def _check_units(self) -> None:
        """A currency may be left off, but 5 may not be 5 kg or 5%."""
        priced = [form for form in self._tallies if form.currency]
        for part, forms in ("unit", list(self._tallies)), ("currency", priced):
            for form in forms:
                if getattr(form, part) != getattr(forms[0], part):
                    first = show(self._tallies[forms[0]].first_value)
                    raise self._refusal(form, f"whose {part} is not that of {first}")

    def _find_decimal(self, locale: Locale) -> str:
        for form in self._tallies:
            if len(form.decimals) == 1:
                return form.decimals
        for form in self._tallies:
            is_settled = form.mark in locale.grouping or locale.proven == {form.mark}
            if form.mark and is_settled and len(locale.proven) == 1:
                return min(locale.proven)
            may_group = locale.proven == {","} or (locale.has_semicolons and not locale.proven)
            if form.mark == "," or (form.mark and may_group):
                raise self._refusal(
                    form,
                    f"which is ambiguous: {form.mark!r} may mark thousands or decimals",
                    'say which is the decimal mark with decimal= / --decimal "." or ","',
                )
        return "."

    def _refusal(self, form: Form, fault: str, *remedies: str) -> ValueError:
        tally = self._tallies[form]
        return bad_cell(
            self._name, tally.first_row, tally.first_value, fault, *remedies, CATEGORICAL
        )


def _as_plain(cells: list[str]) -> np.ndarray:
    numbers = as_json_numbers(",".join(cells).replace("nan", "null"))
    return np.array(numbers or [*map(float, cells)], float)
