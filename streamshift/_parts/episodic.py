"""Checks the keywords that say which episode a row belongs to, and whether it ends it."""

from __future__ import annotations

from collections.abc import Hashable, Sized
from typing import Any

import numpy as np

from streamshift._engine import as_column, clean_class, clean_each, show


def clean_done(done: Any) -> bool:
    if not isinstance(done, int | float | np.number | np.bool_) or done not in (0, 1):
        raise TypeError(f"done must be True or False, not {show(done)}.")
    return bool(done)


def clean_name(keyword: str, name: Any) -> Hashable:
    """Give None for a missing name. 7.0 is 7, since a gap turns integers to floats."""
    if name is None or type(name) in (str, int):
        return name
    try:
        hash(name)
        return clean_class(name)
    except (TypeError, ValueError):
        raise TypeError(f"{keyword} must be a string or a number, not {show(name)}.") from None


def done_column(done: Any, count: int) -> np.ndarray:
    return clean_each("done", done, count, clean_done).astype(bool)


def name_column(episode: Any, count: int) -> np.ndarray | None:
    if episode is None:
        return None
    is_one = isinstance(episode, str) or not isinstance(episode, Sized)
    names = [episode] * count if is_one else as_column("episode", episode, count).tolist()
    return np.fromiter((clean_name("episode", name) for name in names), object, count)
