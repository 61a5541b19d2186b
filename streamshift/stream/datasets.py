"""Files, frames, arrays and iterables, behind one interface."""

from __future__ import annotations

import abc
import dataclasses
import itertools
import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from streamshift._engine import (
    SparseTable,
    as_column,
    as_columns,
    as_label_sets,
    categorical_columns,
    clean_weight,
    dates,
    is_missing,
    show,
)
from streamshift.stream.chunk import Chunk, Columns
from streamshift.stream.episodes import as_done, as_episodes
from streamshift.stream.messages import fold
from streamshift.stream.roles import LABEL, Roles
from streamshift.stream.source import Source, read
from streamshift.stream.times import as_times

_CELLS, _MOST_ROWS = 1_000_000, 20_000  # in a chunk of a frame
_ROWS = 1000  # in a chunk of an iterable
_SEARCHED_ROWS = 100_000  # of an iterator, for a name that the first ones lack
_CHECKED_SPARSE_COLUMNS = 200
_PLAIN = bool, int, float, str

Row = tuple[Any, Any, Mapping[str, Any]]  # x, y and the keywords


class Dataset(abc.ABC):
    """Rows with named columns, one of which is the target.

    Attributes
    ----------
    names, dates
        The columns that the checks look at, and those of them that hold dates.
    codes
        The columns of a file whose text may look like numbers, but is none.

    """

    length: int | None
    names: Collection[Hashable]
    dates: Collection[Hashable] = ()
    codes: Collection[Hashable] = ()
    is_file = False
    is_table = True

    def all_names(self) -> Collection[Hashable]:
        return self.names

    @abc.abstractmethod
    def preview(self, names: Iterable[Hashable]) -> Iterator[Columns]:
        """Look ahead at some columns: at all rows or, of an iterator, at the first ones."""

    @abc.abstractmethod
    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        """Yield all rows. An iterator can do that once."""


def open_dataset(data: Any, roles: Roles) -> tuple[Dataset, Roles]:
    """Wrap what a user gave, and match the arguments to its columns."""
    if isinstance(data, str | os.PathLike):
        as_text = [*roles.categorical, *{roles.key, roles.episode} - {None}]
        target = None if roles.target is None else str(roles.target)
        data = read(data, target, ignore=map(str, roles.ignore), categorical=map(str, as_text))
        roles = dataclasses.replace(roles, target=None, ignore=(), categorical=())
    if isinstance(data, Source):
        return _from_source(data, roles)
    if _is_table(data) and not isinstance(data, np.ndarray):
        return _from_table(data, None, _with_target(roles, "a frame"))
    if isinstance(data, tuple) and len(data) == 2 and _is_table(data[0]):
        return _from_table(*data, roles)
    if isinstance(data, tuple) and len(data) == 2 and sparse.issparse(data[0]):
        matrix = _SparseMatrix(*data)
        names = matrix.all_names()
        return matrix, _beside_labels(roles, names, LABEL.value).resolve([*names, LABEL])
    if isinstance(data, Iterable) and not isinstance(data, np.ndarray | Mapping):
        rows = _Iterable(data, roles)
        return rows, _beside_labels(roles, rows.names, LABEL.value).resolve([*rows.names, LABEL])
    raise TypeError(
        "data must be a path, an eager frame, a pair (X, y) of arrays, or an iterable of (x, y), "
        f"not {type(data).__name__}."
    )


def _with_target(roles: Roles, kind: str) -> Roles:
    if roles.target is None:
        raise ValueError(f"For {kind}, name the column to predict in target= / --target.")
    return roles


def _beside_labels(roles: Roles, names: Collection[Hashable], *own_names: Hashable) -> Roles:
    """Where labels come apart from the features, `target` names them, and any copy among these."""
    if roles.target is None:
        return dataclasses.replace(roles, target=LABEL)
    wanted = fold(roles.target)
    is_copied = wanted in map(fold, names) or wanted not in map(fold, own_names)
    copy = (Roles(roles.target).resolve(names).target,) if is_copied else ()
    return dataclasses.replace(roles, target=LABEL, ignore=roles.ignore + copy)


def _is_table(data: Any) -> bool:
    return isinstance(data, np.ndarray) or nw.dependencies.is_into_dataframe(data)


def _from_source(source: Source, roles: Roles) -> tuple[Dataset, Roles]:
    # A time of day that was added to a date goes by the date's name.
    days = {fold(clock): day for day, clock in source._conversion.clocks.items()}
    roles = dataclasses.replace(
        roles,
        target=source.target if roles.target is None else roles.target,
        time=roles.time and days.get(fold(roles.time), roles.time),
    )
    return File(source), _with_target(roles, "a file").resolve(source.columns)


def _from_table(X: Any, y: Any, roles: Roles) -> tuple[Dataset, Roles]:
    frame = None if isinstance(X, np.ndarray) else nw.from_native(X, eager_only=True)
    names: list[Hashable] = [*(as_columns(X[:0]) if frame is None else frame.columns)]
    y_name = getattr(y, "name", None)
    if y is not None:
        roles, names = _beside_labels(roles, names, LABEL.value, y_name), [*names, LABEL]
    roles = roles.resolve(names)
    columns = as_columns(X, {roles.target, *roles.not_features()})
    if frame is not None and frame.schema.get(roles.time) == nw.Datetime:
        columns[roles.time] = dates.of_series(frame.get_column(roles.time))
    if y is not None:
        columns[LABEL] = _as_labels(y, len(X))
        if y_name in columns and _are_equal(columns[y_name], columns[LABEL]):
            roles = dataclasses.replace(roles, ignore=(*roles.ignore, y_name))
    for name in {roles.time, roles.label_time} - {None}:  # the whole column settles their order
        columns[name] = as_times(name, columns[name])
    for name in {*roles.ignore} - {roles.time, roles.label_time, roles.key}:
        del columns[name]
    is_matrix = type(X) is np.ndarray and X.dtype.kind in "biuf"
    return InMemory(columns, X if is_matrix else None, categorical_columns(X)), roles


def _as_labels(y: Any, length: int) -> np.ndarray:
    is_wide = _is_table(y) and len(y.shape) == 2 and y.shape[1] > 1
    return as_column("y", as_label_sets(y) if is_wide else y, length)


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    first, second = first.astype(object), second.astype(object)
    return all(
        a is b or is_missing(a) or is_missing(b) or a == b
        for a, b in zip(first, second, strict=True)
    )


class File(Dataset):
    is_file = True

    def __init__(self, source: Source) -> None:
        self._source, self.length, self.codes = source, len(source), source._conversion.codes
        self.dates = [name for name, kind in source.columns.items() if kind == "date"]
        self.names = list(source.columns)
        if source._is_sparse:
            common = source._conversion.counts.most_common(_CHECKED_SPARSE_COLUMNS)
            self.names = [name for name, _ in common if name in source.columns]

    def all_names(self) -> Collection[Hashable]:
        return self._source.columns

    def preview(self, names: Iterable[Any]) -> Iterator[Any]:
        return self._source._exact_chunks(names)

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        source = self._source
        if not source._is_sparse:
            return map(roles.split, self.preview(source.columns))
        # As dicts, rows cost what they hold.
        rows: Iterator[Row] = (
            (x, x.pop(roles.target, None), {}) for x in source._rows(roles.named())
        )
        return _gathered(rows, roles, self.dates)


class InMemory(Dataset):
    def __init__(
        self, columns: Columns, matrix: np.ndarray | None = None, codes: Sequence[Hashable] = ()
    ) -> None:
        self._columns, self._matrix, self.names, self.codes = columns, matrix, list(columns), codes
        self.length = len(next(iter(columns.values())))
        self.dates = [name for name, column in columns.items() if dates.holds_dates(column)]
        columns |= {name: dates.as_dates(name, columns[name]) for name in self.dates}

    def preview(self, names: Iterable[Hashable]) -> Iterator[Columns]:
        columns = {name: self._columns[name] for name in names}
        for part in self._parts(len(columns)):
            yield {name: column[part] for name, column in columns.items()}

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        if self._matrix is None or roles.named() - {LABEL}:
            whole = roles.split(self._columns)
        else:
            whole = roles.split({LABEL: self._columns[LABEL]})._replace(x=self._matrix)
        return map(whole.take, self._parts(len(self._columns)))

    def _parts(self, width: int) -> Iterator[slice]:
        size = min(_CELLS // (min(width, _CELLS // 50) + 8) + 1, _MOST_ROWS)
        return (slice(start, start + size) for start in range(0, self.length or 0, size))


class _SparseMatrix(Dataset):
    """Each row is a dict of its stored entries. Only the labels are checked."""

    names = ()

    def __init__(self, X: Any, y: Any) -> None:
        self._table, self.length = SparseTable(X), X.shape[0]
        self._y = _as_labels(y, X.shape[0])

    def all_names(self) -> Collection[Hashable]:
        return self._table.labels

    def preview(self, names: Iterable[Hashable]) -> Iterator[Columns]:
        X = self._table.matrix
        yield {n: self._y if n is LABEL else X[:, [n]].toarray()[:, 0] for n in names}

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        xs = map(self._table.__getitem__, range(len(self._table)))
        return _gathered(zip(xs, self._y, itertools.repeat({})), roles)


class _Iterable(Dataset):
    """Rows reach the model as they are, apart from the keys that the arguments name."""

    is_table = False

    def __init__(self, data: Iterable[Any], roles: Roles) -> None:
        self.length = len(data) if hasattr(data, "__len__") else getattr(data, "n_samples", None)  # type: ignore[arg-type]
        self._sequence = data if isinstance(data, Sequence) else None
        self._rest = map(_copy_row, data)
        self._head: list[Row] = []
        self.names: dict[Hashable, None] = {}
        # Keys may come and go, so it reads on until it has met those that the arguments name.
        wanted = {fold(name) for name in roles.named()} - {LABEL.value}
        while batch := list(itertools.islice(self._rest, _ROWS)):
            self._head += batch
            self.names.update((n, None) for x, _, _ in batch if isinstance(x, dict) for n in x)
            is_far = len(self._head) >= _SEARCHED_ROWS and self._sequence is None
            if is_far or not wanted - set(map(fold, self.names)):
                break

    def preview(self, names: Iterable[Hashable]) -> Iterator[Columns]:
        rows, names = iter(self._sequence or self._head), list(names)
        while batch := list(itertools.islice(rows, 100 * _ROWS)):
            yield {
                name: np.fromiter((_cell(row, name) for row in batch), object, len(batch))
                for name in names
            }

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        return _gathered(itertools.chain(self._head, self._rest), roles)


def _cell(row: Any, name: Hashable) -> Any:
    x, y, *_ = row if isinstance(row, tuple | list) and len(row) > 1 else _copy_row(row)
    return y if name is LABEL else x.get(name)


def _copy_row(row: Any) -> Row:
    """Copy dicts, since a generator may fill the same one again."""
    if type(row) is tuple and len(row) == 2 and type(row[0]) is dict and type(row[1]) in _PLAIN:
        return row[0].copy(), row[1], {}  # the usual case, several times faster
    if not isinstance(row, tuple | list) or len(row) not in (2, 3):
        raise TypeError(f"Each row must be a pair (x, y), not {show(row)}.")
    x, y = row[:2]
    keywords = row[2] if len(row) == 3 else {}
    if not isinstance(keywords, Mapping) or keywords.keys() - {"w", "done", "episode"}:
        raise TypeError(
            f'After x and y, a row may only hold a dict with "w", "done" or "episode", not '
            f"{show(keywords)}."
        )
    x, y = (dict(each) if isinstance(each, Mapping) else each for each in (x, y))
    return x, y, dict(keywords)


def _gathered(rows: Iterator[Row], roles: Roles, also: Iterable[Hashable] = ()) -> Iterator[Chunk]:
    """Take the keys that have a role out of each dict, and put in what is made of them."""
    named = {*roles.named(), *also} - {roles.target}
    while batch := list(itertools.islice(rows, _ROWS)):
        xs, y, extras = (np.fromiter(part, object, len(batch)) for part in zip(*batch, strict=True))
        columns = {name: np.fromiter((x.pop(name, None) for x in xs), object) for name in named}
        chunk = roles.split(columns | {roles.target: y})
        for name, column in chunk.x.items():
            for x, value in zip(xs, column.tolist(), strict=True):
                x[name] = value
        yield _with_keywords(chunk._replace(x=xs), extras.tolist())


def _with_keywords(chunk: Chunk, keywords: list[Mapping[str, Any]]) -> Chunk:
    """Any later row may have them, so each chunk gets all of their columns."""

    def column(name: str) -> np.ndarray:
        return np.fromiter((each.get(name) for each in keywords), object, len(keywords))

    names, done = np.full(len(keywords), None), np.zeros(len(keywords), bool)
    if any(keywords):
        names, done = as_episodes(column("episode")), as_done("done", column("done"))
        chunk = chunk._replace(w=np.array([clean_weight(each.get("w", 1.0)) for each in keywords]))
    return chunk._replace(
        episodes=names if chunk.episodes is None else chunk.episodes,
        done=done if chunk.done is None else chunk.done,
    )
