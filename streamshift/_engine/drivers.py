"""What the compiled ways into a stack share. One takes a dict at a time, and one a table in bulk.

They are compiled once for all stacks, and reach the outermost layer through its link.
"""

from __future__ import annotations

from typing import NamedTuple

import numba
import numpy as np

from streamshift._engine.compiler import jit, native
from streamshift._engine.compiler.handle import unpacker
from streamshift._engine.features import FULL_UNTIL, OVERFLOW, FeatureSlots, Slots
from streamshift._engine.greatest import argmax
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
from streamshift._engine.weights import WeightScale

# Flags that travel with the steps of an event.
DONE, IN_PYTHON = 32, 64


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
    is_scheduled: bool  # its events go to a scheduler first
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
            answer = native.list_item(targets.labels, argmax(out))
        native.retain(answer)
        return answer


def _example() -> Context:
    flag, counter, vector = np.zeros(1, np.int8), np.zeros(1, np.int64), np.zeros(1)
    features = FeatureSlots(0)
    reader, targets = Reader.build(features, 0), TargetView.of(Numbers(), flag)
    head = Link(0, 0, vector), flag, False, False, Row.build(0), vector, reader, targets
    tail = features.slots, False, WeightScale.build(), vector, counter
    return Context(*head, counter[None], 0, 0, counter, counter, *tail)


open_context = unpacker(numba.typeof(_example()))
