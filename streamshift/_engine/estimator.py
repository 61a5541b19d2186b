"""The River shells around a state."""

from __future__ import annotations

import abc
import contextlib
import copy
import functools
import inspect
from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
from river import base

from streamshift._engine import bulk
from streamshift._engine.drivers import NEW_ROW
from streamshift._engine.layout import Sizes
from streamshift._engine.row import UNTAGGED
from streamshift._engine.session import Session
from streamshift._engine.table import Table, as_column, frame_like, series_like
from streamshift._engine.targets import Classes, Numbers, as_numbers, factorize
from streamshift._engine.values import MAX_MAGNITUDE, clean_domain, clean_weight, is_missing
from streamshift._engine.workspace import Workspace

FORMAT = 1
"""The version of snapshots. Raise it, with a migration, when a state's arrays change."""

Features = Mapping[Any, Any]


class Shell(base.Base):
    """Owns a state, and copies and pickles it."""

    _session: Session

    @abc.abstractmethod
    def _build(self, sizes: Sizes) -> Any:
        """Make a fresh state. The engine copies a smaller one into the corners of its arrays."""

    @property
    def dropped(self) -> dict[str, int]:
        """The feature values that `max_features` kept out, and the events that left the queue."""
        space = self._session.space
        return {"features": space.features.overflow, "pending": space.pending.expired}

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Make an untrained copy or, with `include_attributes`, a trained one."""
        if not include_attributes:
            return super().clone(new_params)
        arguments = copy.deepcopy(arguments_of(self)) | (new_params or {})
        return restore(type(self), arguments, self._session.snapshot(), FORMAT)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (type(self), arguments_of(self), self._session.snapshot(), FORMAT)


class Estimator(Shell, base.Estimator):
    """Gives a state the event contract. A subclass stores its arguments and writes `_build`.

    A state is a `@state` NamedTuple with four methods:

    - `predict(row, out)` writes the outputs, and changes only scratch and notes.
    - `observe(row)` learns from the inputs of a row whose label is here or on its way.
    - `learn(row, y, w)` learns the label. If the state has notes, `predict` has filled them.
    - `learn_unlabeled(row, w)` learns from a row whose label will not come.
    """

    def learn_one(
        self,
        x: Features,
        y: Any = None,
        *,
        w: float = 1.0,
        event_id: Hashable = None,
        domain: str | None = None,
    ) -> None:
        """Learn from one row. A row that is refused changes nothing.

        Parameters
        ----------
        x
            Numbers on any scale, and strings as categories. None, NaN and absence mean missing.
        y
            The label. None or NaN makes the row unlabeled.
        w
            The row's weight, finite and not negative.
        event_id
            With no label, says that one is on its way. A later call with this id adds it.
        domain
            "source" or "target", for models that adapt from one to the other. By default a row
            with a label, now or later, is source, and any other row is target.

        """
        tag = UNTAGGED if domain is None else clean_domain(domain)
        if event_id is None:
            self._session.update(x, y, w, NEW_ROW, 0, tag)
        else:
            self._session.learn_event(x, y, w, event_id, tag)

    def learn_many(
        self, X: Any, y: Any = None, *, w: Any = 1.0, event_id: Any = None, domain: Any = None
    ) -> None:
        """Learn from the rows of a frame or matrix in order, exactly as `learn_one` would.

        The other arguments hold a value for each row; `w` and `domain` may also be one for all.
        A batch with a row that is refused changes nothing.
        """
        table = Table.of(X)
        self._learn_table(table, y, w, event_id, domain_tags(domain, len(table)))

    def _learn_table(self, table: Table, y: Any, w: Any, event_id: Any, tags: np.ndarray) -> None:
        count, labels = len(table), None
        column = np.full(count, np.nan) if y is None else as_column("y", y, count)
        if isinstance(targets := self._session.space.targets, Classes):
            labels, positions = factorize(column, targets.clean)
            column = np.where(positions < 0, np.nan, positions)
        if event_id is not None:
            ids = as_column("event_id", event_id, count).tolist()
            event_id = np.fromiter((None if is_missing(each) else each for each in ids), object)
            hash(tuple(event_id))  # fails now, not halfway
        rows, every = np.arange(count), np.ones(count, bool)
        y, w = as_numbers(column), row_weights(w, count)
        bulk.run(
            self._session, table, bulk.Calls(rows, ~every, every, y, w, labels, event_id, tags)
        )

    def _outputs(self, X: Any, domain: Any = None, declined: Any = None) -> np.ndarray:
        table = Table.of(X)
        calls = bulk.Calls.predicting(len(table))._replace(tags=domain_tags(domain, len(table)))
        return bulk.run(self._session, table, calls, declined)

    def _predict_classes(self, X: Any, domain: Any = None, declined: Any = None) -> Any:
        outputs, labels = self._outputs(X, domain, declined), self._session.space.targets.labels
        return series_like(X, label_array(labels or [None])[outputs.argmax(axis=1)])

    def _predict_probabilities(self, X: Any, domain: Any = None, declined: Any = None) -> Any:
        outputs = self._sorted_outputs(X, domain, declined)
        return frame_like(X, sorted_labels(self._session.space.targets.labels), outputs)

    def _sorted_outputs(self, X: Any, domain: Any = None, declined: Any = None) -> np.ndarray:
        outputs, labels = self._outputs(X, domain, declined), self._session.space.targets.labels
        return outputs[:, [labels.index(label) for label in sorted_labels(labels)]]


def arguments_of(instance: Any) -> dict[str, Any]:
    return {name: getattr(instance, name) for name in _parameters(instance.__class__)}


@functools.cache
def _parameters(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters)


def restore(cls: type[Any], arguments: dict[str, Any], snapshot: Any, version: int) -> Any:
    """Rebuild an estimator. Pickles name this function, so it stays where it is."""
    if version > FORMAT:
        raise ValueError("A newer streamshift wrote this model. Upgrade streamshift to read it.")
    estimator = cls(**arguments)
    estimator._session.restore(snapshot)
    return estimator


class Classifier(Estimator, base.MiniBatchClassifier):
    """A classifier of any number of classes, which it learns as they come."""

    def __init__(self, max_features: int, max_pending: int) -> None:
        self.max_features, self.max_pending = max_features, max_pending
        self._session = Session(self._build, Workspace(Classes(), max_features, max_pending))
        self._labels = self._session.space.targets.labels

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def classes(self) -> list[Any]:
        """The classes seen so far, sorted. They are the columns of `predict_proba_many`."""
        return sorted_labels(self._labels)

    # Evaluators and pipelines hand the keywords of `learn_one` to these too.
    def predict_one(  # type: ignore[override]
        self, x: Features, *, w: float = 1.0, event_id: Hashable = None, domain: str | None = None
    ) -> Any:
        """Give the most probable class, or None before the first label."""
        best = self._session.predict(x, UNTAGGED if domain is None else clean_domain(domain))
        return self._labels[best] if self._labels else None

    def predict_proba_one(  # type: ignore[override]
        self, x: Features, *, w: float = 1.0, event_id: Hashable = None, domain: str | None = None
    ) -> dict[Any, float]:
        """Give the probability of each class seen so far."""
        probabilities: dict[Any, float] = {}
        tag = UNTAGGED if domain is None else clean_domain(domain)
        self._session.predict(x, tag, probabilities)
        return probabilities

    def predict_many(self, X: Any, *, domain: Any = None) -> Any:
        """Give the most probable class for each row, in a series or array like X."""
        return self._predict_classes(X, domain)

    def predict_proba_many(self, X: Any, *, domain: Any = None) -> Any:
        """Give the probabilities for each row, in a frame or array like X."""
        return self._predict_probabilities(X, domain)


class Regressor(Estimator, base.MiniBatchRegressor):
    """A regressor of one number."""

    def __init__(self, max_features: int, max_pending: int) -> None:
        self.max_features, self.max_pending = max_features, max_pending
        self._session = Session(self._build, Workspace(Numbers(), max_features, max_pending))

    def predict_one(
        self, x: Features, *, w: float = 1.0, event_id: Hashable = None, domain: str | None = None
    ) -> float:
        """Give the prediction, which is 0 before the first label."""
        session = self._session
        session.predict(x, UNTAGGED if domain is None else clean_domain(domain))
        return session.out.item()

    def predict_many(self, X: Any, *, domain: Any = None) -> Any:
        """Give the prediction for each row, in a series or array like X."""
        return series_like(X, self._outputs(X, domain)[:, 0])


def session_of(model: Any) -> Session | None:
    """Give the session of one of our estimators. `isinstance` would see through a pipeline."""
    return model._session if issubclass(type(model), Shell) else None


def sorted_labels(labels: list[Any]) -> list[Any]:
    with contextlib.suppress(TypeError):
        return sorted(labels)
    return sorted(labels, key=str)


def label_array(labels: list[Any]) -> np.ndarray:
    """Hold labels in an array of their own type if they share a numeric one."""
    if {*map(type, labels)} in ({bool}, {int}, {float}):
        return np.array(labels)
    return np.fromiter(labels, object)


def row_weights(w: Any, count: int) -> np.ndarray:
    if not hasattr(w, "__len__"):
        return np.full(count, clean_weight(w))
    column = as_column("w", w, count)
    if column.dtype.kind in "biuf" and (np.isfinite(column) & (column >= 0)).all():
        return np.minimum(column.astype(float), MAX_MAGNITUDE)
    return np.array([clean_weight(weight) for weight in column.tolist()], float)


def domain_tags(domain: Any, count: int) -> np.ndarray:
    if isinstance(domain, str) or not hasattr(domain, "__len__"):
        return np.full(count, clean_domain(domain))
    return np.array([clean_domain(each) for each in as_column("domain", domain, count)], np.int64)
