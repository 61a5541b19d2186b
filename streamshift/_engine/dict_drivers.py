"""The compiled ways into a stack for one dict at a time.

Each serves a session, which gives all the arguments. Each also stands in front of a public method,
takes its plainest calls, and passes on the others.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine.compiler import builtin, jit, native
from streamshift._engine.drivers import open_context
from streamshift._engine.links import LEARN, LEARN_UNLABELED, NEW_ROW
from streamshift._engine.row import UNKNOWN
from streamshift._engine.values import MAX_MAGNITUDE

# What became of a row that was to be learnt.
DECLINED, LEARNT, ALERTED = range(3)

# Until they are compiled, they leave every row to Python.
predict_dict: Callable[..., Any] = lambda permit, x, *_: x  # noqa: E731
learn_dict: Callable[..., int] = lambda *_: DECLINED  # noqa: E731

_fronted: list[builtin.Replaceable] = []


class _Front(NamedTuple):
    """The objects that a driver is bound to. Compiled code finds them by their positions."""

    method: Callable[..., Any] | None = None  # None for a session
    learns: bool = False
    gives_probabilities: bool = False
    none: None = None
    session: str = "_session"
    permit: str = "permit"
    attend: str = "_attend"


_METHOD, _LEARNS, _GIVES_PROBABILITIES, _NONE, _SESSION, _PERMIT, _ATTEND = range(7)


def fronted(method: jit.Function) -> jit.Function:
    """Mark `learn_one`, `predict_one` or `predict_proba_one`, to have a driver in front of it."""
    _fronted.append(builtin.Replaceable(method))
    return _fronted[-1].method


@functools.cache
def compile_for_dicts() -> None:
    global predict_dict, learn_dict
    predict_dict = builtin.make(_drive, _Front())
    learn_dict = builtin.make(_drive, _Front(learns=True))
    for each in _fronted:
        name = each.function.__name__
        front = _Front(each.function, name == "learn_one", name == "predict_proba_one")
        each.replace(builtin.make(_drive, front))


def _drive(front: int, arguments: int, count: int, keywords: int) -> int:
    """Both drivers are one function, so that what they share is compiled once."""
    if native.is_true(native.tuple_item(front, _LEARNS)):
        return _learn_dict(front, arguments, count, keywords)
    return _predict_dict(front, arguments, count, keywords)


@jit.inline
def _predict_dict(front: int, arguments: int, count: int, keywords: int) -> int:
    """Take (model, x) for a method. From a session, take (permit, x, domain, time, probabilities).

    To a session, it gives back a row that only Python can answer.
    """
    method, none = native.tuple_item(front, _METHOD), native.tuple_item(front, _NONE)
    if method != none and (keywords or count != 2):
        return native.call(method, arguments, count, keywords)
    first, x, domain, time = _at(arguments, 0), _at(arguments, 1), UNKNOWN, none
    if method == none:
        permit, sink = native.as_index(first), _new(_at(arguments, 4))
        domain, time = native.as_index(_at(arguments, 2)), _at(arguments, 3)
    else:
        wants_dict = native.is_true(native.tuple_item(front, _GIVES_PROBABILITIES))
        permit, sink = _permit_of(first, front), native.new_dict() if wants_dict else _new(none)
    answer = _predict(_context_at(permit), x, domain, time, sink) if sink else 0
    native.release(sink)
    if answer or method == none:
        return answer or _new(x)
    return native.call(method, arguments, count, keywords)


@jit.inline
def _learn_dict(front: int, arguments: int, count: int, keywords: int) -> int:
    """Take (model, x, y) for a method. From a session, take (permit, x, y, w, steps, line, ...).

    To a session, it gives the outcome.
    """
    method, none = native.tuple_item(front, _METHOD), native.tuple_item(front, _NONE)
    if method != none and (keywords or count != 3):
        return native.call(method, arguments, count, keywords)
    first, w, steps, line, domain, time = _at(arguments, 0), 1.0, NEW_ROW, 0, UNKNOWN, math.nan
    address = _context_at(native.as_index(first) if method == none else _permit_of(first, front))
    outcome = DECLINED
    if address and (method == none or not open_context(address).is_scheduled):
        if method == none:
            reader = open_context(address).reader
            w, time = reader.number(_at(arguments, 3)), reader.number(_at(arguments, 7))
            steps, line = native.as_index(_at(arguments, 4)), native.as_index(_at(arguments, 5))
            domain = native.as_index(_at(arguments, 6))
        x, y = _at(arguments, 1), _at(arguments, 2)
        outcome = _learn(address, x, y, w, steps, line, domain, time)
    if method == none:
        return native.new_int(outcome)
    if outcome == ALERTED:
        return native.call_method(native.tuple_item(front, _ATTEND), arguments, 1, 0)
    return _new(none) if outcome == LEARNT else native.call(method, arguments, count, keywords)


@jit.inline
def _predict(address: int, x: int, domain: int, time: int, sink: int) -> int:
    """Give a new reference to the answer, or 0 to leave the row to Python."""
    if not address:
        return 0
    context = open_context(address)
    reader, targets = context.reader, context.targets
    moment = reader.number(time)
    is_usual = sink == targets.none or (targets.codes != 0 and targets.are_plain[0] != 0)
    if not is_usual or abs(moment) > MAX_MAGNITUDE:
        return 0
    if reader.read(x, context.row) < 0 or not context.is_in_bounds():
        return 0
    context.predict(domain, moment)
    answer = context.answer(sink)
    return _pair(answer, not context.row.is_declined()) if answer and context.asks else answer


@jit.inline
def _learn(
    address: int, x: int, y: int, w: float, steps: int, line: int, domain: int, time: float
) -> int:
    """Learn a row, or change nothing and leave it to Python."""
    context = open_context(address)
    reader, targets = context.reader, context.targets
    label = reader.label(y, targets.codes)
    if label < targets.low or label > targets.high or abs(time) > MAX_MAGNITUDE:
        return DECLINED
    if not (0 < w <= MAX_MAGNITUDE and context.has_room(line)):
        return DECLINED
    unknown = reader.read(x, context.row)
    if not (context.can_leave_out(unknown) and context.is_in_bounds()):
        return DECLINED
    context.leave_out(unknown, steps)
    unlabeled = steps & LEARN and math.isnan(label)
    context.learn(LEARN_UNLABELED if unlabeled else steps, label, w, line, domain, time)
    return ALERTED if context.alert[0] else LEARNT


@jit.inline
def _permit_of(model: int, front: int) -> int:
    """Give `model._session.permit`, or 0 if there is none."""
    session = native.get_attribute(model, native.tuple_item(front, _SESSION))
    boxed = native.get_attribute(session, native.tuple_item(front, _PERMIT)) if session else 0
    permit = native.as_index(boxed) if boxed else -1
    native.release(boxed)
    native.release(session)
    if permit == -1:
        native.clear_error()
    return max(permit, 0)


@jit.inline
def _context_at(permit: int) -> int:
    """Give the address of a context that may run now, or 0. `Session` describes a permit."""
    is_open = permit != 0 and native.word_at(_at(permit, 0)) == _at(permit, 1)
    return _at(permit, 2) if is_open else 0


@jit.inline
def _at(words: int, position: int) -> int:
    return native.word_at(words + 8 * position)


@jit.inline
def _new(value: int) -> int:
    native.retain(value)
    return value


@jit.inline
def _pair(answer: int, asks: bool) -> int:
    pair = native.new_tuple(2)
    native.tuple_set(pair, 0, answer)
    native.tuple_set(pair, 1, native.new_bool(np.int64(asks)))
    return pair
