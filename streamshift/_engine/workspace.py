"""What the layers of a stack share."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamshift._engine.features import Cells, FeatureSlots, Key
from streamshift._engine.gate import Gate
from streamshift._engine.layout import Sizes
from streamshift._engine.pending import PendingEvent, PendingEvents
from streamshift._engine.row import SOURCE, UNKNOWN, Row, fill
from streamshift._engine.targets import Targets
from streamshift._engine.values import (
    check_integer,
    clean_row,
    clean_time,
    clean_weight,
    without_missing,
)

MAX_FEATURES = 100_000
MAX_PENDING = 5_000
ALL_ROWS = 2**63 - 1
_ROW_SIZES = 16, 64, 256, 1024, 4096, ALL_ROWS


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
        # For a River model at the bottom: the caller's row, and the classes it knew before us.
        self.x: Any = None
        self.strangers: list[Hashable] = []
        self._shape: Any = None

    def reserve(self, features: int = 0, rows: int = 0, lines: int = 0) -> None:
        """Make room for all that is here, and for so much more. It grows in leaps."""
        old, keys = self.sizes, len(self.features.keys)
        new = Sizes(
            features=_grown(old.features, max(features, keys), self.features.limit),
            outputs=max(len(self.targets.labels), 1),
            rows=old.rows if rows <= old.rows else next(n for n in _ROW_SIZES if n >= rows),
            lines=_grown(old.lines, max(lines, self.pending.lines), self.pending.limit + 2),
        )
        if (shape := (new, self.vocabulary())) != self._shape:
            self.gate.close()
            self.gate.generation += 1
            row = self.row if new.features == len(self.row.values) else Row.build(new.features)
            self.sizes, self.row, self._shape = new, row, shape

    def vocabulary(self) -> tuple[int, int]:
        """Give what changes whenever the features or the classes do."""
        return self.features.changes, len(self.targets.labels)

    def adopt(self, other: Workspace) -> None:
        """Admit the features and classes of another workspace, in their order there."""
        new = [key for key in other.features.keys if self.features.find(*key) < 0]
        self.features.admit(new[: self.features.limit - len(self.features.keys)])
        self.targets.admit(self.targets.newcomers(other.targets.labels))
        self.reserve()

    def load(self, cells: Cells) -> None:
        """Make the known features of a clean row the row."""
        fill(self.row, self.features.locate(cells)[0])

    def admit_row(self, cells: Cells, known: dict[int, float], unknown: list[Key]) -> int:
        """Give a row's new keys slots, and load it. Count the keys that found no room."""
        if chosen := self.features.choose(unknown):
            self.features.admit(chosen)
            self.reserve()
        fill(self.row, self.features.locate(cells)[0] if chosen else known)
        return len(unknown) - len(chosen)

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
        keys = self.features.keys
        return {
            "names": [name for name, _ in keys],
            "categories": [category for _, category in keys],
            "capacity": [self.sizes.features, self.sizes.rows],
            "overflow": self.features.overflow,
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
        keys = list(zip(snapshot["names"], snapshot["categories"], strict=True))
        if not len(keys) <= features <= min(2 * len(keys), self.features.limit):
            raise ValueError("its room does not fit its features")
        self.features.clear()
        self.features.admit(keys)
        self.features.overflow = check_integer("overflow", snapshot["overflow"])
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
        self.sizes, self._shape = Sizes(lines=self.sizes.lines), None
        self.reserve(features, rows)


def _clean(x: Any) -> Cells | None:
    return None if x is None else clean_row(x)


def _grown(size: int, needed: int, usual_limit: int) -> int:
    """Double a size, but stop at its usual limit unless more is needed."""
    if needed <= size:
        return size
    return max(int(needed), min(2 * size, usual_limit if needed <= usual_limit else ALL_ROWS))
