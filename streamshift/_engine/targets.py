"""How labels become the floats that learners see."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from streamshift._engine.values import MAX_MAGNITUDE, clean_class, clean_number, show

MAX_CLASSES = 1000


class Classes:
    """Numbers the classes in the order of their first labels."""

    clean = staticmethod(clean_class)

    def __init__(self, labels: Iterable[Hashable] = ()) -> None:
        self.labels: list[Any] = []
        self.codes: dict[Any, float] = {}  # the compiled reader looks into this
        self.rule: str | None = None  # why no other class may come
        self.admit(labels)

    def newcomers(self, labels: Iterable[Hashable]) -> list[Hashable]:
        """List the classes that some clean labels would add."""
        new: dict[Hashable, None] = {}
        for label in labels:
            if label in self.codes or label in new:
                continue
            if self.rule:
                raise ValueError(f"Label {show(label)} is refused. {self.rule}")
            new[label] = None
            if isinstance(label, bool) and (not label) not in self.codes:
                new.setdefault(not label)  # users look up both probabilities from the start
            if len(self.labels) + len(new) > MAX_CLASSES:
                raise ValueError(
                    f"Label {show(label)} is past the limit of {MAX_CLASSES:,} classes. If the "
                    "target is a quantity, use regression; if it is an id, choose another target."
                )
        return list(new)

    def admit(self, labels: Iterable[Hashable]) -> None:
        for label in labels:
            self.codes[label] = float(len(self.labels))
            self.labels.append(label)

    def encode(self, label: Hashable) -> float:
        return self.codes[label]

    def is_ready(self) -> bool:
        """Tell whether there is anything to answer with."""
        return bool(self.labels)


class Numbers:
    """Takes regression targets as they are."""

    clean = staticmethod(clean_number)

    def __init__(self) -> None:
        self.labels: list[Any] = []

    def newcomers(self, labels: Iterable[Any]) -> list[Hashable]:
        return []

    def admit(self, labels: Iterable[Hashable]) -> None:
        pass

    def encode(self, label: float) -> float:
        return label

    def is_ready(self) -> bool:
        return True


def factorize(
    y: np.ndarray, clean: Callable[[Any], Hashable] = clean_class
) -> tuple[list[Any], np.ndarray]:
    """Give the distinct clean classes of a column, and each row's index there, or -1."""
    if y.dtype.kind in "biuf":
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
