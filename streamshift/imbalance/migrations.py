"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from streamshift._engine import added, renamed

_NAMES = {
    "calibrator.trust": "calibrator.model_weights",
    "calibrator.advice": "calibrator.adjusted",
    "debts.owed": "schedule.deficits",
    "debts.stored.added": "schedule.stored.ring.added",
    "debts": "schedule",
}

BALANCED = renamed(_NAMES), added("shares.total", "shares.stretch")
