"""What the layers of a stack share."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamshift._engine.features import Cells, Features
from streamshift._engine.layout import Sizes
from streamshift._engine.pending import Pending
from streamshift._engine.row import SOURCE, UNTAGGED, Row, fill
from streamshift._engine.targets import Classes, Numbers
from streamshift._engine.values import check_integer, clean_weight, show, without_missing

MAX_FEATURES = 100_000
MAX_PENDING = 5_000
_ROW_SIZES = 16, 64, 256, 1024, 4096, 2**63 - 1


class Workspace:
    """The features, classes and pending events of a stack, and the room that they need.

    Growth replaces `sizes`. Each layer notices that, and rebuilds its state before it runs.
    """

    def __init__(
        self,
        targets: Classes | Numbers,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
    ) -> None:
        self.targets = targets
        self.features = Features(check_integer("max_features", max_features, 1))
        self.pending = Pending(check_integer("max_pending", max_pending, 1))
        self.sizes = Sizes()
        self.row = Row.build(0)
        self.updates = np.zeros(1, np.int64)
        self.predicted = np.zeros(1, np.int64)
        # For a River model at the bottom: the caller's row, and the classes it knew before us.
        self.x: Any = None
        self.strangers: list[Hashable] = []

    def load(self, cells: Cells) -> None:
        """Make the known features of a clean row the row."""
        fill(self.row, self.features.locate(cells)[0])
        self.predicted[0] = 0

    def admit_row(self, cells: Cells, is_new: bool) -> None:
        """Make room for an update with a clean row, give its new keys slots, and load it."""
        known, unknown = self.features.locate(cells)
        chosen = self.features.choose(unknown)
        self.reserve(features=len(self.features.keys) + len(chosen), rows=self.updates[0] + 1)
        self.features.admit(chosen)
        self.features.overflow += is_new * (len(unknown) - len(chosen))
        fill(self.row, self.features.locate(cells)[0] if chosen else known)
        self.predicted[0] = 0
        self.updates[0] += 1

    def admit_classes(self, labels: Iterable[Hashable]) -> None:
        self.targets.admit(self.targets.newcomers(labels))
        if len(self.targets.labels) > self.sizes.outputs:
            self.sizes = self.sizes._replace(outputs=len(self.targets.labels))

    def fix_classes(self, labels: list[Hashable], rule: str) -> None:
        """Admit some classes, and make any other an error that states the rule."""
        assert isinstance(self.targets, Classes)
        if others := [label for label in self.targets.labels if label not in labels]:
            raise ValueError(f"The model has already learnt the label {show(others[0])}. {rule}")
        self.admit_classes(labels)
        self.targets.rule = rule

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

    def reserve(self, features: int = 0, rows: int = 0, tickets: int = 0) -> None:
        """Grow in leaps, so that rebuilding costs little over time."""
        old = self.sizes
        new = old._replace(
            features=_grown(old.features, features, self.features.limit),
            rows=next(size for size in _ROW_SIZES if size >= max(old.rows, rows)),
            tickets=_grown(old.tickets, tickets, self.pending.limit + 1),
        )
        if new.features != old.features:
            self.row = Row.build(new.features)
        if new != old:
            self.sizes = new

    def clear(self) -> None:
        """Forget features and events. Compiled code looks into the tables, so they stay put."""
        self.features.clear()
        self.pending = Pending(self.pending.limit)
        self.predicted[0] = 0

    def snapshot(self) -> dict[str, Any]:
        return {
            "features": list(self.features.keys),
            "capacity": [self.sizes.features, self.sizes.rows],
            "overflow": self.features.overflow,
            "classes": list(self.targets.labels),
            "updates": int(self.updates[0]),
            "pending": [
                (event_id, w, tag) for event_id, (_, w, tag) in self.pending.events.items()
            ],
            "expired": self.pending.expired,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Fill an unused workspace."""
        features, rows = (check_integer("capacity", size) for size in snapshot["capacity"])
        self.features.admit(snapshot["features"])
        if features > 2 * len(self.features.keys):  # growth never gives that much
            raise ValueError("it asks for more room than its features need")
        self.features.overflow = check_integer("overflow", snapshot["overflow"])
        self.admit_classes(snapshot["classes"])
        for event_id, w, tag in snapshot["pending"]:
            tag = min(check_integer("tag", tag, UNTAGGED), SOURCE)
            self.pending.open(event_id, clean_weight(w), tag)
        self.pending.expired = check_integer("expired", snapshot["expired"])
        self.updates[0] = check_integer("updates", snapshot["updates"])
        self.reserve(features, rows, len(self.pending.events) + 1)
        if len(self.features.keys) > self.sizes.features:
            raise ValueError("there are more features than slots")


def _grown(size: int, needed: int, limit: int) -> int:
    return size if needed <= size else min(max(int(needed), 2 * size), limit)
