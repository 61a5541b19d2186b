"""Gaussian bumps on target rows, of which KLIEP and RuLSIF make their ratios."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, Sizes, kernel, state, within
from streamshift._parts.sample import Sample, width_of
from streamshift.adapt._rows.coordinates import Coordinates

CENTERS = 100


@state
class Basis(NamedTuple):
    """Gaussian kernels of one width, centered on target rows (Sugiyama and others, 2007)."""

    memory: float
    used: np.ndarray
    width: np.ndarray
    totals: np.ndarray  # the weight that each domain has had
    centers: np.ndarray
    values: Scratch  # at the present point

    @classmethod
    def build(cls, sizes: Sizes, memory: float) -> Basis:
        centers, values = np.zeros((CENTERS, width_of(sizes))), np.zeros(CENTERS)
        return cls(memory, np.zeros(1, np.int64), np.ones(1), np.zeros(2), centers, values)

    def is_stale(self, age: float, growth: float) -> bool:
        """Ask for new centers when the target has doubled, or may have moved off the old ones."""
        return growth >= 2 or age >= self.memory

    @kernel
    def place(self, coordinates: Coordinates, target: Sample) -> None:
        """Center the kernels on evenly spaced stored rows, half a typical distance wide."""
        self.used[0] = min(target.size(), CENTERS)
        self.width[0] = coordinates.typical_distance() / 2
        self.totals[0] = self.totals[1] = 0.0
        for k in range(self.used[0]):
            coordinates.recall(target, k * target.size() // self.used[0], self.centers[k])

    @kernel
    def read(self, coordinates: Coordinates) -> None:
        """Write exp(-|x - c|^2 / (2 width^2)) to `values`, for the present point x."""
        point = coordinates.point
        for k in range(self.used[0]):
            self.values[k] = coordinates.similarity(point, self.centers[k], self.width[0])

    def rate(self, domain: int, w: float) -> float:
        """Count a row, and give its share in a running mean over its domain."""
        self.totals[domain] = (1 - 1 / self.memory) * self.totals[domain] + w
        return w / self.totals[domain] if w else 0.0

    def _is_sound(self) -> bool:
        return within(self.used, 0, CENTERS + 1)
