"""A small wrapper, written as one in the library would be."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Base, Note, Wrapper, layer


class Boosted(Wrapper):
    """Multiplies a row's weight by `factor` if the model's first output for it was below 1/2."""

    def __init__(self, model, factor=2.0, seed=0):
        self.factor = factor
        super().__init__(model, seed)

    def _build(self, sizes):
        return Boost(self._base(), float(self.factor), np.zeros(1), np.zeros(sizes.lines))

    @property
    def boosts(self):
        return self._state.boosts[0]


@layer
class Boost(NamedTuple):
    base: Base
    factor: float
    boosts: np.ndarray
    first: Note

    def predict(self, row, out):
        self.base.predict(row, out)
        self.first[row.line()] = out[0]

    def learn(self, row, y, w):
        boosts = self.first[row.line()] < 0.5
        self.base.learn(row, y, w * self.factor if boosts else w)
        self.boosts[0] += boosts
