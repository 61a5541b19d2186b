"""Turns a stream of rows and rewards into temporal-difference errors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, layer
from streamshift._parts.linear import Linear
from streamshift._parts.numerics import bounded, clip, sigmoid
from streamshift._parts.scaler import MEMORY


@layer
class Values(NamedTuple):
    """A row's error is known once the next row is, so the last row waits here with its reward."""

    discount: float
    trace_decay: float
    logistic: bool
    linear: Linear  # its rule is `Traces`
    waits: np.ndarray  # whether there is a last row
    reward: np.ndarray
    value: np.ndarray  # the last row's, when it came
    moved: np.ndarray  # and how far that row's own arrival then moved it
    errors: np.ndarray  # how many there were, up to MEMORY
    variance: np.ndarray  # their mean square

    @classmethod
    def build(cls, discount: float, trace_decay: float, logistic: bool, linear: Linear) -> Values:
        return cls(discount, trace_decay, logistic, linear, *(np.zeros(1) for _ in range(6)))

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.linear.read(row)
        out[0] = self.estimate()

    def observe(self, row: Row) -> None:
        self.linear.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.linear.read(row)
        value = self.estimate()
        self.settle(value, self.discount * self.trace_decay)
        self.reward[0], self.value[0], self.moved[0] = y, value, self.estimate() - value
        self.waits[0] = True
        slope = value * (1 - value) if self.logistic else 1.0
        self.linear.rule.mark(self.linear.inputs, slope, w)
        if row.is_done():
            self.settle(0.0, 0.0)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        """With its reward unknown, a row's value stands in for all that follows it."""
        self.linear.read(row)
        self.settle(self.estimate(), 0.0)

    def estimate(self) -> float:
        score = bounded(self.linear.score(0))
        return sigmoid(score) if self.logistic else score

    def settle(self, next_value: float, fade: float) -> None:
        """Learn from the row that waits, if one does. A `fade` of 0 clears the traces."""
        target = self.reward[0] + self.discount * next_value
        error = (clip(target, 0.0, 1.0) if self.logistic else target) - self.value[0]
        error, self.waits[0] = error * self.waits[0], False
        variance = 1.0
        if self.linear.scales and error:
            self.errors[0] = min(self.errors[0] + 1, MEMORY)
            self.variance[0] += (error * error - self.variance[0]) / self.errors[0]
            variance = max(self.variance[0], 1e-200)
        self.linear.rule.correct(self.linear.weights[0], error, self.moved[0], variance, fade)
