"""Turns a stream of rows and rewards into temporal-difference errors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import PinnedState, Row, brief_kernel, layer, within
from streamshift._parts.inputs import Inputs, input_shape
from streamshift._parts.linear import Linear
from streamshift._parts.numerics import bounded, clip, sigmoid
from streamshift._parts.scaler import MEMORY, Scaler
from streamshift.tracking.swift import Swift
from streamshift.tracking.traces import ENTRY_WIDTH, Traces


@layer
class Values(NamedTuple):
    """A row's error is known once the next row is, so the last row waits here with its reward.

    That error is reward + discount * V(next row) - V(last row), as in Sutton (1988).
    """

    discount: float
    trace_decay: float
    logistic: bool
    initial: float  # the score of a row before any learning
    linear: Linear  # its rule is `Traces`
    waits: np.ndarray  # whether there is a last row
    reward: np.ndarray
    skipped: np.ndarray  # the discount over the rows of weight 0 that have come since
    value: np.ndarray  # the last row's, when it came
    moved: np.ndarray  # and how far that row's own arrival then moved it
    errors: np.ndarray  # how many there were, up to MEMORY
    variance: np.ndarray  # their mean square

    @classmethod
    def build(
        cls,
        features: int,
        traces: Traces,
        discount: float = 1.0,
        trace_decay: float = 0.0,
        *,
        logistic: bool = False,
        initial: float = 0.0,
        scale: bool = False,
        intercept: bool = False,
    ) -> Values:
        scaler = Scaler.build(features * scale, forgets=not traces.decays)
        weights = np.zeros((1, *input_shape(features)))
        linear = Linear(scale, intercept, scaler, Inputs.build(features), weights, traces)
        waits, reward, *others = (np.zeros(1) for _ in range(6))
        return cls(
            discount, trace_decay, logistic, initial, linear, waits, reward, np.ones(1), *others
        )

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.linear.read(row)
        out[0] = self.link(self.linear.score(0))

    def learn(self, row: Row, y: float, w: float) -> None:
        """A row is observed only now, so that the order of late rewards makes no difference."""
        self.linear.observe(row)
        self.linear.read(row)
        self.advance(self.estimate(), w)
        self.reward[0], self.waits[0] = y, True
        if row.is_done():
            self.settle(0.0, 0.0)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        """With its reward unknown, a row's value stands in for all that follows it."""
        self.linear.read(row)
        self.settle(self.estimate(), 0.0)

    def link(self, score: float) -> float:
        score = bounded(self.initial + score)
        return sigmoid(score) if self.logistic else score

    def estimate(self) -> float:
        """Give the value of the present inputs by the iterates, which errors are taken on."""
        linear = self.linear
        lead = linear.inputs.dot(linear.rule.leads) if linear.rule.averages else 0.0
        return self.link(linear.score(0) + lead)

    def advance(self, value: float, w: float) -> None:
        """Learn from the row that waits, and make the present inputs, of this value, the last."""
        self.settle(value, self.discount * self.trace_decay if self.waits[0] else 0.0)
        self.value[0], self.moved[0] = value, self.estimate() - value
        slope = value * (1 - value) if self.logistic else 1.0
        self.linear.rule.mark(self.linear.inputs, slope, w)

    def settle(self, next_value: float, fade: float) -> None:
        """Learn from the row that waits, if one does. A `fade` of 0 clears the traces."""
        target = self.reward[0] + self.skipped[0] * self.discount * next_value
        error = (clip(target, 0.0, 1.0) if self.logistic else target) - self.value[0]
        error, moved, fade = (
            error * self.waits[0],
            self.moved[0] * self.waits[0],
            fade * self.skipped[0],
        )
        self.waits[0], self.skipped[0], variance = False, 1.0, 1.0
        if self.linear.scales and error:
            self.errors[0] = min(self.errors[0] + 1, MEMORY)
            self.variance[0] += (error * error - self.variance[0]) / self.errors[0]
            variance = max(self.variance[0], 1e-200)
        self.linear.rule.correct(self.linear.weights[0], error, moved, variance, fade)


_open = PinnedState.opener(Values.build(0, Traces.build((2, 1), Swift(), False, False, 0.0)))


@brief_kernel
def skip_row(address: int, reward: float, done: bool) -> None:
    """Add the reward of a row whose own value does not matter to that of the row before it."""
    values = _open(address)
    if values.waits[0]:
        values.skipped[0] *= values.discount
        values.reward[0] = bounded(values.reward[0] + values.skipped[0] * reward)
    if done:
        values.settle(0.0, 0.0)


def suspend(pinned: PinnedState) -> np.ndarray:
    """Take the present episode out of a `Values`: a line for its last row, and then its traces."""
    entries = np.zeros((1 + pinned.state.linear.rule.length[0], ENTRY_WIDTH))
    _suspend(pinned.address, entries)
    return entries


def fits(entries: np.ndarray, values: Values) -> bool:
    """Check what `suspend` gave, since compiled code will trust its indices."""
    planes, columns = values.linear.rule.traces.shape
    is_table = entries.dtype == float and entries.shape[1:] == (ENTRY_WIDTH,) and len(entries) > 0
    return is_table and within(entries[1:, 0], 0, planes) and within(entries[1:, 1], 0, columns)


@brief_kernel
def _suspend(address: int, entries: np.ndarray) -> None:
    values, last = _open(address), entries[0]
    last[0], last[1], last[2] = values.reward[0], values.skipped[0], values.moved[0]
    now = values.link(values.linear.rule.suspend(values.linear.weights[0], entries[1:]))
    last[3] = values.value[0] - now
    values.waits[0], values.skipped[0] = False, 1.0


@brief_kernel
def resume(address: int, entries: np.ndarray) -> None:
    """Put a suspended episode back. Its last row's value takes on what others have taught since.

    Or else each of many open episodes would correct the same old error again.
    """
    values, last = _open(address), entries[0]
    values.reward[0], values.skipped[0], values.moved[0] = last[0], last[1], last[2]
    now = values.link(values.linear.rule.resume(values.linear.weights[0], entries[1:]))
    values.value[0], values.waits[0] = bounded(now + last[3]), True
