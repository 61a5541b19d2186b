"""Notices that the labels have stopped, and decides who answers until they are back."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Sizes, kernel, state, within
from streamshift._parts.numerics import argmax
from streamshift.semi.understudies import MEANS, NEIGHBORS, Understudies

NOBODY = -1

_RECENT, _LEAST_LABELS = 100, 50
_LEAST_SILENCE, _SILENT_GAPS = 20.0, 10.0
_MAX_ERROR, _NO_CHANGE_SHARE, _MEANS_ALLOWANCE = 0.1, 0.25, 0.03
_MODEL_ALLOWANCE = 0.055  # over five more errors in 100 than the model's are hardly chance
_MIX_RATE, _MAX_STRAYING = 0.01, 0.15
_NO_CHANGE, _MODEL = 2, 3  # their lines of the errors, after those of the understudies


@state
class Record(NamedTuple):
    """The latest labels, in a ring."""

    added: np.ndarray
    labels: np.ndarray
    gaps: np.ndarray  # the unlabeled rows before each
    errors: np.ndarray  # of each understudy, of repeating the last label, and of the model

    @classmethod
    def build(cls) -> Record:
        added, labels = np.zeros(1, np.int64), np.zeros(_RECENT, np.int64)
        return cls(added, labels, np.zeros(_RECENT), np.zeros((4, _RECENT)))

    def size(self) -> int:
        return min(self.added[0], _RECENT)

    def mean(self, values: np.ndarray) -> float:
        total = 0.0
        for position in range(self.size()):
            total += values[position]
        return total / max(self.size(), 1)

    def add(self, label: int, gap: float, by_means: int, by_neighbors: int, by_model: int) -> None:
        position = self.added[0] % _RECENT
        self.errors[MEANS, position] = by_means != label
        self.errors[NEIGHBORS, position] = by_neighbors != label
        self.errors[_NO_CHANGE, position] = self.labels[position - 1] != label
        self.errors[_MODEL, position] = by_model != label
        self.labels[position], self.gaps[position] = label, gap
        self.added[0] += 1

    def patience(self) -> int:
        """Give the most unlabeled rows on end that are no outage."""
        return int(max(_LEAST_SILENCE, _SILENT_GAPS * (1 + self.mean(self.gaps))))

    def choose(self) -> int:
        """Pick an understudy that was nearly always right, and not just because labels repeat."""
        limit = min(_MAX_ERROR, _NO_CHANGE_SHARE * self.mean(self.errors[_NO_CHANGE]))
        limit = min(limit, self.mean(self.errors[_MODEL]) + _MODEL_ALLOWANCE)
        means, neighbors = self.mean(self.errors[MEANS]), self.mean(self.errors[NEIGHBORS])
        if self.added[0] < _LEAST_LABELS or limit == 0:
            return NOBODY
        if means <= min(limit, neighbors + _MEANS_ALLOWANCE):
            return MEANS
        return NEIGHBORS if neighbors <= limit else NOBODY

    def discredit(self, who: int) -> None:
        """Make an understudy earn its trust anew."""
        for position in range(self.size()):
            self.errors[who, position] = 1.0


@state
class Mixes(NamedTuple):
    """The mix of classes in the latest labels, and in what has been predicted since."""

    labeled: np.ndarray
    by_model: np.ndarray
    by_understudy: np.ndarray

    def start(self, record: Record) -> None:
        for k in range(len(self.labeled)):
            count = 0
            for position in range(record.size()):
                count += record.labels[position] == k
            self.labeled[k] = self.by_model[k] = self.by_understudy[k] = count / record.size()

    def add(self, by_model: int, by_understudy: int) -> None:
        for k in range(len(self.labeled)):
            self.by_model[k] += _MIX_RATE * ((k == by_model) - self.by_model[k])
            self.by_understudy[k] += _MIX_RATE * ((k == by_understudy) - self.by_understudy[k])

    def straying(self, labels: int) -> float:
        """Give how much further from the labels the understudy is, in total variation.

        If the model is nearer than two samples of one mix tend to be, that is luck.
        """
        noise = 1 / labels + _MIX_RATE / 2
        by_understudy = by_model = by_chance = 0.0
        for k, share in enumerate(self.labeled):
            by_understudy += abs(self.by_understudy[k] - share)
            by_model += abs(self.by_model[k] - share)
            by_chance += math.sqrt(2 / math.pi * share * (1 - share) * noise)
        return (by_understudy - max(by_model, by_chance)) / 2


@state
class Outage(NamedTuple):
    understudies: Understudies
    record: Record
    mixes: Mixes
    gap: np.ndarray  # the unlabeled rows since the last label
    silence: np.ndarray  # and since the last label or announcement of one
    acting: np.ndarray
    is_astray: np.ndarray  # it follows the rows, but does not answer

    @classmethod
    def build(cls, sizes: Sizes) -> Outage:
        mixes = Mixes(*(np.zeros(sizes.outputs) for _ in range(3)))
        gap, silence, acting = np.zeros(1), np.zeros(1), np.full(1, NOBODY, np.int64)
        is_astray = np.zeros(1, np.int8)
        return cls(
            Understudies.build(sizes), Record.build(), mixes, gap, silence, acting, is_astray
        )

    def is_followed(self) -> bool:
        return self.acting[0] != NOBODY

    def is_covered(self) -> bool:
        return self.is_followed() and not self.is_astray[0]

    def end(self) -> None:
        if self.is_astray[0]:
            self.record.discredit(self.acting[0])
        self.silence[0], self.acting[0], self.is_astray[0] = 0.0, NOBODY, False

    @kernel
    def predict(self, row: Row, out: np.ndarray) -> None:
        self.understudies.predict(self.acting[0], row)
        for k in range(len(out)):
            out[k] = self.understudies.answers[self.acting[0], k]

    def observe(self, row: Row) -> None:
        self.understudies.points.observe(row)
        self.end()

    @kernel
    def learn(self, row: Row, label: int, by_model: int, w: float) -> None:
        by_means = self.understudies.predict(MEANS, row)
        by_neighbors = self.understudies.predict(NEIGHBORS, row)
        self.record.add(label, self.gap[0], by_means, by_neighbors, by_model)
        self.understudies.learn(label, w)
        self.gap[0] = 0.0
        self.end()

    @kernel
    def wait(self) -> None:
        """Count an unlabeled row, which may start an outage."""
        self.gap[0] += 1
        self.silence[0] += 1
        if self.silence[0] > _LEAST_SILENCE and self.silence[0] == self.record.patience() + 1:
            self.acting[0] = self.record.choose()
            if self.is_covered():
                self.mixes.start(self.record)

    @kernel
    def follow(self, row: Row, by_model: np.ndarray, w: float) -> bool:
        """Let the acting understudy learn its guess, if it is sure. Tell whether it did."""
        who = self.acting[0]
        guess = self.understudies.predict(who, row)
        self.mixes.add(argmax(by_model), guess)
        # A long outage is bound to raise a false alarm, so it may come back.
        allowed = 0.0 if self.is_astray[0] else _MAX_STRAYING
        self.is_astray[0] = self.mixes.straying(self.record.size()) > allowed
        return self.understudies.learn_guess(who, guess, w)

    def _is_sound(self) -> bool:
        least = MEANS if self.is_astray[0] else NOBODY
        return within(self.acting, least, NEIGHBORS + 1) and within(self.record.added, 0, 2**62)
