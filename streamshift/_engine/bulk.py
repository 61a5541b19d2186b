"""Makes many calls on the rows of a table, with the very results of making them one by one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from streamshift._engine import drivers
from streamshift._engine.drivers import DONE, IN_PYTHON
from streamshift._engine.features import FREE, Key, as_bytes
from streamshift._engine.links import LEARN, LEARN_UNLABELED, LEARNING, NEW_ROW, OBSERVE, PREDICT
from streamshift._engine.pending import PendingEvent
from streamshift._engine.row import MAX_TEXT, UNKNOWN
from streamshift._engine.session import Session
from streamshift._engine.table import SparseTable, Table
from streamshift._engine.table_driver import NO_SLOT, Program, Strings, run_program
from streamshift._engine.values import UNSET

_STRIDE = 20_000  # calls between two chances for Ctrl-C
_LONG_ROW = 8  # times the mean number of entries in a sparse row


class Calls(NamedTuple):
    """For each call: predict a row, then `learn_one` it, or only one of the two."""

    rows: np.ndarray
    predicts: np.ndarray
    learns: np.ndarray
    y: np.ndarray  # a number, or a position in `labels`; NaN for no label
    w: np.ndarray  # NaN where none was given
    labels: Sequence[Hashable] | None = None
    event_ids: np.ndarray | None = None
    domains: np.ndarray | None = None
    times: np.ndarray | None = None
    done: np.ndarray | None = None
    episodes: np.ndarray | None = None  # their names, which only a learner of returns heeds
    details: np.ndarray | None = None  # takes those of each prediction
    are_reports: bool = False  # a label with an id is known to be no new row

    @classmethod
    def predicting(cls, rows: np.ndarray) -> Calls:
        every, nothing = np.ones(len(rows), bool), np.full(len(rows), np.nan)
        return cls(rows, every, ~every, nothing, nothing)

    @classmethod
    def learning(cls, rows: np.ndarray) -> Calls:
        """Give calls that learn some rows with no label."""
        calls = cls.predicting(rows)
        return calls._replace(predicts=calls.learns, learns=calls.predicts)

    def take(self, part: Any) -> Calls:
        fields: list[Any] = [each[part] if isinstance(each, np.ndarray) else each for each in self]
        return Calls(*fields)

    def label(self, call: int) -> Any:
        y = float(self.y[call])
        return None if math.isnan(y) else y if self.labels is None else self.labels[int(y)]


class Scheduler(Protocol):
    """Takes all the events of a stack in Python, and passes each on when its time has come."""

    def learn(
        self, session: Session, x: Any, y: Any, w: Any, event_id: Hashable, domain: int, time: Any
    ) -> None:
        """Take one event."""

    def check_time(self, time: Any) -> None:
        """Refuse a kind of time that does not fit, before it becomes a number."""

    def check_batch(self, session: Session, calls: Calls) -> None:
        """Refuse now what `learn` would refuse halfway."""


def run(
    session: Session,
    table: Table,
    calls: Calls,
    declined: np.ndarray | None = None,
    scheduler: Scheduler | None = None,
) -> np.ndarray:
    """Make the calls, and give the outputs of each, which are zero where it did not predict.

    `declined` marks the rows whose labels a sampler did not ask for. Its predictions add to that.
    """
    with session.turn():
        declined = np.zeros(len(table), bool) if declined is None else declined
        kind = _SparseBatch if isinstance(table, SparseTable) else _Batch
        batch = kind(session, table, calls, declined)
        if not (scheduler and calls.learns.any()):
            return batch.run_with_events()
    with session.space.gate.lock:  # with the gate open, for the drivers of single rows
        scheduler.check_batch(session, calls)
        return batch.run_through(scheduler)


class _Batch:
    def __init__(self, session: Session, table: Table, calls: Calls, declined: np.ndarray) -> None:
        self.session, self.table, self.calls = session, table, calls
        self.logged = [0]  # the length of the pending events' log before each call
        self._kept_rows: dict[int, Any] = {}  # by call, for the late labels that bring none
        self._string_names = list(dict.fromkeys(name for name, _ in table.categories))
        self._kinds: Any = None  # of those features, when their strings were last looked up
        self._freed = session.space.features.freed
        self._next_new_key = -1  # a call that is known to need Python
        self._may_move_numbers = True  # a new key may change the slots of the numeric columns
        count, classes = len(calls.rows), self._check_room()
        self._answers = np.zeros((count if calls.predicts.any() else 0, max(classes, 1)))
        self.program = Program(
            numbers=table.numbers,
            number_slots=np.empty(len(table.names), np.int64),
            codes=table.codes,
            strings=Strings(
                slots=np.full((len(table.categories), 2), -1),
                numbers=np.zeros(len(table.categories)),
                texts=np.full((0, 3), -1),
                content=np.zeros(0, np.uint8),
            ),
            is_ambiguous=np.zeros(1, bool),
            rows=np.array(calls.rows, np.int64),
            steps=np.where(np.isnan(calls.y), LEARN_UNLABELED, NEW_ROW),
            y=self._encode(calls.y),
            w=np.where(np.isnan(calls.w), 1.0, calls.w),
            lines=np.zeros(count, np.int64),
            domains=np.full(count, UNKNOWN if calls.domains is None else calls.domains, np.int64),
            times=np.full(count, np.nan if calls.times is None else calls.times, float),
            declined=declined,
            details=np.zeros((count, 0)) if calls.details is None else calls.details,
            made=np.zeros(1, np.int64),
        )

    def run_with_events(self) -> np.ndarray:
        pending, event_ids = self.session.space.pending, self.calls.event_ids
        log: list[Any] = []
        try:
            if event_ids is not None:
                with pending.logging() as log:
                    self.join_events(event_ids.tolist(), log)
            return self.run()
        except BaseException:  # the events of the calls that were not made are as they were
            if log:
                pending.undo(log[self.logged[self.program.made[0]] :])
            raise
        finally:
            self.let_go_of_table()

    def join_events(self, event_ids: list[Hashable], log: list[Any]) -> None:
        """Announce and join the events ahead of the compiled loop, which needs their lines."""
        pending, program, calls = self.session.space.pending, self.program, self.calls
        changed = program.steps, program.lines, program.w, program.domains
        steps, lines, w, domains = (each.tolist() for each in changed)
        rows, times, learns = (each.tolist() for each in (calls.rows, program.times, calls.learns))
        has_w, is_empty = (~np.isnan(calls.w)).tolist(), self.table.empty_rows(calls.rows).tolist()
        table, logged = self.table, self.logged
        for call, event_id in enumerate(event_ids):
            if event_id is None or not learns[call]:
                pass
            elif steps[call] == LEARN_UNLABELED:
                steps[call], lines[call] = OBSERVE, (line := pending.free_line())
                x = table, rows[call]
                pending.add(event_id, PendingEvent(line, x, w[call], domains[call], times[call]))
            else:
                if is_empty[call]:
                    self._kept_rows[call] = pending.recall(event_id)
                if waiting := pending.remove(event_id):
                    joined = waiting.join(w[call] if has_w[call] else None, domains[call])
                    steps[call], lines[call], w[call], domains[call] = joined
            logged.append(len(log))
        for array, values in zip(changed, (steps, lines, w, domains), strict=True):
            array[:] = values

    def run(self) -> np.ndarray:
        session, program, calls = self.session, self.program, self.calls
        program.steps[:] = program.steps * (calls.learns & (program.w > 0)) + calls.predicts
        if self._kept_rows:
            program.steps[list(self._kept_rows)] |= IN_PYTHON
        if calls.done is not None:
            program.steps[calls.done] |= DONE
        session.make_room(int(np.count_nonzero(program.steps & LEARNING)))
        if calls.learns.any():
            self._declare()
        self._load_table()
        count, targets, made = len(program.rows), session.space.targets, program.made.item
        while True:
            context, stop = session.prepare(), min(made() + _STRIDE, count)
            needs_python = True
            if context and made() != self._next_new_key:
                needs_python = run_program(
                    context.address, self.program, stop, targets.is_ready(), self._answers
                )
            if made() < count and needs_python:
                self._call_in_python(made())
            session.attend()
            if made() == count:
                return self._answers

    def run_through(self, scheduler: Scheduler) -> np.ndarray:
        """Make the calls one by one, since any of them may bring the labels of other rows."""
        session, program, calls = self.session, self.program, self.calls
        self._declare()
        ids = [None] * len(calls.rows) if calls.event_ids is None else calls.event_ids.tolist()
        columns = calls.rows, calls.predicts, calls.learns, calls.w, program.domains, program.times
        each_call = zip(ids, *(each.tolist() for each in columns), strict=True)
        for call, (event_id, index, predicts, learns, w, domain, time) in enumerate(each_call):
            y = calls.label(call)
            is_report = calls.are_reports and y is not None and event_id is not None
            x = None if is_report else self.table[index]
            if predicts:
                session.predict(x, domain, time)
                self._keep_answer(call)
            if program.declined[index]:
                y, event_id, learns = None, None, learns and predicts
            if learns:
                scheduler.learn(session, x, y, w if w == w else UNSET, event_id, domain, time)
        return self._answers

    def let_go_of_table(self) -> None:
        """Give the events that still wait a copy of their rows. The table is the caller's."""

        def is_ours(event: PendingEvent) -> bool:
            return type(event.x) is tuple and event.x[0] is self.table

        newest_first = reversed(self.session.space.pending.events.values())
        if waiting := list(itertools.takewhile(is_ours, newest_first)):
            kept = self.table.take([event.x[1] for event in waiting])
            for position, event in enumerate(waiting):
                event.x = kept, position

    def _call_in_python(self, call: int) -> None:
        """Take a row that needs room, has a new key or class, or is an interpreted stack's."""
        session, program, space = self.session, self.program, self.session.space
        index, steps = program.rows.item(call), program.steps.item(call)
        x = self._kept_rows[call] if call in self._kept_rows else self.table[index]
        event = program.domains.item(call), program.times.item(call)
        changes, classes = space.vocabulary()
        if steps & PREDICT:
            session.predict_row(x, *event)
            self._keep_answer(call)
        if steps := drivers.remaining(steps, program.declined.item(index)):
            label = self.calls.label(call) if steps & LEARN else None
            line = program.lines.item(call) if steps & NEW_ROW else 0
            session.learn_row(x, label, program.w.item(call), steps, line, *event)
        program.made[0] = call + 1
        self._follow_row(index, x, space.features.changes != changes)
        if len(space.targets.labels) != classes:
            program.y[call:] = self._encode(self.calls.y[call:])

    def _keep_answer(self, call: int) -> None:
        session, program, built = self.session, self.program, self.session.built()
        program.declined[program.rows[call]] = session.space.row.is_declined()
        if (more := len(built.out) - self._answers.shape[1]) > 0:
            self._answers = np.pad(self._answers, [(0, 0), (0, more)])
        if session.space.targets.is_ready():
            self._answers[call, : len(built.out)] = built.out
        if program.details.size:
            program.details[call] = session.owner._details(built.state)

    def _declare(self) -> None:
        features = self.session.space.features
        if self.table.declared:
            features.declare_codes(self.table.declared, self.table.categories)
        features.matrix_width |= self.table.width

    def _load_table(self) -> None:
        self._find_slots([])

    def _follow_row(self, index: int, x: Any, has_new_keys: bool) -> None:
        """Bring the slots up to date after Python has taken a row."""
        if has_new_keys:
            self._find_slots(self._lacking_slots(index))
            call, rows = self.program.made.item(), self.program.rows
            if call < len(rows) and self._lacking_slots(rows.item(call)):
                self._next_new_key = call  # as in a column of ids

    def _lacking_slots(self, index: int) -> list[int]:
        codes, slots = self.program.codes[index].tolist(), self.program.strings.slots
        return [code for code in codes if code >= 0 and -1 in slots[code].tolist()]

    def _check_room(self) -> int:
        """Refuse what a layer does not take while nothing has changed, and count the classes."""
        session, calls, targets = self.session, self.calls, self.session.space.targets
        self.table.check_width(session.space.features)
        for name in session.probabilities:
            for value in self.table.extremes(name):
                session.clean_row({name: value})
        taught = calls.y[~np.isnan(calls.y) & calls.learns & (calls.w != 0)]
        if calls.labels is None:
            labels: list[Any] = []
            targets.clean_column(taught)
        else:
            codes = np.flatnonzero(np.bincount(taught.astype(np.int64))).tolist()
            labels = [calls.labels[code] for code in codes]
        keys = self.table.keys(calls.rows[calls.learns]) if session.narrowest else []
        keys = list({each for key in keys for each in self._read(*key)})
        return len(targets.labels) + len(session.check_room(keys, labels))

    def _encode(self, y: np.ndarray) -> np.ndarray:
        """Turn positions in `labels` into the model's codes, and into infinity for a new class."""
        if self.calls.labels is None:
            return y.astype(float)
        known = self.session.space.targets.codes
        codes = [known.get(label, math.inf) for label in self.calls.labels]
        return np.array([*codes, math.nan])[np.where(np.isnan(y), -1, y).astype(np.int64)]

    def _read(self, name: Hashable, text: str | None) -> list[Key]:
        if text is None or name in self.table.declared:
            return [(name, text)]
        return [(name, category) for category in self.session.space.features.read(name, text)]

    def _find_slots(self, codes: list[int]) -> None:
        """Look up the table's numeric columns, and some of its strings or, if need be, all."""
        features, table = self.session.space.features, self.table
        if (kinds := list(map(features.kind, self._string_names))) != self._kinds:
            in_use = np.bincount(table.codes[self.program.rows].ravel() + 1)[1:]
            self._kinds, codes = kinds, np.flatnonzero(in_use).tolist()
            self._copy_texts()
        if self._may_move_numbers or self._freed != features.freed:
            slots = list(map(features.numbers.get, table.names))
            if None in slots or features.coded or features.freed:
                slots = list(map(self._number_slot, table.names))
            self.program.number_slots[:] = slots
            is_mixed = not set(table.names).isdisjoint(self._string_names)
            self._may_move_numbers = -1 in slots or is_mixed or bool(self._kept_rows)
            self._freed = features.freed
        strings = self.program.strings
        for code in codes:
            name, text = table.categories[code]
            cells = features.read(name, text)
            strings.numbers[code] = cells.get(None, 0.0)
            strings.slots[code, 0] = self._slot(name, text) if text in cells else NO_SLOT
            strings.slots[code, 1] = self._slot(name, None) if None in cells else NO_SLOT

    def _number_slot(self, name: Hashable) -> int:
        if self.session.space.features.is_plain_number(name):
            return self._slot(name, None)
        self.program.is_ambiguous[0] = True
        return -1

    def _slot(self, name: Hashable, category: str | None) -> int:
        """Leave a free slot to Python, since it may go to another key."""
        features = self.session.space.features
        slot = features.find(name, category)
        if features.freed and slot >= 0 and features.slots.last_used[slot] == FREE:
            self.program.is_ambiguous[0], slot = True, -1
        return slot

    def _copy_texts(self) -> None:
        if not (indices := self.session.space.features.texts):
            return
        strings = self.table.categories
        texts = [as_bytes(text)[:MAX_TEXT] if name in indices else b"" for name, text in strings]
        lengths = np.array(list(map(len, texts)), np.int64)
        features = np.array([indices.get(name, -1) for name, _ in strings], np.int64)
        self.program = self.program._replace(
            strings=self.program.strings._replace(
                texts=np.stack([features, lengths.cumsum() - lengths, lengths], axis=1),
                content=np.frombuffer(bytearray().join(texts), np.uint8),
            )
        )


class _SparseBatch(_Batch):
    """Gives each stored entry to the compiled loop as a string that stands for a number.

    The loop's rows are all of one length, so the few that are far longer are left to Python.
    """

    table: SparseTable

    def _load_table(self) -> None:
        program, matrix = self.program, self.table.matrix
        lengths = np.diff(matrix.indptr)
        is_long = lengths > _LONG_ROW * (matrix.nnz / max(len(lengths), 1) + 1)
        program.steps[is_long[program.rows]] |= IN_PYTHON
        lengths[is_long] = 0
        offsets = np.arange(lengths.max(initial=0), dtype=np.int32)
        codes = matrix.indptr[:-1, None].astype(np.int32) + offsets
        codes[offsets >= lengths[:, None]] = -1

        # The entries of the nth column in use are `_entries[_bounds[n] : _bounds[n + 1]]`.
        used, columns, counts = np.unique(matrix.indices, return_inverse=True, return_counts=True)
        self._entries, self._bounds = np.argsort(columns), np.r_[0, counts.cumsum()]
        self._names = self.table.names_of(used)
        self._columns = {name: column for column, name in enumerate(self._names)}
        self._slots = np.array(list(map(self._number_slot, self._names)), np.int64)
        slots = np.full((matrix.nnz, 2), NO_SLOT)
        slots[:, 1] = self._slots[columns]
        strings = program.strings._replace(slots=slots, numbers=matrix.data)
        self.program = program._replace(codes=codes, strings=strings)
        self._copy_texts()

    def _follow_row(self, index: int, x: Any, has_new_keys: bool) -> None:
        features = self.session.space.features
        if self._freed != features.freed:
            is_lost = (self._slots >= 0) & (features.freed_at[self._slots] > self._freed)
            self._freed = features.freed
            self._look_up(np.flatnonzero(is_lost).tolist())
        self._look_up(self._columns[name] for name in x if name in self._columns)
        self._copy_texts()

    def _look_up(self, columns: Iterable[int]) -> None:
        for column in columns:
            if (slot := self._number_slot(self._names[column])) != self._slots[column]:
                entries = self._entries[self._bounds[column] : self._bounds[column + 1]]
                self._slots[column] = self.program.strings.slots[entries, 1] = slot

    def _copy_texts(self) -> None:
        """No entry is free text, but the loop asks once the model has any."""
        strings = self.program.strings
        if self.session.space.features.texts and not len(strings.texts):
            texts = np.full((len(strings.slots), 3), -1)
            self.program = self.program._replace(strings=strings._replace(texts=texts))
