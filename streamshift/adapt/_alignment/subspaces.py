"""The principal subspace of a domain."""

from __future__ import annotations

import numpy as np

from streamshift._engine import inline, kernel
from streamshift._parts.algebra import compose, eigen


@inline
def projections(
    source: np.ndarray, target: np.ndarray, dimensions: int, unspanned: float
) -> tuple[np.ndarray, np.ndarray]:
    """Give the projections on the subspaces of two covariances. The target's keeps `unspanned`.

    With 0 dimensions, take those that hold half of both domains' variances, and at least 10.
    """
    source_values, source_vectors = eigen(source)
    target_values, target_vectors = eigen(target)
    size = dimensions or max(_half(source_values), _half(target_values), 10)
    onto_source = _projection(source_values, source_vectors, size, 0.0)
    return onto_source, _projection(target_values, target_vectors, size, unspanned)


@kernel
def _half(variances: np.ndarray) -> int:
    """Count the leading directions that hold half of the variance."""
    count, missing = 0, variances.sum() / 2
    while missing > 0 and count < len(variances):
        count += 1
        missing -= variances[-count]
    return count


@kernel
def _projection(
    variances: np.ndarray, vectors: np.ndarray, size: int, unspanned: float
) -> np.ndarray:
    """Keep the leading directions, and the share `unspanned` of the others."""
    kept = np.full(len(variances), unspanned)
    for k in range(max(len(kept) - size, 0), len(kept)):
        if variances[k] > 1e-12 * variances[-1]:  # a direction with no variance is arbitrary
            kept[k] = 1.0
    return compose(kept, vectors)
