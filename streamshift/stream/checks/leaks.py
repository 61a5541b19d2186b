"""Finds a column that gives the target away, as one does that is filled in after the outcome."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set

import numpy as np

from streamshift._engine import dates, is_missing, show
from streamshift.stream.chunk import Columns
from streamshift.stream.feeds import Feed

# A leak errs on at most this share of the rows, and on a tenth of those that a guess gets wrong.
_MOST_ERRORS, _OF_GUESSES = 0.0125, 0.1
_FEWEST_HARD_ROWS = 10  # that a guess gets wrong
_GLANCE = 200  # rows
_ROWS_A_VALUE = 5  # of a target whose values are classes


def refuse_leaks(feed: Feed, sample: Columns, names: Iterable[Hashable]) -> None:
    target = feed.roles.target
    y = feed.spelling()(feed.roles.unmasked(target, sample[target]))
    if isinstance(dates.first_value(y), Mapping | Set | list | tuple):
        return
    labeled = np.flatnonzero(_codes(y))
    y = y[labeled]
    classes = _codes(y) - 1
    for name in names if len(y) else ():
        column = feed.roles.unmasked(name, sample[name])[labeled]
        if how := _how_it_leaks(column, y, classes, name in feed.roles.categorical):
            raise ValueError(
                f"Column {show(name)} all but gives the target: {how}. If it is only known after "
                "the outcome, leave it out with ignore= / --ignore. If it is known in time, name "
                "it in trust= / --trust."
            )


def _how_it_leaks(
    column: np.ndarray, y: np.ndarray, classes: np.ndarray, is_code: bool
) -> str | None:
    sizes = np.bincount(classes)
    hard = len(y) - sizes.max()
    is_number = column.dtype.kind in "biuf"
    if is_number and y.dtype.kind in "biuf" and _is_leak((column != y).sum(), hard, len(y)):
        return "it is a copy of it"
    if len(sizes) * _ROWS_A_VALUE > len(y):
        return None
    is_date = dates.holds_dates(column)
    codes = None if is_number or is_date else _codes(column)
    absent = dates.in_utc(column) != dates.in_utc(column) if codes is None else codes == 0
    if absent.any():
        for rows in absent, ~absent:
            within = np.bincount(classes[rows], minlength=len(sizes))
            errors = sizes - within + (rows.sum() - within)  # if those rows were one class's
            if any(map(_is_leak, errors, np.minimum(sizes, len(y) - sizes), [len(y)] * len(sizes))):
                return "it is empty, or filled in, for just one outcome"
    # Numbers count only as another spelling of the classes: a threshold is no leak.
    if is_number and (is_code or _may_spell(column[:_GLANCE], classes[:_GLANCE], len(sizes))):
        codes = _codes(column)
        codes = codes if is_code or len(np.unique(codes)) <= len(sizes) else None
    if codes is not None and _is_leak(_errors_by_category(codes, classes), hard, len(y)):
        return "each of its values goes with one outcome"
    return None


def _may_spell(column: np.ndarray, classes: np.ndarray, count: int) -> bool:
    """Rule out most columns at a glance."""
    present = column == column
    pairs = Counter(zip(column[present].tolist(), classes[present].tolist(), strict=True))
    values = {value for value, _ in pairs}
    usual = sum(rows for _, rows in pairs.most_common(len(values)))
    return len(values) <= count and usual >= 0.9 * pairs.total()


def _is_leak(errors: int, hard: int, rows: int) -> bool:
    return hard >= _FEWEST_HARD_ROWS and errors <= min(_MOST_ERRORS * rows, _OF_GUESSES * hard)


def _codes(column: np.ndarray) -> np.ndarray:
    """Number the distinct values from 1, with 0 for missing."""
    if column.dtype.kind in "biuf":
        return (np.unique(column).searchsorted(column) + 1) * (column == column)
    cells = column.tolist()
    try:
        values = [value for value in dict.fromkeys(cells) if not is_missing(value)]
    except TypeError:  # lists and the like, which only other libraries' models take
        return np.ones(len(cells), np.int64)
    codes = {value: code for code, value in enumerate(values, 1)}
    return np.array([codes.get(cell, 0) for cell in cells], np.int64)


def _errors_by_category(codes: np.ndarray, classes: np.ndarray) -> int:
    """Count the rows that are not of their category's usual class.

    Values that come only once or twice would fit any labels, so they are one category.
    """
    codes = np.where(np.bincount(codes)[codes] > 2, codes + 1, 0)
    pairs, counts = np.unique(codes * (classes.max() + 1) + classes, return_counts=True)
    usual = np.zeros(codes.max() + 1, np.int64)
    np.maximum.at(usual, pairs // (classes.max() + 1), counts)
    return len(codes) - int(usual.sum())
