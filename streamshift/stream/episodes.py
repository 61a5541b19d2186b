"""Reads which episode each row of a log belongs to, and whether it ends it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from streamshift._engine import clean_class, dates, show
from streamshift.stream.chunk import Chunk

_FLAGS: dict[Any, bool] = {
    **dict.fromkeys([1, "1", "true", "t", "yes", "y"], True),
    **dict.fromkeys([0, "0", "false", "f", "no", "n", "", None], False),
}


def as_episodes(column: np.ndarray) -> np.ndarray:
    return np.fromiter(map(clean_class, dates.in_utc(column)), object, len(column))


def as_done(name: Hashable, column: np.ndarray) -> np.ndarray:
    """Read flags as people write them. An empty cell is no end."""
    cells = [c.strip().lower() if isinstance(c, str) else c for c in map(clean_class, column)]
    for cell in (cell for cell in set(cells) if cell not in _FLAGS):
        raise ValueError(
            f"{show(name)} must say whether a row ends its episode, as true or false, or 1 or 0. "
            f"It holds {show(cell)}."
        )
    return np.fromiter(map(_FLAGS.get, cells), bool, len(cells))


def with_last_rows_done(chunks: Iterable[Chunk], names: Iterable[np.ndarray]) -> Iterator[Chunk]:
    """End each episode at its last row. `names` is a look ahead at their whole column."""
    left = Counter(name for column in names for name in as_episodes(column).tolist())
    for chunk in chunks:
        assert chunk.episodes is not None
        done = np.zeros(len(chunk.y), bool)
        for row, name in enumerate(chunk.episodes.tolist()):
            left[name] -= 1
            done[row] = not left[name]
        yield chunk._replace(done=done)
