"""Linear algebra for the periodic refits. Only free kernels may call what allocates here."""

from __future__ import annotations

import numpy as np

from streamshift._engine import blas, inline, kernel


@inline
def dot(a: np.ndarray, b: np.ndarray, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += a[k] * b[k]
    return total


@inline
def add_scaled(total: np.ndarray, factor: float, vector: np.ndarray, count: int) -> None:
    for k in range(count):
        total[k] += factor * vector[k]


@kernel
def copy_corner(source: np.ndarray, destination: np.ndarray) -> None:
    """Copy the part that two matrices share. This compiles far faster than a slice assignment."""
    for i in range(min(source.shape[0], destination.shape[0])):
        for j in range(min(source.shape[1], destination.shape[1])):
            destination[i, j] = source[i, j]


@kernel
def transposed(matrix: np.ndarray) -> np.ndarray:
    """Give the transpose as a contiguous copy."""
    result = np.empty((matrix.shape[1], matrix.shape[0]))
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            result[j, i] = matrix[i, j]
    return result


@kernel
def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Give the matrix product, on one thread."""
    blas.confine(1)
    result = np.dot(a, b)
    blas.confine(-1)
    return result


@kernel
def eigen(symmetric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the eigenvalues, rising, and the eigenvectors as rows."""
    blas.confine(1)
    values, vectors = np.linalg.eigh(symmetric)
    blas.confine(-1)
    return values, vectors.T


@kernel
def compose(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Give the symmetric matrix with these eigenvalues and eigenvectors."""
    scaled = transposed(vectors)
    for i in range(len(scaled)):
        for k in range(len(values)):
            scaled[i, k] *= values[k]
    return product(scaled, vectors)


@kernel
def solve(matrix: np.ndarray, vector: np.ndarray, count: int) -> None:
    """Solve the positive definite system in a corner by elimination. `vector` gets the answer.

    It overwrites the matrix, and reads only its upper triangle.
    """
    for i in range(count):
        for j in range(i + 1, count):
            factor = matrix[i, j] / matrix[i, i]
            add_scaled(matrix[j, j:], -factor, matrix[i, j:], count - j)
            vector[j] -= factor * vector[i]
    for i in range(count - 1, -1, -1):
        known = dot(matrix[i, i + 1 :], vector[i + 1 :], count - i - 1)
        vector[i] = (vector[i] - known) / matrix[i, i]
