"""Step-size rules for the linear learners: what they share, and the two that are schedules."""

from __future__ import annotations

import abc
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import check_number, inline, state
from streamshift.tracking.inputs import Inputs
from streamshift.tracking.numerics import clip


class Step(base.Base, abc.ABC):
    """A rule's settings. Its state has the methods of `Schedule`."""

    @abc.abstractmethod
    def _build(self, shape: tuple[int, ...], squared_loss: bool) -> Any:
        """Make the state for weights of a shape: outputs, planes and columns."""


class Constant(Step):
    """The same step size for ever. The learner tracks: it never settles, and never falls behind.

    Parameters
    ----------
    size
        The step size.

    """

    def __init__(self, size: float = 0.01) -> None:
        self.size = check_number("size", size)

    def _build(self, shape: tuple[int, ...], squared_loss: bool) -> Schedule:
        return Schedule(self.size, False, np.zeros(shape[0]))


class Decaying(Step):
    """The step size `size / t` at label t. The learner converges, and so stops following.

    Parameters
    ----------
    size
        The first step size.

    """

    def __init__(self, size: float = 1.0) -> None:
        self.size = check_number("size", size)

    def _build(self, shape: tuple[int, ...], squared_loss: bool) -> Schedule:
        return Schedule(self.size, True, np.zeros(shape[0]))


@state
class Schedule(NamedTuple):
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


@inline
def bounded(value: float) -> float:
    """Keep a model that diverges finite: the product of three such values does not overflow."""
    return clip(value, -1e100, 1e100)
