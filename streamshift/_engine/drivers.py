"""The compiled ways into a stack: one dict at a time, or a table in bulk.

They are compiled once for all stacks, and reach the outermost layer through its link.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from streamshift._engine.compiler import jit, native
from streamshift._engine.compiler.handle import unpacker
from streamshift._engine.features import FULL_UNTIL, OVERFLOW, FeatureSlots, Slots
from streamshift._engine.links import (
    DECIDE,
    LEARN,
    LEARN_UNLABELED,
    LEARNING,
    NEW_ROW,
    OBSERVE,
    PREDICT,
    Link,
)
from streamshift._engine.reader import Reader
from streamshift._engine.row import SOURCE, TARGET, UNKNOWN, Row
from streamshift._engine.targets import Classes, Numbers, Targets
from streamshift._engine.values import MAX_MAGNITUDE
from streamshift._engine.weights import WeightScale

# Flags that travel with the steps of an event.
DONE, IN_PYTHON = 32, 64
# What became of a row that was to be learnt.
DECLINED, LEARNT, ALERTED = range(3)


@jit.inline
def settle(domain: int, steps: int) -> int:
    """Give a row its domain if the caller did not."""
    if domain != UNKNOWN:
        return domain
    return SOURCE if steps & NEW_ROW else TARGET


@jit.inline
def remaining(steps: int, declined: bool) -> int:
    """Give the steps of learning. A row that was declined is unlabeled, and gets no late label."""
    if not steps & LEARNING or (declined and not steps & PREDICT):
        return 0
    return LEARN_UNLABELED if declined else steps & (LEARNING | DONE)


class TargetView(NamedTuple):
    """What the drivers know of the labels."""

    codes: int  # the address of the dict of classes, or 0 for numbers
    labels: int  # and of their list
    none: int
    low: float
    high: float
    are_plain: np.ndarray  # no class hashes by a user's code, during which threads might switch

    @classmethod
    def of(cls, targets: Targets, are_plain: np.ndarray) -> TargetView:
        codes = id(targets.codes) if isinstance(targets, Classes) else 0
        return cls(codes, id(targets.labels), id(None), *targets.bounds, are_plain)


@jit.state
class Context(NamedTuple):
    """What the drivers know of a stack."""

    link: Link
    alert: np.ndarray
    asks: bool
    row: Row
    out: np.ndarray
    reader: Reader
    targets: TargetView
    notes: np.ndarray  # the address of each array of notes, and the bytes of one of its lines
    lines: int
    room: int  # the updates that the buffers have room for
    updates: np.ndarray
    predicted: np.ndarray  # the gate's
    slots: Slots
    scales_weights: bool
    scale: WeightScale
    details: np.ndarray  # what the outermost layer says of a row, beside its outputs
    probabilities: np.ndarray  # the slots whose values must lie from 0 to 1, or -1

    def is_in_bounds(self) -> bool:
        """A value that is left over from another row may send a good one to Python, too."""
        for slot in self.probabilities:
            if slot >= 0 and not 0 <= self.row.values[slot] <= 1:
                return False
        return True

    def predict(self, domain: int, time: float) -> None:
        row = self.row
        row.stamp(0, settle(domain, PREDICT), time, False)
        self.link.call(row, self.out, PREDICT | DECIDE, 0.0, 0.0)
        if len(self.notes):
            self.predicted[0], self.predicted[1] = row.digest(self.link.handle), row.domain_read()

    def learn(self, steps: int, y: float, w: float, line: int, domain: int, time: float) -> None:
        domain = settle(domain, steps)
        self.row.stamp(line, domain, time, steps & DONE != 0)
        if steps & OBSERVE and len(self.notes) and not self.reuse_notes(line, domain):
            steps |= PREDICT
        self.predicted[0] = 0
        self.updates[0] += 1
        if steps & (OBSERVE | LEARN_UNLABELED):
            self.slots.touch(self.row, self.updates[0])
        if self.scales_weights and steps & (LEARN | LEARN_UNLABELED):
            w = self.scale.relative(w, steps & LEARN != 0)
        self.link.call(self.row, self.out, steps, y, w)

    def reuse_notes(self, line: int, domain: int) -> bool:
        """Give the row the notes of the last prediction, if they are what another would leave."""
        is_swayed = self.predicted[1] != UNKNOWN and self.predicted[1] != domain
        if is_swayed or self.predicted[0] != self.row.digest(self.link.handle):
            return False
        for i in range(len(self.notes) if line else 0):
            first, size = self.notes[i, 0], self.notes[i, 1]
            native.copy_bytes(first + line * size, first, size)
        return True

    def has_room(self, line: int) -> bool:
        return self.updates[0] < self.room and line < self.lines

    def can_leave_out(self, unknown: int) -> bool:
        """Tell whether a row can do without Python, which would find slots for its new keys."""
        return unknown == 0 or (unknown > 0 and self.updates[0] < self.slots.counts[FULL_UNTIL])

    def leave_out(self, unknown: int, steps: int) -> None:
        self.slots.counts[OVERFLOW] += unknown if steps & (OBSERVE | LEARN_UNLABELED) else 0

    def answer(self, probabilities: int) -> int:
        """Give a new reference to the prediction, or to a dict once it holds the probabilities."""
        targets, out, answer = self.targets, self.out, probabilities
        if probabilities != targets.none:
            if not self.reader.write(out, targets.codes, probabilities):
                return 0
        elif not targets.codes:
            return native.new_float(out[0])
        elif native.list_size(targets.labels):
            best = 0
            for output in range(1, len(out)):
                if out[output] > out[best]:
                    best = output
            answer = native.list_item(targets.labels, best)
        native.retain(answer)
        return answer


def _example() -> Context:
    flag, counter, vector = np.zeros(1, np.int8), np.zeros(1, np.int64), np.zeros(1)
    features = FeatureSlots(0)
    reader, targets = Reader.build(features, 0), TargetView.of(Numbers(), flag)
    head = Link(0, 0, vector), flag, False, Row.build(0), vector, reader, targets
    tail = features.slots, False, WeightScale.build(), vector, counter
    return Context(*head, counter[None], 0, 0, counter, counter, *tail)


open_context = unpacker(numba.typeof(_example()))


@jit.inline
def _context_at(boxed: Any) -> int:
    """Give the address of a context that may run now, or 0. `Session` describes a permit."""
    permit = native.as_index(native.address_of(boxed))  # Numba is slow to unbox so large a number
    is_open = native.word_at(native.word_at(permit)) == native.word_at(permit + 8)
    return native.word_at(permit + 16) if is_open else 0


@jit.inline
def _pair(answer: int, asks: bool) -> int:
    pair = native.new_tuple(2)
    native.tuple_set(pair, 0, answer)
    native.tuple_set(pair, 1, native.new_bool(np.int64(asks)))
    return pair


def _predict_dict(permit: Any, x: Any, domain: int, time: Any, probabilities: Any) -> Any:
    """Give the answer to a row, or else the row itself to leave it to Python."""
    answer, cells, sink = 0, native.address_of(x), native.address_of(probabilities)
    address = _context_at(permit)
    if address:
        context = open_context(address)
        reader, targets = context.reader, context.targets
        moment = reader.number(native.address_of(time))
        is_usual = sink == targets.none or (targets.codes != 0 and targets.are_plain[0] != 0)
        is_usual = is_usual and not abs(moment) > MAX_MAGNITUDE
        if is_usual and reader.read(cells, context.row) >= 0 and context.is_in_bounds():
            context.predict(domain, moment)
            answer = context.answer(sink)
            if answer and context.asks:
                answer = _pair(answer, not context.row.is_declined())
    if not answer:
        native.retain(cells)
    return native.as_object(answer if answer else cells)


def _learn_dict(
    permit: Any, x: Any, y: Any, w: Any, steps: int, line: int, domain: int, time: Any
) -> int:
    """Learn a row, or change nothing and leave it to Python."""
    address = _context_at(permit)
    if not address:
        return DECLINED
    context = open_context(address)
    reader, targets = context.reader, context.targets
    label = reader.label(native.address_of(y), targets.codes)
    weight, moment = reader.number(native.address_of(w)), reader.number(native.address_of(time))
    if label < targets.low or label > targets.high or abs(moment) > MAX_MAGNITUDE:
        return DECLINED
    if not (0 < weight <= MAX_MAGNITUDE and context.has_room(line)):
        return DECLINED
    unknown = reader.read(native.address_of(x), context.row)
    if not (context.can_leave_out(unknown) and context.is_in_bounds()):
        return DECLINED
    context.leave_out(unknown, steps)
    unlabeled = steps & LEARN and math.isnan(label)
    context.learn(LEARN_UNLABELED if unlabeled else steps, label, weight, line, domain, moment)
    return ALERTED if context.alert[0] else LEARNT


# Until they are compiled, they leave every row to Python.
predict_dict: Callable[..., Any] = lambda permit, x, *_: x  # noqa: E731
learn_dict: Callable[..., int] = lambda *_: DECLINED  # noqa: E731


@functools.cache
def compile_for_dicts() -> None:
    """Compile both, and skip Numba's dispatch: it would cost more than a small model's event."""
    global predict_dict, learn_dict
    word, anything = numba.int64, native.BORROWED
    options: dict[str, Any] = {"no_cfunc_wrapper": True, **jit.BARE}
    predicting = anything, anything, word, anything, anything
    learning = anything, anything, anything, anything, word, word, word, anything
    predict_dict = jit.compiled(_predict_dict, **options).compile(predicting)
    learn_dict = jit.compiled(_learn_dict, **options).compile(learning)


class Strings(NamedTuple):
    """What each distinct string of a table stands for."""

    slots: np.ndarray  # as a category and as a number: -1 if it lacks one, or else NO_SLOT
    numbers: np.ndarray
    texts: np.ndarray  # its feature of free text or -1, and its start and length in `content`
    content: np.ndarray


NO_SLOT = -2


@jit.inline
def _put_string(row: Row, strings: Strings, code: int) -> int:
    """Put one, and give 1 if it lacks a slot."""
    as_category, as_number = strings.slots[code, 0], strings.slots[code, 1]
    if as_category >= 0:
        row.put(as_category, 1.0)
    if as_number >= 0:
        row.put(as_number, strings.numbers[code])
    index = strings.texts[code, 0] if len(row.text_lengths) else -1
    if index >= 0:
        row.text_lengths[index] = length = strings.texts[code, 2]
        start = np.int64(strings.content.ctypes.data) + strings.texts[code, 1]
        native.copy_bytes(np.int64(row.texts[index].ctypes.data), start, length)
    return int(as_category == -1 or as_number == -1)


class Program(NamedTuple):
    """A table with the slots of its keys, and the calls to make on its rows."""

    numbers: np.ndarray
    number_slots: np.ndarray
    codes: np.ndarray
    strings: Strings
    is_ambiguous: np.ndarray  # a key that seems to lack a slot may have one after all
    rows: np.ndarray
    steps: np.ndarray
    y: np.ndarray
    w: np.ndarray
    lines: np.ndarray
    domains: np.ndarray
    times: np.ndarray
    declined: np.ndarray  # by row: a sampler did not ask for its label
    details: np.ndarray  # by call, with no columns if nobody wants them
    made: np.ndarray  # how many of the calls


@jit.bare_kernel
def run_program(
    address: int, program: Program, stop: int, is_ready: bool, answers: np.ndarray
) -> bool:
    """Make calls until an alert, and tell whether it stopped at one that only Python can make."""
    context = open_context(address)
    row, out = context.row, context.out
    for call in range(program.made[0], stop):
        steps, index = program.steps[call], program.rows[call]
        unknown = row.put_all(program.number_slots, program.numbers[index])
        row.clear_texts()
        for column in range(program.codes.shape[1]):
            if program.codes[index, column] >= 0:
                unknown += _put_string(row, program.strings, program.codes[index, column])
        row.seal()
        y, line = program.y[call], program.lines[call]
        if steps & IN_PYTHON or (unknown and program.is_ambiguous[0]):
            return True
        if steps & LEARNING and not (context.has_room(line) and context.can_leave_out(unknown)):
            return True
        if steps & LEARNING and math.isinf(y):
            return True
        domain, time = program.domains[call], program.times[call]
        if steps & PREDICT:
            context.predict(domain, time)
            program.declined[index] = row.is_declined()
            for output in range(len(out) if is_ready else 0):  # before any class there is no answer
                answers[call, output] = out[output]
            for detail in range(program.details.shape[1]):
                program.details[call, detail] = context.details[detail]
        steps = remaining(steps, program.declined[index])
        if steps:
            context.leave_out(unknown, steps)
            context.learn(steps, y, program.w[call], line if steps & NEW_ROW else 0, domain, time)
        program.made[0] = call + 1
        if context.alert[0]:
            break
    return False
