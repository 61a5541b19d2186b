"""Experts that ignore the features, and answer with each class's share of the latest labels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, state

_TRACE = 1e-30  # what is left of a class long gone. Smaller numbers would be slow to compute on


@state
class RecentLabels(NamedTuple):
    """A share is 0 only for a class that came after the last label."""

    spans: Fixed  # about how many labels each expert covers
    mass: np.ndarray
    shares: np.ndarray  # by expert and class

    @classmethod
    def build(cls, classes: int, spans: tuple[float, ...]) -> RecentLabels:
        return cls(np.array(spans), np.zeros(1), np.zeros((len(spans), classes)))

    def _names(self) -> list[str]:
        return [f"recent labels, span {span:g}" for span in self.spans]

    def predict(self, answers: np.ndarray) -> None:
        for expert in range(len(self.spans)):
            for k in range(answers.shape[1]):
                answers[expert, k] = self.shares[expert, k]

    def learn(self, label: int, w: float) -> None:
        self.mass[0] += w
        for expert in range(len(self.spans)):
            rate, shares = min(w / min(self.mass[0], self.spans[expert]), 1.0), self.shares[expert]
            for k in range(len(shares)):
                shares[k] = max(shares[k] + rate * ((k == label) - shares[k]), _TRACE)
