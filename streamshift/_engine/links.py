"""Compiles each kind of layer once, into one C function, and joins layers by their addresses.

A stack that was never used therefore needs no compiling once its layers have been.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numba
import numpy as np

from streamshift._engine.compiler import jit, native
from streamshift._engine.compiler.handle import Handle, unpacker
from streamshift._engine.layout import roles_of
from streamshift._engine.protocol import Layer
from streamshift._engine.row import Row

# The steps of an event, in order. A labeled row observes and learns; its late label only learns.
PREDICT, DECIDE, OBSERVE, LEARN, LEARN_UNLABELED = 1, 2, 4, 8, 16
NEW_ROW = OBSERVE | LEARN
LEARNING = OBSERVE | LEARN | LEARN_UNLABELED

FAILURE = "A compiled learner failed, and its state may be incomplete."

_entries: dict[Hashable, Any] = {}
_open_row = unpacker(numba.typeof(Row.build(0)))
_open_layer: Any = None  # each C function has its own


@jit.inline
def advance(layer: Layer, row: Row, out: np.ndarray, steps: int, y: float, w: float) -> None:
    """Take some steps of an event."""
    if steps & PREDICT:
        row.set_asked(steps & DECIDE != 0)
        layer.predict(row, out)
    if steps & DECIDE:
        row.set_declined(not layer.decide(row, out))
    if steps & OBSERVE:
        layer.observe(row)
    if steps & LEARN:
        layer.learn(row, y, w)
    if steps & LEARN_UNLABELED:
        layer.learn_unlabeled(row, w)


def _entry(handle: int, row: int, out: int, outputs: int, steps: int, y: float, w: float) -> bool:
    layer, alert = _open_layer(handle)
    advance(layer, _open_row(row), native.vector_at(out, outputs), steps, y, w)
    if steps & LEARNING and layer.alerts():
        alert[0] = True
    return True  # a C function that raises gives False


@jit.state
class Link(NamedTuple):
    """Stands for a layer in compiled code."""

    entry: int  # the address of its C function
    handle: int  # and of its state
    no_outputs: np.ndarray

    def call(self, row: Row, out: np.ndarray, steps: int, y: float, w: float) -> None:
        if not native.call_entry(self.entry, self.handle, row, out, steps, y, w):
            raise RuntimeError(FAILURE)

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.call(row, out, PREDICT, 0.0, 0.0)

    def observe(self, row: Row) -> None:
        self.call(row, self.no_outputs, OBSERVE, 0.0, 0.0)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.call(row, self.no_outputs, LEARN, y, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.call(row, self.no_outputs, LEARN_UNLABELED, 0.0, w)


class CompiledStack:
    """The links to a state and to all layers below it. It keeps their handles alive.

    Compiled code takes a handle never to change, so a state that has grown gets a new stack.
    """

    def __init__(self, state: Any, row: Row, out: np.ndarray) -> None:
        self.alert = np.zeros(1, np.int8)  # a layer has asked for a look from Python
        self._handles = [Handle((row, out))]
        self.link, entry = self._link(state)
        self._entry = entry.ctypes
        self._addresses = self.link.handle, self._handles[0].address, out.ctypes.data, len(out)

    def advance(self, steps: int, y: float, w: float) -> None:
        """Take some steps on the row, from Python."""
        if not self._entry(*self._addresses, steps, y, w):
            raise RuntimeError(FAILURE)

    def _link(self, state: Any) -> tuple[Link, Any]:
        handle = Handle((self._with_links(state), self.alert))
        self._handles.append(handle)
        if (key := handle.kind) not in _entries:
            kind = numba.typeof(handle.value)
            _entries[key] = jit.c_function(_entry, native.ENTRY, kind, _open_layer=unpacker(kind))
        return Link(_entries[key].address, handle.address, np.zeros(0)), _entries[key]

    def _with_links(self, part: Any) -> Any:
        roles, changed = roles_of(part.__class__), {}
        for name, field in zip(part._fields, part, strict=True):
            if isinstance(field, tuple):
                new = self._link(field)[0] if roles.get(name) == "base" else self._with_links(field)
                if new is not field:
                    changed[name] = new
        return part._replace(**changed) if changed else part


def can_compile(value: Any) -> bool:
    """Tell whether a state holds only arrays and numbers, and no River model or function."""
    if isinstance(value, tuple):
        return all(map(can_compile, value))
    return jit.ENABLED and type(value) in (np.ndarray, bool, int, float)
