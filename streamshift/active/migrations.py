"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from streamshift._engine import renamed

BUDGET_SAMPLER = (
    renamed({"purse": "manager", "ledger.claimed": "errors.joined", "ledger": "errors"}),
)
FEATURE_BUYER = (renamed({"guide": "bayes"}),)
