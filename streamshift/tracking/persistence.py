"""How much the last label says about the next."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import state
from streamshift._parts.numerics import clip

_MEMORY = 1000.0


@state
class Persistence(NamedTuple):
    """A running regression of a label's z-score on that of the last label before it."""

    product: np.ndarray
    square: np.ndarray

    @classmethod
    def build(cls) -> Persistence:
        return cls(np.zeros(1), np.zeros(1))

    def learn(self, last: float, label: float) -> None:
        self.product[0] += (last * label - self.product[0]) / _MEMORY
        self.square[0] += (last * last - self.square[0]) / _MEMORY

    def share(self) -> float:
        """Give the slope, cubed: a weak one is mostly what the features tell anyway."""
        slope = clip(self.product[0] / max(self.square[0], 1e-300), 0.0, 1.0)
        return slope * slope * slope
