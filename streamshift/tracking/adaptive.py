"""What the rules that learn a step size for each weight have in common."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, renew, state
from streamshift._parts.inputs import Inputs
from streamshift._parts.numerics import bounded, clip

# The published brake lasts in full. Then each rare feature that arrives with its first step size
# shrinks those of the common ones, which fall to 1e-15 on a stream of words.
_LASTING_BRAKE = 0.999


@state
class StepSizes(NamedTuple):
    """A step size for each weight, and the trace of how that weight depends on it."""

    sizes: np.ndarray
    traces: np.ndarray
    pulls: Scratch  # each step size times its input

    @classmethod
    def build(cls, shape: tuple[int, ...], initial: float) -> StepSizes:
        return cls(np.full(shape, initial), np.zeros(shape), np.zeros(shape[1:]))

    def _forget(self, fresh: StepSizes, slots: np.ndarray) -> None:
        renew(self, fresh, slots, "sizes", "traces")

    def gradient(self, output: int, plane: int, j: int, x: float, error: float) -> float:
        """Tell whether a greater step size would have lessened this error."""
        return error * x * self.traces[output, plane, j]

    def multiply(self, output: int, plane: int, j: int, x: float, factor: float) -> None:
        size = clip(self.sizes[output, plane, j] * factor, 1e-250, 1e6)
        self.sizes[output, plane, j], self.pulls[plane, j] = size, size * x

    def brake(self, inputs: Inputs, curvature: float) -> float:
        """Give the factor that keeps the coming step from overshooting the label."""
        return 1 / clip(curvature * inputs.dot(self.pulls), 1.0, 1e300)

    def descend(
        self,
        weights: np.ndarray,
        output: int,
        inputs: Inputs,
        error: float,
        curvature: float,
        brake: float,
    ) -> None:
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                x, old = inputs.values[plane, j], self.sizes[output, plane, j]
                size = old * brake
                change = size * error * x
                kept = max(1 - size * curvature * x * x, 0.0)
                self.sizes[output, plane, j] = old * max(brake, _LASTING_BRAKE) if x else old
                weights[output, plane, j] = bounded(weights[output, plane, j] + change)
                trace = self.traces[output, plane, j]
                self.traces[output, plane, j] = bounded(trace * kept + change)
