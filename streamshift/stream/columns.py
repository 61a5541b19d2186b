"""Decide a column's type from its tallies, and say how to read it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from streamshift.stream.cells import Cells
from streamshift.stream.database import batches
from streamshift.stream.dates import DateSurvey, to_dates, to_hours
from streamshift.stream.messages import CATEGORICAL, NA, bad_cell, show
from streamshift.stream.survey import Tally
from streamshift.stream.table import RawTable

ColumnType = Literal["number", "text", "date"]

_NUMERIC = {"number", "huge", "other decimal", "formatted"}


def _to_floats(values: NDArray[np.object_]) -> NDArray[np.float64]:
    return values.astype(np.float64)


@dataclass(frozen=True)
class Column:
    type: ColumnType
    select: str
    convert: Callable[[NDArray[np.object_]], NDArray[Any]] = np.copy
    note: str | None = None
    is_whole: bool = False


def decide(
    table: RawTable, index: int, tallies: dict[str, Tally], cells: Cells, is_target: bool
) -> Column:
    """Type a column by what most of its cells hold, and refuse the cells that disagree."""
    name, cell = table.names[index], f"c{index}"
    declared = table.declared.get(name)
    values = {kind: tally for kind, tally in tallies.items() if kind not in ("missing", "mark")}
    total = sum(tally.cells for tally in values.values())

    def mostly(*kinds: str) -> bool:
        return 0 < total <= 2 * sum(values[kind].cells for kind in kinds if kind in values)

    if declared != "category":
        if (
            declared == "number"
            or not values
            or (declared is None and (mostly(*_NUMERIC) or _is_numbers_and_a_placeholder(values)))
        ):
            _refuse_strays(name, values, "number", cells.decimal)
            is_whole = all(tally.is_whole for tally in values.values())
            return Column("number", cells.number(cell), _to_floats, is_whole=is_whole)
        if declared is None and values.keys() == {"boolean"}:
            truth = f"lower({cells.unmarked(cell)}) = 'true'"
            return Column("text", truth) if is_target else Column("number", truth, _to_floats)
        if mostly("clock"):
            _refuse_strays(name, values, "clock", cells.decimal)
            note = f"Times of day in {show(name)} are read as hours."
            return Column("number", cells.unmarked(cell), to_hours, note)
        if mostly("date"):
            dates = DateSurvey(name)
            for rows in batches(f"SELECT {cells.unmarked(cell)} FROM ({table.query})"):
                dates.add([text for (text,) in rows])
            if 2 * dates.failures <= total:  # Otherwise codes that only have the shape of dates.
                order = dates.decide()
                convert = partial(to_dates, order=order.name)
                return Column("date", cells.unmarked(cell), convert, order.note)

    # Among words, NA may be Namibia and None a kind of discount.
    if "word" not in values or "mark" not in tallies:
        return Column("text", f"nfc_normalize({cells.unmarked(cell)})")
    note = (
        f"{show(tallies['mark'].first_value)} in {show(name)} is read as a category. "
        "If it marks a missing value, say so with na= / --na."
    )
    return Column("text", f"nfc_normalize({cells.text(cell)})", note=note)


def _is_numbers_and_a_placeholder(values: dict[str, Tally]) -> bool:
    """Readings, however few, among repeats of one word such as 'offline'."""
    return (
        values.keys() - _NUMERIC == {"word"}
        and not values["word"].varies
        and any(tally.varies for tally in values.values())
    )


def _refuse_strays(name: str, values: dict[str, Tally], expected: str, decimal: str) -> None:
    strays = sorted((tally, kind) for kind, tally in values.items() if kind != expected)
    if not strays:
        return
    (row, value, *_), kind = strays[0]
    remedies = [NA, CATEGORICAL]
    if expected == "clock":
        fault = "which is not a time of day like the others"
    elif kind == "huge":
        fault = "which is infinite or larger than 1e100"
    elif kind == "formatted":
        fault = (
            "which is not a plain number (remove thousands marks and symbols, write -1 for minus)"
        )
    elif kind == "other decimal":
        other = "," if decimal == "." else "."
        fault = f"but the decimal mark is {decimal!r}"
        remedies = [
            f'pass decimal="{other}" / --decimal "{other}" (unless {other!r} marks thousands here)',
            CATEGORICAL,
        ]
    else:
        fault = "which is not a number like the others"
        if row == 1:
            fault += " (if that row is the real header, pass over those above with skip= / --skip)"
    raise bad_cell(name, row, value, fault, *remedies)
