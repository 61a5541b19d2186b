"""How labels become the floats that learners see."""

from __future__ import annotations

import abc
import contextlib
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from streamshift._engine.table import as_column, frame_like, series_like
from streamshift._engine.values import MAX_MAGNITUDE, clean_class, clean_number, show

MAX_CLASSES = 1000


class Targets(abc.ABC):
    """A kind of label: which values it allows, and how outputs are given back."""

    bounds = -MAX_MAGNITUDE, MAX_MAGNITUDE  # of the floats that the compiled reader lets through

    def __init__(self) -> None:
        # Compiled code looks into these two, so they are only ever changed in place.
        self.labels: list[Any] = []
        self.codes: dict[Any, float] = {}

    @abc.abstractmethod
    def clean(self, y: Any) -> Any:
        """Check a label, and give None where it is missing."""

    @abc.abstractmethod
    def clean_column(self, y: np.ndarray) -> tuple[np.ndarray, list[Any] | None]:
        """Check many. Give floats, with NaN for none, and the classes whose positions they are."""

    def read_column(self, y: Any, count: int) -> tuple[np.ndarray, list[Any] | None]:
        """Clean the `y` of a batch, which may be a series, an array, a list or None."""
        return self.clean_column(np.full(count, np.nan) if y is None else as_column("y", y, count))

    @abc.abstractmethod
    def encode(self, label: Any) -> float:
        """Give the float that a learner sees of a clean label."""

    @abc.abstractmethod
    def decode(self, outputs: np.ndarray) -> Any:
        """Give the prediction that a row's outputs stand for."""

    @abc.abstractmethod
    def decode_many(self, X: Any, outputs: np.ndarray) -> Any:
        """Give the predictions for the rows of X, in a series, frame or array like it."""

    def newcomers(self, labels: Iterable[Any]) -> list[Hashable]:
        """List the classes that some clean labels would add."""
        return []

    def admit(self, labels: Iterable[Hashable]) -> None:
        for label in labels:
            code = len(self.labels)
            # One statement whose stores Ctrl-C cannot part.
            self.codes[label], self.labels[code:] = float(code), [label]

    def clear(self) -> None:
        self.labels.clear()
        self.codes.clear()

    def is_ready(self) -> bool:
        """Tell whether there is anything to answer with."""
        return True


class Classes(Targets):
    """Numbers the classes in the order of their first labels."""

    clean = staticmethod(clean_class)

    def __init__(self, labels: Iterable[Hashable] = ()) -> None:
        super().__init__()
        self.admit(labels)

    def clean_column(self, y: np.ndarray) -> tuple[np.ndarray, list[Any]]:
        labels, positions = factorize(y, self.clean)
        return np.where(positions < 0, np.nan, positions), labels

    def newcomers(self, labels: Iterable[Hashable]) -> list[Hashable]:
        new: dict[Hashable, None] = {}
        for label in labels:
            if label in self.codes or label in new:
                continue
            new[label] = None
            if isinstance(label, bool) and (not label) not in self.codes:
                new.setdefault(not label)  # users look up both probabilities from the start
            if len(self.labels) + len(new) > MAX_CLASSES:
                raise ValueError(
                    f"Label {show(label)} is past the limit of {MAX_CLASSES:,} classes. If the "
                    "target is a quantity, use regression; if it is an id, choose another target."
                )
        return list(new)

    def encode(self, label: Hashable) -> float:
        return self.codes[label]

    def decode(self, outputs: np.ndarray) -> Any:
        return self.labels[outputs.argmax()] if self.labels else None

    def decode_many(self, X: Any, outputs: np.ndarray) -> Any:
        return series_like(X, label_array(self.labels or [None])[outputs.argmax(axis=1)])

    def by_class(self, X: Any, outputs: np.ndarray) -> Any:
        """Give a column for each class, sorted, in a frame or array like X."""
        labels = self.sorted()
        return frame_like(X, labels, outputs[:, [int(self.codes[label]) for label in labels]])

    def sorted(self) -> list[Any]:
        with contextlib.suppress(TypeError):
            return sorted(self.labels)
        return sorted(self.labels, key=str)

    def is_ready(self) -> bool:
        return bool(self.labels)


class Numbers(Targets):
    """Takes regression targets as they are, within bounds that a sentence may explain."""

    def __init__(self, bounds: tuple[float, float] = Targets.bounds, rule: str = "") -> None:
        super().__init__()
        self.bounds, self._rule = bounds, rule

    def clean(self, y: Any) -> float | None:
        number = clean_number(y)
        if number is not None and not self.bounds[0] <= number <= self.bounds[1]:
            raise ValueError(f"The label {number:g} is refused. {self._rule}")
        return number

    def clean_column(self, y: np.ndarray) -> tuple[np.ndarray, None]:
        numbers = as_numbers(y)
        for extreme in np.fmin, np.fmax:
            self.clean(extreme.reduce(numbers, initial=np.nan))
        return numbers, None

    def encode(self, label: float) -> float:
        return label

    def decode(self, outputs: np.ndarray) -> float:
        return outputs.item()

    def decode_many(self, X: Any, outputs: np.ndarray) -> Any:
        return series_like(X, outputs[:, 0])


def label_array(labels: list[Any]) -> np.ndarray:
    """Hold labels in an array of their own type if they share a numeric one."""
    if {*map(type, labels)} in ({bool}, {float}):
        return np.array(labels)
    if {*map(type, labels)} == {int} and max(map(abs, labels)) < 2**63:
        return np.array(labels)
    return np.fromiter(labels, object)


def factorize(
    y: np.ndarray, clean: Callable[[Any], Hashable] = clean_class
) -> tuple[list[Any], np.ndarray]:
    """Give the distinct clean classes of a column, and each row's index there, or -1."""
    if y.dtype.kind in "biu" and len(y) and y.min() >= 0 and y.max() < MAX_CLASSES:
        codes = y.astype(np.int64)  # counting is several times as fast as sorting
        occurs = np.bincount(codes) > 0
        distinct, rows = np.flatnonzero(occurs).astype(y.dtype), (occurs.cumsum() - 1)[codes]
    elif y.dtype.kind in "biuf":
        distinct = np.unique(y)
        rows = np.searchsorted(distinct, y)
    else:
        seen: dict[Any, int] = {}
        rows = np.array([seen.setdefault(clean(label), len(seen)) for label in y], np.int64)
        distinct = list(seen)  # type: ignore[assignment]
    labels = [clean(label) for label in distinct]
    present = np.array([label is not None for label in labels], bool)
    indices = np.where(present, present.cumsum() - 1, -1)
    return [label for label in labels if label is not None], indices[rows]


def as_numbers(y: np.ndarray) -> np.ndarray:
    """Give a column of regression targets as floats, with NaN where they are missing."""
    if y.dtype.kind in "biuf" and not (np.abs(y.astype(float)) > MAX_MAGNITUDE).any():
        return y.astype(float)
    return np.array([clean_number(label) for label in y], float)
