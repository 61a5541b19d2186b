"""Pieces that errors and notes share."""

from collections.abc import Sequence

IGNORE = "leave the column out with ignore= / --ignore"
CATEGORICAL = "read the column as categories with categorical= / --categorical"
NA = "name the value as missing with na= / --na"
NO_ROWS = "The file has no rows of data: it is empty, or has only a header. Export it again."


def show(text: str) -> str:
    """Quote a user's text, shortened and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(texts: Sequence[str], limit: int = 30) -> str:
    shown = ", ".join(map(show, texts[:limit]))
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def bad_cell(column: str, row: int, value: str, fault: str, *remedies: str) -> ValueError:
    return ValueError(
        f"Column {show(column)} has {show(value)} in row {row}, {fault}. "
        f"Correct the value, {', '.join(remedies)}, or {IGNORE}."
    )
