"""Calibrating a model's probabilities, and dividing the class shares out of them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Base, Fixed, Note, Row, Scratch, Sizes, kernel, layer, state
from streamshift._parts.adagrad import MAX_WEIGHT, LogOddsWeights, adagrad_linear
from streamshift._parts.linear import Linear
from streamshift._parts.numerics import normalize, softmax
from streamshift.imbalance.shares import ClassShares

_SMOOTHING = 0.002  # spread over the classes, so that a probability of 0 has a logarithm


@state
class Calibrator(NamedTuple):
    """Softmax regression on the model's log probabilities and on the features.

    A model that aims at accuracy has little reason to rank the rows that it would never call
    rare, and no mere rescaling mends that. Hence the features. The class shares are an offset
    in training, so the scores themselves are those of a world with even classes.
    """

    linear: Linear
    model_weights: LogOddsWeights
    adjusted: Note  # the model's probabilities, with the shares divided out
    scores: Scratch

    @classmethod
    def build(cls, sizes: Sizes) -> Calibrator:
        linear = adagrad_linear(sizes.features, sizes.outputs)
        adjusted = np.zeros((sizes.lines, sizes.outputs))
        return cls(linear, LogOddsWeights.build(1), adjusted, np.zeros(sizes.outputs))

    @kernel
    def correct(self, row: Row, shares: ClassShares, is_even: bool, out: np.ndarray) -> None:
        """Turn the model's probabilities into those for even classes, or for the real ones."""
        adjusted = self.adjusted[row.line()]
        for k in range(len(out)):
            adjusted[k] = out[k] / shares.size(k)
        normalize(adjusted)
        self.infer(row, shares, is_even, out)

    def infer(self, row: Row, shares: ClassShares, is_even: bool, out: np.ndarray) -> None:
        self.linear.read(row)
        for k in range(len(out)):
            out[k] = self.model_weights.weights[0] * self.evidence(row, k)
            out[k] += self.linear.score(k) if self.is_free(k) else 0.0
            out[k] += 0.0 if is_even else math.log(shares.size(k))
        softmax(out)

    def evidence(self, row: Row, k: int) -> float:
        return math.log(self.adjusted[row.line(), k] + _SMOOTHING / len(self.scores))

    def is_free(self, k: int) -> bool:
        """With two classes, one line is enough."""
        return k > 0 or len(self.scores) > 2

    @kernel
    def observe(self, row: Row) -> None:
        """Add a row to the statistics of the features."""
        self.linear.observe(row)

    @kernel
    def learn(self, row: Row, shares: ClassShares, label: int, w: float) -> None:
        """Take an AdaGrad step on the logit-adjusted loss of Menon and others (2021).

        That is the log loss of softmax(a * log(adjusted) + W x + log(shares)), in a and W.
        """
        self.infer(row, shares, False, self.scores)
        gain, w = 0.0, min(w, MAX_WEIGHT)
        for k in range(len(self.scores)):
            error = (k == label) - self.scores[k]
            gain += w * error * self.evidence(row, k)
            if self.is_free(k):
                self.linear.update(k, error, 0.0, w)
        self.model_weights.update(0, gain)


@layer
class PriorCorrected(NamedTuple):
    """Answers for even classes or, with costs, by each answer's expected saving (Elkan, 2001)."""

    base: Base
    shares: ClassShares
    calibrator: Calibrator
    savings: Fixed  # by true and answered class, against the worst answer; empty without costs

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.base.predict(row, out)
        self.calibrator.correct(row, self.shares, len(self.savings) == 0, out)
        if len(self.savings):
            expected = self.calibrator.scores
            for answer in range(len(out)):
                expected[answer] = 0.0
                for k in range(len(out)):
                    expected[answer] += out[k] * self.savings[k, answer]
            for answer in range(len(out)):
                out[answer] = expected[answer]
            normalize(out)

    def observe(self, row: Row) -> None:
        self.base.observe(row)
        self.calibrator.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.calibrator.learn(row, self.shares, int(y), w)
        self.shares.add(int(y), w)
        self.shares.trained[int(y)] += 1
