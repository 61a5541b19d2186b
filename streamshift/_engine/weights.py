"""The one rule for weights: where a learner chooses its own steps, only their ratios count."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine.compiler.jit import state

_MEMORY = 5000.0
_COUNT, _MEAN, _GREATEST = range(3)
_LEAST = 1e-30


@state
class WeightScale(NamedTuple):
    """The running mean of the weights of labeled rows, and that of the others.

    A weight counts at most as the greatest before it, so a single wild one leaves no trace.
    """

    figures: np.ndarray  # by whether the rows are labeled

    @classmethod
    def build(cls) -> WeightScale:
        return cls(np.zeros((2, 3)))

    def relative(self, w: float, is_labeled: bool) -> float:
        """Add a weight, and give it as a multiple of the mean. Equal weights give exactly 1."""
        figures = self.figures[int(is_labeled)]
        count = figures[_COUNT] = min(figures[_COUNT] + 1, _MEMORY)
        if w == figures[_MEAN]:
            return 1.0
        tamed = min(w, figures[_GREATEST]) if count > 1 else w
        mean = figures[_MEAN] + (tamed - figures[_MEAN]) / (count - 1) if count > 2 else tamed
        figures[_MEAN], figures[_GREATEST] = mean, max(w, figures[_GREATEST])
        # Large steps amplify rounding, so drop the last bits, which depend on the scale.
        return float(np.float32(max(w / mean, _LEAST) if w < count * mean else count))
