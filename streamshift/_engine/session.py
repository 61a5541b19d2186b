"""Feeds events to one layer of a stack, and keeps its state as large as the workspace needs."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from streamshift._engine import drivers
from streamshift._engine.drivers import LEARN, LEARN_UNLABELED, NEW_ROW, OBSERVE, PREDICT
from streamshift._engine.handle import Handle
from streamshift._engine.layout import Layout, Sizes
from streamshift._engine.reader import Reader
from streamshift._engine.targets import Classes
from streamshift._engine.values import clean_row, clean_weight, is_missing, show
from streamshift._engine.workspace import Workspace


class Session:
    """Runs a state. A compiled driver tries each event first; Python takes what that declines.

    Parameters
    ----------
    build
        Makes a fresh state of the given sizes.
    space
        What the layers of the stack share.
    inner
        The session that owns the state's base, if that is one of our estimators.

    """

    # They are on the class, or River's count of a model's memory would walk through all of Numba.
    _predict_dict: Any
    _learn_dict: Any

    def __init__(
        self, build: Callable[[Sizes], Any], space: Workspace, inner: Session | None = None
    ) -> None:
        self.space = space
        self.out = np.zeros(1)
        self.context: Handle | None = None  # None while the stack is interpreted, or not yet run
        self._build = build
        self._inner = inner
        self._state: Any = None
        self._layout = Layout({}, {}, {}, [])
        self._blank: dict[str, np.ndarray] | None = None
        self._notes: list[np.ndarray] = []
        self._reads_tags = False
        self._built: Sizes | None = None
        self._prepared: Sizes | None = None
        self._compiled: Sizes | None = None

    @property
    def state(self) -> Any:
        """The state, at the present sizes."""
        self._grow()
        return self._state

    @property
    def decides(self) -> bool:
        """Whether this is a sampler, whose predictions also set `space.row.is_declined()`."""
        return hasattr(self.state, "decide")

    def predict(self, x: Any, tag: int, probabilities: dict[Any, float] | None = None) -> int:
        """Write a row's outputs to `out`, and by class to a dict. Give the greatest's position."""
        if self._compiled is self.space.sizes:
            best = self._predict_dict(self._address, x, tag, probabilities)
            if best >= 0:
                return best
        self.space.load(clean_row(x))
        self._advance(x, PREDICT, tag=drivers.settle(tag, PREDICT))
        if probabilities is not None:
            probabilities.update(zip(self.space.targets.labels, self.out.tolist(), strict=False))
        return int(self.out.argmax())

    def update(self, x: Any, y: Any, w: Any, steps: int, ticket: int, tag: int) -> None:
        """Take some steps of learning on a row whose ticket is settled."""
        if self._compiled is not self.space.sizes or not self._learn_dict(
            self._address, x, y, w, steps, ticket, tag
        ):
            self._update_in_python(x, y, w, steps, ticket, tag)

    def learn_event(self, x: Any, y: Any, w: Any, event_id: Hashable, tag: int) -> None:
        """Announce a row, or add its label."""
        if event_id.__hash__ is None:
            raise TypeError(f"event_id must be a string or a number, not {show(event_id)}.")
        pending, w = self.space.pending, clean_weight(w)
        if is_missing(event_id):
            self.update(x, y, w, NEW_ROW, 0, tag)
        elif is_missing(y):
            self.update(x, None, w, OBSERVE, 0, tag)
            ticket = pending.open(event_id, w, tag)  # only now is the row known to be good
            if ticket >= self.space.sizes.tickets:
                self.space.reserve(tickets=ticket + 1)
            self.prepare()
            for notes in self._notes:
                notes[ticket] = notes[0]
        else:
            ticket, w, tag = pending.find(event_id, w, tag)
            self.update(x, y, w, LEARN if ticket else NEW_ROW, ticket, tag)
            pending.close(event_id)

    def prepare(self) -> None:
        """Bring the state up to size, and compile it if it can be."""
        space = self.space
        if self._prepared is space.sizes:
            return
        self.out = np.zeros(space.sizes.outputs)
        stack = (self.state, space.row, self.out)
        if entry := drivers.compile_entry(stack):
            Session._predict_dict, Session._learn_dict = drivers.dict_drivers()
            self._entry = entry.ctypes
            self._stack = Handle(stack)
            self._reader = Reader.build(space.features, space.sizes.features)
            self.context = Handle(
                drivers.Context(
                    entry=entry.address,
                    stack=self._stack.address,
                    takes_notes=bool(self._notes),
                    reads_tags=self._reads_tags,
                    decides=self.decides,
                    row=space.row,
                    out=self.out,
                    reader=self._reader,
                    codes=id(space.targets.codes) if isinstance(space.targets, Classes) else 0,
                    room=space.sizes.rows,
                    updates=space.updates,
                    predicted=space.predicted,
                )
            )
            self._address = self.context.address
            self._compiled = space.sizes
        self._prepared = space.sizes

    def _grow(self) -> Layout:
        """Bring the state up to size, and give this layer's own arrays."""
        if (sizes := self.space.sizes) is not self._built:
            state = self._build(sizes)
            layout = Layout.of(state, without=self._inner and self._inner.state)
            layout.inherit(self._layout)
            self._notes = [*layout.notes.values(), *(self._inner._notes if self._inner else ())]
            self._reads_tags = layout.reads_tags() or bool(self._inner and self._inner._reads_tags)
            self._state, self._layout, self._built = state, layout, sizes
            self._blank = None
        return self._layout

    def _update_in_python(self, x: Any, y: Any, w: Any, steps: int, ticket: int, tag: int) -> None:
        space = self.space
        cells, w = clean_row(x), clean_weight(w)
        label: Any = space.targets.clean(y)
        if w == 0:
            return
        if label is not None:
            space.targets.newcomers([label])  # refuses one class too many while all is unchanged
        elif steps & LEARN:
            steps = LEARN_UNLABELED
        space.admit_row(cells, is_new=steps != LEARN)
        tag = drivers.settle(tag, steps)
        if steps & OBSERVE:
            self.prepare()
            self._advance(x, OBSERVE | (PREDICT if self._notes else 0), 0.0, w, ticket, tag)
        # A class is admitted between the row and its label, as it is when the label is late.
        if steps & LEARN:
            space.admit_classes([label])
            self._advance(x, LEARN, space.targets.encode(label), w, ticket, tag)
        if steps & LEARN_UNLABELED:
            self._advance(x, LEARN_UNLABELED, 0.0, w, 0, tag)

    def _advance(
        self, x: Any, steps: int, y: float = 0.0, w: float = 0.0, ticket: int = 0, tag: int = 0
    ) -> None:
        """Take some steps on the loaded row."""
        space = self.space
        self.prepare()
        space.row.stamp(ticket, tag)
        if self.context:
            if not self._entry(self._stack.address, steps, y, w):
                raise RuntimeError("A compiled learner failed, and its state may be incomplete.")
            return
        space.x = x
        try:
            if steps & PREDICT:
                self._state.predict(space.row, self.out)
            if space.strangers:
                space.admit_classes(space.strangers)
                space.strangers = []
                self._advance(x, steps, y, w, ticket, tag)
            elif steps == PREDICT:
                drivers.decide(self._state, space.row, self.out)
            else:
                drivers.advance((self._state, space.row, self.out), steps & ~PREDICT, y, w)
        finally:
            space.x = None

    def layers(self) -> list[Session]:
        """List the sessions of the stack, from the innermost to this one."""
        return [*self._inner.layers(), self] if self._inner else [self]

    def nbytes(self) -> int:
        """Give the size of this layer's arrays."""
        return sum(array.nbytes for array in self._grow().arrays().values())

    def recycle(self) -> None:
        """Ready a used stack to `restore` a snapshot of the same room and the same classes.

        That spares building it again. Settings may depend on the classes, so those stay.
        """
        self.space.clear()
        if self.context:
            self._reader._forget()
        for layer in self.layers():
            scratch = layer._grow().scratch
            if layer._blank is None:
                inner = layer._inner and layer._inner.state
                layer._blank = Layout.of(layer._build(self.space.sizes), inner).scratch
            for path, array in layer._blank.items():
                scratch[path][...] = array

    def snapshot(self) -> dict[str, Any]:
        """Copy what this layer has learnt. The innermost one adds the workspace."""
        layout = self._grow()
        tickets = np.array([event[0] for event in self.space.pending.events.values()], np.intp)
        arrays = {path: array.copy() for path, array in layout.learnt.items()}
        arrays |= {path: notes.take(tickets, axis=0) for path, notes in layout.notes.items()}
        return {"workspace": None if self._inner else self.space.snapshot(), "arrays": arrays}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Fill an unused session. Compiled code will trust the result, so check all of it."""
        if not self._inner:
            self.space.restore(snapshot["workspace"])
        layout, arrays = self._grow(), snapshot["arrays"]
        lines = slice(1, len(self.space.pending.events) + 1)
        places = layout.learnt | {path: notes[lines] for path, notes in layout.notes.items()}
        for path in places.keys() | arrays.keys():
            place, array = places[path], arrays[path]
            if (place.shape, place.dtype) != (array.shape, array.dtype):
                raise ValueError(f"the array {show(path)} does not fit the model")
            place[...] = array
        if not layout.is_sound():
            raise ValueError("an index is out of bounds")
