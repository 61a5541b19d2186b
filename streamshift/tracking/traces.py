"""Eligibility traces, and the step sizes that go with them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import renew, show, state
from streamshift._parts.inputs import Inputs
from streamshift._parts.numerics import bounded, clip
from streamshift.tracking.steps import Constant, Decaying
from streamshift.tracking.swift import Swift

Place = tuple[Any, Any]  # a weight's plane and column
TraceStep = Constant | Decaying | Swift

ENTRY_WIDTH = 8
"""The numbers that a suspended trace holds for each weight."""

_LEAST_STEP = 1e-15
_STEEPEST_SIGMOID = 0.25
_DECAY_POWER = 0.6  # at 1, values would close in on the truth as slowly as t ** -(1 - discount)
_DECAYING_BOUND = 0.5
_AVERAGING = 2.0  # the nth iterate counts n times, so the poor first ones fade


def check_step(step: Any) -> None:
    if not isinstance(step, TraceStep | None):
        raise TypeError(
            "step must be Constant(size), Decaying(size) or Swift() from streamshift.tracking, "
            f"not {show(step)}."
        )


@state
class Traces(NamedTuple):
    """How much of an error each weight answers for. Only weights in recent use cost time.

    With `Constant` this is true online TD(λ) (van Seijen and Sutton, 2014), and with `Swift` it
    is SwiftTD (Javed and others, 2024), whose symbols the comments give. With `Decaying`, a weight
    has the step size / n ** 0.6 at its nth use.

    If it averages, the weights that it is given are the mean of its iterates (Polyak and Juditsky,
    1992). The iterates themselves are those weights plus `leads`.
    """

    size: float  # 0 if the step sizes are learnt
    decays: bool
    averages: bool
    meta_step: float  # θ
    bound: float  # η
    decay: float  # ε
    cutoff: float  # the freshness at which a trace is dropped
    sizes: np.ndarray  # exp β
    traces: np.ndarray  # z
    increments: np.ndarray  # z^δ: what the latest row added to the traces
    effects: np.ndarray  # h: how each weight depends on its step size
    old_effects: np.ndarray  # h^old
    next_effects: np.ndarray  # h^temp
    effect_traces: np.ndarray  # p
    size_traces: np.ndarray  # z-bar: how each trace depends on its step size
    freshness: np.ndarray  # 1 for a weight in use, and then fading with its trace
    latest: np.ndarray  # each weight's latest input
    uses: np.ndarray
    leads: np.ndarray
    averaged: np.ndarray  # the iterates in each mean, each counted by its freshness
    is_listed: np.ndarray
    listed: np.ndarray  # the plane and column of each weight whose trace has not faded
    length: np.ndarray

    @classmethod
    def build(
        cls, shape: tuple[int, int], step: TraceStep, logistic: bool, averages: bool, cutoff: float
    ) -> Traces:
        slope = _STEEPEST_SIGMOID if logistic else 1.0
        if isinstance(step, Swift):
            first, bound = step.initial, step.bound / slope
            settings = 0.0, False, False, step.meta_step, bound, step.decay
        elif isinstance(step, Decaying):
            first, bound = step.size / slope, _DECAYING_BOUND / slope
            settings = first, True, averages, 0.0, bound, 1.0
        else:
            first, bound = step.size, math.inf
            settings = first, False, False, 0.0, bound, 1.0
        return cls._make(
            [*settings, cutoff, np.full(shape, min(first, bound))]
            + [np.zeros(shape) for _ in range(12)]
            + [np.zeros(shape, np.int64), np.zeros((math.prod(shape), 2), np.int64)]
            + [np.zeros(1, np.int64)]
        )

    def _forget(self, fresh: Traces, slots: np.ndarray) -> None:
        renew(self, fresh, slots, *self._fields[self._fields.index("sizes") : -3])

    def correct(
        self, weights: np.ndarray, error: float, moved: float, variance: float, fade: float
    ) -> None:
        """Share an error among the listed weights, and let their traces fade.

        `moved` is how far the last update had already moved the value that proved wrong.
        Step sizes learn from errors in units of their `variance`.
        """
        if self.meta_step:
            self.learn_sizes(error, moved, variance, fade)
        kept = 0
        for place in range(self.length[0]):
            i = self.place(place)
            trace, freshness = self.traces[i], self.freshness[i]
            change = error * trace - self.increments[i] * moved
            weights[i] = bounded(
                weights[i] + (self.average(i, change) if self.averages else change)
            )
            self.increments[i], self.traces[i], self.freshness[i] = (
                0.0,
                trace * fade,
                freshness * fade,
            )
            if freshness > self.cutoff and fade:
                self.listed[np.uint64(kept), 0], self.listed[np.uint64(kept), 1] = i
                kept += 1
            else:
                self.drop(i)
        self.length[0] = kept

    def place(self, place: int) -> Place:
        """Give a listed weight's index. Unsigned, it spares Numba's test for a negative."""
        return np.uint64(self.listed[place, 0]), np.uint64(self.listed[place, 1])

    def learn_sizes(self, error: float, moved: float, variance: float, fade: float) -> None:
        pace = bounded(self.meta_step * (error - moved) / variance)
        for place in range(self.length[0]):
            i = self.place(place)
            growth = min(pace * self.effect_traces[i] / self.sizes[i], 100.0)
            self.sizes[i] = clip(self.sizes[i] * math.exp(growth), _LEAST_STEP, self.bound)
            overlap = self.increments[i] * moved
            effect = bounded(self.next_effects[i] + error * self.size_traces[i] - overlap)
            self.old_effects[i] = self.effects[i]
            self.effects[i] = self.next_effects[i] = effect
            self.effect_traces[i] *= fade
            self.size_traces[i] *= fade

    def average(self, i: Place, change: float) -> float:
        """Move an iterate, and give the change in its mean."""
        self.averaged[i] += self.freshness[i]
        lead = bounded(self.leads[i] + change)
        caught_up = lead * _AVERAGING * self.freshness[i] / (self.averaged[i] + _AVERAGING - 1)
        self.leads[i] = lead - caught_up
        return caught_up

    def drop(self, i: Place) -> None:
        self.increments[i] = self.traces[i] = self.freshness[i] = 0.0
        self.effect_traces[i] = self.size_traces[i] = 0.0
        self.is_listed[i] = False

    def mark(self, inputs: Inputs, slope: float, w: float) -> None:
        """Make a row's weights answer for coming errors. `slope` is the value's, by the score."""
        rate = overlap = 0.0
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                i, x = (np.uint64(plane), np.uint64(j)), inputs.values[plane, j]
                if self.size and x:
                    self.schedule(i)
                rate, overlap = rate + self.sizes[i] * (x * x), overlap + self.traces[i] * x
        rate = min(rate, 1e200) * w
        gain = w * self.bound / rate if rate > self.bound else w
        credit = 1 - bounded(slope * overlap)
        for run in inputs.runs():
            plane, columns = inputs.run(run)
            for j in columns:
                i, x = (np.uint64(plane), np.uint64(j)), inputs.values[plane, j]
                self.enlist(i)
                self.freshness[i], self.latest[i] = 1.0, x
                self.increments[i] = bounded(gain * self.sizes[i] * x)
                self.traces[i] = bounded(self.traces[i] + self.increments[i] * credit)
                if self.meta_step:
                    self.follow_size(i, slope * x, credit)
                if rate > self.bound and (self.meta_step or self.decay < 1):
                    self.shrink(i, x)

    def schedule(self, i: Place) -> None:
        self.sizes[i] = self.size
        if self.decays:
            self.uses[i] += 1
            self.sizes[i] *= self.uses[i] ** -_DECAY_POWER

    def enlist(self, i: Place) -> None:
        if not self.is_listed[i]:
            self.listed[self.length[0], 0], self.listed[self.length[0], 1] = i
            self.length[0] += 1
            self.is_listed[i] = True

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

    def suspend(self, weights: np.ndarray, entries: np.ndarray) -> float:
        """Move the traces to a line of `entries` each. Give the latest row's score."""
        score = 0.0
        for place in range(self.length[0]):
            i, entry = self.place(place), entries[place]
            self.latest[i] *= self.increments[i] != 0  # or else it is an earlier row's
            entry[0], entry[1] = i
            entry[2], entry[3], entry[4] = self.traces[i], self.increments[i], self.freshness[i]
            entry[5], entry[6], entry[7] = (
                self.effect_traces[i],
                self.size_traces[i],
                self.latest[i],
            )
            score += (weights[i] + self.leads[i]) * self.latest[i]
            self.drop(i)
        self.length[0] = 0
        return bounded(score)

    def resume(self, weights: np.ndarray, entries: np.ndarray) -> float:
        """Take back what `suspend` gave. Give the score that its latest row has by now."""
        score = 0.0
        for entry in entries:
            i = int(entry[0]), int(entry[1])
            self.enlist(i)
            self.traces[i], self.increments[i], self.freshness[i] = entry[2], entry[3], entry[4]
            self.effect_traces[i], self.size_traces[i], self.latest[i] = (
                entry[5],
                entry[6],
                entry[7],
            )
            score += (weights[i] + self.leads[i]) * self.latest[i]
        return bounded(score)

    def step(self, output: int, plane: int, column: int) -> float:
        return self.size if self.size and not self.decays else self.sizes[plane, column]

    def _is_sound(self) -> bool:
        listed = self.listed[: self.length[0]].tolist()
        flagged = np.argwhere(self.is_listed).tolist()
        return len(listed) == self.length[0] and sorted(listed) == flagged
