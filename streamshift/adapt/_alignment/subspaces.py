"""The principal subspace of a domain."""

from __future__ import annotations

import numpy as np

from streamshift._engine import inline, kernel
from streamshift._parts.algebra import compose


@inline
def choose_size(source: np.ndarray, target: np.ndarray) -> int:
    """Count the directions that hold half of both domains' variances, as at least 10."""
    return max(_half(source), _half(target), 10)


@kernel
def _half(variances: np.ndarray) -> int:
    """Count the leading directions that hold half of the variance."""
    count, missing = 0, variances.sum() / 2
    while missing > 0 and count < len(variances):
        count += 1
        missing -= variances[-count]
    return count


@kernel
def projection(
    variances: np.ndarray, vectors: np.ndarray, size: int, unspanned: float
) -> np.ndarray:
    """Keep the leading directions, and the share `unspanned` of the others."""
    kept = np.full(len(variances), unspanned)
    for k in range(max(len(kept) - size, 0), len(kept)):
        if variances[k] > 1e-12 * variances[-1]:  # a direction with no variance is arbitrary
            kept[k] = 1.0
    return compose(kept, vectors)
