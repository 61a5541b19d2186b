"""Targets that name several labels, and the River shell for them."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from river import base

from streamshift._engine.estimator import Features, Probabilistic
from streamshift._engine.table import as_columns
from streamshift._engine.targets import MAX_CLASSES, Classes
from streamshift._engine.values import as_number, clean_class, is_missing, show

HOLDS, UNOBSERVED, FAILS = 1, 0, -1
SEVERAL = -1.0
"""The `y` of a state when `LabelSets.marks` says what was given. Any other is a lone label."""


@dataclasses.dataclass(frozen=True)
class LabelSet:
    """Some labels in the order of their names, each with whether it holds."""

    pairs: tuple[tuple[Hashable, bool], ...]


def clean_label_set(y: Any) -> Hashable:
    """Give a `LabelSet`, or None, or a lone true label as itself, which compiled code can read."""
    if isinstance(y, LabelSet) or type(y) is str:
        return y
    if not isinstance(y, Mapping):
        if is_missing(y):
            return None
        y = dict.fromkeys(y if isinstance(y, Set | list | tuple | np.ndarray) else [y], True)
    pairs = [_clean_pair(label, mark) for label, mark in y.items() if not is_missing(mark)]
    if len(pairs) == 1 and pairs[0][1] and type(pairs[0][0]) in (str, int):
        return pairs[0][0]
    return LabelSet(tuple(sorted(pairs, key=lambda pair: str(pair[0]))))


def _clean_pair(name: Any, mark: Any) -> tuple[Hashable, bool]:
    label = clean_class(name)
    if label is None or isinstance(label, bool):
        raise TypeError(f'{show(name)} cannot name a label. Give y like {{"cat": True}}.')
    if type(mark) is not bool and as_number(mark) not in (0, 1):
        raise TypeError(f"Label {show(label)} must be True, False or None, not {show(mark)}.")
    return label, bool(mark)


def pairs_of(y: Hashable) -> tuple[tuple[Hashable, bool], ...]:
    """Spell out a clean label set."""
    return y.pairs if isinstance(y, LabelSet) else ((y, True),)


def as_label_sets(y: Any) -> Any:
    """Turn a frame or matrix with a column for each label into a dict for each row."""
    if not nw.dependencies.is_into_dataframe(y) and getattr(y, "ndim", 1) != 2:
        return y
    columns = as_columns(y)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class LabelSets(Classes):
    """Numbers the labels as classes are numbered. Each is one output."""

    clean = staticmethod(clean_label_set)

    def __init__(self) -> None:
        super().__init__()
        self.marks = np.zeros(MAX_CLASSES, np.int8)  # a state holds this as scratch

    def newcomers(self, labels: Iterable[Hashable]) -> list[Hashable]:
        return super().newcomers(label for y in labels for label, _ in pairs_of(y))

    def encode(self, label: Hashable) -> float:
        if not isinstance(label, LabelSet):
            return self.codes[label]
        self.marks[:] = UNOBSERVED
        for name, holds in label.pairs:
            self.marks[int(self.codes[name])] = HOLDS if holds else FAILS
        return SEVERAL

    def read_column(self, y: Any, count: int) -> tuple[np.ndarray, list[Any] | None]:
        return super().read_column(as_label_sets(y), count)

    def decode_many(self, X: Any, outputs: np.ndarray) -> Any:
        return self.by_class(X, outputs > 0.5)


class MultiLabelClassifier(Probabilistic, base.MultiLabelClassifier):
    """Says of each label whether it holds. It learns the labels as they come.

    `y` is `{label: bool}`, a set of true labels, or one of them. For many rows it may also have a
    column for each label.
    """

    def __init__(self, max_features: int, max_pending: int) -> None:
        self.max_features, self.max_pending = max_features, max_pending
        self._targets = LabelSets()
        self._start(self._targets, max_features, max_pending)

    @property
    def labels(self) -> list[Any]:
        """The labels seen so far, sorted. They are the columns of `predict_many`."""
        return self._targets.sorted()

    def predict_one(self, x: Features, **keywords: Any) -> dict[Any, bool]:
        """Say of each label seen so far whether it is more likely to hold than not."""
        return {label: p > 0.5 for label, p in super().predict_proba_one(x, **keywords).items()}

    def predict_proba_one(self, x: Features, **keywords: Any) -> dict[Any, dict[bool, float]]:
        """Give `{label: {False: 1 - p, True: p}}` for each label seen so far."""
        chances = super().predict_proba_one(x, **keywords)
        return {label: {False: 1 - p, True: p} for label, p in chances.items()}
