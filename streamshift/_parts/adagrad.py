"""Steps that shrink with the evidence, for labels that each say little."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import inline, state
from streamshift._parts.inputs import VALUE, Inputs
from streamshift._parts.linear import Linear, Step

MAX_WEIGHT = 100.0
"""A heavier row would freeze the steps and swamp the running shares."""

_FADE = 0.9998  # so that steps level off, and drift is followed
_LONE_STEP = 0.4  # of a weight that is not a feature's


def adagrad_linear(features: int, outputs: int, size: float = 1.0) -> Linear:
    return Linear.build(features, outputs, _AdaGrad(size), scale=True, intercept=True)


class _AdaGrad(Step):
    def __init__(self, size: float) -> None:
        self.size = size

    def _build(self, shape: tuple[int, ...], squared_loss: bool) -> AdaGrad:
        return AdaGrad(self.size, np.zeros(shape))


@state
class AdaGrad(NamedTuple):
    """Moves a weight by size * g / sqrt(1 + sum(g^2)), after Duchi, Hazan and Singer (2011).

    The sum fades, and the inputs of a row share one step's length.
    """

    size: float
    squares: np.ndarray

    def update(
        self, weights: np.ndarray, output: int, inputs: Inputs, error: float, curvature: float
    ) -> None:
        count = 0
        for run in inputs.runs():
            columns = inputs.run(run)[1]
            count += columns.stop - columns.start
        size = self.size / math.sqrt(count)
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                gain = error * inputs.values[plane, j]
                squares = _FADE * self.squares[output, plane, j] + gain * gain
                self.squares[output, plane, j] = squares
                weights[output, plane, j] += size * _damped(gain, squares)
        weights[output, VALUE, 0] += (_LONE_STEP - size) * _damped(
            error, self.squares[output, VALUE, 0]
        )


@state
class LogOddsWeights(NamedTuple):
    """For each output, the weight of another model's log odds. It starts at 1."""

    weights: np.ndarray
    squares: np.ndarray

    @classmethod
    def build(cls, outputs: int) -> LogOddsWeights:
        return cls(np.ones(outputs), np.zeros(outputs))

    def update(self, output: int, gain: float) -> None:
        self.squares[output] = _FADE * self.squares[output] + gain * gain
        self.weights[output] += _LONE_STEP * _damped(gain, self.squares[output])


@inline
def _damped(gain: float, squares: float) -> float:
    return gain / math.sqrt(squares + 1.0)
