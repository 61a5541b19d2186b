"""The River shells around a state that has another model as its base."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any

from river import base

from streamshift._engine.adapter import Adapter, Teacher, asks, last_step
from streamshift._engine.estimator import Probabilistic, Shell, is_ours
from streamshift._engine.explanation import Explainable
from streamshift._engine.features import Cells
from streamshift._engine.frozen import FrozenModel
from streamshift._engine.saved import Snapshot, refill
from streamshift._engine.session import Session
from streamshift._engine.targets import Classes, Numbers
from streamshift._engine.values import check_integer, show
from streamshift._engine.workspace import Workspace


class OuterLayer(Probabilistic, Explainable):
    """An estimator whose state holds `self._base()` in a field of the type `Base`.

    The model is not copied: it goes on from what it has learnt, and stays usable by itself. The
    state's methods run in the interpreter around a River model, so only its other parts may have
    kernels.
    """

    model: Any = None
    seed = 0
    _clones: Sequence[Any] = ()

    def _wrap(self, *limits: int, clones: int = 0) -> None:
        """Begin on `self.model`, and on so many fresh clones. The limits are for a River model."""
        model = self.model
        self._check_order()
        self._clones = [model.clone() for _ in range(clones)]
        if not is_ours(model):
            self._start(Classes() if isinstance(model, base.Classifier) else Numbers(), *limits)
            return
        space = model._space
        if self._traits.trains_base:
            self._owns_space, self._scheduler = False, self._scheduler or model._scheduler
        else:
            limits = space.features.limit, space.pending.limit
            space = Workspace(copy.deepcopy(space.targets), *limits, gate=space.gate)
        for each in self._clones:
            each._session, each._owns_space = Session(each, space), False
        self._session = Session(self, space, [each._session for each in [model, *self._clones]])
        if not self._is_being_restored:  # by itself, a model may since have outgrown its wrapper
            self._session.check_width(len(model._space.features.keys))
            self._session.check_classes(space.targets.labels)
        with space.gate.lock:
            space.targets.admit(space.targets.newcomers(self._traits.classes))
            space.reserve()

    def _check_order(self) -> None:
        name, tasks, inner = type(self).__name__, self._traits.tasks, last_step(self.model)
        if not isinstance(self.model, tasks):
            served = " or ".join(task.__name__.lower() for task in tasks)
            given = self.model if isinstance(self.model, base.Base) else show(self.model)
            is_batch = hasattr(self.model, "fit")
            hint = " Put a fitted model in streamshift.compat.Frozen first." * is_batch
            raise TypeError(f"{name} wraps a River {served}, not {given}.{hint}")
        reason = inner._traits.outermost if is_ours(inner) else None
        if reason := "decides which labels come" if asks(inner) else reason:
            kind, is_alike = type(inner).__name__, self._traits.asks or self._traits.outermost
            raise TypeError(
                f"{kind} {reason}, so it must be the only outermost layer. "
                f"Write {kind}({'model' if is_alike else f'{name}(model)'})."
            )

    @property
    def _has_fixed_steps(self) -> bool:
        is_foreign = self.model is not None and not is_ours(self.model)
        return self._traits.fixed_steps or (is_foreign and self._traits.trains_base)

    def _base(self, clone: int | None = None) -> Any:
        """Give the state of the model, or of one of its clones."""
        model = self.model if clone is None else self._clones[clone]
        if not is_ours(model):
            return Adapter(model, self._space, Teacher.of(model, self.seed))
        if self._traits.trains_base:
            return model._state
        return FrozenModel.build(model._state, model._space, self._space)

    def _typical_rows(self) -> Iterator[Cells]:
        knows = issubclass(type(self.model), Explainable)
        return self.model._typical_rows() if knows else super()._typical_rows()

    def _rows_seen(self) -> int:
        knows = issubclass(type(self.model), Explainable)
        return self.model._rows_seen() if knows else super()._rows_seen()

    def _layers(self) -> list[Shell]:
        return [*self.model._layers(), self] if is_ours(self.model) else [self]

    def _snapshot(self) -> Snapshot:
        clones = [each._snapshot() if is_ours(each) else each for each in self._clones]
        return super()._snapshot() | ({"clones": clones} if clones else {})

    def _restore(self, snapshot: Snapshot) -> None:
        if not is_ours(self.model):
            self._clones = snapshot.get("clones", self._clones)
        elif self._clones:
            for clone, own in zip(self._clones, snapshot["clones"], strict=True):
                refill(clone, own)
        super()._restore(snapshot)


class Wrapper(base.Wrapper[Any], OuterLayer):
    """A layer on any classifier or regressor, and itself whichever of the two that is."""

    def __init__(self, model: Any, seed: int = 0, *, clones: int = 0) -> None:
        self.model, self.seed = model, check_integer("seed", seed)
        self._wrap(clones=clones)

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
        with self._session.turn():  # a frozen model may have learnt more by itself
            return self._classes().sorted()
