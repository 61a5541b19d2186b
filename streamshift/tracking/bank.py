"""Linear experts that differ only in how fast they forget."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Scratch, kernel, state
from streamshift.tracking.inputs import Inputs, input_shape
from streamshift.tracking.numerics import clear

_PATIENCE = 100.0  # the labels after which a decaying step starts to fall


@state
class Bank(NamedTuple):
    """Softmax or least-squares models, each with the step size c / |inputs|^2 for its own c."""

    softmax: bool
    decays: bool
    steps: Fixed  # ascending
    labels: np.ndarray
    weights: np.ndarray  # plane, column, output, expert: an input touches one stretch of memory
    scores: Scratch  # output, expert

    @classmethod
    def build(
        cls, features: int, outputs: int, steps: tuple[float, ...], softmax: bool, decays: bool
    ) -> Bank:
        weights = np.zeros((*input_shape(features), outputs, len(steps)))
        scores = np.zeros((outputs, len(steps)))
        return cls(softmax, decays, np.array(steps), np.zeros(1), weights, scores)

    def predict(self, inputs: Inputs, answers: np.ndarray) -> None:
        self.infer(inputs)
        for expert in range(len(self.steps)):
            for output in range(len(self.scores)):
                answers[expert, output] = self.scores[output, expert]

    @kernel
    def infer(self, inputs: Inputs) -> None:
        scores, weights = self.scores.reshape(-1), self.flat_weights()
        clear(scores)
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                x = inputs.values[plane, j]
                if x:
                    for i in range(len(scores)):
                        scores[i] += x * weights[plane, j, i]
        if self.softmax:
            for expert in range(len(self.steps)):
                self.normalize(expert)

    def normalize(self, expert: int) -> None:
        scores, greatest, total = self.scores, -math.inf, 0.0
        for k in range(len(scores)):
            greatest = max(greatest, scores[k, expert])
        for k in range(len(scores)):
            scores[k, expert] = math.exp(scores[k, expert] - greatest)
            total += scores[k, expert]
        for k in range(len(scores)):
            scores[k, expert] /= total

    @kernel
    def learn(self, inputs: Inputs, output: int, value: float, w: float) -> None:
        """Move toward `value` at one output, and toward 0 at the others."""
        self.infer(inputs)
        self.labels[0] += 1
        if self.decays:
            w /= math.sqrt(1 + self.labels[0] / _PATIENCE)
        norm = inputs.dot(inputs.values)
        for expert in range(len(self.steps)):
            step = min(w * self.steps[expert], self.steps[-1]) / norm
            for k in range(len(self.scores)):
                self.scores[k, expert] = step * (value * (k == output) - self.scores[k, expert])
        gains, weights = self.scores.reshape(-1), self.flat_weights()
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                x = inputs.values[plane, j]
                if x:
                    for i in range(len(gains)):
                        weights[plane, j, i] += x * gains[i]

    def flat_weights(self) -> np.ndarray:
        return self.weights.reshape(2, self.weights.shape[1], self.scores.size)
