"""Makes many calls on the rows of a table, with the very results of making them one by one."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import drivers
from streamshift._engine.drivers import LEARN, LEARN_UNLABELED, NEW_ROW, OBSERVE, PREDICT
from streamshift._engine.row import UNTAGGED
from streamshift._engine.session import Session
from streamshift._engine.table import Table
from streamshift._engine.targets import Classes

_STRIDE = 20_000  # calls between two chances for Ctrl-C


class Calls(NamedTuple):
    """For each call: predict a row, then `learn_one` it, or only one of the two."""

    rows: np.ndarray
    predicts: np.ndarray
    learns: np.ndarray
    y: np.ndarray  # a number, or a position in `labels`; NaN for no label
    w: np.ndarray
    labels: Sequence[Hashable] | None = None
    event_ids: np.ndarray | None = None
    tags: np.ndarray | None = None

    @classmethod
    def predicting(cls, count: int) -> Calls:
        every = np.ones(count, bool)
        return cls(np.arange(count), every, ~every, np.full(count, np.nan), np.ones(count))

    def take(self, part: Any) -> Calls:
        fields: list[Any] = [each[part] if isinstance(each, np.ndarray) else each for each in self]
        return Calls(*fields)

    def label(self, call: int) -> Any:
        y = float(self.y[call])
        return None if math.isnan(y) else y if self.labels is None else self.labels[int(y)]


def run(session: Session, table: Table, calls: Calls) -> np.ndarray:
    """Make the calls, and give the outputs of each, which are zero where it did not predict."""
    space = session.space
    y, classes = _encode(session, calls)
    if space.features.ceiling:
        space.features.check_room(table.keys(calls.rows[calls.learns]))
    program = _plan(session, table, calls, y)
    answers = np.zeros((len(y) if calls.predicts.any() else 0, max(classes, 1)))
    call = 0
    while call < len(y):
        session.prepare()
        if session.context:
            stop = min(call + _STRIDE, len(y))
            known = space.targets.bound()
            call = drivers.run_program(session.context.address, program, call, stop, known, answers)
        if call == len(y):
            break
        # This row needs Python: for room, a new key or class, or because the stack is interpreted.
        index, steps = program.rows[call], int(program.steps[call])
        x, tag = table[index], int(program.tags[call])
        if steps & PREDICT:
            session.predict(x, tag)
            if len(session.out) > answers.shape[1]:
                answers = np.pad(answers, [(0, 0), (0, len(session.out) - answers.shape[1])])
            answers[call, : len(session.out)] = session.out * space.targets.is_ready()
        if steps := steps & ~PREDICT:
            slots = len(space.features.keys)
            label, w = calls.label(call), float(program.w[call])
            session.update(x, label, w, steps, int(program.tickets[call]), tag)
            if len(space.features.keys) > slots:
                _find_slots(session, table, program, program.codes[index])
        call += 1
    return answers


def _encode(session: Session, calls: Calls) -> tuple[np.ndarray, int]:
    """Give each label the code that it will have, and count the classes at the end."""
    targets = session.space.targets
    if calls.labels is None or not isinstance(targets, Classes):
        return calls.y, len(targets.labels)
    labeled = ~np.isnan(calls.y)
    positions = np.where(labeled, calls.y, -1).astype(np.int64)
    taught = positions[labeled & calls.learns & (calls.w > 0)]
    first = np.full(len(calls.labels), len(taught))
    np.minimum.at(first, taught, np.arange(len(taught)))
    arrivals = [calls.labels[position] for position in taught[np.sort(first[first < len(taught)])]]
    future = Classes(targets.labels + targets.newcomers(arrivals))
    codes = [future.codes.get(label, math.inf) for label in calls.labels]
    return np.array([*codes, math.nan])[positions], len(future.labels)


def _plan(session: Session, table: Table, calls: Calls, y: np.ndarray) -> drivers.Program:
    space = session.space
    labeled = ~np.isnan(y)
    steps = np.where(labeled, NEW_ROW, LEARN_UNLABELED)
    w, tickets = calls.w.copy(), np.zeros(len(y), np.int64)
    tags = np.full(len(y), UNTAGGED) if calls.tags is None else calls.tags.astype(np.int64)
    if calls.event_ids is not None:
        for call in np.flatnonzero(calls.learns).tolist():
            if (event_id := calls.event_ids[call]) is None:
                continue
            event = event_id, float(w[call]), int(tags[call])
            if labeled[call]:
                tickets[call], w[call], tags[call] = space.pending.find(*event)
                steps[call] = LEARN if tickets[call] else NEW_ROW
                space.pending.close(event_id)
            else:
                tickets[call], steps[call] = space.pending.open(*event), OBSERVE
        space.reserve(tickets=tickets.max(initial=0) + 1)
    program = drivers.Program(
        numbers=table.numbers,
        number_slots=np.empty(len(table.names), np.int64),
        codes=table.codes,
        category_slots=np.full(len(table.categories), -1),
        rows=np.array(calls.rows, np.int64),
        steps=steps * (calls.learns & (w > 0)) + PREDICT * calls.predicts,
        y=np.array(y, float),
        w=w,
        tickets=tickets,
        tags=tags,
    )
    space.reserve(rows=space.updates[0] + np.count_nonzero(program.steps & ~PREDICT))
    _find_slots(session, table, program, np.unique(table.codes[program.rows]))
    return program


def _find_slots(
    session: Session, table: Table, program: drivers.Program, codes: np.ndarray
) -> None:
    """Look up the table's numeric columns, and some of its categories."""
    find = session.space.features.find
    program.number_slots[:] = [find(name, None) for name in table.names]
    codes = codes[codes >= 0]
    program.category_slots[codes] = [find(*table.categories[code]) for code in codes.tolist()]
