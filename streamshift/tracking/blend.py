"""Learns how far to go from one answer toward another."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Scratch, kernel, lanes, state
from streamshift._parts.numerics import decay
from streamshift.tracking.mixer import MAX_ROW_WEIGHT

_RATE = 0.3
_SHARE = 1e-4
_MAX_LOSS = 10.0
_ERROR_MEMORY = 200.0


@state
class Blend(NamedTuple):
    """Exponential weights on eight candidates a + u (b - a), which answer with their mean u.

    Classes are judged by the log loss of their scores, and a number by its absolute error over
    the usual one. At first u is 0. Unlike a fitted weight, it cannot overshoot on late labels.
    """

    classifies: bool
    share: float
    steps: Fixed  # u, by candidate
    weights: np.ndarray
    errors: np.ndarray  # their count, and their recent mean
    losses: Scratch

    @classmethod
    def build(cls, classifies: bool, forgets: bool, reach: float = 1.0) -> Blend:
        steps, weights = np.linspace(0, reach, lanes.WIDTH), np.eye(lanes.WIDTH)[0].copy()
        share = _SHARE if forgets else _SHARE / 100
        return cls(classifies, share, steps, weights, np.zeros(2), np.zeros(lanes.WIDTH))

    def step(self) -> float:
        return lanes.total(lanes.load(self.weights, 0) * lanes.load(self.steps, 0))

    def mix(self, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
        step = self.step()
        for k in range(len(out)):
            out[k] = a[k] + step * (b[k] - a[k])

    @kernel
    def learn(self, a: np.ndarray, b: np.ndarray, y: float, w: float) -> None:
        steps = lanes.load(self.steps, 0)
        if self.classifies:
            greatest, total = lanes.full(-math.inf), lanes.full(0.0)
            for k in range(len(a)):
                score = a[k] + steps * (b[k] - a[k])
                greatest = lanes.where(score > greatest, score, greatest)
            for k in range(len(a)):
                total += decay(greatest - (a[k] + steps * (b[k] - a[k])))
            lanes.store(self.losses, 0, total)
            for candidate in range(lanes.WIDTH):
                self.losses[candidate] = math.log(self.losses[candidate])
            label = int(y)
            losses = (
                lanes.load(self.losses, 0) + greatest - (a[label] + steps * (b[label] - a[label]))
            )
        else:
            errors = abs(a[0] + steps * (b[0] - a[0]) - y)
            losses = errors / self.usual_error(abs(a[0] + self.step() * (b[0] - a[0]) - y))
        lanes.store(self.losses, 0, losses)
        losses -= min(self.losses[0], self.losses[lanes.WIDTH - 1])  # only their gaps count
        losses = lanes.where(losses < -_MAX_LOSS, -_MAX_LOSS, losses)
        losses = lanes.where(losses < _MAX_LOSS, losses, _MAX_LOSS) + _MAX_LOSS
        factors = decay(_RATE * min(w, MAX_ROW_WEIGHT) / 2 * losses)
        weights = lanes.load(self.weights, 0) * factors * factors
        weights /= lanes.total(weights)
        lanes.store(self.weights, 0, weights + self.share * (1 / lanes.WIDTH - weights))

    def usual_error(self, error: float) -> float:
        count, usual = min(self.errors[0] + 1, _ERROR_MEMORY), self.errors[1]
        usual += ((min(error, 100 * usual) if usual else error) - usual) / count
        self.errors[0], self.errors[1] = count, usual
        return max(usual, 1e-200)
