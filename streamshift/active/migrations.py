"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from typing import Any

from streamshift._engine import Snapshot, added, renamed


def _count_scored_labels(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
    """Version 2 took every label for one that had found its request."""
    snapshot["arrays"] = snapshot["arrays"] | {"errors.scored": snapshot["arrays"]["labels"]}


BUDGET_SAMPLER = (
    renamed({"purse": "manager", "ledger.claimed": "errors.joined", "ledger": "errors"}),
    _count_scored_labels,
    added("manager.credit"),
)
FEATURE_BUYER = (renamed({"guide": "bayes"}),)
