"""Notices that the labels have moved to quite another level or scale, and stay there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import state
from streamshift._parts.moments import Moments

_WARM_UP = 100  # labels
_FAR, _FAR_LABELS = 6.0, 32.0  # deviations from the mean, and how many such labels make a break
_NEAR, _NEAR_LABELS = 0.05, 96.0  # the same from the first of a stretch
_CALM = 2000.0  # the labels with no break after which the patience is back at 1
_COUNT, _ORIGIN, _UNIT = range(3)
_STEPS, _GAPS = 3, 4


@state
class BreakDetector(NamedTuple):
    """Counts a run of labels that are far from the old ones, or that vary far less.

    Repeated values, as from a stuck sensor, do not count, and nor does a smooth series. Each break
    doubles the run that the next one needs, so a level that comes and goes is left to the experts.
    """

    patience: np.ndarray
    last: np.ndarray
    far: np.ndarray  # the run's count, and the mean and deviation before it
    near: np.ndarray  # its count, first label and unit, and the sums of its steps and its gaps

    @classmethod
    def build(cls) -> BreakDetector:
        return cls(np.ones(1), np.zeros(1), np.zeros(3), np.zeros(5))

    def learn(self, y: float, label: Moments) -> None:
        """Take a label that is not yet in the moments."""
        far, near, step = self.far, self.near, abs(y - self.last[0])
        self.last[0] = y
        if label.counts[0] > _CALM * self.patience[0]:
            self.patience[0] = 1
        if not step or label.counts[0] < _WARM_UP or not label.inverse[0]:
            return
        if not far[_COUNT]:
            far[_ORIGIN], far[_UNIT] = label.mean[0], label.deviation(0)
        is_far = abs(y - far[_ORIGIN]) > _FAR * far[_UNIT]
        far[_COUNT] = max(far[_COUNT] + (1 if is_far else -3), 0)
        gap = abs(y - near[_ORIGIN])
        near[_COUNT], near[_STEPS], near[_GAPS] = (
            near[_COUNT] + 1,
            near[_STEPS] + step,
            near[_GAPS] + gap,
        )
        if not gap < _NEAR * near[_UNIT]:
            near[_COUNT] = near[_STEPS] = near[_GAPS] = 0
            near[_ORIGIN], near[_UNIT] = y, label.deviation(0)

    def has_broken(self) -> bool:
        near, patience = self.near, self.patience[0]
        is_rough = 3 * near[_STEPS] > near[_GAPS]
        has_shrunk = near[_COUNT] >= _NEAR_LABELS * patience and is_rough
        return has_shrunk or self.far[_COUNT] >= _FAR_LABELS * patience
