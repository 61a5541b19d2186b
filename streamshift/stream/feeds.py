"""Files, frames, arrays and iterables, all as chunks."""

from __future__ import annotations

import dataclasses
import itertools
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from streamshift._engine import as_column, as_columns, as_label_sets, clean_weight, dates, show
from streamshift.stream.chunk import Chunk
from streamshift.stream.roles import Columns, Roles
from streamshift.stream.source import Source, read

_CELLS = 250_000  # in a chunk of a frame
_ROWS = 1000  # in a chunk of an iterable


class Feed(NamedTuple):
    chunks: Iterator[Chunk]
    length: int | None
    targets: Callable[[], Iterable[np.ndarray]]  # a look ahead, to infer the task
    roles: Roles
    is_typed: bool = False  # a file's reader has already told numbers from text
    categories: Callable[[], Iterable[Columns]] = tuple  # a look ahead at them and at the key

    @property
    def has_categories(self) -> bool:
        """Whether numbers in text form are meant as categories."""
        return self.is_typed or bool(self.roles.categorical)


def open_feed(data: Any, roles: Roles) -> Feed:
    if isinstance(data, str | os.PathLike):
        target = str(_target(roles, "a file"))
        as_text = [*roles.categorical, *([] if roles.key is None else [roles.key])]
        data = read(data, target, ignore=map(str, roles.ignore), categorical=map(str, as_text))
        roles = dataclasses.replace(roles, ignore=(), categorical=())
    if isinstance(data, Source):
        return _from_source(data, roles)
    if _is_table(data) and not isinstance(data, np.ndarray):
        _target(roles, "a frame")
        return _from_columns(as_columns(data, _not_features(data, roles)), None, roles)
    if isinstance(data, tuple) and len(data) == 2 and _is_table(data[0]):
        return _from_pair(*data, roles)
    if isinstance(data, Iterable) and not isinstance(data, np.ndarray | Mapping):
        return _from_rows(data, roles)
    raise TypeError(
        "data must be a path, an eager frame, a pair (X, y) of arrays, or an iterable of (x, y), "
        f"not {type(data).__name__}."
    )


def _not_features(table: Any, roles: Roles) -> set[Hashable]:
    if isinstance(table, np.ndarray):
        return set()
    roles = roles.resolve(nw.from_native(table, eager_only=True).columns)
    return {roles.target, *roles.not_features()}


def _target(roles: Roles, kind: str) -> Hashable:
    if roles.target is None:
        raise ValueError(f"For {kind}, name the column to predict in target=.")
    return roles.target


def _is_table(data: Any) -> bool:
    return isinstance(data, np.ndarray) or nw.dependencies.is_into_dataframe(data)


def _is_wide(y: Any) -> bool:
    return _is_table(y) and len(y.shape) == 2 and y.shape[1] > 1


def _from_source(source: Source, roles: Roles) -> Feed:
    if roles.target is None:
        roles = dataclasses.replace(roles, target=source.target)
    dates = [name for name, kind in source.columns.items() if kind == "date"]
    roles = roles.resolve(source.columns, dates)
    target = str(_target(roles, "a file"))
    chunks = (
        roles.split(columns, columns[target], np.ones(len(columns[target])))  # type: ignore[arg-type]
        for columns in source.chunks()
    )

    def targets() -> Iterator[np.ndarray]:
        return (columns[target] for columns in source.chunks(target))

    hidden = {target, *roles.not_features()} - {roles.key}
    texts = [name for name, kind in source.columns.items() if kind == "text" and name not in hidden]

    def categories() -> Iterable[Any]:
        return source.chunks(*texts) if texts else ()

    return Feed(chunks, len(source), targets, roles, True, categories)


def _from_pair(X: Any, y: Any, roles: Roles) -> Feed:
    y = as_column("y", as_label_sets(y) if _is_wide(y) else y, len(X))
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
    if is_matrix and not roles.not_features() and not roles.categorical:
        roles = roles.resolve(range(X.shape[1]))
        return _sliced(roles.split({}, y, np.ones(len(y)))._replace(x=X), X.shape[1], roles)
    roles = dataclasses.replace(roles, target=None)
    return _from_columns(as_columns(X, _not_features(X, roles)), y, roles)


def _from_columns(columns: Columns, y: np.ndarray | None, roles: Roles) -> Feed:
    roles = roles.resolve(columns, [name for name in columns if dates.holds_dates(columns[name])])
    y = columns[roles.target] if y is None else y
    return _sliced(roles.split(columns, y, np.ones(len(y))), len(columns), roles)


def _sliced(whole: Chunk, width: int, roles: Roles) -> Feed:
    size = _CELLS // (width + 8) + 1
    parts = [slice(start, start + size) for start in range(0, len(whole.y), size)]
    columns = whole.x if isinstance(whole.x, dict) else {}
    texts = {name: column for name, column in columns.items() if column.dtype.kind in "OUT"}
    texts |= {} if whole.keys is None else {roles.key: whole.keys}

    def categories() -> Iterator[Columns]:
        return ({name: column[part] for name, column in texts.items()} for part in parts)

    return Feed(map(whole.take, parts), len(whole.y), lambda: [whole.y], roles, False, categories)


def _from_rows(data: Iterable[Any], roles: Roles) -> Feed:
    """Rows reach the model as they are, apart from the keys that the arguments name."""
    rows = map(_copy_row, data)
    first = list(itertools.islice(rows, _ROWS))
    names = dict.fromkeys(name for x, _, _ in first if isinstance(x, dict) for name in x)
    # Keys may come and go, so only those that every row needs have to be among the first.
    needed = Roles(time=roles.time, key=roles.key, delay=roles.delay).resolve(names)
    roles = dataclasses.replace(needed, ignore=roles.ignore, categorical=roles.categorical)
    lists = itertools.chain([first], iter(lambda: list(itertools.islice(rows, _ROWS)), []))
    length = len(data) if hasattr(data, "__len__") else getattr(data, "n_samples", None)  # type: ignore[arg-type]
    chunks = (_gather(each, roles) for each in lists if each)
    return Feed(chunks, length, lambda: [np.fromiter((y for _, y, _ in first), object)], roles)


def _copy_row(row: Any) -> tuple[Any, Any, float]:
    """Copy dicts, since a generator may fill the same one again."""
    if not isinstance(row, tuple | list) or len(row) not in (2, 3):
        raise TypeError(f"Each row must be a pair (x, y), not {show(row)}.")
    x, y = row[:2]
    keywords = row[2] if len(row) == 3 else {}
    if not isinstance(keywords, Mapping) or keywords.keys() - {"w"}:
        raise TypeError(
            f'After x and y, a row may only hold {{"w": weight}}, not {show(keywords)}.'
        )
    x, y = (dict(each) if isinstance(each, Mapping) else each for each in (x, y))
    return x, y, clean_weight(keywords.get("w", 1.0))


def _gather(rows: list[tuple[Any, Any, float]], roles: Roles) -> Chunk:
    xs, y, w = (np.fromiter(part, object, len(rows)) for part in zip(*rows, strict=True))
    named = {*roles.not_features(), *roles.categorical}
    columns = {name: np.fromiter((x.pop(name, None) for x in xs), object) for name in named}
    chunk = roles.split(columns, y, w.astype(float))
    for name, column in chunk.x.items():
        for x, value in zip(xs, column.tolist(), strict=True):
            x[name] = value
    return chunk._replace(x=xs)
