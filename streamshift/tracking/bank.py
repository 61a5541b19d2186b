"""Linear experts that differ only in how fast they forget."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Scratch, kernel, state
from streamshift.tracking.inputs import Inputs, input_shape
from streamshift.tracking.numerics import clear, softmax


@state
class Bank(NamedTuple):
    """Softmax or least-squares models, each with the step size c / |inputs|^2 for its own c.

    If steps decay, each input's past squares are added to that denominator. So the step of a
    full column falls like c / t, and that of a rare word with the times that it has come.

    The last axis of its arrays holds each expert for output 0, then each for output 1, and so on.
    So an input touches one stretch of memory, and a new class adds to its end.
    """

    softmax: bool
    decays: bool
    outputs: int
    steps: Fixed  # ascending
    exposures: np.ndarray
    weights: np.ndarray
    scores: Scratch

    @classmethod
    def build(
        cls, features: int, outputs: int, steps: tuple[float, ...], softmax: bool, decays: bool
    ) -> Bank:
        scores = np.zeros(outputs * len(steps))
        weights = np.zeros((*input_shape(features), len(scores)))
        exposures = np.zeros(input_shape(features))
        return cls(softmax, decays, outputs, np.array(steps), exposures, weights, scores)

    def predict(self, inputs: Inputs, answers: np.ndarray) -> None:
        self.infer(inputs)
        for expert in range(len(self.steps)):
            for output in range(self.outputs):
                answers[expert, output] = self.scores[output * len(self.steps) + expert]

    @kernel
    def infer(self, inputs: Inputs) -> None:
        scores, experts = self.scores, len(self.steps)
        clear(scores)
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                x = inputs.values[plane, j]
                for i in range(len(scores) if x else 0):
                    scores[i] += x * self.weights[plane, j, i]
        for expert in range(experts if self.softmax else 0):
            softmax(scores[expert::experts])

    @kernel
    def learn(self, inputs: Inputs, output: int, value: float, w: float) -> None:
        """Move toward `value` at one output, and toward 0 at the others."""
        self.infer(inputs)
        gains, norm = self.scores, inputs.dot(inputs.values)
        for expert in range(len(self.steps)):
            step = min(w * self.steps[expert], self.steps[-1])
            for k in range(self.outputs):
                i = k * len(self.steps) + expert
                gains[i] = step * (value * (k == output) - self.scores[i])
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                x = inputs.values[plane, j]
                pull = x / (norm + self.exposures[plane, j])
                self.exposures[plane, j] += w * x * x if self.decays else 0.0
                for i in range(len(gains) if x else 0):
                    self.weights[plane, j, i] += pull * gains[i]
