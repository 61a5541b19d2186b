"""What the layers of a stack share."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from streamshift._engine.cells import clean_row
from streamshift._engine.features import FREE, FULL_UNTIL, OVERFLOW, Cells, FeatureSlots, Key
from streamshift._engine.gate import Gate
from streamshift._engine.layout import Sizes
from streamshift._engine.pending import PendingEvent, PendingEvents
from streamshift._engine.row import SOURCE, UNKNOWN, Row, fill
from streamshift._engine.targets import Targets
from streamshift._engine.values import check_integer, clean_time, clean_weight, without_missing
from streamshift._engine.weights import WeightScale

MAX_FEATURES = 100_000
MAX_PENDING = 5_000
ALL_ROWS = 2**63 - 1
_ROW_SIZES = 16, 64, 256, 1024, 4096, 16_384, 65_536, ALL_ROWS
_FIRST_LINES = 32  # of notes, once any event waits
_MOST_NAMES = 1024  # no learner has a use for more
_PATIENCE = 64  # the rows between two searches for idle keys


class Workspace:
    """The features, classes and pending events of a stack, and the room that they need.

    It holds what the events have brought. What a layer refuses is in that layer's `Traits`.
    """

    def __init__(
        self,
        targets: Targets,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
        *,
        gate: Gate | None = None,
    ) -> None:
        self.targets = targets
        self.features = FeatureSlots(check_integer("max_features", max_features, 1))
        self.pending = PendingEvents(check_integer("max_pending", max_pending, 1))
        self.gate = gate or Gate()
        self.sizes = Sizes()
        self.row = Row.build(0)
        self.updates = np.zeros(1, np.int64)
        self.scale = WeightScale.build()
        # For a River model at the bottom: the caller's row, and the classes it knew before us.
        self.x: Any = None
        self.strangers: list[Hashable] = []
        self._shape: Any = None

    def reserve(self, features: int = 0, rows: int = 0, lines: int = 0) -> None:
        """Make room for all that is here, and for so much more. It grows in leaps."""
        new = old = self.sizes
        slots, outputs = self.features, max(len(self.targets.labels), 1)
        features, lines = max(features, len(slots.keys)), max(lines, self.pending.lines)
        columns = len(slots.columns)
        names = min(len(slots.numbers) + columns, _MOST_NAMES)
        needs = features, outputs, rows, lines, names, columns, len(slots.texts)
        if self._shape is None or any(map(operator.gt, needs, old)):
            new = Sizes(
                features=_grown(old.features, features, slots.limit),
                outputs=outputs,
                rows=old.rows if rows <= old.rows else next(n for n in _ROW_SIZES if n >= rows),
                lines=_grown(old.lines, lines, self.pending.limit + 2, _FIRST_LINES),
                names=_doubled(old.names, names),
                columns=_doubled(old.columns, columns),
                texts=len(slots.texts),
            )
        if (shape := (new, self.vocabulary())) != self._shape:
            self.gate.close()
            self.gate.generation += 1
            self.features.resize(new.features)
            row = self.row
            if (new.features, new.texts) != (len(row.values), len(row.texts)):
                row = Row.build(new.features, new.texts)
            self.sizes, self.row, self._shape = new, row, shape

    def vocabulary(self) -> tuple[int, int]:
        """Give what changes whenever the features or the classes do."""
        return self.features.changes, len(self.targets.labels)

    def adopt(self, other: Workspace) -> None:
        """Admit the features and classes of another workspace, in their order there."""
        new = [key for key in other.features.keys if self.features.find(*key) < 0]
        self._admit(new[: self.features.limit - len(self.features.keys)])
        self.features.add_texts(
            [name for name in other.features.texts if name not in self.features.texts]
        )
        self.features.declare(other.features.declared)
        self.targets.admit(self.targets.newcomers(other.targets.labels))
        self.reserve()

    def expect(self, numbers: Sequence[Hashable], classes: Sequence[Hashable]) -> None:
        """Admit some numeric features and classes ahead of any row that brings them."""
        with self.gate.lock:
            new: list[Key] = [(name, None) for name in numbers if name not in self.features.numbers]
            self._admit(new[: self.features.limit - len(self.features.keys)])
            self.targets.admit(self.targets.newcomers(classes))
            self.reserve()

    def load(self, cells: Cells) -> None:
        """Make the known features of a clean row the row."""
        fill(self.row, self.features.locate(cells)[0], self.features.texts_of(cells))

    def admit_row(self, cells: Cells, is_new: bool, frees: bool, reads_text: bool) -> None:
        """Give a row's new keys slots, and load it. A late label's row is not new."""
        features, now = self.features, int(self.updates[0])
        known, unknown = features.locate(cells)
        last_used = features.slots.last_used
        for slot in known:
            if is_new or last_used[slot] == FREE:
                last_used[slot] = now
        if unknown:
            before = len(features.keys)
            # In this order, that of the row's keys makes no difference.
            unknown.sort(key=lambda key: (str(key[0]), isinstance(key[0], str)))
            self._admit(taken := unknown[: features.limit - before])
            if lost := unknown[len(taken) :]:
                features.slots.counts[OVERFLOW] += len({name for name, _ in lost}) * is_new
                taken += self._replace(lost, frees)
            if reads_text:
                features.notice_text(taken)
            self.reserve()
            known |= features.locate({name: cells[name] for name, _ in taken})[0]
        fill(self.row, known, features.texts_of(cells))

    def _admit(self, keys: Sequence[Key]) -> None:
        if (needed := len(self.features.keys) + len(keys)) > self.sizes.features:
            self.reserve(needed)
        self.features.admit(keys, int(self.updates[0]))

    def _replace(self, keys: Sequence[Key], frees: bool) -> list[Key]:
        """Give some keys the slots of those that were used least recently, and list them."""
        features, now, taken = self.features, int(self.updates[0]), []
        if now <= features.slots.counts[FULL_UNTIL]:
            return []
        for key in keys:
            if not (features.has_room() or (frees and features.free_idle(now))):
                features.slots.counts[FULL_UNTIL] = now + _PATIENCE
                break
            features.admit([key], now)
            taken.append(key)
        return taken

    def spell(self, row: Row) -> dict[Any, Any]:
        """Give the caller's own row, or spell out one that a wrapper stored or changed."""
        if row is self.row:
            return without_missing(self.x)
        x = {}
        for run in row.runs():
            for slot in row.slots(run):
                name, category = self.features.keys[slot]
                x[name] = float(row.values[slot]) if category is None else category
        return x

    def snapshot(self) -> dict[str, Any]:
        return self.features.snapshot() | {
            "capacity": [self.sizes.features, self.sizes.rows],
            "names_room": self.sizes.names,
            "weights": self.scale.figures,
            "classes": list(self.targets.labels),
            "updates": int(self.updates[0]),
            "pending": [
                [event_id, _clean(each.row()), each.w, each.domain, each.time, each.memo]
                for event_id, each in self.pending.events.items()
            ],
            "expired": self.pending.expired,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Take the place of all that is here. The nth pending event gets line n of the notes."""
        features, rows = (check_integer("capacity", size) for size in snapshot["capacity"])
        keys, names = len(snapshot["names"]), check_integer("names_room", snapshot["names_room"])
        most = min(2 * keys + 65_536, self.features.limit)
        if not keys <= features <= most or names > _MOST_NAMES:
            raise ValueError("its room does not fit its features")
        self.features.resize(features)
        self.features.restore(snapshot)
        self.scale.figures[:] = snapshot["weights"]
        self.targets.clear()
        self.targets.admit(self.targets.newcomers(snapshot["classes"]))
        self.pending.clear()
        self.pending.expires = False
        for event_id, x, w, domain, time, memo in snapshot["pending"]:
            domain = check_integer("domain", domain, UNKNOWN, SOURCE)
            fields = _clean(x), clean_weight(w), domain, clean_time(time), memo
            self.pending.add(event_id, PendingEvent(self.pending.free_line(), *fields))
        self.pending.expires = True
        self.pending.expired = check_integer("expired", snapshot["expired"])
        self.updates[0] = check_integer("updates", snapshot["updates"])
        self.sizes, self._shape = Sizes(lines=self.sizes.lines, names=names), None
        self.reserve(features, rows)


def _clean(x: Any) -> Cells | None:
    return None if x is None else clean_row(x)


def _doubled(size: int, needed: int) -> int:
    """Give a power of two."""
    return max(size, 1 << (needed - 1).bit_length() if needed else 0)


def _grown(size: int, needed: int, usual_limit: int, least: int = 0) -> int:
    """Double a size, but stop at its usual limit unless more is needed."""
    if needed <= size:
        return size
    limit = usual_limit if needed <= usual_limit else ALL_ROWS
    return max(int(needed), min(max(2 * size, least), limit))
