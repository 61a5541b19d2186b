"""Estimates the target's mix of classes from a classifier's answers."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from streamshift._engine import Scratch, argmax, kernel, state
from streamshift._parts.algebra import add_scaled, dot, solve
from streamshift._parts.numerics import clear, normalize, softmax
from streamshift._parts.sample import Sample

_TRUST = 0.8  # in the estimate, beside the source's mix
_LEAST_SHARE = 1e-6
_GATE_LEVEL = 0.01


@state
class ClassMix(NamedTuple):
    """The target's class shares, from a classifier that is calibrated by temperature scaling.

    They apply only while a chi-square test tells the predicted classes from the source's.
    """

    inverts: bool  # BBSE, or else EM
    rate: float
    quantile: float
    source_rows: np.ndarray  # at the last calibration
    sharpness: np.ndarray  # 1 / temperature
    source_mix: np.ndarray  # the mean probability on the source rows
    source_votes: np.ndarray  # and the share of each predicted class
    unmixing: np.ndarray  # the inverse of the confusion matrix
    mix: np.ndarray
    votes: np.ndarray
    is_shifted: np.ndarray
    forecasts: np.ndarray  # for each source row, the answer before it was learnt
    answers: Scratch  # and the present one
    confusion: Scratch  # by true class, the shares of the predicted ones
    system: Scratch
    p: Scratch

    @classmethod
    def build(cls, classes: int, rows: int, inverts: bool, memory: int) -> ClassMix:
        return cls(
            inverts,
            1 / memory,
            float(special.chdtri(max(classes - 1, 1), _GATE_LEVEL)),
            source_rows=np.zeros(1),
            sharpness=np.ones(1),
            source_mix=np.full(classes, _LEAST_SHARE),
            source_votes=np.zeros(classes),
            unmixing=np.zeros((classes, classes)),
            mix=np.zeros(classes),
            votes=np.zeros(classes),
            is_shifted=np.zeros(1, np.int8),
            forecasts=np.zeros((rows, classes)),
            answers=np.zeros((rows, classes)),
            confusion=np.zeros((classes, classes)),
            system=np.zeros((classes, classes)),
            p=np.zeros(classes),
        )

    @kernel
    def temper(self, answer: np.ndarray, sharpness: float) -> None:
        """Write softmax(sharpness * log(answer)) to `p`."""
        for k in range(len(self.p)):
            self.p[k] = sharpness * math.log(max(answer[k], 1e-30))
        softmax(self.p)

    @kernel
    def calibrate(self, labeled: Sample) -> None:
        """Learn what the `answers` look like without a shift."""
        self.fit_temperature(labeled)
        clear(self.source_mix)
        clear(self.source_votes)
        for k in range(len(self.p)):
            clear(self.confusion[k])
            self.confusion[k, k] = 0.5
        unit = labeled.size() / labeled.weights[: labeled.size()].sum()
        for i in range(labeled.size()):
            w, vote = unit * labeled.weights[i], argmax(self.answers[i])
            self.temper(self.answers[i], self.sharpness[0])
            add_scaled(self.source_mix, w / labeled.size(), self.p, len(self.p))
            self.source_votes[vote] += w / labeled.size()
            self.confusion[int(labeled.labels[i]), vote] += w
        for k in range(len(self.p)):
            normalize(self.confusion[k])
            self.source_mix[k] = max(self.source_mix[k], _LEAST_SHARE)
            if not self.source_rows[0]:
                self.mix[k], self.votes[k] = self.source_mix[k], self.source_votes[k]
        self.source_rows[0] = labeled.size()
        if self.inverts:
            self.invert_confusion()

    def fit_temperature(self, labeled: Sample) -> None:
        """Bisect on the slope of the log loss, which is convex in the sharpness.

        Only forecasts show overconfidence, and only the later half of them are like the model.
        """
        low, high = 1 / 32, 32.0
        for _ in range(12):
            self.sharpness[0], slope = math.sqrt(low * high), 0.0
            for age in range(labeled.size() // 2):
                i = (labeled.added[0] - 1 - age) % len(self.forecasts)
                self.temper(self.forecasts[i], self.sharpness[0])
                for k in range(len(self.p)):
                    error = self.p[k] - (k == labeled.labels[i])
                    slope += labeled.weights[i] * error * math.log(max(self.forecasts[i, k], 1e-30))
            low, high = (low, self.sharpness[0]) if slope > 0 else (self.sharpness[0], high)

    def invert_confusion(self) -> None:
        """Solve the normal equations, with a ridge for classes that cannot be told apart."""
        classes = len(self.p)
        for vote in range(classes):
            for i in range(classes):
                self.unmixing[vote, i] = self.confusion[i, vote]
                for j in range(i, classes):
                    self.system[i, j] = dot(self.confusion[i], self.confusion[j], classes)
                self.system[i, i] += 1e-4
            solve(self.system, self.unmixing[vote], classes)

    @kernel
    def reweigh(self, answer: np.ndarray) -> None:
        """Write the probabilities under the estimated mix to `p`.

        Each is multiplied by 0.8 * mix / source mix + 0.2, which shrinks the correction of Saerens,
        Latinne and Decaestecker (2002).
        """
        self.temper(answer, self.sharpness[0])
        for k in range(len(self.p)):
            self.p[k] *= _TRUST * self.mix[k] / self.source_mix[k] + 1 - _TRUST
        normalize(self.p)

    @kernel
    def add(self, answer: np.ndarray, label: float, w: float) -> None:
        """Count a target row. Its label is NaN if it has none.

        Online EM takes mix += rate * (p - mix), for the corrected probabilities p. BBSE (Lipton,
        Wang and Smola, 2018) solves confusion' mix = votes.
        """
        classes, vote, rate = len(self.p), argmax(answer), 1 - (1 - self.rate) ** w
        self.reweigh(answer)
        for k in range(classes):
            share = self.p[k] if math.isnan(label) else 1.0 * (k == label)
            self.mix[k] += rate * (share - self.mix[k])
            self.votes[k] += rate * ((k == vote) - self.votes[k])
        if self.inverts:
            clear(self.mix)
            for k in range(classes):
                add_scaled(self.mix, self.votes[k], self.unmixing[k], classes)
            for k in range(classes):
                self.mix[k] = max(self.mix[k], 0.0)
            normalize(self.mix)
        self.is_shifted[0] = self.surprise() > self.quantile

    def surprise(self) -> float:
        """Give the votes' chi-square, less at least half for the noise in the source's."""
        rows, distance = 2 / self.rate - 1, 0.0
        for k in range(len(self.p)):
            expected = max(self.source_votes[k], 0.5 / self.source_rows[0])
            distance += (self.votes[k] - self.source_votes[k]) ** 2 / expected
        return rows * distance / max(2.0, 1 + rows / self.source_rows[0])
