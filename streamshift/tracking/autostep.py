"""Autostep: IDBD with nothing to tune."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import check_number, inline, renew, state
from streamshift._parts.inputs import Inputs
from streamshift._parts.linear import Step
from streamshift.tracking.adaptive import StepSizes

_NORMALIZER_RATE = 1e-4


class Autostep(Step):
    """Learns a step size for each weight, at a pace that does not depend on the data's scale.

    It is IDBD with a normalized meta step, and with steps that never overshoot the label. For
    classes, the overshoot is judged by the curvature of the logistic loss.

    Parameters
    ----------
    initial
        The first step size.
    meta_step
        The greatest change in the logarithm of a step size at one row; at most 0.1.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.LinearRegressor(tracking.Autostep())
    >>> for t in range(3000):
    ...     model.learn_one({"km": t % 7}, 3 * (t % 7))
    >>> round(model.weights["km"])
    3

    References
    ----------
    [^1]: Mahmood, Sutton, Degris and Pilarski, 2012. Tuning-free step-size adaptation.

    """

    _mutable = ("meta_step",)

    def __init__(self, initial: float = 0.1, meta_step: float = 0.01) -> None:
        self.initial = check_number("initial", initial, high=1e6)
        self.meta_step = check_number("meta_step", meta_step, high=0.1, closed=True)

    def _build(self, shape: tuple[int, ...], squared_loss: bool) -> AutostepState:
        return AutostepState(self.meta_step, StepSizes.build(shape, self.initial), np.zeros(shape))


@state
class AutostepState(NamedTuple):
    """Each step size is multiplied by exp(meta_step * gradient / normalizer)."""

    meta_step: float
    steps: StepSizes
    normalizers: np.ndarray  # a slowly fading maximum of each gradient's magnitude

    def _forget(self, fresh: AutostepState, slots: np.ndarray) -> None:
        renew(self, fresh, slots, "normalizers")

    def update(
        self, weights: np.ndarray, output: int, inputs: Inputs, error: float, curvature: float
    ) -> None:
        meta_step = self.meta_step  # read under a condition, it would be a slow gather
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                x, normalizer = inputs.values[plane, j], self.normalizers[output, plane, j]
                gradient = self.steps.gradient(output, plane, j, x, error)
                rate = min(self.step(output, plane, j) * curvature * x * x * _NORMALIZER_RATE, 1.0)
                normalizer = max(abs(gradient), normalizer + rate * (abs(gradient) - normalizer))
                self.normalizers[output, plane, j] = normalizer
                change = meta_step * gradient / normalizer if normalizer else 0.0
                self.steps.multiply(output, plane, j, x, _small_exp(change))
        brake = self.steps.brake(inputs, curvature)
        self.steps.descend(weights, output, inputs, error, curvature, brake)

    def step(self, output: int, plane: int, column: int) -> float:
        return self.steps.sizes[output, plane, column]


@inline
def _small_exp(u: float) -> float:
    """Give exp(u) to 2e-15 for |u| <= 0.01, and 2e-9 up to 0.1. Unlike exp, it vectorizes."""
    return 1 + u * (1 + u * (1 / 2 + u * (1 / 6 + u * (1 / 24 + u * (1 / 120)))))
