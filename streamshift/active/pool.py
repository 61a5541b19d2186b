"""Chooses rows for people who label in batches."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from streamshift._engine import Table, asks, check_integer
from streamshift._parts.seeds import Draws
from streamshift.active.diversity import as_points, eccentricities, group
from streamshift.active.sampler import BudgetSampler
from streamshift.active.utility import PERIODIC

_RANDOM_SHARE = 0.3
_MOST_ROWS = 10_000  # to split into groups, unless the batch is over half as large


def select(
    model: Any,
    pool: Any,
    k: int,
    *,
    exclude: Iterable[int] = (),
    strategy: str | None = None,
    seed: int = 0,
) -> list[int]:
    """Give the positions of the k rows whose labels are worth most, best first.

    Three in ten are drawn at random. For the rest, the pool is split into groups of rows that are
    alike, and each gives the row of which the model is least sure. Copies of a row are taken only
    if no other is left. The model is left as it is.

    Parameters
    ----------
    model
        Any River classifier or regressor.
    pool
        A frame, a matrix, or a list of dicts.
    k
        How many rows to choose. A smaller pool is given whole.
    exclude
        The positions of rows that are already out for labeling. By default, rows that are like
        them are passed over too.
    strategy
        One of `BudgetSampler`'s. Each row is then judged alone, and nothing else counts.
    seed
        Seeds the draws, and breaks ties.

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
    taken = np.unique([_check_position(each, len(rows)) for each in exclude]).astype(np.int64)
    free = np.setdiff1d(np.arange(len(rows)), taken)
    if judge._measure == PERIODIC:
        steps = np.linspace(0, len(free), min(k, len(free)), endpoint=False)
        return free[steps.astype(int)].tolist()
    free = np.random.default_rng(seed).permutation(free)
    if strategy is None:
        free = free[: max(_MOST_ROWS, 2 * k)]
    utilities = np.array([judge._utility(rows[position]) for position in free.tolist()])
    ranking = np.argsort(-utilities, kind="stable")
    if strategy is None and 0 < k < len(free):
        points = as_points([rows[position] for position in [*free.tolist(), *taken.tolist()]])
        batch = _diverse_batch(points[: len(free)], points[len(free) :], utilities, k, seed)
        ranking = ranking[np.isin(ranking, batch)]
    return free[ranking[:k]].tolist()


def _check_position(position: Any, rows: int) -> int:
    if isinstance(position, bool | np.bool_):
        raise TypeError("exclude takes positions, not a mask. Pass np.flatnonzero(mask).")
    return check_integer("each position in exclude", position, 0, rows - 1)


def _diverse_batch(
    points: np.ndarray, taken: np.ndarray, utilities: np.ndarray, k: int, seed: int
) -> np.ndarray:
    """Choose among points that are in random order."""
    firsts = np.sort(np.unique(np.r_[taken, points], axis=0, return_index=True)[1]) - len(taken)
    distinct = firsts[firsts >= 0]
    drawn, others = np.split(distinct, [int(_RANDOM_SHARE * k)])
    groups = np.full(len(points), -1)
    groups[others] = group(points[others], k - len(drawn), taken, Draws.POOL.generator(seed))
    ranking = np.lexsort([eccentricities(points, groups), -utilities])
    numbers, best = np.unique(groups[ranking], return_index=True)
    batch = np.r_[drawn, ranking[best[numbers >= 0]]]
    return np.r_[batch, ranking[~np.isin(ranking, batch)]][:k]
