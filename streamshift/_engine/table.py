"""Many rows at once: frames and arrays in, and answers of the same kind out."""

from __future__ import annotations

import copy
import math
import sys
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy

from streamshift._engine import dates
from streamshift._engine.cells import clean
from streamshift._engine.compiler import jit
from streamshift._engine.features import FeatureSlots, Key
from streamshift._engine.values import MAX_MAGNITUDE, as_category, show

Columns = Mapping[Hashable, np.ndarray]


class Table:
    """Checked rows, in the form that the bulk driver reads.

    Attributes
    ----------
    names, numbers
        The numeric columns, row by row, with NaN where a value is missing.
    categories, codes
        The distinct categories, and the text columns as positions in that list, or -1.
    declared
        The columns that the user has declared categorical.
    width
        That of a matrix, whose columns are known only by their positions; or else 0.

    """

    def __init__(
        self, columns: Columns | np.ndarray, length: int, declared: Collection[Hashable] = ()
    ) -> None:
        self.declared, self.width, self.is_sparse = declared, 0, False
        self.categories: list[tuple[Hashable, str]] = []
        self.codes = np.empty((length, 0), np.int32)
        if isinstance(columns, np.ndarray):
            self.names: list[Hashable] = list(range(columns.shape[1]))
            self.numbers = np.require(columns, float, ["C", "A", "W"])
        else:
            self._split(columns, length)
        self._check_magnitudes()

    @classmethod
    def of(cls, X: Any) -> Table:
        """Check a frame or a matrix."""
        if _is_sparse_matrix(X):
            return SparseTable(X)
        is_sparse = nw.dependencies.is_pandas_dataframe(X) and hasattr(X, "sparse")
        if is_sparse and X.size and all(kind.subtype.kind in "biuf" for kind in X.dtypes):
            return SparseTable(_stored_entries(X), nw.from_native(X, eager_only=True).columns)
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf":
            table = cls(_unmasked(X), len(X))
        else:
            table = cls(as_columns(X), len(X), categorical_columns(X))
        table.width = X.shape[1] if isinstance(X, np.ndarray) else 0
        table.is_sparse = is_sparse
        return table

    def check_width(self, features: FeatureSlots) -> None:
        if self.width and features.matrix_width not in (0, self.width):
            raise ValueError(
                f"X has {self.width:,} columns, but the model learnt from a matrix of "
                f"{features.matrix_width:,}. A matrix's columns are known only by their positions, "
                "so give the same ones, or use frames with names."
            )

    def check_known(self, features: FeatureSlots) -> None:
        """Refuse to predict rows that are full of features, but of none that the model knows."""
        names = [*self.names, *dict.fromkeys(name for name, _ in self.categories)]
        if not (features.keys and names and len(self)) or any(map(features.knows, names)):
            return
        cells = np.count_nonzero(~np.isnan(self.numbers)) + np.count_nonzero(self.codes >= 0)
        if 2 * cells > len(self) * len(names) and not self.is_sparse:
            raise _unknown_columns(names[0], features)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> dict[Hashable, Any]:
        """Give one row as a dict, without its missing values."""
        numbers = zip(self.names, self.numbers[index].tolist(), strict=True)
        row: dict[Hashable, Any] = {name: value for name, value in numbers if value == value}
        row.update(self.categories[code] for code in self.codes[index].tolist() if code >= 0)
        return row

    def take(self, rows: Sequence[int]) -> Table:
        """Copy some rows, with only the categories that they have."""
        part, codes = copy.copy(self), self.codes[rows]
        used = np.unique(codes[codes >= 0])
        part.numbers, part.categories = self.numbers[rows], [self.categories[c] for c in used]
        part.codes = np.where(codes < 0, -1, np.searchsorted(used, codes)).astype(np.int32)
        return part

    def empty_rows(self, rows: np.ndarray) -> np.ndarray:
        return np.isnan(self.numbers[rows]).all(axis=1) & (self.codes[rows] < 0).all(axis=1)

    def keys(self, rows: np.ndarray) -> list[Key]:
        """List the features and categories that some rows have."""
        present = np.flatnonzero(~np.isnan(self.numbers[rows]).all(axis=0))
        categories: list[Key] = [
            self.categories[code] for code in np.unique(self.codes[rows]) if code >= 0
        ]
        return [(self.names[column], None) for column in present] + categories

    def extremes(self, name: Hashable) -> list[Any]:
        """Give the least and the greatest number of a column, and its strings."""
        numbers = self._numbers_of(name)
        ends = [each.reduce(numbers, initial=np.nan) for each in (np.fmin, np.fmax)]
        return ends + [text for column, text in self.categories if column == name]

    def _numbers_of(self, name: Hashable) -> np.ndarray:
        return self.numbers[:, self.names.index(name)] if name in self.names else np.zeros(0)

    def _split(self, columns: Columns, length: int) -> None:
        numbers: dict[Hashable, np.ndarray] = {}
        texts = []
        codes: dict[tuple[Hashable, str], int] = {}
        for name, column in columns.items():
            if dates.holds_dates(column):
                numbers = dates.calendar(name, column) | numbers
                continue
            if column.dtype.kind in "biuf":
                numbers[name] = column
                continue
            cells = [value if type(value) is str else clean(name, value) for value in column]
            kinds = set(map(type, cells))
            if float in kinds:
                numbers[name] = np.array([c if type(c) is float else math.nan for c in cells])
            if str in kinds:
                texts.append(
                    [
                        codes.setdefault((name, c), len(codes)) if type(c) is str else -1
                        for c in cells
                    ]
                )
        self.names, self.categories = list(numbers), list(codes)
        self.numbers = _by_row(list(numbers.values()), length, float)
        self.codes = _by_row(texts, length, np.int32)

    def _check_magnitudes(self) -> None:
        if _has_huge(self.numbers.ravel()):
            row, column = np.argwhere(np.abs(self.numbers) > MAX_MAGNITUDE)[0]
            clean(self.names[column], self.numbers[row, column])


class SparseTable(Table):
    """Rows that have only the entries that a sparse matrix stores. It costs what they do.

    Attributes
    ----------
    matrix, labels
        The entries, row by row and without NaN, and the names of all columns.

    """

    def __init__(self, X: Any, labels: Sequence[Hashable] | None = None) -> None:
        if X.ndim != 2 or X.dtype.kind not in "biuf":
            raise TypeError(
                "A sparse X must hold real numbers in two dimensions, not "
                f"{X.dtype} in the shape {X.shape}."
            )
        super().__init__({}, X.shape[0])
        self.labels = range(X.shape[1]) if labels is None else labels
        self.width = X.shape[1] if labels is None else 0
        matrix = scipy.sparse.csr_array(X, copy=True)
        matrix.sum_duplicates()
        values = matrix.data.astype(float, copy=False)
        for entry in np.flatnonzero(np.abs(values) > MAX_MAGNITUDE)[:1]:
            clean(self.labels[matrix.indices[entry]], values[entry])
        kept = np.flatnonzero(~np.isnan(values))
        entries = values[kept], matrix.indices[kept], np.searchsorted(kept, matrix.indptr)
        self.matrix = scipy.sparse.csr_array(entries, shape=X.shape)

    def check_known(self, features: FeatureSlots) -> None:
        """Any column may be new, but a model that learnt only names knows no position."""
        knows_positions = any(isinstance(name, int | np.integer) for name, _ in features.keys)
        if self.width and self.matrix.nnz and features.keys and not knows_positions:
            raise _unknown_columns(int(self.matrix.indices[0]), features)

    def __getitem__(self, index: int) -> dict[Hashable, Any]:
        part = slice(*self.matrix.indptr[index : index + 2])
        names = self.names_of(self.matrix.indices[part])
        return dict(zip(names, self.matrix.data[part].tolist(), strict=True))

    def names_of(self, columns: np.ndarray) -> list[Hashable]:
        positions = columns.tolist()
        return positions if self.width else [self.labels[each] for each in positions]

    def take(self, rows: Sequence[int]) -> Table:
        part = copy.copy(self)
        part.numbers, part.codes = self.numbers[rows], self.codes[rows]
        part.matrix = self.matrix[rows]
        return part

    def empty_rows(self, rows: np.ndarray) -> np.ndarray:
        return np.diff(self.matrix.indptr)[rows] == 0

    def keys(self, rows: np.ndarray) -> list[Key]:
        return [(name, None) for name in self.names_of(np.unique(self.matrix[rows].indices))]

    def _numbers_of(self, name: Hashable) -> np.ndarray:
        column = self.labels.index(name) if name in self.labels else -1
        return self.matrix.data[self.matrix.indices == column]


def _is_sparse_matrix(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and scipy.sparse.issparse(X)  # it is slow to import


def _stored_entries(frame: Any) -> Any:
    """Give a pandas frame of sparse columns as a matrix, without their fill values."""
    columns = [series.array for _, series in frame.items()]
    values = np.concatenate(
        [np.where(each.sp_values == each.fill_value, np.nan, each.sp_values) for each in columns],
        dtype=float,
    )
    rows = np.concatenate([each.sp_index.indices for each in columns])
    bounds = np.cumsum([0, *(each.npoints for each in columns)])
    return scipy.sparse.csc_array((values, rows, bounds), shape=frame.shape)


def _unknown_columns(example: Hashable, features: FeatureSlots) -> ValueError:
    return ValueError(
        f"The model knows none of the columns of X, such as {show(example)}. It learnt from "
        f"features such as {show(features.keys[0][0])}. Give X with those names."
    )


def _by_row(columns: list[Any], length: int, dtype: type) -> np.ndarray:
    return np.ascontiguousarray(np.array(columns, dtype).reshape(len(columns), length).T)


def _unmasked(array: np.ndarray) -> np.ndarray:
    if isinstance(array, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(array), np.nan, array.data.astype(object))
    return np.asarray(array)


def as_columns(X: Any, plain: Collection[Hashable] = ()) -> dict[Hashable, np.ndarray]:
    """Give the columns of a frame, or those of a matrix under the names 0, 1, ...

    They are read as features, but for those that are named in `plain`, such as the target.
    """
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        return {
            series.name: _to_numpy(series) if series.name in plain else _as_feature(series)
            for series in frame.iter_columns()
        }
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return dict(enumerate(_unmasked(X).T))
    raise TypeError(
        "X must be a pandas, polars or pyarrow frame, or a NumPy array with two dimensions, not "
        f"{f'one with {X.ndim}' if isinstance(X, np.ndarray) else type(X).__name__}."
    )


def categorical_columns(X: Any) -> list[Hashable]:
    """Name the columns of a frame whose type declares them categorical."""
    if not nw.dependencies.is_into_dataframe(X):
        return []
    schema = nw.from_native(X, eager_only=True).schema
    return [name for name, kind in schema.items() if kind in (nw.Categorical, nw.Enum)]


def as_column(name: str, values: Any, length: int) -> np.ndarray:
    """Give a series, array or list as an array, with one value for each row."""
    if type(values) is np.ndarray:  # Narwhals is slow to turn one down
        column = values
    elif nw.dependencies.is_into_series(values):
        column = _to_numpy(nw.from_native(values, series_only=True))
    elif isinstance(values, list | tuple | range):
        column = np.fromiter(values, object)
    else:
        column = _unmasked(values)
    if column.shape != (length,):
        raise ValueError(
            f"{name} must hold one value for each of the {length} rows, "
            f"but its shape is {column.shape}."
        )
    return column


def _to_numpy(series: nw.Series[Any]) -> np.ndarray:
    if series.dtype.is_temporal() or not series.null_count():
        return series.to_numpy()
    if series.dtype.is_numeric():  # a gap makes floats of integers, and large ones would merge
        column = series.to_numpy()
        if not series.dtype.is_integer() or not (np.abs(column) >= 2.0**53).any():
            return column
    return np.fromiter(series.to_list(), object)  # some libraries lose the gaps of a category


def _as_feature(series: nw.Series[Any]) -> np.ndarray:
    """Read a sparse column's fill value as an absent key, and a categorical's values as text."""
    if stored := getattr(series.to_native(), "sparse", None):
        values = np.asarray(stored.sp_values)
        column = np.full(len(series), np.nan, float if values.dtype.kind in "biuf" else object)
        column[series.to_native().array.sp_index.indices] = values
        return np.where(column == stored.fill_value, np.nan, column)
    if series.dtype == nw.Datetime:
        return dates.of_series(series)
    column = _to_numpy(series)
    if series.dtype not in (nw.Categorical, nw.Enum):
        return column
    return np.fromiter(map(as_category, column.tolist()), object, len(column))


def series_like(X: Any, values: np.ndarray) -> Any:
    """Answer with a series of X's library, on X's index."""
    if isinstance(X, np.ndarray) or _is_sparse_matrix(X):
        return values
    frame = nw.from_native(X, eager_only=True)
    if frame.implementation.is_pandas_like():
        return nw.get_native_namespace(frame).Series(values, index=X.index)
    cells = values.tolist() if values.dtype == object else values
    return nw.new_series("", cells, backend=frame.implementation).to_native()


def frame_like(X: Any, names: list[Hashable], values: np.ndarray) -> Any:
    """Answer with a frame of X's library. Only pandas has column names that are not text."""
    if isinstance(X, np.ndarray) or _is_sparse_matrix(X):
        return values
    frame = nw.from_native(X, eager_only=True)
    if frame.implementation.is_pandas_like():
        return nw.get_native_namespace(frame).DataFrame(values, columns=names, index=X.index)
    columns = dict(zip(map(str, names), values.T, strict=True))
    return nw.from_dict(columns, backend=frame.implementation).to_native()


@jit.bare_kernel
def _has_huge(numbers: np.ndarray) -> bool:
    found = False
    for i in range(len(numbers)):
        found |= abs(numbers[i]) > MAX_MAGNITUDE
    return found


jit.ahead(_has_huge, np.zeros(0))
