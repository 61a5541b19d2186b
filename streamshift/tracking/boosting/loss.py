"""The gradients and curvatures of a stretch of the window's rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, indices, kernel, lanes, state
from streamshift._parts.numerics import clip, decay
from streamshift._parts.reservoir import Reservoir

HUBER = 3.0
"""The mean absolute residuals beyond which the loss of a number grows only linearly."""
_CELLS = 8192  # rows times outputs, so that one stretch takes some tens of microseconds


def stretch_of(outputs: int) -> int:
    return _CELLS // max(outputs, 1) // lanes.WIDTH * lanes.WIDTH


@state
class Derivatives(NamedTuple):
    """Of the log loss of a softmax, or else of Huber's loss. Both carry the rows' weights."""

    classifies: bool
    gradients: Scratch  # by output and row of the stretch
    curvatures: Scratch
    errors: Scratch  # by row: the missed probability, or the size of the residual
    totals: Scratch

    @classmethod
    def build(cls, classifies: bool, outputs: int, rows: int) -> Derivatives:
        rows = min(rows, stretch_of(outputs))
        return cls(classifies, *lanes.zeros(2, outputs, rows), *lanes.zeros(2, rows))

    @kernel
    def compute(
        self, labels: Reservoir, scores: np.ndarray, start: int, stop: int, limit: float
    ) -> None:
        """Work on some positions. A residual counts as at most `limit`."""
        if not self.classifies:
            self.of_numbers(labels, scores[0, start:stop], start, limit)
            return
        if len(scores) == 2:
            self.of_two_classes(labels.weights, scores, start, stop)
        else:
            self.of_classes(labels.weights, scores, start, stop)
        outputs, weights = labels.outputs[start:stop], labels.weights[start:stop]
        for i in range(len(weights)):
            self.errors[i] = self.gradients[outputs[i], i] + weights[i]
            self.gradients[outputs[i], i] = self.errors[i]

    def of_numbers(self, labels: Reservoir, answers: np.ndarray, start: int, limit: float) -> None:
        values, weights = labels.values[start:], labels.weights[start:]
        for i in range(len(answers)):
            self.gradients[0, i] = weights[i] * clip(values[i] - answers[i], -limit, limit)
            self.curvatures[0, i] = weights[i]
            self.errors[i] = weights[i] * abs(values[i] - answers[i])

    def of_two_classes(
        self, weights: np.ndarray, scores: np.ndarray, start: int, stop: int
    ) -> None:
        """Do what `of_classes` does, with half of the exponentials."""
        for i in indices(0, stop - start, lanes.WIDTH):
            score = lanes.load(scores[1], start + i) - lanes.load(scores[0], start + i)
            likelier, w = 1.0 / (1.0 + decay(abs(score))), lanes.load(weights, start + i)
            p = lanes.where(score > 0.0, likelier, 1.0 - likelier)
            lanes.store(self.gradients[0], i, w * (p - 1.0))
            lanes.store(self.gradients[1], i, 0.0 - w * p)
            lanes.store(self.curvatures[1], i, w * p * (1.0 - p))

    def of_classes(self, weights: np.ndarray, scores: np.ndarray, start: int, stop: int) -> None:
        """Give each class the gradient that it has where it is not the label."""
        greatest, totals, blocks = self.errors, self.totals, indices(0, stop - start, lanes.WIDTH)
        for i in blocks:
            lanes.store(greatest, i, lanes.full(-math.inf))
            lanes.store(totals, i, lanes.full(0.0))
        for output in range(len(scores)):
            for i in blocks:
                score, held = lanes.load(scores[output], start + i), lanes.load(greatest, i)
                lanes.store(greatest, i, lanes.where(score > held, score, held))
        for output in range(len(scores)):
            for i in blocks:
                odds = decay(lanes.load(greatest, i) - lanes.load(scores[output], start + i))
                lanes.store(self.gradients[output], i, odds)
                lanes.store(totals, i, lanes.load(totals, i) + odds)
        for i in blocks:
            lanes.store(totals, i, 1.0 / lanes.load(totals, i))
        for output in range(len(scores)):
            for i in blocks:
                p = lanes.load(self.gradients[output], i) * lanes.load(totals, i)
                weighted = lanes.load(weights, start + i) * p
                lanes.store(self.gradients[output], i, 0.0 - weighted)
                lanes.store(self.curvatures[output], i, weighted * (1.0 - p))
