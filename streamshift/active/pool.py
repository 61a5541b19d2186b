"""Chooses rows for people who label in batches."""

from __future__ import annotations

from typing import Any

import numpy as np

from streamshift._engine import Table, asks, check_integer
from streamshift.active.sampler import BudgetSampler
from streamshift.active.utility import PERIODIC


def select(
    model: Any, pool: Any, k: int, *, strategy: str | None = None, seed: int = 0
) -> list[int]:
    """Give the positions of the k rows whose labels are worth most, best first.

    The model is left as it is. Rows are judged one by one, so near copies rank side by side.

    Parameters
    ----------
    model
        Any River classifier or regressor.
    pool
        A frame, a matrix, or a list of dicts.
    k
        How many rows to choose. A smaller pool is given whole.
    strategy
        As for `BudgetSampler`, but the default spends nothing at random.
    seed
        Breaks ties, such as those of an untrained model.

    Examples
    --------
    >>> from streamshift import active, tracking
    >>> model = tracking.LinearClassifier()
    >>> for kg in [1, 9, 2, 8] * 50:
    ...     model.learn_one({"kg": kg}, kg > 5)
    >>> active.select(model, [{"kg": 0}, {"kg": 5}, {"kg": 10}], k=1)
    [1]

    """
    k = check_integer("k", k)
    if asks(model) and isinstance(model, BudgetSampler):
        model = model.model
    rows = pool if isinstance(pool, list | tuple) else Table.of(pool)
    judge = BudgetSampler(model, seed=seed, strategy=strategy)
    if judge._measure == PERIODIC:
        return np.linspace(0, len(rows), min(k, len(rows)), endpoint=False).astype(int).tolist()
    utilities = np.array([judge._utility(rows[position]) for position in range(len(rows))])
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    return shuffled[np.argsort(-utilities[shuffled], kind="stable")][:k].tolist()
