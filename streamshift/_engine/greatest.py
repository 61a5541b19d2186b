"""Finds the first greatest value. Unlike NumPy's, it is quick to compile."""

from __future__ import annotations

import numpy as np

from streamshift._engine.compiler.jit import inline


@inline
def argmax(values: np.ndarray) -> int:
    best, greatest = 0, values[0]
    for k in range(1, len(values)):
        if values[k] > greatest:
            best, greatest = k, values[k]
    return best
