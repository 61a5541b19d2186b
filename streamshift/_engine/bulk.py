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


def run(
    session: Session, table: Table, calls: Calls, declined: np.ndarray | None = None
) -> np.ndarray:
    """Make the calls, and give the outputs of each, which are zero where it did not predict.

    `declined` marks the rows whose labels a sampler did not ask for. Its predictions add to that.
    """
    space = session.space
    classes = _check_room(session, table, calls)
    program = _plan(
        session, table, calls, np.zeros(len(table), bool) if declined is None else declined
    )
    count = len(calls.rows)
    answers = np.zeros((count if calls.predicts.any() else 0, max(classes, 1)))
    call = 0
    while True:
        session.prepare()
        if session.context:
            address, stop = session.context.address, min(call + _STRIDE, count)
            call = drivers.run_program(
                address, program, call, stop, space.targets.is_ready(), answers
            )
        if call == count:
            return answers
        answers = _call_in_python(session, table, calls, program, call, answers)
        call += 1


def _call_in_python(
    session: Session,
    table: Table,
    calls: Calls,
    program: drivers.Program,
    call: int,
    answers: np.ndarray,
) -> np.ndarray:
    """Take a row that needs room, has a new key or class, or belongs to an interpreted stack."""
    space, index, steps = session.space, program.rows[call], int(program.steps[call])
    x, tag = table[index], int(program.tags[call])
    slots, classes = len(space.features.keys), len(space.targets.labels)
    if arrives := bool(steps & PREDICT):
        session.predict(x, tag)
        program.declined[index] = session.decides and space.row.is_declined()
        if len(session.out) > answers.shape[1]:
            answers = np.pad(answers, [(0, 0), (0, len(session.out) - answers.shape[1])])
        answers[call, : len(session.out)] = session.out * space.targets.is_ready()
    if steps := drivers.remaining(steps & ~PREDICT, arrives, program.declined[index]):
        label = calls.label(call) if steps & LEARN else None
        ticket = int(program.tickets[call]) if steps != LEARN_UNLABELED else 0
        session.update(x, label, float(program.w[call]), steps, ticket, tag)
    if len(space.features.keys) > slots:
        _find_slots(session, table, program, program.codes[index])
    if len(space.targets.labels) > classes:
        program.y[call:] = _encode(session, calls.y[call:], calls.labels)
    return answers


def _check_room(session: Session, table: Table, calls: Calls) -> int:
    """Refuse too many features or classes while nothing has changed, and count the classes."""
    features, targets = session.space.features, session.space.targets
    if features.ceiling:
        features.check_room(table.keys(calls.rows[calls.learns]))
    if calls.labels is None:
        return len(targets.labels)
    taught = calls.y[~np.isnan(calls.y) & calls.learns & (calls.w > 0)].astype(np.int64)
    labels = (calls.labels[code] for code in np.flatnonzero(np.bincount(taught)).tolist())
    return len(targets.labels) + len(targets.newcomers(labels))


def _encode(session: Session, y: np.ndarray, labels: Sequence[Hashable] | None) -> np.ndarray:
    """Turn positions in `labels` into the model's codes, and into infinity for a new class."""
    targets = session.space.targets
    if labels is None or not isinstance(targets, Classes):
        return y.astype(float)
    codes = [targets.codes.get(label, math.inf) for label in labels]
    return np.array([*codes, math.nan])[np.where(np.isnan(y), -1, y).astype(np.int64)]


def _plan(session: Session, table: Table, calls: Calls, declined: np.ndarray) -> drivers.Program:
    space, y = session.space, _encode(session, calls.y, calls.labels)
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
        y=y,
        w=w,
        tickets=tickets,
        tags=tags,
        declined=declined,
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
