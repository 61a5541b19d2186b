"""Decides which features have changed their units, and how to change them back."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._parts.tables import FEWEST_VALUES, Spread
from streamshift.adapt._review.ridge import product

_OUTSIDE = 0.1  # the share of a feature's values beyond the source's range that makes it suspect
_NEARLY_ALL, _MANY_OUTSIDE, _WIDER = 0.9, 1 / 3, 1.5
_ROWS_FOR_A_RANGE = 100
_OFF, _CLOSE = 1.5, 0.1  # times the distance that is usual there, and in deviations
_LEAST_EXCESS = 1.1  # times the source's own distance
_RESTORED = 0.85  # of the excess distance
_FEW_INSIDE, _FAR, _ROWS_TO_BE_FAR = 0.1, 3.0, 100


class Units(NamedTuple):
    """A target value times its gain, plus its offset, is in the source's units."""

    gains: np.ndarray
    offsets: np.ndarray

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return np.clip(rows * self.gains + self.offsets, -1e100, 1e100)


def nearest(points: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each point's distance from the nearest of some others, itself apart, and which it is."""
    squares = (others**2).sum(axis=1) - 2 * product(points, others.T)
    if points is others:
        np.fill_diagonal(squares, np.inf)
    distances = np.sqrt(np.maximum(squares.min(axis=1) + (points**2).sum(axis=1), 0))
    return distances, squares.argmin(axis=1)


def find_units(source: np.ndarray, target: np.ndarray, is_flag: np.ndarray) -> Units:
    """Rescale as few features as it takes to bring the target's rows back among the source's.

    A new mix of classes, or of kinds of rows, moves the means too. But then target rows already
    have near neighbors in the source, and rescaling takes them away from those. Nor is it
    enough that rescaling brings the rows back, as it does for any bell curve that has moved. There
    must be a sign that no choice of rows could have given the target.
    """
    old, new = Spread.of(source), Spread.of(target)
    is_known = ~is_flag & (np.minimum(old.counts, new.counts) >= FEWEST_VALUES)
    outside = old.outside(target) * is_known
    # One that is stuck at a value that the source never had, as a year may be, says nothing.
    is_stuck = (new.inverse == 0) & (outside > 0.5)
    is_binary = np.isin(np.nan_to_num(np.r_[source, target]), (0, 1)).all(axis=0)
    varies = is_known & ~is_binary & (old.inverse > 0) & (new.inverse > 0)
    gap = np.maximum(new.low - old.high, old.low - new.high)
    is_apart = is_stuck | (varies & (gap > (old.high - old.low) / 2))

    def rescaling(columns: np.ndarray) -> Units:
        gains = np.where(columns, np.minimum(old.deviation * new.inverse, 1e100), 1.0)
        return Units(gains, np.where(columns, old.mean - gains * new.mean, 0.0))

    def distances(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return nearest(old.points(rescaling(columns).apply(target)), points)

    points = old.points(source)
    (own, _), (now, neighbors) = nearest(points, points), distances(is_apart)
    if not own.any() or now.mean() < _LEAST_EXCESS * own.mean():
        return rescaling(is_apart)
    # Within the source's range, chosen rows lie as near to source rows as those do to each other.
    is_inside = ~((target < old.low) | (target > old.high))[:, varies & ~is_apart].any(axis=1)
    gaps, usual = now[is_inside], own[neighbors[is_inside]]
    is_off = len(gaps) >= 3 * FEWEST_VALUES and gaps.mean() > _OFF * usual.mean() + _CLOSE
    is_wider = (outside > _MANY_OUTSIDE) & (new.deviation > _WIDER * old.deviation)
    is_beyond = varies & (old.counts >= _ROWS_FOR_A_RANGE) & ((outside > _NEARLY_ALL) | is_wider)
    if is_off or is_beyond.any():
        for columns in is_beyond, varies & (outside > _OUTSIDE), varies:
            left = distances(is_apart | columns)[0].mean() - own.mean()
            if left < (1 - _RESTORED) * (now.mean() - own.mean()):
                return rescaling(is_apart | columns)
    # With hardly a row near the source, the model has nothing to lose.
    is_lost = np.mean(now <= np.quantile(own, 0.9)) < _FEW_INSIDE and now.mean() > _FAR * own.mean()
    is_lost &= is_off or is_beyond.any()
    return rescaling(is_apart | (varies & is_lost & (len(target) >= _ROWS_TO_BE_FAR)))
