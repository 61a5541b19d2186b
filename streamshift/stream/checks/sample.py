"""Some rows that stand for a whole table, so that the checks cost little beside the learning."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from streamshift.stream.chunk import Columns
from streamshift.stream.feeds import Feed

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 20_000, 1000, 1_000_000


def draw_sample(feed: Feed, names: Iterable[Hashable]) -> Columns:
    """Give some columns and the target, in the order of the input."""
    names = [name for name in dict.fromkeys([*names, feed.roles.target]) if name is not None]
    size = min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // len(names)))
    parts = list(thinned(feed.data.preview(names), size / max(feed.data.length or 0, 1)))
    return {name: np.concatenate([part[name] for part in parts] or [np.zeros(0)]) for name in names}


def thinned(chunks: Iterable[Columns], share: float) -> Iterator[Columns]:
    """Keep rows at random, since even steps would fall in with any cycle in the data."""
    random = np.random.default_rng(0)
    for columns in chunks:
        rows = np.flatnonzero(random.random(len(next(iter(columns.values())))) < share)
        yield {name: column[rows] for name, column in columns.items()}


def as_floats(column: np.ndarray) -> np.ndarray | None:
    """Give a column's numbers without the missing ones, or None if it is not one of numbers."""
    if column.dtype.kind not in "iuf":
        return None
    numbers = column.astype(float, copy=False)
    return numbers[np.isfinite(numbers)]
