"""Finds columns that name or count the rows. They teach nothing that lasts."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Collection, Hashable

import numpy as np

from streamshift._engine import clean_class, show
from streamshift.stream.checks.sample import as_floats
from streamshift.stream.chunk import Columns
from streamshift.stream.feeds import Feed, Finding

MAX_KEYS = 100_000

_FEWEST_IDS, _COSTLY_IDS, _MOST_ROWS = 30, 1000, 200_000
_DISTINCT = 0.95
_FRACTION = re.compile(r"\s*[-+]?\d*\.\d+\s*")
# As the engine tells free text. Some scripts put no spaces between words.
_SEVERAL_WORDS = re.compile(r"[^\W\d]\S{0,40}\s+\S{0,40}[^\W\d]|[\u0e00-\u0e7f\u3040-\u9fff]{6}")


def check_key(feed: Feed) -> None:
    """Count the keys before any of them gets a model."""
    if (key := feed.roles.key) is None:
        return
    keys: set[Hashable] = set()
    rows = 0
    for column in feed.column(key):
        keys.update(map(clean_class, dict.fromkeys(column.tolist())))
        rows += len(column)
        if len(keys) > MAX_KEYS:
            break
    if feed.data.is_table and len(keys) >= _DISTINCT * rows > _COSTLY_IDS:
        raise ValueError(
            f"The key {show(key)} has a new value in nearly every row, so no model would live to "
            "learn. Name a coarser column in key= / --key."
        )
    if len(keys) > MAX_KEYS:
        raise too_many_keys()


def too_many_keys() -> ValueError:
    return ValueError(
        f"There are over {MAX_KEYS:,} keys, and each would get a model. "
        "Name a coarser column in key= / --key."
    )


def warn_of_ids(feed: Feed) -> None:
    for name in _in_text(feed, feed.features(), _COSTLY_IDS) if feed.data.is_table else ():
        warnings.warn(
            f"Column {show(name)} has a new value in nearly every row, so it only costs time and "
            "memory. Name it in ignore=.",
            stacklevel=3,
        )


def without_ids(feed: Feed, sample: Columns, trusted: Collection[Hashable]) -> Feed:
    names = [name for name in feed.features() if name not in trusted]
    reasons = dict.fromkeys(
        _in_text(feed, names, _FEWEST_IDS), "has a new value in nearly every row"
    )
    counters = [name for name in names if _counts(sample[name], feed.data.length or 0)]
    if len(reasons) + len(counters) < len(feed.features()):  # or it is all that there is to go by
        reasons |= dict.fromkeys(counters, "counts the rows")
    for name, reason in reasons.items():
        message = (
            f"Column {show(name)} {reason}, so it is left out. To keep it, name it in "
            "trust= / --trust."
        )
        feed = feed.repaired(Finding("id", [name], message), ignore=(*feed.roles.ignore, name))
    return feed


def _counts(column: np.ndarray, rows: int) -> bool:
    """Tell whole numbers that never repeat, though they lie close together."""
    numbers = as_floats(column)
    if numbers is None or len(numbers) < max(_FEWEST_IDS, _DISTINCT * len(column)):
        return False
    is_dense = 0.9 * len(numbers) < np.ptp(numbers) < 2 * rows
    return is_dense and not (numbers % 1).any() and len(np.unique(numbers)) == len(numbers)


def _in_text(feed: Feed, names: list[Hashable], fewest: int) -> list[Hashable]:
    """Name the columns of text whose values are nearly all new, but for free text."""
    first = next(feed.data.preview(names), {}) if names else {}
    distinct: dict[Hashable, set[int]] = {
        name: set() for name, cells in first.items() if _may_be_ids(cells)
    }
    counts: Counter[Hashable] = Counter()
    rows = 0
    for columns in feed.data.preview(list(distinct)) if distinct else ():
        for name in list(distinct):
            values = [hash(cell) for cell in columns[name].tolist() if isinstance(cell, str)]
            distinct[name].update(values)
            counts[name] += len(values)
            if len(distinct[name]) < _DISTINCT * counts[name]:
                del distinct[name]
        rows += max(map(len, columns.values()))
        if not distinct or rows >= _MOST_ROWS:
            break
    return [name for name in distinct if counts[name] > fewest]


def _may_be_ids(column: np.ndarray) -> bool:
    if column.dtype.kind not in "OUT":
        return False
    texts = [cell for cell in column[:1000].tolist() if isinstance(cell, str)]
    if any(map(_FRACTION.fullmatch, texts[:100])):  # models read such text as numbers
        return False
    if len(set(texts)) < _DISTINCT * len(texts):
        return False
    return 2 * sum(bool(_SEVERAL_WORDS.search(text[:200])) for text in texts) <= len(texts)
