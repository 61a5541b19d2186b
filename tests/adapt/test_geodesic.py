import numpy as np
import pytest
from scipy import linalg

from streamshift.adapt.geodesic import _root_of_kernel


def subspaces_along(source, target, times):
    """Follow the Grassmann exponential map, which knows nothing of principal vectors."""
    tangent = target @ np.linalg.inv(source.T @ target) - source
    ways, tangents, turn = np.linalg.svd(tangent, full_matrices=False)
    angles = np.arctan(tangents)
    return [source @ turn.T * np.cos(t * angles) + ways * np.sin(t * angles) for t in times]


@pytest.mark.parametrize("size", [1, 3, 6, 8])
@pytest.mark.parametrize("subspaces", [0, 2, 5])
def test_the_kernel_is_the_mean_projection_along_the_geodesic(size, subspaces):
    source, target = map(linalg.orth, np.random.default_rng(size).normal(size=(2, 8, size)))
    times = np.linspace(0, 1, subspaces) if subspaces else (np.arange(1000) + 0.5) / 1000
    expected = np.mean([each @ each.T for each in subspaces_along(source, target, times)], axis=0)
    root = _root_of_kernel(source @ source.T, target @ target.T, subspaces, 0.0)
    assert root @ root.T == pytest.approx(expected, abs=1e-4)
