"""The layers of the small network."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, kernel, state
from streamshift._parts.algebra import add_scaled
from streamshift._parts.numerics import clip

_CEILING = 20.0  # a bounded activation keeps every gradient, and so every weight, finite


@state
class DenseLayer(NamedTuple):
    """An affine map, with its last outputs and the loss's gradient at them."""

    weights: np.ndarray  # by input and output
    biases: np.ndarray
    outputs: Scratch
    errors: Scratch

    @classmethod
    def build(cls, weights: np.ndarray) -> DenseLayer:
        return cls(weights, *(np.zeros(weights.shape[1]) for _ in range(3)))

    @kernel
    def forward(self, inputs: np.ndarray, count: int) -> None:
        """Compute the outputs from the first inputs, and clear the errors."""
        for k in range(len(self.outputs)):
            self.outputs[k], self.errors[k] = self.biases[k], 0.0
        for i in range(count):
            if inputs[i]:
                add_scaled(self.outputs, inputs[i], self.weights[i], len(self.outputs))

    def rectify(self) -> None:
        for k in range(len(self.outputs)):
            self.outputs[k] = clip(self.outputs[k], 0.0, _CEILING)

    def gate(self) -> None:
        """Take the errors back through `rectify`. A unit at the ceiling may still come down."""
        for k in range(len(self.outputs)):
            output, error = self.outputs[k], self.errors[k]
            is_stuck = output == 0 or (output == _CEILING and error < 0)
            self.errors[k] = 0.0 if is_stuck else clip(error, -_CEILING, _CEILING)

    @kernel
    def backward(self, factor: float, below: DenseLayer) -> None:
        """Add a multiple of the gradient at the inputs to the errors of the layer below."""
        for i in range(len(below.errors)):
            if below.outputs[i]:
                total = 0.0
                for k in range(len(self.errors)):
                    total += self.weights[i, k] * self.errors[k]
                below.errors[i] += factor * total

    @kernel
    def descend(self, inputs: np.ndarray, count: int, rate: float) -> None:
        """Take a step of gradient descent: weights -= rate * outer(inputs, errors)."""
        add_scaled(self.biases, -rate, self.errors, len(self.errors))
        for i in range(count):
            if inputs[i]:
                add_scaled(self.weights[i], -rate * inputs[i], self.errors, len(self.errors))
