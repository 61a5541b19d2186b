"""Checks the keywords of a batch, each of which holds a value for every row, or one for all."""

from __future__ import annotations

from collections.abc import Callable, Sized
from typing import Any

import numpy as np

from streamshift._engine.table import as_column
from streamshift._engine.values import (
    MAX_MAGNITUDE,
    UNSET,
    clean_domain,
    clean_time,
    clean_weight,
    is_missing,
)


def clean_each(name: str, values: Any, count: int, clean: Callable[[Any], Any]) -> np.ndarray:
    if isinstance(values, str) or not isinstance(values, Sized):
        return np.full(count, clean(values))
    column = as_column(name, values, count)
    if column.dtype.kind == "O":
        return np.array([clean(value) for value in column])
    distinct, positions = np.unique(column, return_inverse=True)
    return np.array([clean(value) for value in distinct])[positions]


def weights(w: Any, count: int) -> np.ndarray:
    """Give NaN where no weight was given."""
    if w is UNSET:
        return np.full(count, np.nan)
    if isinstance(w, Sized) and not isinstance(w, str):
        w = as_column("w", w, count)
        if w.dtype.kind in "biuf" and (np.isfinite(w) & (w >= 0)).all():
            return np.minimum(w.astype(float), MAX_MAGNITUDE)
    return clean_each("w", w, count, clean_weight)


def domains(domain: Any, count: int) -> np.ndarray | None:
    return None if domain is None else clean_each("domain", domain, count, clean_domain)


def times(time: Any, count: int) -> np.ndarray | None:
    return None if time is None else clean_each("time", time, count, clean_time)


def event_ids(event_id: Any, count: int) -> np.ndarray | None:
    if event_id is None:
        return None
    ids = as_column("event_id", event_id, count).tolist()
    column = np.fromiter((None if is_missing(each) else each for each in ids), object)
    hash(tuple(column))  # fails now, not halfway
    return column
