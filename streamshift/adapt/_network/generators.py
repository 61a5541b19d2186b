"""The coupled generators of `AlignedNetwork`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import TARGET, Random, Scratch, kernel, state
from streamshift._parts.algebra import dot
from streamshift._parts.numerics import clip
from streamshift.adapt._network.layers import DenseLayer

_NOISE, _UNITS = 16, 32
_MEAN_RATE, _PULL, _CORRECTION_PACE = 0.005, 0.01, 0.1


@state
class Generators(NamedTuple):
    """Make up one row in both domains from the same noise.

    They share their first layer. The target's last layer is the source's plus a correction.
    Rows are made as offsets from their domain's mean, and pulled towards it. Otherwise they drift
    off in the directions that a small critic does not see.
    """

    random: Random
    shared: DenseLayer
    last: DenseLayer
    correction: DenseLayer
    means: np.ndarray  # by domain, of the real rows
    noise: Scratch
    features: Scratch  # what the encoder made of the source's row

    @classmethod
    def build(
        cls, width: int, hidden: int, generator: np.random.Generator, random: Random
    ) -> Generators:
        shared = generator.normal(0, _NOISE**-0.5, (_NOISE, _UNITS))
        first, last, correction = map(DenseLayer.build, (shared, *np.zeros((2, _UNITS, width))))
        means, noise, features = np.zeros((2, width)), np.zeros(_NOISE), np.zeros(hidden)
        return cls(random, first, last, correction, means, noise, features)

    @kernel
    def see(self, domain: int, inputs: np.ndarray) -> None:
        """Add a real row to its domain's mean."""
        for i in range(len(inputs)):
            self.means[domain, i] += _MEAN_RATE * (inputs[i] - self.means[domain, i])

    @kernel
    def draw(self) -> None:
        """Take new noise through the shared layer."""
        for k in range(_NOISE):
            self.noise[k] = self.random.normal()
        self.shared.forward(self.noise, _NOISE)
        self.shared.rectify()

    @kernel
    def generate(self, domain: int, inputs: np.ndarray) -> None:
        """Write the row of one domain."""
        self.last.forward(self.shared.outputs, _UNITS)
        self.correction.forward(self.shared.outputs, _UNITS * (domain == TARGET))
        for i in range(len(inputs)):
            offset = self.last.outputs[i] + (domain == TARGET) * self.correction.outputs[i]
            inputs[i] = self.means[domain, i] + offset
            self.last.errors[i] = _PULL * offset

    @kernel
    def feel(self, factor: float, above: DenseLayer, count: int) -> None:
        """Add a multiple of the gradient at the inputs of a layer that has read the row."""
        for i in range(count):
            slope = factor * dot(above.weights[i], above.errors, len(above.errors))
            self.last.errors[i] = clip(self.last.errors[i] + slope, -1.0, 1.0)

    @kernel
    def descend(self, domain: int, rate: float) -> None:
        """Step against that gradient in this domain's last layer, and take it back."""
        layer = self.correction if domain == TARGET else self.last
        self.last.backward(1.0, self.shared)
        if domain == TARGET:
            for i in range(len(layer.errors)):
                layer.errors[i] = self.last.errors[i]
            layer.backward(1.0, self.shared)
        layer.descend(
            self.shared.outputs, _UNITS, rate * (_CORRECTION_PACE if domain == TARGET else 1.0)
        )

    def descend_shared(self, rate: float) -> None:
        self.shared.gate()
        self.shared.descend(self.noise, _NOISE, rate)
