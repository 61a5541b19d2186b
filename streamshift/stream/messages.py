"""Pieces that errors and notes share."""

import difflib
import unicodedata
from collections.abc import Collection, Hashable, Sequence
from enum import Enum
from typing import Any

IGNORE = "leave the column out with ignore= / --ignore"
CATEGORICAL = "read the column as categories with categorical= / --categorical"
NA = "name the value as missing with na= / --na"
NO_ROWS = "The file has no rows of data: it is empty, or has only a header. Export it again."


def show(value: Any) -> str:
    """Quote a user's text, shortened and with control characters escaped."""
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)


def listing(values: Sequence[Any], limit: int = 30) -> str:
    shown = ", ".join(map(show, values[:limit]))
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def bad_cell(column: str, row: int, value: str, fault: str, *remedies: str) -> ValueError:
    return ValueError(
        f"Column {show(column)} has {show(value)} in row {row}, {fault}. "
        f"Correct the value, {', '.join(remedies)}, or {IGNORE}."
    )


def fold(name: Hashable) -> str:
    """Spell a column's name so that case and spacing make no difference."""
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def find_column(wanted: Any, names: Collection[Any], option: str, hint: str = "") -> Any:
    """Give the data's spelling of a name that the user typed."""
    if wanted != "" and wanted in names:
        return wanted
    names, typed = (
        [name for name in names if name != "" and not isinstance(name, Enum)],
        fold(wanted),
    )
    alike = [name for name in names if fold(name) == typed]
    if len(alike) == 1:
        return alike[0]
    folded = {fold(name)[:100]: name for name in names[:5000]}
    near = alike or [folded[name] for name in difflib.get_close_matches(typed[:100], folded)]
    raise ValueError(
        f"There is no column {show(wanted)} for {option}= / --{option}. {hint}"
        + (f"Did you mean {' or '.join(map(show, near))}? " if near else "")
        + f"The columns are {listing(names)}."
    )
