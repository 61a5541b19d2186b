"""Sets the corrections of an `AutoAdapted` from the rows that it has stored."""

from __future__ import annotations

from typing import Any

import numpy as np

from streamshift._engine import SOURCE, TARGET
from streamshift._parts.sample import Sample
from streamshift._parts.tables import (
    FEWEST_VALUES,
    Spread,
    are_flags,
    common_slots,
    matrix,
)
from streamshift.adapt._review.class_shares import log_factors
from streamshift.adapt._review.overlap import density_ratios
from streamshift.adapt._review.units import find_units

_NO_OVERLAP, _MUCH_OVERLAP = 0.02, 0.9
_MAX_WEIGHT, _FEWEST_EFFECTIVE_ROWS = 10.0, 30
_SURE_BY_WEIGHTS, _SURE_BY_LABELS = 2.0, 1.0  # standard errors of a correction's gain
_FEWEST_RECENT = 100


def review(state: Any) -> bool:
    """Choose the corrections that need no target labels. Tell whether other features are rescaled.

    If so, the model's answers on the target are out of date, and the rest must wait for new ones.
    """
    slots = common_slots(*state.samples)
    source, target = matrix(state.samples.source, slots), matrix(state.samples.target, slots)
    is_flag = are_flags(source, target)
    # A feature or a category that one domain lacks can only name the domain.
    is_shared = ~np.isnan(source).all(axis=0) & ~np.isnan(target).all(axis=0)
    slots, is_flag = slots[is_shared], is_flag[is_shared]
    source, target = (
        np.where(is_flag, rows[:, is_shared] == 1, rows[:, is_shared]) for rows in (source, target)
    )
    units, rescaling = find_units(source, target, is_flag), state.rescaling
    before = rescaling._changed()
    rescaling.gains[:], rescaling.offsets[:] = 1, 0
    rescaling.gains[slots], rescaling.offsets[slots] = units
    rescaling.is_on[0] = rescaling._changed().any()
    state.log_factors[:] = state.weighting.is_on[0] = 0

    old, new = Spread.of(source), Spread.of(target)
    counts = (old.inverse > 0) & (units.gains > 0)
    ratios = _ratios(source[:, counts], target[:, counts])
    state.overlap[0] = np.minimum(ratios, 1).mean()
    if (before != rescaling._changed()).any():
        return True

    is_rescaled, target = rescaling._changed()[slots], units.apply(target)
    if (counts & is_rescaled).any():
        ratios = _ratios(source[:, counts], target[:, counts])
    if not _NO_OVERLAP < np.minimum(ratios, 1).mean() < _MUCH_OVERLAP:
        return False
    truth = _truth(state, state.samples.source)
    answers = np.clip(state.answers, -1e100, 1e100)
    at_source, at_target = answers[SOURCE, : len(source)], answers[TARGET, : len(target)]
    # No mix of the classes puts a feature beyond the range of them all.
    is_within = (old.outside(target)[counts] < 0.5).all()
    has_moved = counts & ~is_rescaled & (new.inverse > 0)
    has_moved &= np.minimum(old.counts, new.counts) >= 2 * FEWEST_VALUES
    if state.classifies and is_within and has_moved.any():
        scores = old.scores(source)[:, has_moved], old.scores(target)[:, has_moved]
        moved = at_target.mean(axis=0) - at_source.mean(axis=0)
        state.log_factors[:] = log_factors(scores[0], truth, scores[1], moved)
    if not state.log_factors.any():
        _fit_weighted(state, slots, truth - at_source, ratios)
    return False


def _ratios(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    if not source.shape[1]:
        return np.ones(len(source))
    pooled = Spread.of(np.r_[source, target])
    return density_ratios(pooled.points(source), pooled.points(target))


def _truth(state: Any, sample: Sample) -> np.ndarray:
    labels = sample.labels[: sample.size(), None]
    return 1.0 * (labels == np.arange(len(state.out))) if state.classifies else labels


def _relative(weights: np.ndarray) -> np.ndarray:
    return np.maximum(weights / max(weights.max(), 1e-300), 1e-12)


def _fit_weighted(state: Any, slots: np.ndarray, errors: np.ndarray, ratios: np.ndarray) -> None:
    """Fit the errors on the source rows that look like the target."""
    sample = state.samples.source
    weights = np.minimum(ratios, _MAX_WEIGHT)
    weights *= _relative(sample.weights[: sample.size()])
    if weights.sum() ** 2 < _FEWEST_EFFECTIVE_ROWS * (weights**2).sum():
        return
    rows = matrix(sample, slots)
    state.weighting._fit(slots, rows, 0 * errors, errors, weights, _SURE_BY_WEIGHTS)


def fit_to_labels(state: Any) -> None:
    """Fit the errors that are left on the later half of the target's labels.

    The model has learnt the earlier half by now, and no longer makes the errors that it did.
    """
    labeled = state.labeled
    count = min(max(labeled.added[0] // 2, _FEWEST_RECENT), labeled.size())
    recent = (labeled.added[0] - 1 - np.arange(count)) % len(labeled.labels)
    slots, answers = common_slots(labeled), state.forecasts[1, recent]
    state.by_labels._fit(
        slots,
        matrix(labeled, slots)[recent],
        answers * state.classifies,
        _truth(state, labeled)[recent] - answers,
        _relative(labeled.weights[recent]),
        _SURE_BY_LABELS,
    )
