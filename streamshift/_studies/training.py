"""Teaches a model a pair of files."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from streamshift import tracking
from streamshift._engine import SOURCE, TARGET, Calls, Table
from streamshift._parts.seeds import Draws
from streamshift._studies.domains import Pair
from streamshift.stream.chunk import Columns

MAX_ROWS = 50_000
"""The rows of each file to learn from. A larger one is sampled, and predicted in full."""

_LEARNERS = {
    "converging": (tracking.ConvergingClassifier, tracking.ConvergingRegressor),
    "tracking": (tracking.TrackingClassifier, tracking.TrackingRegressor),
    "linear": (tracking.LinearClassifier, tracking.LinearRegressor),
}


def make_learner(name: str, task: str, seed: int) -> Any:
    cls: Any = _LEARNERS[name][task == "regression"]
    return cls() if name == "linear" else cls(seed=seed)


def teach(
    model: Any, pair: Pair, seed: int, limit: int = MAX_ROWS, with_target: bool = True
) -> Any:
    """Feed a model both files, shuffled together. It never sees the target's labels."""
    random, sources = Draws.STUDY_ORDER.generator(seed), len(pair.source_labels)
    targets = len(pair.target_labels)
    old, new = random.permutation(sources)[:limit], sources + random.permutation(targets)[:limit]
    new = new if with_target else new[:0]
    # The source's order is its own, so that a model alone learns it alike with any target.
    is_source = random.permutation(len(old) + len(new)) < len(old)
    rows = np.empty(len(is_source), np.int64)
    rows[is_source], rows[~is_source] = old, new
    columns = {name: np.r_[pair.source[name], pair.target[name]][rows] for name in pair.source}
    y = np.r_[pair.source_labels, [None] * targets][rows]
    _learn(model, pair, columns, y, np.where(is_source, SOURCE, TARGET))
    return model


def teach_labeled(model: Any, pair: Pair, seed: int) -> None:
    """Feed a model the target rows whose labels it may have."""
    if pair.labeled is not None:
        columns, y = pair.labeled
        rows = Draws.STUDY_ORDER.generator(seed, 1).permutation(len(y))[:MAX_ROWS]
        shuffled = {name: column[rows] for name, column in columns.items()}
        _learn(model, pair, shuffled, y[rows], np.full(len(rows), TARGET))


def predict(model: Any, pair: Pair) -> np.ndarray:
    """Give a model's answer for each target row."""
    count = len(pair.target_labels)
    outputs = model._run(_table(pair, pair.target, count), Calls.predicting(np.arange(count)))
    labels = model._space.targets.labels
    return np.fromiter(labels, object)[outputs.argmax(axis=1)] if labels else outputs[:, 0]


def _learn(model: Any, pair: Pair, columns: Columns, y: np.ndarray, domains: np.ndarray) -> None:
    with warnings.catch_warnings():  # the verdict has its own word on the overlap
        warnings.filterwarnings("ignore", "The source and the target hardly overlap")
        lessons = model._lessons(len(y), y)._replace(domains=domains)
        model._run(_table(pair, columns, len(y)), lessons)


def _table(pair: Pair, columns: Columns, count: int) -> Table:
    """Name the features as the target does, since that is where the model will go on."""
    names = pair.target_names
    renamed = {names.get(name, name): column for name, column in columns.items()}
    return Table(renamed, count, [names.get(name, name) for name in pair.codes])
