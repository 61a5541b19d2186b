"""The River shell around a state that has another model as its base."""

from __future__ import annotations

from typing import Any

from river import base

from streamshift._engine.adapter import Adapter, Teacher, asks, last_step
from streamshift._engine.drivers import NEW_ROW
from streamshift._engine.estimator import Estimator, Features, session_of, sorted_labels
from streamshift._engine.row import UNTAGGED
from streamshift._engine.session import Session
from streamshift._engine.table import series_like
from streamshift._engine.targets import Classes, Numbers
from streamshift._engine.values import check_integer, clean_domain, show
from streamshift._engine.workspace import Workspace


class Wrapper(base.Wrapper[Any], Estimator):
    """A layer on any classifier or regressor, and itself whichever of the two that is.

    The model is not copied: it goes on from what it has learnt, and stays usable by itself.
    A subclass's `_build` makes a state with `self._base()` in one of its fields. Its methods
    run in the interpreter around a River model, so only its other parts may have kernels.
    """

    _tasks: tuple[type, ...] = (base.Classifier, base.Regressor)

    def __init__(self, model: Any, seed: int = 0) -> None:
        self.model = model
        self.seed = check_integer("seed", seed)
        self._session = session_around(self, model, self._tasks)

    def _base(self) -> Any:
        """Give the model's state."""
        return base_state(self.model, self._session, self.seed)

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @property
    def _last_step(self) -> Any:
        """Make `isinstance` take the wrapper for what it wraps, as it does with a pipeline."""
        return getattr(self.model, "_last_step", self.model)

    @property
    def classes(self) -> list[Any]:
        """The classes seen so far, sorted. They are the columns of `predict_proba_many`."""
        return sorted_labels(self._classes().labels)

    # River asks that a wrapper's methods have `**kwargs`. Unknown keywords are still refused.
    def learn_one(self, x: Features, y: Any = None, **kwargs: Any) -> None:
        """Learn from one row. The keywords are `w`, `event_id` and `domain`, as everywhere."""
        if kwargs:
            super().learn_one(x, y, **kwargs)
        else:  # passing keywords on costs as much as a small model's update
            self._session.update(x, y, 1.0, NEW_ROW, 0, UNTAGGED)

    def learn_many(self, X: Any, y: Any = None, **kwargs: Any) -> None:
        """Learn from the rows of a frame or matrix in order, exactly as `learn_one` would."""
        super().learn_many(X, y, **kwargs)

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        """Give the most probable class, or the predicted number."""
        return self._predict(x, kwargs)

    def _predict(self, x: Features, keywords: dict[str, Any]) -> Any:
        session = self._session
        best = session.predict(x, _tag(**keywords) if keywords else UNTAGGED)
        targets = session.space.targets
        if type(targets) is Numbers:
            return session.out.item()
        return targets.labels[best] if targets.labels else None

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Any, float]:
        """Give the probability of each class seen so far."""
        self._classes()
        probabilities: dict[Any, float] = {}
        self._session.predict(x, _tag(**kwargs) if kwargs else UNTAGGED, probabilities)
        return probabilities

    def predict_many(self, X: Any, **kwargs: Any) -> Any:
        """Give the prediction for each row, in a series or array like X."""
        if isinstance(self._session.space.targets, Numbers):
            return series_like(X, self._outputs(X, **kwargs)[:, 0])
        return self._predict_classes(X, **kwargs)

    def predict_proba_many(self, X: Any, **kwargs: Any) -> Any:
        """Give the probabilities for each row, in a frame or array like X."""
        self._classes()
        return self._predict_probabilities(X, **kwargs)

    def _classes(self) -> Classes:
        targets = self._session.space.targets
        if not isinstance(targets, Classes):
            raise AttributeError(f"{self} is a regressor, so it has no classes. Use predict_one.")
        return targets


def session_around(outer: Estimator, model: Any, tasks: tuple[type, ...], *limits: int) -> Session:
    """Start the session of a layer on a model. The workspace's limits are for a River model."""
    name, kind = type(outer).__name__, type(last_step(model))
    if not isinstance(model, tasks):
        served = " or ".join(task.__name__.lower() for task in tasks)
        raise TypeError(f"{name} wraps a River {served}, not {show(model)}.")
    reason = "decides which labels come" if asks(model) else getattr(kind, "_outermost", None)
    if reason:
        is_alike = asks(outer) or hasattr(outer, "_outermost")
        raise TypeError(
            f"{kind.__name__} {reason}, so it must be the only outermost layer. "
            f"Write {kind.__name__}({'model' if is_alike else f'{name}(model)'})."
        )
    if inner := session_of(model):
        return Session(outer._build, inner.space, inner)
    targets = Classes() if isinstance(model, base.Classifier) else Numbers()
    return Session(outer._build, Workspace(targets, *limits))


def base_state(model: Any, session: Session, seed: int) -> Any:
    """Give the state of the model under a layer's session."""
    if inner := session_of(model):
        return inner.state
    return Adapter(model, session.space, Teacher.of(model, seed))


def _tag(w: Any = None, event_id: Any = None, domain: Any = None) -> int:
    return clean_domain(domain)
