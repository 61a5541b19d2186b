"""Notices that the labels have stopped, and decides which model answers until they are back."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Sizes, kernel, state, within
from streamshift._parts.numerics import argmax
from streamshift._parts.ring import Ring
from streamshift.semi.fallbacks import MEANS, NEIGHBORS, Fallbacks

NO_FALLBACK = -1

_RECENT, _LEAST_LABELS = 100, 50
_LEAST_SILENCE, _SILENT_GAPS = 20.0, 10.0
_MAX_ERROR, _NO_CHANGE_SHARE, _MEANS_ALLOWANCE = 0.1, 0.25, 0.03
_MODEL_ALLOWANCE = 0.055  # over five more errors in 100 than the model's are hardly chance
_MIX_RATE, _MAX_DIVERGENCE = 0.01, 0.15
_NO_CHANGE, _MODEL = 2, 3  # their lines of the errors, after those of the fallbacks


@state
class LabelHistory(NamedTuple):
    """The latest labels, in a ring."""

    ring: Ring
    labels: np.ndarray
    gaps: np.ndarray  # the unlabeled rows before each
    errors: np.ndarray  # of each fallback, of repeating the last label, and of the model

    @classmethod
    def build(cls) -> LabelHistory:
        ring, labels = Ring.build(_RECENT), np.zeros(_RECENT, np.int64)
        return cls(ring, labels, np.zeros(_RECENT), np.zeros((4, _RECENT)))

    def mean(self, values: np.ndarray) -> float:
        total = 0.0
        for position in range(self.ring.size()):
            total += values[position]
        return total / max(self.ring.size(), 1)

    def add(self, label: int, gap: float, by_means: int, by_neighbors: int, by_model: int) -> None:
        position = self.ring.add()
        self.errors[MEANS, position] = by_means != label
        self.errors[NEIGHBORS, position] = by_neighbors != label
        self.errors[_NO_CHANGE, position] = self.labels[position - 1] != label
        self.errors[_MODEL, position] = by_model != label
        self.labels[position], self.gaps[position] = label, gap

    def patience(self) -> int:
        """Give the most unlabeled rows on end that are no outage."""
        return int(max(_LEAST_SILENCE, _SILENT_GAPS * (1 + self.mean(self.gaps))))

    def choose(self) -> int:
        """Pick a fallback that was nearly always right, and not just because labels repeat."""
        limit = min(_MAX_ERROR, _NO_CHANGE_SHARE * self.mean(self.errors[_NO_CHANGE]))
        limit = min(limit, self.mean(self.errors[_MODEL]) + _MODEL_ALLOWANCE)
        means, neighbors = self.mean(self.errors[MEANS]), self.mean(self.errors[NEIGHBORS])
        if self.ring.size() < _LEAST_LABELS or limit == 0:
            return NO_FALLBACK
        if means <= min(limit, neighbors + _MEANS_ALLOWANCE):
            return MEANS
        return NEIGHBORS if neighbors <= limit else NO_FALLBACK

    def disqualify(self, fallback: int) -> None:
        """Count all of a fallback's answers as wrong, so that only new labels can qualify it."""
        for position in range(self.ring.size()):
            self.errors[fallback, position] = 1.0


@state
class ClassMixes(NamedTuple):
    """The mix of classes in the latest labels, and in what has been predicted since."""

    labeled: np.ndarray
    by_model: np.ndarray
    by_fallback: np.ndarray

    def start(self, history: LabelHistory) -> None:
        for k in range(len(self.labeled)):
            count = 0
            for position in range(history.ring.size()):
                count += history.labels[position] == k
            self.labeled[k] = self.by_model[k] = self.by_fallback[k] = count / history.ring.size()

    def add(self, by_model: int, by_fallback: int) -> None:
        for k in range(len(self.labeled)):
            self.by_model[k] += _MIX_RATE * ((k == by_model) - self.by_model[k])
            self.by_fallback[k] += _MIX_RATE * ((k == by_fallback) - self.by_fallback[k])

    def divergence(self, labels: int) -> float:
        """Give how much further from the labels the fallback is, in total variation.

        If the model is nearer than two samples of one mix tend to be, that is luck.
        """
        noise = 1 / labels + _MIX_RATE / 2
        by_fallback = by_model = by_chance = 0.0
        for k, share in enumerate(self.labeled):
            by_fallback += abs(self.by_fallback[k] - share)
            by_model += abs(self.by_model[k] - share)
            by_chance += math.sqrt(2 / math.pi * share * (1 - share) * noise)
        return (by_fallback - max(by_model, by_chance)) / 2


@state
class Outage(NamedTuple):
    """Scores the fallbacks on each label, and lets the best one answer when the labels stop."""

    fallbacks: Fallbacks
    history: LabelHistory
    mixes: ClassMixes
    gap: np.ndarray  # the unlabeled rows since the last label
    silence: np.ndarray  # and since the last label or announcement of one
    acting: np.ndarray
    has_diverged: np.ndarray  # it follows the rows, but does not answer

    @classmethod
    def build(cls, sizes: Sizes) -> Outage:
        mixes = ClassMixes(*(np.zeros(sizes.outputs) for _ in range(3)))
        gap, silence, acting = np.zeros(1), np.zeros(1), np.full(1, NO_FALLBACK, np.int64)
        has_diverged = np.zeros(1, np.int8)
        return cls(
            Fallbacks.build(sizes), LabelHistory.build(), mixes, gap, silence, acting, has_diverged
        )

    def is_followed(self) -> bool:
        return self.acting[0] != NO_FALLBACK

    def is_covered(self) -> bool:
        return self.is_followed() and not self.has_diverged[0]

    def end(self) -> None:
        if self.has_diverged[0]:
            self.history.disqualify(self.acting[0])
        self.silence[0], self.acting[0], self.has_diverged[0] = 0.0, NO_FALLBACK, False

    @kernel
    def predict(self, row: Row, out: np.ndarray) -> None:
        """Write the acting fallback's probabilities."""
        self.fallbacks.predict(self.acting[0], row)
        for k in range(len(out)):
            out[k] = self.fallbacks.answers[self.acting[0], k]

    def observe(self, row: Row) -> None:
        self.fallbacks.points.observe(row)
        self.end()

    @kernel
    def learn(self, row: Row, label: int, by_model: int, w: float) -> None:
        """Score both fallbacks on a label, teach it to them, and end any outage."""
        by_means = self.fallbacks.predict(MEANS, row)
        by_neighbors = self.fallbacks.predict(NEIGHBORS, row)
        self.history.add(label, self.gap[0], by_means, by_neighbors, by_model)
        self.fallbacks.learn(label, w)
        self.gap[0] = 0.0
        self.end()

    @kernel
    def wait(self) -> None:
        """Count an unlabeled row, which may start an outage."""
        self.gap[0] += 1
        self.silence[0] += 1
        if self.silence[0] > _LEAST_SILENCE and self.silence[0] == self.history.patience() + 1:
            self.acting[0] = self.history.choose()
            if self.is_covered():
                self.mixes.start(self.history)

    @kernel
    def follow(self, row: Row, by_model: np.ndarray, w: float) -> bool:
        """Let the acting fallback learn its guess, if it is sure. Tell whether it did."""
        fallback = self.acting[0]
        guess = self.fallbacks.predict(fallback, row)
        self.mixes.add(argmax(by_model), guess)
        # A long outage is bound to raise a false alarm, so it may come back.
        allowed = 0.0 if self.has_diverged[0] else _MAX_DIVERGENCE
        self.has_diverged[0] = self.mixes.divergence(self.history.ring.size()) > allowed
        return self.fallbacks.learn_guess(fallback, guess, w)

    def _is_sound(self) -> bool:
        least = MEANS if self.has_diverged[0] else NO_FALLBACK
        return within(self.acting, least, NEIGHBORS + 1)
