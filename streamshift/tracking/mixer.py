"""Follows whichever expert is right at present."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Note, Scratch, Sizes, state
from streamshift._parts.numerics import clear, normalize

_SHARE = 0.005
_FLOOR = 1e-200  # a weight that reached 0 could never return
MAX_ROW_WEIGHT = 10.0


@state
class Mixer(NamedTuple):
    """Exponential weights. With a fixed share (Herbster and Warmuth, 1998), they forget."""

    rate: float
    share: float
    weights: np.ndarray
    answers: Note  # by expert and output. A late label judges what they said at the time
    losses: Scratch

    @classmethod
    def build(cls, experts: int, sizes: Sizes, rate: float, forgets: bool) -> Mixer:
        answers = np.zeros((sizes.lines, experts, sizes.outputs))
        share = _SHARE if forgets else _FLOOR
        return cls(rate, share, np.full(experts, 1 / experts), answers, np.zeros(experts))

    def _rearranged(self, saved: dict[str, np.ndarray], lines: np.ndarray) -> dict[str, np.ndarray]:
        """Take each expert's saved line. One that has none, -1, starts with no say."""
        weights, answers = saved["weights"], saved["answers"]
        blend = np.einsum("e,neo->no", weights, answers)[:, None]  # what a newcomer is judged on
        weights = np.append(weights, _FLOOR)[lines]
        answers = np.concatenate([answers, blend], axis=1)[:, lines]
        return {"weights": weights / weights.sum(), "answers": answers}

    def blend(self, answers: np.ndarray, out: np.ndarray) -> None:
        clear(out)
        for expert in range(len(self.weights)):
            for output in range(len(out)):
                out[output] += self.weights[expert] * answers[expert, output]

    def learn(self, w: float) -> None:
        """Charge each expert its entry in `losses`."""
        weights, rate = self.weights, self.rate * min(w, MAX_ROW_WEIGHT)
        for expert in range(len(weights)):
            weights[expert] *= math.exp(-rate * self.losses[expert])
        normalize(weights)
        for expert in range(len(weights)):
            weights[expert] += self.share * (1 / len(weights) - weights[expert])
