"""The River shells around a state."""

from __future__ import annotations

import abc
import contextlib
import copy
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from river import base

from streamshift._engine import bulk, dates, habits, per_row
from streamshift._engine.bulk import Calls, Scheduler
from streamshift._engine.cells import clean_row
from streamshift._engine.dict_drivers import fronted
from streamshift._engine.drivers import DONE, settle
from streamshift._engine.layout import Sizes
from streamshift._engine.links import NEW_ROW, PREDICT
from streamshift._engine.migrations import restore_pickle_of_format_1
from streamshift._engine.protocol import Traits
from streamshift._engine.row import UNKNOWN, Row
from streamshift._engine.saved import Saved, Snapshot, arguments_of, rebuild
from streamshift._engine.session import Session
from streamshift._engine.table import Table, series_like
from streamshift._engine.targets import Classes, Numbers, Targets
from streamshift._engine.values import UNSET, clean_domain, show
from streamshift._engine.workspace import Workspace

Features = Mapping[Any, Any]

restore = restore_pickle_of_format_1  # those pickles look for it here


class Shell(Saved, base.Base):
    """Owns a state, and copies and saves it.

    A subclass stores its arguments, calls `_start`, and writes `_build`. The other methods with
    one underscore are all that the packages above the engine know of how a model runs.
    """

    _traits = Traits()
    _session: Session
    _owns_space = True
    _scheduler: Scheduler | None = None  # the layers above inherit it
    _probability_features: Sequence[Hashable] = ()  # a value outside 0 to 1 is refused

    def _start(self, targets: Targets, *limits: int) -> None:
        """Begin with a workspace of its own. The limits are `max_features` and `max_pending`."""
        targets.admit(self._traits.classes)
        self._scheduler = self._scheduler  # each event reads it, and faster from the instance
        self._session = Session(self, Workspace(targets, *limits))

    @abc.abstractmethod
    def _build(self, sizes: Sizes) -> Any:
        """Make a fresh `@layer`. The engine copies a smaller one into the corners of its arrays."""

    def _room(self, sizes: Sizes) -> Sizes:
        """Give the sizes to build for. While these stay the same, so does the state."""
        return sizes

    def _idle_parts(self, state: Any) -> tuple[str, ...]:
        """Give the paths of the parts that a fresh state has switched off. They inherit nothing."""
        return ()

    def _look_up(self, state: Any) -> None:
        """Tell the state the slots of the features that it reads by name. They may have moved."""

    def _details(self, state: Any) -> np.ndarray:
        """Give the array in which an outermost layer says more of the row that it has predicted."""
        return np.zeros(0)

    def _check(self) -> None:
        """Warn of what has been learnt. Every path calls this, when the state `alerts`."""

    def _check_new_classes(self, labels: Sequence[Hashable]) -> None:
        """Refuse classes that do not fit the arguments. Nothing has changed yet."""

    def _restart(self) -> None:
        """Forget all but the features, classes and pending events. `_check` may call this."""
        self._session.restart()

    @property
    def _has_fixed_steps(self) -> bool:
        """Tell whether weights must come as they were given, and not as multiples of their mean."""
        return self._traits.fixed_steps

    @property
    def _state(self) -> Any:
        """The state, to be read."""
        return self._session.state

    @property
    def _space(self) -> Workspace:
        """The features, classes and pending events."""
        return self._session.space

    @property
    def _is_compiled(self) -> bool:
        """Compile the stack if need be, and tell whether it could be."""
        with self._session.turn():
            return self._session.prepare() is not None

    def _layers(self) -> list[Shell]:
        """List the shells of the stack, from the innermost to this one."""
        return [self]

    def _nbytes(self) -> int:
        """Give the size of the stack's arrays."""
        with self._session.turn():
            return self._session.nbytes()

    @contextlib.contextmanager
    def _visit(self, x: Features | None = None, domain: str | None = None) -> Iterator[Row]:
        """Have the state to oneself, to call its kernels. Give x as a prediction sees it."""
        with self._session.turn():
            self._space.load(clean_row({} if x is None else x))
            self._space.row.stamp_replayed(settle(clean_domain(domain), PREDICT))
            yield self._space.row

    def _outputs(self, x: Features) -> np.ndarray:
        """Predict a row during a `_visit`, and give the outputs as the state wrote them."""
        return self._session.predict_row(x, UNKNOWN, math.nan)

    def _run(self, table: Table, calls: Calls, declined: np.ndarray | None = None) -> np.ndarray:
        """Make many calls, and give the outputs of each. `bulk.run` says more."""
        return bulk.run(self._session, table, calls, declined, self._scheduler)

    def _with_details(self, calls: Calls) -> Calls:
        """Give calls that keep the details of their predictions."""
        return calls._replace(details=np.zeros((len(calls.rows), len(self._details(self._state)))))

    def _learn(
        self,
        x: Any,
        y: Any = None,
        w: Any = UNSET,
        event_id: Hashable = None,
        domain: Any = None,
        time: Any = None,
        done: bool = False,
    ) -> None:
        """Learn one event."""
        domain, flags = UNKNOWN if domain is None else clean_domain(domain), DONE * done
        if self._scheduler:
            self._scheduler.learn(self._session, x, y, w, event_id, domain, time)
        elif event_id is None:
            self._session.learn(x, y, w, NEW_ROW | flags, 0, domain, time)
        else:
            self._session.learn_event(x, y, w, flags, event_id, domain, time)

    def _attend(self) -> None:
        """Look at what a driver has learnt. It calls this when the state `alerts`."""
        with self._session.turn():
            self._session.attend()

    def _copy_arrays(self) -> dict[str, np.ndarray]:
        """Copy what this layer has learnt, for `_roll_back`."""
        with self._holding():
            return {path: each.copy() for path, each in self._session.built().layout.learnt.items()}

    def _roll_back(self, arrays: dict[str, np.ndarray]) -> bool:
        """Go back to a copy, and keep the features that have come since. Tell whether it fit."""
        with self._session.turn():
            return self._session.roll_back(arrays)

    def _check_row(self, x: Features) -> None:
        """Raise what learning a row would, and change nothing."""
        cells = self._session.clean_row(x)
        self._session.check_room(self._space.features.locate(cells)[1], [])

    def _check_label(self, y: Any) -> list[Hashable]:
        """Raise what learning a label would, and list the classes that it would add."""
        return self._session.check_room([], [self._space.targets.clean(y)])

    @property
    def dropped(self) -> dict[str, int]:
        """The features lost to `max_features`, and the events that left the queue."""
        return {"features": self._space.features.overflow, "pending": self._space.pending.expired}

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Make an untrained copy or, with `include_attributes`, a trained one."""
        if not include_attributes:
            return super().clone(new_params)
        with self._holding():
            arguments, snapshot = copy.deepcopy((arguments_of(self), self._snapshot()))
        return rebuild(type(self), arguments | (new_params or {}), snapshot)

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """Change settings such as a step or a budget, and keep all that has been learnt.

        A dict reaches into a wrapped model or a step: `{"model": {"step": {"size": 0.1}}}`. If any
        change is refused, none is made.
        """
        habits.mutate(self, new_attrs)

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(self._mutable)

    def _after_mutation(self, before: dict[str, Any]) -> None:
        """Bring the new state in line with its arguments, which were these."""

    def _give_up(self, event_id: Hashable) -> None:
        """Stop waiting for a label that will not come."""
        self._space.pending.remove(event_id)

    def __repr__(self) -> str:
        return habits.spell(self)

    def _hold(self) -> Iterator[None]:
        return self._session.hold()

    _holding = contextlib.contextmanager(_hold)

    def _snapshot(self) -> Snapshot:
        arrays = self._session.arrays()
        workspace = self._space.snapshot() if self._owns_space else None
        return super()._snapshot() | {"workspace": workspace, "arrays": arrays}

    def _restore(self, snapshot: Snapshot) -> None:
        """A stack that was in use can be restored too, from its innermost layer outwards."""
        if self._owns_space:
            self._space.restore(snapshot["workspace"])
        self._session.reset()
        self._session.fill(
            self._arrays_of(snapshot), snapshot.get("fresh", ()), snapshot.get("resized", False)
        )

    def _arrays_of(self, snapshot: Snapshot) -> dict[str, np.ndarray]:
        """Give a snapshot's arrays as the state holds them."""
        return snapshot["arrays"]


class Estimator(Shell, base.Estimator):
    """Gives a state the event contract.

    River asks that a wrapper's methods have `**kwargs`. Unknown keywords are still refused.
    """

    @fronted
    def learn_one(
        self,
        x: Features | None,
        y: Any = None,
        w: float = UNSET,
        *,
        event_id: Hashable = None,
        domain: str | None = None,
        time: Any = None,
        **kwargs: Any,
    ) -> None:
        """Learn from one row. A row that is refused changes nothing.

        Parameters
        ----------
        x
            Numbers on any scale, strings and dates. None, NaN and absence mean missing.
            A late label may leave it None or empty, for the row that was announced.
        y
            The label. None or NaN makes the row unlabeled.
        w
            The row's weight, finite and not negative. It is 1 by default or, for a late label,
            the weight that was announced. Only ratios of weights count, unless a step is fixed.
        event_id
            With no label, says that one is on its way. A later call with this id adds it.
        domain
            "source" or "target", for models that adapt from one to the other. By default a row
            with a label, now or later, is source, and any other row is target.
        time
            When the event happened, as a number or a date. A layer with no clock pays it no heed.

        """
        if kwargs:
            raise _unknown(kwargs)
        code = UNKNOWN if domain is None else clean_domain(domain)
        if self._scheduler:
            self._scheduler.learn(self._session, x, y, w, event_id, code, time)
        elif event_id is None:
            self._session.learn(x, y, w, NEW_ROW, 0, code, time)
        else:
            self._session.learn_event(x, y, w, 0, event_id, code, time)

    def learn_many(
        self,
        X: Any,
        y: Any = None,
        w: Any = UNSET,
        *,
        event_id: Any = None,
        domain: Any = None,
        time: Any = None,
        **kwargs: Any,
    ) -> None:
        """Learn from the rows of a frame or matrix in order, exactly as `learn_one` would.

        The other arguments hold a value for each row; `w`, `domain` and `time` may also be one for
        all. A batch with a row that is refused changes nothing.
        """
        if kwargs:
            raise _unknown(kwargs)
        table = Table.of(X)
        self._run(table, self._lessons(len(table), y, w, event_id, domain, time))

    def _lessons(
        self,
        count: int,
        y: Any,
        w: Any = UNSET,
        event_id: Any = None,
        domain: Any = None,
        time: Any = None,
    ) -> Calls:
        """Check the arguments of `learn_many`."""
        y, labels = self._space.targets.read_column(y, count)
        if self._scheduler and time is not None:
            self._scheduler.check_time(dates.first_value(np.ravel(time)))
        return Calls.learning(np.arange(count))._replace(
            y=y,
            labels=labels,
            w=per_row.weights(w, count),
            event_ids=per_row.event_ids(event_id, count),
            domains=per_row.domains(domain, count),
            times=per_row.times(time, count),
        )

    # Evaluators and pipelines hand the keywords of `learn_one` to the predict methods too.
    @fronted
    def predict_one(
        self,
        x: Features,
        *,
        w: float = UNSET,
        event_id: Hashable = None,
        domain: str | None = None,
        time: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Give the most probable class, or the predicted number.

        Before the first label, a classifier gives None and a regressor 0.
        """
        if kwargs:
            raise _unknown(kwargs)
        code = UNKNOWN if domain is None else clean_domain(domain)
        return self._session.predict(x, code, time)

    def predict_many(self, X: Any, *, domain: Any = None, time: Any = None, **kwargs: Any) -> Any:
        """Give the prediction for each row, in a series or array like X."""
        return self._answer_many(X, self._space.targets.decode_many, domain, time, kwargs)

    def _answer_many(
        self, X: Any, decode: Any, domain: Any, time: Any, kwargs: Any, *, detailed: bool = False
    ) -> Any:
        """Decode the outputs of each row, or its details."""
        if kwargs:
            raise _unknown(kwargs)
        count = len(table := Table.of(X))
        table.check_known(self._space.features)
        calls = Calls.predicting(np.arange(count))._replace(
            domains=per_row.domains(domain, count), times=per_row.times(time, count)
        )
        declined = np.zeros(count, bool)
        with self._space.gate.lock:  # or a class might come before its column is named
            calls = self._with_details(calls) if detailed else calls
            outputs = self._run(table, calls, declined)
            answers = decode(X, calls.details if detailed else outputs)
        return (answers, series_like(X, ~declined)) if self._traits.asks else answers


class Probabilistic(Estimator):
    """An estimator that may have classes, and then gives their probabilities."""

    @fronted
    def predict_proba_one(
        self,
        x: Features,
        *,
        w: float = UNSET,
        event_id: Hashable = None,
        domain: str | None = None,
        time: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Give the probability of each class seen so far, in a dict."""
        if kwargs:
            raise _unknown(kwargs)
        code = UNKNOWN if domain is None else clean_domain(domain)
        return self._session.predict(x, code, time, {})

    def predict_proba_many(
        self, X: Any, *, domain: Any = None, time: Any = None, **kwargs: Any
    ) -> Any:
        """Give the probabilities for each row, in a frame or array like X."""
        return self._answer_many(X, self._classes().by_class, domain, time, kwargs)

    def _classes(self) -> Classes:
        if not isinstance(targets := self._space.targets, Classes):
            raise AttributeError(f"{self} is a regressor, so it has no classes. Use predict_one.")
        return targets


class Classifier(Probabilistic, base.MiniBatchClassifier):
    """A classifier of any number of classes, which it learns as they come."""

    def __init__(self, max_features: int, max_pending: int) -> None:
        self.max_features, self.max_pending = max_features, max_pending
        self._start(Classes(), max_features, max_pending)

    @property
    def _multiclass(self) -> bool:
        return len(self._traits.classes) != 2

    @property
    def classes(self) -> list[Any]:
        """The classes seen so far, sorted. They are the columns of `predict_proba_many`."""
        return self._classes().sorted()


class Regressor(Estimator, base.MiniBatchRegressor):
    """A regressor of one number."""

    def __init__(self, max_features: int, max_pending: int) -> None:
        self.max_features, self.max_pending = max_features, max_pending
        self._start(self._numbers(), max_features, max_pending)

    def _numbers(self) -> Numbers:
        """Say which labels it takes."""
        return Numbers()


def is_ours(model: Any) -> bool:
    """Tell one of our estimators. `isinstance` would see through a pipeline."""
    return issubclass(type(model), Shell)


def _unknown(keywords: dict[str, Any]) -> TypeError:
    return TypeError(
        f"There is no keyword {show(next(iter(keywords)))}. An event has w, event_id, domain and "
        "time."
    )
