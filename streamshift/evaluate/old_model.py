"""A model that is known only by the answers that it left in a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from river import base, stats

from streamshift._engine import as_number, as_numbers, clean_class, factorize, show
from streamshift.compat.frozen import is_predictor
from streamshift.stream.feeds import Feed
from streamshift.stream.messages import find_column, listing


class OldClassifier(base.Classifier):
    """Repeats a row's probabilities or, if it has none, gives the shares of the labels so far."""

    def __init__(self, columns: Mapping[Hashable, Hashable]) -> None:
        self.columns = columns
        self._counts: Counter[Any] = Counter()

    def learn_one(self, x: Any, y: Any) -> None:
        self._counts[y] += 1

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        given = {k: float(x[name]) for k, name in self.columns.items() if name in x}
        rest = max(1 - sum(given.values()), 0.0)
        shares = given | {k: rest for k, name in self.columns.items() if name is None}
        shares = shares if given else {k: self._counts[k] + 1.0 for k in self.columns}
        total = sum(shares.values()) or 1.0
        return {label: share / total for label, share in shares.items()}


class OldRegressor(base.Regressor):
    """Repeats a row's number or, if it has none, gives the mean of the labels so far."""

    def __init__(self, column: Hashable) -> None:
        self.column, self._mean = column, stats.Mean()

    def learn_one(self, x: Any, y: Any) -> None:
        self._mean.update(y)

    def predict_one(self, x: Any, **kwargs: Any) -> float:
        return float(x.get(self.column, self._mean.get()))


def baseline_names(baseline: Any) -> list[Hashable]:
    if isinstance(baseline, base.Estimator) or is_predictor(baseline):
        raise TypeError(
            "baseline= names the column of an old model's answers. Add them to the table, or give "
            "adapt.OnlineCorrection and compat.Frozen in models=."
        )
    names = baseline.values() if isinstance(baseline, Mapping) else [baseline]
    return [name for name in names if name is not None]


def gives_probabilities(model: Any, feed: Feed) -> bool:
    """Tell an old classifier that left more than 0 and 1, which log loss could not judge fairly."""
    names = baseline_names(model.columns) if isinstance(model, OldClassifier) else []
    return any((as_numbers(column) % 1 > 0).any() for n in names for column in feed.column(n))


def find_baseline(feed: Feed, baseline: Any, task: str, default_label: Any) -> Any:
    """Give the column of a number, or the column of each class with None for the rest."""
    columns = {name: _numeric_column(feed, name) for name in baseline_names(baseline)}
    if task != "classification":
        if isinstance(baseline, Mapping):
            raise ValueError("The target is a number, so the baseline is one column.")
        return columns[baseline]
    means = _means_by_class(feed, next(iter(columns.values())), default_label)
    if isinstance(baseline, Mapping):
        known = {str(label).casefold(): label for label in means}
        named = {known.get(str(k).casefold(), k): columns.get(n) for k, n in baseline.items()}
        others = [label for label in means if label not in named]
        return named | dict.fromkeys(
            others if len(others) == 1 and None not in named.values() else ()
        )
    if len(means) != 2:
        raise ValueError(
            f"One column is the probability of one of two classes, but the target holds "
            f"{listing(list(means), 10)}. Give a column for each: a dict in baseline=, or "
            "--baseline LABEL=COLUMN several times."
        )
    other, positive = sorted(means, key=means.__getitem__)
    return {positive: columns[baseline], other: None}


def _numeric_column(feed: Feed, wanted: Hashable) -> Hashable:
    name = find_column(wanted, feed.data.all_names(), "baseline")
    if name in feed.roles.not_features() or name == feed.roles.target:
        raise ValueError(f"{show(name)} is the baseline, so it can have no other role.")
    cells = (cell for column in feed.column(name) if column.dtype.kind != "f" for cell in column)
    strange = next((c for c in cells if as_number(c) is None and clean_class(c) is not None), None)
    if strange is not None or name in feed.declared:
        raise ValueError(
            f"The baseline {show(name)} must hold the old model's probabilities or numbers, but "
            f"it holds {'categories' if strange is None else show(strange)}. Write decisions "
            "as 1 and 0."
        )
    return name


def _means_by_class(feed: Feed, name: Hashable, default_label: Any) -> dict[Any, float]:
    """A model's probability is greater, on the whole, where its class holds."""
    totals: dict[Any, np.ndarray] = {}
    spelling = feed.spelling()
    for columns in feed.data.preview([feed.roles.target, name]):
        labels, positions = factorize(spelling(columns[feed.roles.target]))
        scores = as_numbers(columns[name])
        for position, label in [*enumerate(labels), (-1, default_label)]:
            if label is not None and (positions == position).any():
                own = scores[(positions == position) & ~np.isnan(scores)]
                totals[label] = totals.get(label, 0) + np.array([own.sum(), len(own)])
    return {label: total / max(count, 1) for label, (total, count) in totals.items()}
