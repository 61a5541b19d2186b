"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from streamshift._engine import renamed

_NAMES = {
    "head.trust": "models.model_weights",
    "head.tail": "models.best_bin",
    "head": "models",
    "advice": "log_odds",
}

POSITIVE_UNLABELED = (renamed(_NAMES),)
