"""The geodesic flow between the subspaces of two domains."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import check_integer, kernel, state
from streamshift._parts.algebra import add_scaled, copy_corner, dot, eigen, product, transposed
from streamshift.adapt._alignment.linear_maps import Aligning
from streamshift.adapt._alignment.subspaces import projections

_NODES = 200  # with these, the midpoint rule is within 1e-5 of the integral


class GeodesicFlow(Aligning):
    """Sees rows through all subspaces on the way from the source's to the target's. For both tasks.

    After `DomainScaler`'s z-scores, both domains are mapped so that the dot product of two rows
    is the mean of those of their projections along that way. Directions that the domains share
    count most. It takes rows, and replays them, as `SubspaceAlignment` does.

    Parameters
    ----------
    model
        A classifier or regressor, ours or River's. It may have up to 1,024 features.
    dimensions
        The size of each subspace. None takes the fewest directions that hold half of the
        variance in both domains, and at least 10.
    subspaces
        How many subspaces to sample, evenly and with both ends, as Gopalan and others do. None
        takes them all, which is the kernel of Gong and others.
    scale, memory, period, replay, seed
        As for `SubspaceAlignment`.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import adapt, tracking
    >>> random = np.random.default_rng(0)
    >>> signal = random.normal(size=(2, 500, 1))
    >>> source, target = signal + random.normal(0, 0.5, (2, 500, 20))
    >>> model = adapt.GeodesicFlow(tracking.LinearClassifier(), dimensions=1)
    >>> model.learn_many(source, signal[0, :, 0] > 0)
    >>> model.learn_many(target + 5)
    >>> model.predict_many(np.full((2, 20), [[4.0], [6.0]])).tolist()
    [False, True]

    References
    ----------
    [^1]: Gong, Shi, Sha and Grauman, 2012. Geodesic flow kernel for unsupervised domain adaptation.
    [^2]: Gopalan, Li and Chellappa, 2011. Domain adaptation for object recognition: an
        unsupervised approach.

    """

    def __init__(
        self,
        model: Any,
        dimensions: int | None = None,
        *,
        subspaces: int | None = None,
        scale: bool = True,
        memory: int | None = None,
        period: int = 100,
        replay: int = 2,
        seed: int = 0,
    ) -> None:
        self.dimensions = None if dimensions is None else check_integer("dimensions", dimensions, 1)
        self.subspaces = (
            None if subspaces is None else check_integer("subspaces", subspaces, 2, 10_000)
        )
        super().__init__(model, scale, memory, period, replay, seed)

    def _method(self) -> Geodesic:
        return Geodesic(self.dimensions or 0, self.subspaces or 0)


@state
class Geodesic(NamedTuple):
    """Maps both domains by the root of the mean projection along the geodesic."""

    dimensions: int  # 0 to choose
    subspaces: int  # 0 for all

    def fit(
        self, source: np.ndarray, target: np.ndarray, unspanned: float, maps: np.ndarray
    ) -> None:
        onto_source, onto_target = projections(source, target, self.dimensions, 0.0)
        root = _root_of_kernel(onto_source, onto_target, self.subspaces, unspanned)
        for domain in range(2):
            copy_corner(root, maps[domain])


@kernel
def _root_of_kernel(
    onto_source: np.ndarray, onto_target: np.ndarray, subspaces: int, unspanned: float
) -> np.ndarray:
    """Each principal vector a of the source turns towards some b, in a plane of its own.

    So the root is that of a 2 by 2 matrix in each of these planes.
    """
    width, both = len(onto_source), product(onto_source, onto_target)
    # The source's own projection sets its vectors apart from those at right angles to both.
    values, starts = eigen(product(both, onto_source) + onto_source)
    ways, count = product(starts, onto_target), 0
    left, right = np.zeros((2 * width, width)), np.zeros((2 * width, width))
    for k in range(width):
        if values[k] < 0.5:
            continue
        a, b, squared_cosine = starts[k], ways[k], min(max(values[k] - 1, 0.0), 1.0)
        add_scaled(b, -squared_cosine, a, width)
        length = math.sqrt(dot(b, b, width))
        inverse = 1 / length if length > 1e-7 else 0.0
        aa, ab, bb = _root_in_plane(math.acos(math.sqrt(squared_cosine)), subspaces)
        for j in range(width):
            left[count, j], left[count + 1, j] = a[j], b[j] * inverse
            right[count, j] = aa * a[j] + ab * b[j] * inverse
            right[count + 1, j] = ab * a[j] + bb * b[j] * inverse
        count += 2
    root = product(transposed(left[: max(count, 1)]), right[: max(count, 1)])
    for i in range(width):
        for j in range(width):
            root[i, j] += unspanned * ((i == j) - root[i, j])
    return root


@kernel
def _root_in_plane(angle: float, subspaces: int) -> tuple[float, float, float]:
    """Give the root of the mean of u u', where u = (cos, sin) turns from 0 to the angle."""
    count, aa, ab = subspaces or _NODES, 0.0, 0.0
    for k in range(count):
        turn = angle * (k / (count - 1) if subspaces else (k + 0.5) / count)
        aa += math.cos(turn) ** 2 / count
        ab += math.cos(turn) * math.sin(turn) / count
    shift = math.sqrt(max(aa * (1 - aa) - ab * ab, 0.0))
    unit = 1 / math.sqrt(1 + 2 * shift)
    return (aa + shift) * unit, ab * unit, (1 - aa + shift) * unit
