"""How each feature differs between two domains."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import stats

from streamshift._engine import show
from streamshift._studies.domains import Pair

_LEAST_DISTANCE, _LEVEL = 0.1, 0.01


class Movement(NamedTuple):
    """How one feature differs. The distance runs from 0 for alike to 1 for disjoint."""

    feature: Hashable
    distance: float  # Kolmogorov-Smirnov for numbers, and total variation for categories
    moved: bool
    source: str
    target: str


def movements(pair: Pair) -> list[Movement]:
    """Compare each feature, the most distant first. Missing counts as a value of its own."""
    found = []
    for name, source in pair.source.items():
        compare = _compare_categories if source.dtype == object else _compare_numbers
        distance, p_value, (before, after) = compare(source, pair.target[name])
        moved = distance >= _LEAST_DISTANCE and p_value < _LEVEL / len(pair.source)
        found.append(Movement(name, float(distance), bool(moved), before, after))
    return sorted(found, key=lambda movement: (not movement.moved, -movement.distance))


def _compare_numbers(source: np.ndarray, target: np.ndarray) -> tuple[float, float, list[str]]:
    columns = (np.where(np.isnan(each), -np.inf, each) for each in (source, target))
    with np.errstate(all="ignore"):  # a lone row has no p-value
        test = stats.ks_2samp(*columns, method="asymp")
    return test.statistic, test.pvalue, [_sum_up(source), _sum_up(target)]


def _compare_categories(source: np.ndarray, target: np.ndarray) -> tuple[float, float, list[str]]:
    """Each column is summed up by the value whose share changed most."""
    first, second = Counter(source.tolist()), Counter(target.tolist())
    values = [*first | second]
    counts = np.array([[first[value], second[value]] for value in values])
    shares = counts / counts.sum(axis=0)
    changes = np.abs(shares[:, 0] - shares[:, 1])
    most = changes.argmax()
    name = "missing" if values[most] is None else show(values[most])
    summaries = [f"{share:.0%} {name}" for share in shares[most]]
    return changes.sum() / 2, stats.chi2_contingency(counts).pvalue, summaries


def _sum_up(column: np.ndarray) -> str:
    present = column[~np.isnan(column)]
    parts = [f"{_round(present.mean(), 4)} ± {_round(present.std(), 2)}"] if len(present) else []
    missing = 1 - len(present) / len(column)
    return ", ".join(parts + [f"{missing:.0%} missing"] * (missing >= 0.005))


def _round(value: float, digits: int) -> str:
    """Keep some significant digits, and write 1,200 and not 1.2e+03."""
    return f"{float(f'{value:.{digits}g}'):,.10g}"
