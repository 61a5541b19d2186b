"""Linear experts whose weights are taken to drift as a random walk."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Scratch, kernel, state
from streamshift.tracking.columns import within
from streamshift.tracking.inputs import Inputs, input_shape
from streamshift.tracking.numerics import clear, clip

_MAX_INPUTS = 200  # a row costs the square of this
_PRIOR_VARIANCE = 10.0
_MAX_ERROR = 3.0  # in deviations of the label: a filter with no noise never forgets an outlier


@state
class Kalman(NamedTuple):
    """Kalman filters with different process noises, over the first inputs that are not 0."""

    noises: Fixed
    used: np.ndarray
    places: np.ndarray  # of each input among those, or -1
    weights: np.ndarray  # by filter
    covariances: np.ndarray
    x: Scratch
    gains: Scratch

    @classmethod
    def build(cls, features: int, noises: tuple[float, ...]) -> Kalman:
        size = min(2 * features + 1, _MAX_INPUTS)
        return cls(
            np.array(noises),
            used=np.zeros(1, np.int64),
            places=np.full(input_shape(features), -1, np.int16),
            weights=np.zeros((len(noises), size)),
            covariances=np.tile(_PRIOR_VARIANCE * np.eye(size), (len(noises), 1, 1)),
            x=np.zeros(size),
            gains=np.zeros(size),
        )

    def read(self, inputs: Inputs, admit: bool) -> None:
        clear(self.x)
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                value = inputs.values[plane, j]
                if admit and value and self.places[plane, j] < 0 and self.used[0] < len(self.x):
                    self.places[plane, j] = self.used[0]
                    self.used[0] += 1
                if self.places[plane, j] >= 0:
                    self.x[self.places[plane, j]] = value

    def project(self, vector: np.ndarray) -> float:
        total = 0.0
        for i in range(self.used[0]):
            total += vector[i] * self.x[i]
        return total

    def predict(self, inputs: Inputs, answers: np.ndarray) -> None:
        self.read(inputs, False)
        for expert in range(len(self.noises)):
            answers[expert, 0] = self.project(self.weights[expert])

    @kernel
    def learn(self, inputs: Inputs, value: float, w: float) -> None:
        self.read(inputs, True)
        size, x, gains = self.used[0], self.x, self.gains
        for expert in range(len(self.noises)):
            weights, covariance = self.weights[expert], self.covariances[expert]
            clear(gains)
            for i in range(size):
                covariance[i, i] += self.noises[expert]
                if x[i]:
                    for j in range(size):
                        gains[j] += x[i] * covariance[i, j]
            inverse = 1 / (1 / clip(w, 1e-100, 1e4) + max(self.project(gains), 0.0))
            error = clip(value - self.project(weights), -_MAX_ERROR, _MAX_ERROR)
            for i in range(size):
                gain = gains[i]
                weights[i] += gain * inverse * error
                for j in range(size):  # in this order of products, it stays symmetric
                    covariance[i, j] -= gain * gains[j] * inverse

    def _is_sound(self) -> bool:
        return within(self.used, 0, len(self.x) + 1) and within(self.places, -1, len(self.x))
