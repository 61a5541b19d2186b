"""Intervals around a regressor."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Base, Row, Scratch, Sizes, kernel, layer, state
from streamshift._parts.moments import Moments
from streamshift._parts.numerics import clip
from streamshift.conformal.calibration import Calibration
from streamshift.conformal.recall import Recall

_RATES = (0.15, 0.03, 0.002)  # of the fast, middle and slow means of the absolute error
_BIAS_RATE, _CENTER_STEP = 0.3, 0.002
_OCTILES = (-1.15, -0.67, -0.32, 0.0, 0.32, 0.67, 1.15)  # of a normal distribution
_FIRST_WEIGHT, _STEP, _OCTILE_STEP, _YOUTH = 0.3, 0.02, 0.05, 500.0
_FEWEST_ERRORS = 20
_MOST_WEIGHT, _MOST_TERM = 0.7, 2.5  # or a long run of misses would take far longer to undo
_FLOOR, _WILD, _LEAST, _MOST_LOG = 0.1, 50.0, 1e-100, 10.0
_FAST, _MIDDLE, _SLOW, _BIAS, _CENTER = range(5)
# An event's notes. The two sides, and then the inputs, each take several places.
_LABELS, _THRESHOLD, _PREDICTION, _MIDPOINT, _OCTILE, _SIDES, _INPUTS = 0, 1, 2, 3, 4, 5, 7
_WIDTH = 3  # of the inputs


@state
class Spread(NamedTuple):
    """Learns how far below and above a prediction its label may lie, by quantile regression.

    The logarithm of each side is linear in the recent errors, and has a term for the octile of the
    prediction. With late labels the recent errors are stale, and lose their weight.
    """

    errors: np.ndarray  # their three means, their recent bias, and their median
    predictions: Moments
    weights: np.ndarray  # by side and input
    octiles: np.ndarray  # by side and octile

    @classmethod
    def build(cls) -> Spread:
        return cls(np.zeros(5), Moments.build(1, 1000.0), np.zeros((2, _WIDTH)), np.zeros((2, 8)))

    def size(self) -> float:
        return self.predictions.counts[0]

    @kernel
    def predict(self, prediction: float, pace: float, notes: np.ndarray) -> None:
        errors, slow = self.errors, max(self.errors[_SLOW], _LEAST)
        fast, middle = (errors[_FAST] + _FLOOR * slow), (errors[_MIDDLE] + _FLOOR * slow)
        notes[_INPUTS], notes[_INPUTS + 1] = math.log(fast / slow), math.log(middle / slow)
        notes[_INPUTS + 2] = clip(errors[_BIAS] / fast, -2.0, 2.0)
        z, octile = self.predictions.standardize(0, prediction, 2.0), 0
        for edge in _OCTILES:
            octile += z > edge
        for side in range(2):
            score = self.octiles[side, octile] + pace * _FIRST_WEIGHT * notes[_INPUTS]
            for j in range(_WIDTH):
                score += self.weights[side, j] * notes[_INPUTS + j]
            notes[_SIDES + side] = slow * math.exp(clip(score, -_MOST_LOG, _MOST_LOG))
        notes[_PREDICTION], notes[_OCTILE] = prediction, octile
        notes[_MIDPOINT] = prediction + errors[_CENTER]

    def step(self, notes: np.ndarray, side: int, slope: float) -> None:
        """Go down the pinball loss of one side, on a logarithmic scale."""
        octile = min(max(int(notes[_OCTILE]), 0), 7)
        term = self.octiles[side, octile] + _OCTILE_STEP * slope
        self.octiles[side, octile] = clip(term, -_MOST_TERM, _MOST_TERM)
        for j in range(_WIDTH):
            weight = self.weights[side, j] + _STEP * slope * clip(notes[_INPUTS + j], -1.0, 1.0)
            self.weights[side, j] = clip(weight, -_MOST_WEIGHT, _MOST_WEIGHT)

    def add(self, notes: np.ndarray, error: float, pace: float) -> None:
        errors, reach = self.errors, _WILD * max(self.errors[_FAST], self.errors[_SLOW])
        error = clip(error, -reach, reach) if reach else error
        for span in range(len(_RATES)):  # a young model's errors fade faster than in a plain mean
            rate = max(_RATES[span], 4 / (self.size() + 4))
            if span == _SLOW and self.size() > _FEWEST_ERRORS:
                rate *= pace  # late scores would be in a unit that has since shrunk, and too small
            errors[span] += (abs(error) - errors[span]) * rate
        errors[_BIAS] += (error - errors[_BIAS]) * _BIAS_RATE
        errors[_CENTER] += _CENTER_STEP * pace * min(errors[_FAST], errors[_SLOW]) * np.sign(error)
        self.predictions.add(0, notes[_PREDICTION])


@layer
class Banded(NamedTuple):
    """A label's score is its distance from the midpoint, in units of the spread on its side."""

    base: Base
    spread: Spread
    calibration: Calibration
    recall: Recall
    details: Scratch  # the prediction and its bounds

    @classmethod
    def build(cls, base: Any, sizes: Sizes, level: float) -> Banded:
        recall = Recall.build(sizes, _INPUTS + _WIDTH)
        return cls(base, Spread.build(), Calibration.build(level), recall, np.zeros(3))

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.base.predict(row, out)
        notes, threshold = self.recall.notes[row.line()], self.calibration.threshold[0]
        self.spread.predict(out[0], self.calibration.pace(), notes)
        notes[_LABELS], notes[_THRESHOLD] = self.calibration.labels(), threshold
        self.details[0] = out[0]
        self.details[1] = notes[_MIDPOINT] - threshold * notes[_SIDES]
        self.details[2] = notes[_MIDPOINT] + threshold * notes[_SIDES + 1]

    def decide(self, row: Row, out: np.ndarray) -> bool:
        self.recall.keep(row)
        return True

    def observe(self, row: Row) -> None:
        self.base.observe(row)
        if row.line():
            self.recall.release(row)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.base.learn_unlabeled(row, w)
        self.recall.release(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        if not self.recall.restore(row):
            return
        notes, calibration = self.recall.notes[row.line()], self.calibration
        if not (notes[_SIDES] > 0 and math.isfinite(notes[_MIDPOINT])):
            return  # it was announced before this layer came, or a River model has diverged
        is_bounded = notes[_THRESHOLD] < math.inf
        if not is_bounded:  # there may have been no spread then to measure by
            self.spread.predict(notes[_PREDICTION], 0.0, notes)
        error = y - notes[_MIDPOINT]
        side = int(error > 0)
        score = abs(error) / notes[_SIDES + side]
        is_missed = score > notes[_THRESHOLD]
        calibration.tally(notes[_LABELS], is_missed)
        if not (notes[_LABELS] or notes[_PREDICTION]):
            return  # the answer of a model that had learnt nothing says nothing of later ones
        pace = calibration.pace()
        if is_bounded:
            calibration.judge(is_missed)
            step = pace * (1 + 3 / (1 + self.spread.size() / _YOUTH))
            step *= notes[_THRESHOLD] > 0  # no spread could widen a point
            self.spread.step(notes, side, step * (is_missed - calibration.miss_rate / 2))
            self.spread.step(notes, 1 - side, -step * calibration.miss_rate / 2)
        if self.spread.size():
            calibration.add(score)
        self.spread.add(notes, error, pace)
