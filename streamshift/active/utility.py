"""What a row's label is worth, whatever the budget."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import Scratch, is_ours, kernel, show, state
from streamshift.tracking.mixture import MixtureOfExperts

STRATEGIES = "least_confidence", "margin", "entropy", "disagreement", "random", "periodic"
LEAST_CONFIDENCE, MARGIN, ENTROPY, DISAGREEMENT, RANDOM, PERIODIC = range(len(STRATEGIES))


def choose_measure(model: Any, strategy: str | None) -> int:
    """Check that a strategy suits a model. By default, take the best that does."""
    classifies, has_experts = isinstance(model, base.Classifier), _mixer_of(model) is not None
    if strategy is None:
        return MARGIN if classifies else DISAGREEMENT if has_experts else RANDOM
    if strategy not in STRATEGIES:
        raise ValueError(f"strategy must be one of {', '.join(STRATEGIES)}, not {show(strategy)}.")
    measure = STRATEGIES.index(strategy)
    if measure == DISAGREEMENT and not has_experts:
        raise ValueError(
            f"Disagreement needs experts, and {model} has none. Use one of the Tracking or "
            "Converging learners, or another strategy."
        )
    if measure < DISAGREEMENT and not classifies:
        raise ValueError(f"{strategy} needs probabilities. For a regressor, use disagreement.")
    return measure


def _mixer_of(model: Any) -> Any:
    """Find the mixer at the bottom of a stack of our own."""
    innermost = model._layers()[0] if is_ours(model) else None
    return innermost._state.mixer if isinstance(innermost, MixtureOfExperts) else None


@state
class Utility(NamedTuple):
    """Measures the row that the model has just predicted. Only the order of the values counts."""

    measure: int
    answers: Scratch  # these two are the mixer's own arrays
    weights: Scratch

    @classmethod
    def build(cls, model: Any, measure: int) -> Utility:
        if measure == DISAGREEMENT:
            mixer = _mixer_of(model)
            return cls(measure, mixer.answers, mixer.weights)
        return cls(measure, np.zeros((1, 0, 0)), np.zeros(0))

    @kernel
    def of(self, out: np.ndarray) -> float:
        """Give 1 - p1, 1 - (p1 - p2) or -sum(p log p), where p1 and p2 are the greatest."""
        if self.measure == DISAGREEMENT:
            return self.disagreement()
        first = second = entropy = 0.0
        for p in out:
            first, second = max(first, p), max(second, min(first, p))
            entropy -= p * math.log(p) if self.measure == ENTROPY and p > 0 else 0.0
        if self.measure == LEAST_CONFIDENCE:
            return 1 - first
        return 1 - (first - second) if self.measure == MARGIN else entropy

    def disagreement(self) -> float:
        """Give the variance of the experts' answers, each counted by its share of the say."""
        answers, total, variance = self.answers[0], 0.0, 0.0
        for expert in range(len(answers)):
            total += abs(self.weights[expert])
        for output in range(answers.shape[1]):
            mean = 0.0
            for expert in range(len(answers)):
                mean += abs(self.weights[expert]) * answers[expert, output] / total
            for expert in range(len(answers)):
                variance += abs(self.weights[expert]) * (answers[expert, output] - mean) ** 2
        return variance / total
