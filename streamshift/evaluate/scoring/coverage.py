"""Scoring intervals and sets of labels."""

from __future__ import annotations

import math

import numpy as np

from streamshift.evaluate.curve import UNSCORED, Curve


class Coverage:
    """How often they held the label, and how wide they were, over time.

    Attributes
    ----------
    level
        The coverage that was asked for.
    covered, width
        The curves. A set's width is its number of labels, and an unbounded interval has none.

    """

    def __init__(self, level: float) -> None:
        self.level, self.covered, self.width = level, Curve(), Curve()
        self._penalties: float | None = None

    def _add_intervals(self, truth: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
        misses = np.maximum(np.maximum(lower - truth, truth - upper), 0)
        self._add(truth, misses == 0, upper - lower)
        self._penalties = (self._penalties or 0.0) + 2 / (1 - self.level) * np.nansum(misses)

    def _add(self, truth: np.ndarray, is_covered: np.ndarray, widths: np.ndarray) -> None:
        is_scored = ~np.isnan(truth)
        self.covered._add(is_covered, np.where(is_scored, 0, UNSCORED))
        self.width._add(widths, np.where(is_scored & np.isfinite(widths), 0, UNSCORED))

    def _metrics(self) -> dict[str, float]:
        rows, bounded = (each.counts.sum() or math.nan for each in (self.covered, self.width))
        width = self.width.sums.sum() / bounded
        metrics = {"coverage": self.covered.sums.sum() / rows, "width": width}
        if self._penalties is not None:
            metrics["interval_score"] = width + self._penalties / bounded
        return metrics
