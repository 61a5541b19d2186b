"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from typing import Any

from streamshift._engine import Snapshot, added, renamed

_NAMES = {
    "head.trust": "models.model_weights",
    "head.tail": "models.best_bin",
    "head": "models",
    "advice": "log_odds",
}


def _stay_linear(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
    """With no model, it had none."""
    arguments["linear"] = arguments.get("model") is None


POSITIVE_UNLABELED = renamed(_NAMES), _stay_linear
SINGLE_POSITIVE = (added("low_rank"),)
