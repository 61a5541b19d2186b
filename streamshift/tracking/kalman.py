"""Linear experts whose weights are taken to drift as a random walk."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Scratch, kernel, lanes, renew, state, within
from streamshift._parts.columns import Columns
from streamshift._parts.covariance import add, dot, measure
from streamshift._parts.inputs import Inputs, input_shape
from streamshift._parts.numerics import clear, clip

_PRIOR_VARIANCE = 1.0
_MAX_ERROR = 3.0  # in deviations of the label: a filter with no noise never forgets an outlier


@state
class Kalman(NamedTuple):
    """Kalman filters with different process noises, over the first inputs that have a column.

    All outputs of a filter share its covariance.
    """

    noises: Fixed
    used: np.ndarray
    places: np.ndarray  # of each input among those, or -1
    weights: np.ndarray  # by filter, output and place
    covariances: np.ndarray
    x: Scratch
    gains: Scratch

    @classmethod
    def build(cls, features: int, outputs: int, noises: tuple[float, ...], limit: int) -> Kalman:
        size = lanes.padded(min(2 * features + 1, limit))
        return cls(
            np.array(noises),
            used=np.zeros(1, np.int64),
            places=np.full(input_shape(features), -1, np.int16),
            weights=lanes.zeros(len(noises), outputs, size),
            covariances=lanes.filled(_PRIOR_VARIANCE * np.eye(size), len(noises), size, size),
            x=lanes.zeros(size),
            gains=lanes.zeros(size),
        )

    def _names(self) -> list[str]:
        return [f"kalman, noise {noise:g}" for noise in self.noises]

    def admit(self, inputs: Inputs, columns: Columns) -> None:
        for run in inputs.runs():
            plane, stretch = inputs.run(run)
            for j in stretch:
                is_new = self.places[plane, j] < 0 and inputs.values[plane, j] != 0
                if is_new and self.used[0] < len(self.x) and (j == 0 or columns.has(j - 1)):
                    self.places[plane, j] = self.used[0]
                    self.used[0] += 1

    @kernel
    def read(self, inputs: Inputs) -> None:
        clear(self.x)
        for run in inputs.runs():
            plane, stretch = inputs.run(run)
            for j in stretch:
                if self.places[plane, j] >= 0:
                    self.x[np.uint16(self.places[plane, j])] = inputs.values[plane, j]

    @kernel
    def predict(self, inputs: Inputs, answers: np.ndarray) -> None:
        self.read(inputs)
        for expert in range(len(self.noises)):
            for output in range(answers.shape[1]):
                answers[expert, output] = dot(self.weights[expert, output], self.x, self.used[0])

    @kernel
    def learn(self, inputs: Inputs, columns: Columns, output: int, value: float, w: float) -> None:
        """Move toward `value` at one output, and toward 0 at the others."""
        self.admit(inputs, columns)
        self.read(inputs)
        size, precision = self.used[0], min(w, 1e4)
        for expert in range(len(self.noises)):
            covariance = self.covariances[expert]
            for i in range(size):
                covariance[i, i] += self.noises[expert]
            rate = precision * measure(covariance, self.x, precision, self.gains, size)
            for k in range(self.weights.shape[1]):
                weights = self.weights[expert, k]
                error = (value if k == output else 0.0) - dot(weights, self.x, size)
                add(weights, rate * clip(error, -_MAX_ERROR, _MAX_ERROR), self.gains, size)

    def _forget(self, fresh: Kalman, slots: np.ndarray) -> None:
        renew(self, fresh, slots, "places")

    def _is_sound(self) -> bool:
        return within(self.used, 0, len(self.x) + 1) and within(self.places, -1, len(self.x))
