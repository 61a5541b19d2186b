"""The exponent of the weights: one that is given, or the best of three."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Base, Note, Row, Sizes, layer, state
from streamshift.adapt._weighting.weights import ImportanceWeights

_LOSS_MEMORY = 500.0


@layer
class FixedFlattening(NamedTuple):
    """One model, with one exponent."""

    base: Base

    def best(self) -> int:
        return 0

    def learn(self, row: Row, y: float, w: float, weights: ImportanceWeights) -> None:
        self.base.learn(row, y, w * weights.values[0])


class Candidates(NamedTuple):
    """The fields hold exponents, or the models that learn with them."""

    half: Base
    none: Base
    full: Base


EXPONENTS = Candidates(half=0.5, none=0.0, full=1.0)


@state
class ImportanceWeightedCV(NamedTuple):
    """A model for each exponent. The one with the least importance-weighted loss answers.

    Each row tests the models before they learn it: loss += (ratio * error^2 - loss) / 500. That is
    an online form of Sugiyama, Krauledat and Müller (2007).
    """

    classifies: bool
    candidates: Candidates
    losses: np.ndarray
    answers: Note

    @classmethod
    def build(cls, sizes: Sizes, classifies: bool, candidates: Candidates) -> ImportanceWeightedCV:
        answers = np.zeros((sizes.lines, len(candidates), sizes.outputs))
        return cls(classifies, candidates, np.zeros(len(candidates)), answers)

    def best(self) -> int:
        best = 0
        for k in range(len(self.losses)):
            best = k if self.losses[k] < self.losses[best] else best
        return best

    def predict(self, row: Row, out: np.ndarray) -> None:
        answers, best = self.answers[row.line()], self.best()
        for k in range(len(self.losses)):
            self.candidates[k].predict(row, answers[k])
        for output in range(len(out)):
            out[output] = answers[best, output]

    def observe(self, row: Row) -> None:
        for k in range(len(self.losses)):
            self.candidates[k].observe(row)

    def learn(self, row: Row, y: float, w: float, weights: ImportanceWeights) -> None:
        answers = self.answers[row.line()]
        for k in range(len(self.losses)):
            loss = 0.0
            for output in range(answers.shape[1]):
                truth = 1.0 * (output == y) if self.classifies else y
                loss += min(abs(answers[k, output] - truth), 1e100) ** 2
            self.losses[k] += (
                min(w, 1e50) * weights.values[-1] * loss - self.losses[k]
            ) / _LOSS_MEMORY
            self.candidates[k].learn(row, y, w * weights.values[k])

    def learn_unlabeled(self, row: Row, w: float) -> None:
        for k in range(len(self.losses)):
            self.candidates[k].learn_unlabeled(row, w)
