"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from typing import Any

from streamshift._engine import Snapshot, added, renamed

_WINDOWS = "outcomes", "labeled_confidences", "confidences"


def _with_changes(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
    added("history")(snapshot, arguments)
    snapshot["changes"] = []


ACCURACY_ESTIMATOR = (
    renamed({f"{name}.added": f"{name}.ring.added" for name in _WINDOWS}),
    added("labeled_rows", "rows"),
)
SHIFT_DETECTOR = (
    renamed({"gauge": "reference", "bettor": "martingale", "witness": "features"}),
    _with_changes,
)
