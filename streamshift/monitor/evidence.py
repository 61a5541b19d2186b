"""Which coordinates have moved."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import state
from streamshift._parts.numerics import clear

_FADES = (1 - 1 / 16, 1 - 1 / 64, 1 - 1 / 256)


@state
class FeatureEvidence(NamedTuple):
    """Fading sums of the differences, over three spans: nobody knows when the shift began."""

    sums: np.ndarray
    squares: np.ndarray

    @classmethod
    def build(cls, width: int) -> FeatureEvidence:
        return cls(np.zeros((len(_FADES), width)), np.zeros((len(_FADES), width)))

    def add(self, difference: np.ndarray) -> None:
        for span in range(len(_FADES)):
            sums, squares, fade = self.sums[span], self.squares[span], _FADES[span]
            for j in range(len(difference)):
                sums[j] = fade * sums[j] + difference[j]
                squares[j] = fade * fade * squares[j] + difference[j] ** 2

    def evidence(self, span: int, j: int) -> float:
        """Give the standard errors by which one coordinate has moved."""
        return abs(self.sums[span, j]) / math.sqrt(self.squares[span, j] + 1e-12)

    def clearest_span(self) -> int:
        best, greatest = 0, 0.0
        for span in range(len(_FADES)):
            for j in range(self.sums.shape[1]):
                if self.evidence(span, j) > greatest:
                    best, greatest = span, self.evidence(span, j)
        return best

    def reset(self) -> None:
        for span in range(len(_FADES)):
            clear(self.sums[span])
            clear(self.squares[span])
