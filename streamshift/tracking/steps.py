"""The step-size rules that are schedules."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import check_number, state
from streamshift._parts.inputs import Inputs
from streamshift._parts.linear import Step
from streamshift._parts.numerics import bounded


class Constant(Step):
    """The same step size for ever. The learner tracks: it never settles, and never falls behind.

    Parameters
    ----------
    size
        The step size.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.LinearRegressor(tracking.Constant(0.5), scale=False, intercept=False)
    >>> model.learn_one({"km": 1}, 8)
    >>> model.weights
    {'km': 4.0}

    """

    _mutable = ("size",)

    def __init__(self, size: float = 0.01) -> None:
        self.size = check_number("size", size)

    def _build(self, shape: tuple[int, ...], squared_loss: bool) -> ScheduledStep:
        return ScheduledStep(self.size, False, np.zeros(shape[0]))


class Decaying(Step):
    """The step size `size / t` at label t. The learner converges, and so stops following.

    Parameters
    ----------
    size
        The first step size.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.LinearRegressor(tracking.Decaying(1), scale=False, intercept=False)
    >>> for fare in 2, 4, 9:
    ...     model.learn_one({"km": 1}, fare)
    >>> model.weights  # the mean of all three
    {'km': 5.0}

    """

    _mutable = ("size",)

    def __init__(self, size: float = 1.0) -> None:
        self.size = check_number("size", size)

    def _build(self, shape: tuple[int, ...], squared_loss: bool) -> ScheduledStep:
        return ScheduledStep(self.size, True, np.zeros(shape[0]))


@state
class ScheduledStep(NamedTuple):
    """Each weight moves by step * error * input."""

    size: float
    decays: bool
    labels: np.ndarray

    def update(
        self, weights: np.ndarray, output: int, inputs: Inputs, error: float, curvature: float
    ) -> None:
        """Move the weights of one output. The row's weight is already in the last two."""
        self.labels[output] += 1
        gain = bounded(self.step(output, 0, 0) * error)
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                change = gain * inputs.values[plane, j]
                weights[output, plane, j] = bounded(weights[output, plane, j] + change)

    def step(self, output: int, plane: int, column: int) -> float:
        """Give the step size that a weight last had."""
        return self.size / max(self.labels[output], 1.0) if self.decays else self.size
