"""The compiled way into a stack for the rows of a table."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine.compiler import jit, native
from streamshift._engine.drivers import IN_PYTHON, open_context, remaining
from streamshift._engine.links import LEARNING, NEW_ROW, PREDICT
from streamshift._engine.row import Row


@jit.state
class Strings(NamedTuple):
    """What each distinct string of a table stands for."""

    slots: np.ndarray  # as a category and as a number: -1 if it lacks one, or else NO_SLOT
    numbers: np.ndarray
    texts: np.ndarray  # its feature of free text or -1, and its start and length in `content`
    content: np.ndarray


NO_SLOT = -2
_CACHE_LINE = 64  # bytes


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


@jit.inline
def _prefetch(numbers: np.ndarray) -> None:
    for offset in range(0, numbers.nbytes, _CACHE_LINE):
        native.prefetch(np.int64(numbers.ctypes.data) + offset)


@jit.state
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


def _example() -> Program:
    numbers, words, flags = np.zeros(0), np.zeros(0, np.int64), np.zeros(0, bool)
    strings = Strings(words[None], numbers, words[None], np.zeros(0, np.uint8))
    table = numbers[None], words, np.zeros((0, 0), np.int32), strings, flags
    calls = words, words, numbers, numbers, words, words, numbers
    return Program(*table, *calls, flags, numbers[None], words)


_EXAMPLE = jit.PinnedState(_example())
_open_program = jit.PinnedState.opener(_EXAMPLE.state)


def run_program(
    context: int, program: Program, stop: int, is_ready: bool, answers: np.ndarray
) -> bool:
    """Make calls until an alert, and tell whether it stopped at one that only Python can make."""
    pinned = jit.PinnedState(program, _EXAMPLE)
    return _run(context, pinned.address, stop, is_ready, answers)


@jit.bare_kernel
def _run(address: int, pinned: int, stop: int, is_ready: bool, answers: np.ndarray) -> bool:
    context, program = open_context(address), _open_program(pinned)
    row, out = context.row, context.out
    for call in range(program.made[0], stop):
        steps, index = program.steps[call], program.rows[call]
        unknown = row.put_all(program.number_slots, program.numbers[index])
        _prefetch(program.numbers[program.rows[min(call + 1, stop - 1)]])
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


jit.ahead(_run, 0, 0, 0, True, np.zeros((0, 0)))
