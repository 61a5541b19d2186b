"""Learns how to combine the experts' answers into one set of probabilities."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Fixed, Note, Scratch, Sizes, kernel, lanes, state
from streamshift._parts.covariance import add, measure
from streamshift._parts.numerics import clip, softmax
from streamshift.tracking.mixer import MAX_ROW_WEIGHT

_PRIOR_VARIANCE = 0.3
_FORGETTING = 3e-4
_LEAST_CURVATURE = 0.2  # a great surprise has next to none, and would throw the weights far


@state
class Stacker(NamedTuple):
    """Softmax regression on the square roots of the experts' answers, with a weight for each.

    Unlike an average, it calibrates, lets weak evidence add up, and can subtract what several
    experts count twice. An extended Kalman filter learns the weights. If it forgets, they and
    their variances drift back to the prior.
    """

    forgetting: float
    prior: Fixed
    weights: np.ndarray
    covariance: np.ndarray
    answers: Note  # roots, by expert and class. A late label judges those of its own time
    probabilities: Scratch
    margins: Scratch  # by expert: its evidence for the label, less that for the label's rivals
    gains: Scratch

    @classmethod
    def build(cls, prior: list[float], sizes: Sizes, forgets: bool) -> Stacker:
        size = lanes.padded(len(prior))
        weights, margins, gains = np.zeros((3, size))
        weights[: len(prior)] = prior
        return cls(
            _FORGETTING * forgets,
            np.array(prior),
            weights,
            _PRIOR_VARIANCE * np.eye(len(prior), size),
            np.zeros((sizes.lines, len(prior), sizes.outputs)),
            np.zeros(sizes.outputs),
            margins,
            gains,
        )

    def _rearranged(self, saved: dict[str, np.ndarray], lines: np.ndarray) -> dict[str, np.ndarray]:
        """Take each expert's saved line. One that has none, -1, starts with no say."""
        new, old = np.flatnonzero(lines >= 0), lines[lines >= 0]
        weights = np.zeros_like(self.weights)
        covariance = _PRIOR_VARIANCE * np.eye(*self.covariance.shape)
        weights[new] = saved["weights"][old]
        covariance[np.ix_(new, new)] = saved["covariance"][np.ix_(old, old)]
        answers = np.pad(saved["answers"], [(0, 0), (0, 1), (0, 0)])[:, lines]
        return {"weights": weights, "covariance": covariance, "answers": answers}

    @kernel
    def predict(self, answers: np.ndarray, out: np.ndarray) -> None:
        """Turn the answers into their roots, and combine them into a score for each class."""
        cells = answers.flat
        for i in range(answers.size):
            cells[i] = math.sqrt(clip(cells[i], 0.0, 1.0))
        self.blend(answers, out)

    @kernel
    def blend(self, answers: np.ndarray, out: np.ndarray) -> None:
        for k in range(len(out)):
            score = 0.0
            for expert in range(len(answers)):
                score += self.weights[expert] * answers[expert, k]
            out[k] = score

    @kernel
    def learn(self, answers: np.ndarray, label: int, w: float) -> None:
        """Take the label against all other classes as one measurement."""
        rivals, experts = self.probabilities, len(answers)
        self.blend(answers, rivals)
        softmax(rivals)
        right, rivals[label] = rivals[label], 0.0
        wrong = 0.0
        for p in rivals:
            wrong += p
        for expert in range(experts):
            against = 0.0
            for k in range(len(rivals)):
                against += rivals[k] * answers[expert, k]
            self.margins[expert] = answers[expert, label] - against / max(wrong, 1e-300)
            variance = self.covariance[expert, expert]
            self.covariance[expert, expert] += self.forgetting * (_PRIOR_VARIANCE - variance)
            self.weights[expert] += (
                self.forgetting / 2 * (self.prior[expert] - self.weights[expert])
            )
        slope = min(w, MAX_ROW_WEIGHT) * wrong
        curvature = slope * max(right, _LEAST_CURVATURE)
        brake = measure(self.covariance, self.margins, curvature, self.gains, experts)
        add(self.weights, slope * brake, self.gains, experts)
