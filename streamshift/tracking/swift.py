"""SwiftTD: true online TD(λ) with a step size for each weight, and a bound on their sum."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import Saved, check_number, state
from streamshift._parts.inputs import Inputs
from streamshift._parts.numerics import bounded, clip

Place = tuple[Any, Any]  # a weight's plane and column

_LEAST_STEP = 1e-15
_FADED = 1e-9


class Swift(Saved, base.Base):
    """The step-size rule that makes `TD` SwiftTD. It learns a step size for each weight.

    Parameters
    ----------
    initial
        The first step size.
    meta_step
        How fast the step sizes move.
    bound
        The greatest share of an error that one update may correct.
    decay
        What step sizes are multiplied by when together they pass the bound.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.TD(tracking.Swift(bound=0.5), discount=0.5)
    >>> for _ in range(500):
    ...     model.learn_one({"at": "home"}, 1)
    >>> round(model.predict_one({"at": "home"}))  # 1 + 1/2 + 1/4 + ...
    2

    References
    ----------
    [^1]: Javed, Sharifnassab and Sutton, 2024. SwiftTD: a fast and robust algorithm for temporal
        difference learning.

    """

    def __init__(
        self,
        initial: float = 0.01,
        meta_step: float = 0.0001,
        bound: float = 0.1,
        decay: float = 0.99,
    ) -> None:
        self.initial = check_number("initial", initial, high=1.0)
        self.meta_step = check_number("meta_step", meta_step, high=1.0, closed=True)
        self.bound = check_number("bound", bound, high=1.0)
        self.decay = check_number("decay", decay, high=1.0)


@state
class Traces(NamedTuple):
    """How much of an error each weight answers for. Only weights in recent use cost time.

    With no meta step and no bound, this is true online TD(λ). Comments give the paper's symbols.
    """

    meta_step: float  # θ
    bound: float  # η
    decay: float  # ε
    sizes: np.ndarray  # exp β
    traces: np.ndarray  # z
    increments: np.ndarray  # z^δ: what the latest row added to the traces
    effects: np.ndarray  # h: how each weight depends on its step size
    old_effects: np.ndarray  # h^old
    next_effects: np.ndarray  # h^temp
    effect_traces: np.ndarray  # p
    size_traces: np.ndarray  # z-bar: how each trace depends on its step size
    freshness: np.ndarray  # 1 for a weight in use, and then fading with its trace
    is_listed: np.ndarray
    listed: np.ndarray  # the plane and column of each weight whose trace has not faded
    length: np.ndarray

    @classmethod
    def build(
        cls, shape: tuple[int, int], size: float, meta_step: float, bound: float, decay: float
    ) -> Traces:
        return cls._make(
            [meta_step, bound, decay, np.full(shape, min(size, bound))]
            + [np.zeros(shape) for _ in range(8)]
            + [np.zeros(shape, np.int64), np.zeros((math.prod(shape), 2), np.int64)]
            + [np.zeros(1, np.int64)]
        )

    def correct(
        self, weights: np.ndarray, error: float, moved: float, variance: float, fade: float
    ) -> None:
        """Share an error among the listed weights, and let their traces fade.

        `moved` is how far the last update had already moved the value that proved wrong.
        Step sizes learn from errors in units of their `variance`.
        """
        pace = bounded(self.meta_step * (error - moved) / variance)
        kept = 0
        for place in range(self.length[0]):
            i = self.listed[place, 0], self.listed[place, 1]
            overlap = self.increments[i] * moved
            weights[i] = bounded(weights[i] + (error * self.traces[i] - overlap))
            if self.meta_step:
                change = min(pace * self.effect_traces[i] / self.sizes[i], 100.0)
                self.sizes[i] = clip(self.sizes[i] * math.exp(change), _LEAST_STEP, self.bound)
                effect = bounded(self.next_effects[i] + error * self.size_traces[i] - overlap)
                self.old_effects[i] = self.effects[i]
                self.effects[i] = self.next_effects[i] = effect
            stays = self.freshness[i] > _FADED
            self.fade(i, fade if stays else 0.0)
            self.is_listed[i] = stays
            self.listed[kept, 0], self.listed[kept, 1] = i
            kept += stays
        self.length[0] = kept

    def fade(self, i: Place, factor: float) -> None:
        self.increments[i] = 0.0
        self.traces[i] *= factor
        self.effect_traces[i] *= factor
        self.size_traces[i] *= factor
        self.freshness[i] *= factor

    def mark(self, inputs: Inputs, slope: float, w: float) -> None:
        """Make a row's weights answer for coming errors. `slope` is the value's, by the score."""
        rate = 0.0
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                rate += self.sizes[plane, j] * inputs.values[plane, j] ** 2
        rate = min(rate, 1e200) * w
        gain = w * self.bound / rate if rate > self.bound else w
        credit = 1 - bounded(slope * inputs.dot(self.traces))
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                i, x = (np.int64(plane), np.int64(j)), inputs.values[plane, j]
                self.enlist(i)
                self.increments[i] = bounded(gain * self.sizes[i] * x)
                self.traces[i] = bounded(self.traces[i] + self.increments[i] * credit)
                if self.meta_step:
                    self.follow_size(i, slope * x, credit)
                if rate > self.bound:
                    self.shrink(i, x)

    def enlist(self, i: Place) -> None:
        if not self.is_listed[i]:
            self.listed[self.length[0], 0], self.listed[self.length[0], 1] = i
            self.length[0] += 1
            self.is_listed[i] = True
        self.freshness[i] = 1.0

    def follow_size(self, i: Place, x: float, credit: float) -> None:
        """Carry forward how a weight and its trace depend on its step size."""
        increment, effect, old = self.increments[i], self.effects[i], self.old_effects[i]
        self.effect_traces[i] = bounded(self.effect_traces[i] + old * x)
        growth = increment * (credit - self.size_traces[i] * x)
        self.size_traces[i] = bounded(self.size_traces[i] + growth)
        undone = x * (old * (self.traces[i] - increment) + effect * increment)
        self.next_effects[i] = bounded(effect - undone)

    def shrink(self, i: Place, x: float) -> None:
        """Lessen a step size that helped to pass the bound, and forget what it did."""
        self.sizes[i] = max(self.sizes[i] * self.decay ** (x * x), _LEAST_STEP)
        self.effects[i] = self.old_effects[i] = self.next_effects[i] = self.size_traces[i] = 0.0

    def step(self, output: int, plane: int, column: int) -> float:
        return self.sizes[plane, column]

    def _is_sound(self) -> bool:
        listed = self.listed[: self.length[0]].tolist()
        flagged = np.argwhere(self.is_listed).tolist()
        return len(listed) == self.length[0] and sorted(listed) == flagged
