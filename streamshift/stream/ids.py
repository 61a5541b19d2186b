"""Finds columns that name each row. As a category or a key, one costs much and teaches nothing."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

from streamshift._engine import is_ours, show
from streamshift.stream.feeds import Feed

_FEWEST_VALUES, _MOST_ROWS = 1000, 200_000
_DISTINCT = 0.95


def screen(feed: Feed, models: Iterable[Any], *, may_drop: bool) -> Feed:
    """Refuse an id as the key. Leave one out of the features, or else warn of it."""
    ids = _find(feed)
    if feed.roles.key in ids:
        raise ValueError(
            f"The key {show(feed.roles.key)} has a new value in nearly every row, so no model "
            "would live to learn. Name a coarser column in key= / --key."
        )
    if not ids or not all(map(is_ours, models)):  # River's models may read it as free text
        return feed
    outcome = "is left out" if may_drop else "only costs time and memory. Name it in ignore="
    for name in ids:
        message = f"Column {show(name)} has a new value in nearly every row, so it {outcome}."
        warnings.warn(message, stacklevel=3)
    if not may_drop:
        return feed
    chunks = (
        chunk._replace(x={name: chunk.x[name] for name in chunk.x if name not in ids})
        for chunk in feed.chunks
    )
    return feed._replace(chunks=chunks)


def _find(feed: Feed) -> list[Hashable]:
    distinct: dict[Hashable, set[int]] | None = None
    counts: Counter[Hashable] = Counter()
    rows = 0
    for columns in feed.categories():
        distinct = {name: set() for name in columns} if distinct is None else distinct
        for name in list(distinct):
            cells = columns[name].tolist()
            values = [hash(cell) for cell in cells if isinstance(cell, str | int)]
            distinct[name].update(values)
            counts[name] += len(values)
            if len(distinct[name]) < _DISTINCT * counts[name]:
                del distinct[name]
        rows += max(map(len, columns.values()), default=0)
        if not distinct or rows >= _MOST_ROWS:
            break
    return [name for name in distinct or () if counts[name] > _FEWEST_VALUES]
