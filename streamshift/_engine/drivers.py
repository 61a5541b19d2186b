"""The compiled ways into a stack: one dict at a time, or a table in bulk.

Each kind of stack is compiled once, into one C function. The drivers are compiled once for all
stacks, and call that function by its address.
"""

from __future__ import annotations

import functools
import inspect
import math
import types
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload

from streamshift._engine import jit, native
from streamshift._engine.features import Features
from streamshift._engine.handle import unpacker
from streamshift._engine.reader import Reader
from streamshift._engine.row import SOURCE, TARGET, UNTAGGED, Row
from streamshift._engine.values import MAX_MAGNITUDE

# The steps of an event, in order. A labeled row observes and learns; its late label only learns.
PREDICT, OBSERVE, LEARN, LEARN_UNLABELED = 1, 2, 4, 8
NEW_ROW = OBSERVE | LEARN

_entries: dict[Hashable, Any] = {}


def compile_entry(stack: tuple[Any, Row, np.ndarray]) -> Any:
    """Give the C function that advances stacks of this kind, or None if one must be interpreted."""
    classes: set[type] = set()
    kind = _describe(stack, classes)
    if not jit.ENABLED or object in classes:
        return None
    if kind not in _entries:
        folders = sorted({Path(inspect.getfile(cls)).parent for cls in classes - {tuple}})
        variant = f"{kind}{[jit.sources(folder) for folder in folders]}"
        scope = globals() | {"_open_stack": unpacker(numba.typeof(stack))}
        entry = types.FunctionType(advance.__code__, scope)
        decorator = functools.partial(numba.cfunc, native.ENTRY)
        _entries[kind] = jit.cached(decorator, entry, variant, **jit.BARE)
    return _entries[kind]


def _open_stack(stack: Any) -> Any:
    """Give the state, the row and the outputs. Compiled, it reads them from an address."""
    return stack


def advance(stack: Any, steps: int, y: float, w: float) -> bool:
    """Take some steps of an event."""
    model, row, out = _open_stack(stack)
    if steps & PREDICT:
        model.predict(row, out)
    if steps == PREDICT:  # the caller's own prediction, and not one that only takes notes
        decide(model, row, out)
    if steps & OBSERVE:
        model.observe(row)
    if steps & LEARN:
        model.learn(row, y, w)
    if steps & LEARN_UNLABELED:
        model.learn_unlabeled(row, w)
    return True  # a C function that raises gives False


def decide(model: Any, row: Row, out: np.ndarray) -> None:
    """Let a sampler, which is a state with a method `decide`, say if it wants a row's label."""
    if hasattr(model, "decide"):
        row.set_declined(not model.decide(row, out))


@overload(decide, strict=False, jit_options=jit.HELPER)
def _compiled_decide(model: Any, row: Any, out: Any) -> Any:
    if hasattr(model.instance_class, "decide"):
        return lambda model, row, out: row.set_declined(not model.decide(row, out))
    return lambda model, row, out: None


def _describe(value: Any, classes: set[type]) -> Hashable:
    """Say what `numba.typeof` would, far faster."""
    if isinstance(value, tuple):
        classes.add(type(value))
        return type(value), *(_describe(field, classes) for field in value)
    if isinstance(value, np.ndarray):
        return value.dtype.char, value.ndim
    if type(value) not in (bool, int, float):
        classes.add(object)
    return type(value).__name__


@jit.inline
def settle(tag: int, steps: int) -> int:
    """Give an untagged row its domain."""
    if tag != UNTAGGED:
        return tag
    return SOURCE if steps & (OBSERVE | LEARN) else TARGET


@jit.state
class Context(NamedTuple):
    """What the drivers know of a stack."""

    entry: int  # the address of its C function
    stack: int  # and of its handle
    takes_notes: bool
    reads_tags: bool
    decides: bool
    row: Row
    out: np.ndarray
    reader: Reader
    codes: int  # the address of the dict of classes, or 0
    room: int  # the updates that the buffers have room for
    updates: np.ndarray
    predicted: np.ndarray  # the digest of the row whose notes are still valid, or 0

    def perform(self, steps: int, y: float, w: float, ticket: int, tag: int) -> None:
        self.row.stamp(ticket, settle(tag, steps) if self.reads_tags else TARGET)
        if steps & OBSERVE and self.takes_notes and not steps & PREDICT:
            noted = ticket == 0 and self.predicted[0] == self.row.digest(self.stack)
            steps |= 0 if noted else PREDICT
        elif steps == PREDICT and self.takes_notes:
            self.predicted[0] = self.row.digest(self.stack)
        if steps != PREDICT:
            self.predicted[0] = 0
            self.updates[0] += 1
        if not native.call_entry(self.entry, self.stack, steps, y, w):
            raise RuntimeError("A compiled learner failed, and its state may be incomplete.")

    def is_full(self) -> bool:
        return self.updates[0] >= self.room


def _example() -> Context:
    counter = np.zeros(1, np.int64)
    reader = Reader.build(Features(0), 0)
    return Context(
        0, 0, False, False, False, Row.build(0), np.zeros(1), reader, 0, 0, counter, counter
    )


_unpack = unpacker(numba.typeof(_example()))


def _predict_dict(address: int, x: Any, tag: int, probabilities: Any) -> int:
    """Give the position of the greatest output, or -1 to leave the row to Python."""
    context, sink = _unpack(address), native.address_of(probabilities)
    if not context.reader.read(native.address_of(x), context.row, False):
        return -1
    context.perform(PREDICT, 0.0, 0.0, 0, tag)
    is_wanted = context.codes and native.type_of(sink) == context.reader.types.of_dict
    if is_wanted and not context.reader.write(context.out, context.codes, sink):
        return -1
    return _greatest(context.out)


def _learn_dict(address: int, x: Any, y: Any, w: Any, steps: int, ticket: int, tag: int) -> bool:
    """Learn a row, or change nothing and leave it to Python."""
    context = _unpack(address)
    label = context.reader.label(native.address_of(y), context.codes)
    weight = context.reader.number(native.address_of(w))
    if context.is_full() or abs(label) > MAX_MAGNITUDE or not 0 < weight <= MAX_MAGNITUDE:
        return False
    if not context.reader.read(native.address_of(x), context.row, True):
        return False
    unlabeled = steps & LEARN and math.isnan(label)
    context.perform(LEARN_UNLABELED if unlabeled else steps, label, weight, ticket, tag)
    return True


@functools.cache
def dict_drivers() -> tuple[Callable[..., int], Callable[..., bool]]:
    """Compile both, and skip Numba's dispatch: it would cost more than a small model's event."""
    word, anything = numba.int64, native.BORROWED
    return (
        jit.cached(numba.njit, _predict_dict, **jit.BARE).compile((word, anything, word, anything)),
        jit.cached(numba.njit, _learn_dict, **jit.BARE).compile(
            (word, *[anything] * 3, word, word, word)
        ),
    )


class Program(NamedTuple):
    """A table with the slots of its keys, and the calls to make on its rows."""

    numbers: np.ndarray
    number_slots: np.ndarray
    codes: np.ndarray
    category_slots: np.ndarray
    rows: np.ndarray
    steps: np.ndarray
    y: np.ndarray
    w: np.ndarray
    tickets: np.ndarray
    tags: np.ndarray
    declined: np.ndarray  # by row: a sampler did not ask for its label


@jit.kernel
def run_program(
    address: int, program: Program, start: int, stop: int, is_ready: bool, answers: np.ndarray
) -> int:
    """Make calls up to the first that needs room, a new key, or a new class."""
    context = _unpack(address)
    row, out = context.row, context.out
    for call in range(start, stop):
        steps, index = program.steps[call], program.rows[call]
        complete = row.put_all(program.number_slots, program.numbers[index])
        for column in range(program.codes.shape[1]):
            if program.codes[index, column] >= 0:
                slot = program.category_slots[program.codes[index, column]]
                complete &= slot >= 0
                if slot >= 0:
                    row.put(slot, 1.0)
        row.seal()
        if steps & ~PREDICT and (not complete or context.is_full() or math.isinf(program.y[call])):
            return call
        y, w, tag = program.y[call], program.w[call], program.tags[call]
        if steps & PREDICT:
            # Predict apart where the domain may differ from learning's, or a sampler has a say.
            first = PREDICT if context.reads_tags or context.decides else steps
            context.perform(first, y, w, program.tickets[call] if first != PREDICT else 0, tag)
            program.declined[index] = context.decides and row.is_declined()
            for output in range(len(out) if is_ready else 0):  # before any class there is no answer
                answers[call, output] = out[output]
            steps = remaining(steps & ~first, True, program.declined[index])
        else:
            steps = remaining(steps, False, program.declined[index])
        if steps:
            context.perform(
                steps, y, w, program.tickets[call] if steps != LEARN_UNLABELED else 0, tag
            )
    return stop


@jit.inline
def remaining(steps: int, arrives: bool, declined: bool) -> int:
    """Make a row unlabeled if a sampler declined it, and drop its late label."""
    if steps and declined:
        return LEARN_UNLABELED if arrives else 0
    return steps


@jit.inline
def _greatest(out: np.ndarray) -> int:
    best = 0
    for output in range(1, len(out)):
        if out[output] > out[best]:
            best = output
    return best
