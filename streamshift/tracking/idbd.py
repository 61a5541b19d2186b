"""Incremental delta-bar-delta."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import check_number, state
from streamshift._parts.inputs import Inputs
from streamshift._parts.linear import Step
from streamshift._parts.numerics import clip
from streamshift.tracking.adaptive import StepSizes


class IDBD(Step):
    """Learns a step size for each weight, by gradient descent on its logarithm.

    A weight whose updates keep pointing the same way gets a greater step. In regression the
    steps also shrink whenever they would overshoot the label, so that they cannot diverge.

    Parameters
    ----------
    initial
        The first step size.
    meta_step
        How fast the step sizes move.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.LinearRegressor(tracking.IDBD())
    >>> for t in range(3000):
    ...     model.learn_one({"km": t % 7}, 3 * (t % 7))
    >>> round(model.weights["km"])
    3

    References
    ----------
    [^1]: Sutton, 1992. Adapting bias by gradient descent: an incremental version of
        delta-bar-delta.
    [^2]: Sutton, Koop and Silver, 2007. On the role of tracking in stationary environments.

    """

    _mutable = ("meta_step",)

    def __init__(self, initial: float = 0.1, meta_step: float = 2**-10) -> None:
        self.initial = check_number("initial", initial, high=1e6)
        self.meta_step = check_number("meta_step", meta_step, closed=True)

    def _build(self, shape: tuple[int, ...], squared_loss: bool) -> IDBDState:
        return IDBDState(self.meta_step, squared_loss, StepSizes.build(shape, self.initial))


@state
class IDBDState(NamedTuple):
    """Each step size is multiplied by exp(meta_step * error * input * trace)."""

    meta_step: float
    brakes: bool
    steps: StepSizes

    def update(
        self, weights: np.ndarray, output: int, inputs: Inputs, error: float, curvature: float
    ) -> None:
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                x = inputs.values[plane, j]
                change = self.meta_step * self.steps.gradient(output, plane, j, x, error)
                self.steps.multiply(output, plane, j, x, math.exp(clip(change, -2.0, 2.0)))
        brake = self.steps.brake(inputs, curvature) if self.brakes else 1.0
        self.steps.descend(weights, output, inputs, error, curvature, brake)

    def step(self, output: int, plane: int, column: int) -> float:
        return self.steps.sizes[output, plane, column]
