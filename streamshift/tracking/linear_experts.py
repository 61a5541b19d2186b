"""Linear experts that differ only in how fast they forget."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Scratch, indices, kernel, lanes, renew, state
from streamshift._parts.inputs import Inputs, input_shape
from streamshift._parts.numerics import at_most, decay

MAX_CELLS = 2**21
"""The most features times classes. Later features are left to the other experts."""


@state
class LinearExperts(NamedTuple):
    """Softmax or least-squares models, each with the step size c / |inputs|^2 for its own c.

    If steps decay, each input's past squares are added to that denominator. So the step of a
    full column falls like c / t, and that of a rare word with the times that it has come.

    Each expert is a lane. The last axis of the arrays holds the lanes of output 0, then those of
    output 1, and so on. So an input touches one stretch of memory, and a new class adds to its end.
    """

    softmax: bool
    decays: bool
    steps: Fixed  # ascending, one for each lane
    exposures: np.ndarray
    weights: np.ndarray
    scores: Scratch

    @classmethod
    def build(
        cls, features: int, outputs: int, steps: tuple[float, ...], softmax: bool, decays: bool
    ) -> LinearExperts:
        scores = lanes.zeros(outputs * lanes.WIDTH)
        weights = lanes.zeros(*input_shape(min(features, MAX_CELLS // outputs)), len(scores))
        exposures = np.zeros(input_shape(features))
        return cls(softmax, decays, np.array(steps), exposures, weights, scores)

    def _names(self) -> list[str]:
        return [f"linear, step {step:g}" for step in self.steps]

    def blocks(self) -> range:
        """Give the start of each output's lanes."""
        return indices(0, len(self.scores), lanes.WIDTH)

    def run(self, inputs: Inputs, run: int) -> tuple[int, range]:
        plane, columns = inputs.run(run)
        return plane, indices(columns.start, min(columns.stop, self.weights.shape[1]), 1)

    def predict(self, inputs: Inputs, answers: np.ndarray) -> None:
        self.infer(inputs)
        for output in range(answers.shape[1]):
            for expert in range(lanes.WIDTH):
                answers[expert, output] = self.scores[output * lanes.WIDTH + expert]

    @kernel
    def infer(self, inputs: Inputs) -> None:
        scores, greatest = self.scores, lanes.full(-math.inf)
        for i in self.blocks():
            score = lanes.full(0.0)
            for run in inputs.runs():
                plane, columns = self.run(inputs, run)
                for j in columns:
                    score += inputs.values[plane, j] * lanes.load(self.weights[plane, j], i)
            lanes.store(scores, i, score)
            greatest = lanes.where(score > greatest, score, greatest)
        if self.softmax:
            total = lanes.full(0.0)
            for i in self.blocks():
                lanes.store(scores, i, decay(greatest - lanes.load(scores, i)))
                total += lanes.load(scores, i)
            for i in self.blocks():
                lanes.store(scores, i, lanes.load(scores, i) / total)

    @kernel
    def learn(self, inputs: Inputs, output: int, value: float, w: float) -> None:
        """Move toward `value` at one output, and toward 0 at the others."""
        self.infer(inputs)
        gains, norm = self.scores, inputs.dot(inputs.values)
        steps = at_most(w * lanes.load(self.steps, 0), self.steps[-1])
        for i in self.blocks():
            target = value if i == output * lanes.WIDTH else 0.0
            lanes.store(gains, i, steps * (target - lanes.load(self.scores, i)))
        for run in inputs.runs():
            plane, columns = self.run(inputs, run)
            for j in columns:
                x, weights = inputs.values[plane, j], self.weights[plane, j]
                pull = x / (norm + self.exposures[plane, j])
                self.exposures[plane, j] += w * x * x if self.decays else 0.0
                for i in self.blocks():
                    lanes.store(weights, i, lanes.load(weights, i) + pull * lanes.load(gains, i))

    def _forget(self, fresh: LinearExperts, slots: np.ndarray) -> None:
        renew(self, fresh, slots, "exposures")
        columns = slots + self.exposures.shape[1]
        self.weights[:, columns[columns < self.weights.shape[1]]] = 0.0
