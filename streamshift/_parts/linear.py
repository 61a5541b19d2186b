"""Logistic, softmax and least-squares regression by stochastic gradient descent."""

from __future__ import annotations

import abc
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import Row, Saved, Scratch, layer, renew, state
from streamshift._parts.inputs import Inputs, input_shape
from streamshift._parts.moments import WILD, Moments
from streamshift._parts.numerics import bounded, sigmoid, softmax
from streamshift._parts.scaler import Scaler

_FARTHEST = 1e100  # deviations


class Step(Saved, base.Base, abc.ABC):
    """The settings of a step-size rule.

    Its state has `update(weights, output, inputs, error, curvature)`, which moves the weights of
    one output, and `step(output, plane, column)`, which gives the step size of one weight.
    """

    @abc.abstractmethod
    def _build(self, shape: tuple[int, ...], squared_loss: bool) -> Any:
        """Make the state for weights of a shape: outputs, planes and columns."""


@state
class Linear(NamedTuple):
    """One linear score for each output, and the rule that moves its weights."""

    scales: bool
    intercept: bool
    scaler: Scaler
    inputs: Inputs
    weights: np.ndarray
    rule: Any

    @classmethod
    def build(cls, features: int, outputs: int, step: Step, scale: bool, intercept: bool) -> Linear:
        shape = (outputs, *input_shape(features))
        scaler = Scaler.build(features if scale else 0)
        rule = step._build(shape, squared_loss=outputs == 1)
        return cls(scale, intercept, scaler, Inputs.build(features), np.zeros(shape), rule)

    def _forget(self, fresh: Linear, slots: np.ndarray) -> None:
        renew(self, fresh, slots, "weights")

    def observe(self, row: Row) -> None:
        if self.scales:
            self.scaler.observe(row)

    def read(self, row: Row) -> None:
        if self.scales:
            self.scaler.transform(row, self.inputs, self.intercept)
        else:
            self.inputs.copy(row, self.intercept)

    def score(self, output: int) -> float:
        return self.inputs.dot(self.weights[output])

    def update(self, output: int, error: float, curvature: float, w: float) -> None:
        self.rule.update(self.weights, output, self.inputs, bounded(w * error), w * curvature)


@layer
class Logistic(NamedTuple):
    """With two classes the first keeps a score of 0, which makes softmax plain logistic regression.

    A lone class is learnt against a second that is yet to come.
    """

    linear: Linear
    probabilities: Scratch

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.infer(row)
        for k in range(len(out)):
            out[k] = self.probabilities[k] if len(out) > 1 else 1.0

    def infer(self, row: Row) -> None:
        p = self.probabilities
        self.linear.read(row)
        if len(p) == 2:
            p[1] = sigmoid(self.linear.score(1))
            p[0] = 1 - p[1]
        else:
            for k in range(len(p)):
                p[k] = self.linear.score(k)
            softmax(p)

    def observe(self, row: Row) -> None:
        self.linear.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.infer(row)
        p = self.probabilities
        for k in range(1 if len(p) == 2 else 0, len(p)):
            self.linear.update(k, (k == y) - p[k], p[k] * (1 - p[k]), w)


@layer
class LeastSquares(NamedTuple):
    """When it scales its features, it learns the label's z-score."""

    linear: Linear
    label: Moments

    def predict(self, row: Row, out: np.ndarray) -> None:
        linear = self.linear
        if linear.scales:  # unlike an update, an answer takes a far value as it is
            linear.scaler.transform_within(row, linear.inputs, linear.intercept, _FARTHEST)
            out[0] = self.label.mean[0] + self.label.deviation(0) * bounded(linear.score(0))
        else:
            linear.read(row)
            out[0] = linear.score(0)

    def observe(self, row: Row) -> None:
        self.linear.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        if self.linear.scales:
            self.label.add(0, y)
            y = self.label.standardize(0, y, WILD)
        self.linear.read(row)
        self.linear.update(0, y - self.linear.score(0), 1.0, w)
