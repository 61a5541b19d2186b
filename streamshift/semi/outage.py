"""Notices that the labels have stopped, and decides which model answers until they are back."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Sizes, argmax, kernel, state, within
from streamshift._parts.ring import Ring
from streamshift.semi.fallbacks import MEANS, NEIGHBORS, Fallbacks

NO_FALLBACK = -1

_RECENT, _LEAST_LABELS = 100, 50
_LEAST_SILENCE, _SILENT_GAPS = 20.0, 10.0
_MAX_ERROR, _NO_CHANGE_SHARE, _MEANS_ALLOWANCE = 0.1, 0.25, 0.03
_MODEL_ALLOWANCE = 0.055  # over five more errors in 100 than the model's are hardly chance
_MIX_RATE, _MAX_DIVERGENCE = 0.01, 0.15
_EARLY_ROWS = 250
_FAST_RATE, _SLOW_RATE = 0.02, 0.004
_MAX_STRAYING, _MAX_SURGE, _MAX_LEAP = 0.18, 0.22, 0.28  # beyond which a fallback has lost touch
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
    early: np.ndarray  # counts of the labels and the first guesses, a steadier mix than the labels'
    disagreement: np.ndarray  # of model and fallback, over about 50 rows and over 250

    def start(self, history: LabelHistory) -> None:
        self.disagreement[0] = self.disagreement[1] = 0.0
        for k in range(len(self.labeled)):
            count = 0
            for position in range(history.ring.size()):
                count += history.labels[position] == k
            self.labeled[k] = self.by_model[k] = self.by_fallback[k] = count / history.ring.size()
            self.early[k] = count

    def add(self, by_model: int, by_fallback: int) -> None:
        self.early[by_fallback] += self.early_rows() < _EARLY_ROWS
        self.disagreement[0] += _FAST_RATE * ((by_model != by_fallback) - self.disagreement[0])
        self.disagreement[1] += _SLOW_RATE * ((by_model != by_fallback) - self.disagreement[1])
        for k in range(len(self.labeled)):
            self.by_model[k] += _MIX_RATE * ((k == by_model) - self.by_model[k])
            self.by_fallback[k] += _MIX_RATE * ((k == by_fallback) - self.by_fallback[k])

    def early_rows(self) -> float:
        total = 0.0
        for count in self.early:
            total += count
        return total

    def straying(self) -> float:
        """Give how far the fallback's mix is from the early one, in total variation."""
        rows, distance = self.early_rows(), 0.0
        for k, count in enumerate(self.early):
            distance += abs(self.by_fallback[k] - count / rows)
        return distance / 2 if rows >= _LEAST_LABELS else 0.0

    def surge(self) -> float:
        """Give how fast the fallback is parting from the model."""
        return self.disagreement[0] - self.disagreement[1]

    def distances(self, labels: int) -> tuple[float, float, float]:
        """Give how far the fallback, the model and another sample of one mix are from the labels.

        All are in total variation.
        """
        noise = 1 / labels + _MIX_RATE / 2
        by_fallback = by_model = by_chance = 0.0
        for k, share in enumerate(self.labeled):
            by_fallback += abs(self.by_fallback[k] - share)
            by_model += abs(self.by_model[k] - share)
            by_chance += math.sqrt(2 / math.pi * share * (1 - share) * noise)
        return by_fallback / 2, by_model / 2, by_chance / 2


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
        mixes = ClassMixes(*(np.zeros(size) for size in [sizes.outputs] * 4 + [2]))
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
                self.fallbacks.means.start_trails()

    @kernel
    def follow(self, row: Row, by_model: np.ndarray, w: float) -> bool:
        """Let the acting fallback learn its guess, if it is sure. Tell whether it did."""
        fallback = self.acting[0]
        guess = self.fallbacks.predict(fallback, row)
        self.mixes.add(argmax(by_model), guess)
        strayed, by_the_model, by_chance = self.mixes.distances(self.history.ring.size())
        # A long outage is bound to raise a false alarm, so it may come back from this one.
        allowed = 0.0 if self.has_diverged[0] else _MAX_DIVERGENCE
        self.has_diverged[0] = strayed - max(by_the_model, by_chance) > allowed
        has_strayed = self.mixes.straying() > by_chance + _MAX_STRAYING
        if has_strayed or (fallback == MEANS and self.is_captured()):
            self.history.disqualify(fallback)
            self.acting[0], self.has_diverged[0] = NO_FALLBACK, False
            return False
        return self.fallbacks.learn_guess(fallback, guess, w)

    def is_captured(self) -> bool:
        """Tell whether a class's mean has been caught by the rows of another.

        Neither sign is enough. Tight classes cross the model's boundary all at once, and in many
        features a mean is never still.
        """
        means, points = self.fallbacks.means, self.fallbacks.points
        return self.mixes.surge() > _MAX_SURGE and means.has_leapt(points, _MAX_LEAP)

    def _is_sound(self) -> bool:
        least = MEANS if self.has_diverged[0] else NO_FALLBACK
        return within(self.acting, least, NEIGHBORS + 1)
