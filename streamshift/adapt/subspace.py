"""Subspace alignment."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import SOURCE, TARGET, check_integer, state
from streamshift._parts.algebra import copy_corner, product
from streamshift.adapt._alignment.linear_maps import Aligning
from streamshift.adapt._alignment.subspaces import projections


class SubspaceAlignment(Aligning):
    """Keeps what the leading principal directions of the two domains share. For both tasks.

    After `DomainScaler`'s z-scores, a target row is projected on the target's subspace, and a
    source row on the source's and then on the target's. The model sees the results under the
    features' own names. Categories pass through. It suits many correlated features. While the
    target has fewer rows than features, its subspace would miss most of the next row, so the
    other directions are only shrunk.

    Rows with a label are source and the others target, unless `domain` says otherwise. Up to
    2,000 source rows are kept and replayed as the subspaces change, so they may all come first.

    Parameters
    ----------
    model
        A classifier or regressor, ours or River's. It may have up to 1,024 features.
    dimensions
        The size of each subspace. None takes the fewest directions that hold half of the
        variance in both domains, and at least 10.
    scale
        Whether to divide by each domain's deviation, or only to center, as suits pixels.
    memory
        About how many rows the target's statistics cover. None means all.
    period
        The rows between two fits of the subspaces. A fit costs the cube of the features.
    replay
        How many stored rows to learn again for each unlabeled target row.
    seed
        Seeds the samples of rows.

    Examples
    --------
    Twenty sensors measure one signal, and in the target all read 5 higher.

    >>> import numpy as np
    >>> from streamshift import adapt, tracking
    >>> random = np.random.default_rng(0)
    >>> signal = random.normal(size=(2, 500, 1))
    >>> source, target = signal + random.normal(0, 0.5, (2, 500, 20))
    >>> model = adapt.SubspaceAlignment(tracking.LinearClassifier(), dimensions=1)
    >>> model.learn_many(source, signal[0, :, 0] > 0)
    >>> model.learn_many(target + 5)
    >>> model.predict_many(np.full((2, 20), [[4.0], [6.0]])).tolist()
    [False, True]

    References
    ----------
    [^1]: Fernando, Habrard, Sebban and Tuytelaars, 2013. Unsupervised visual domain adaptation
        using subspace alignment.

    """

    def __init__(
        self,
        model: Any,
        dimensions: int | None = None,
        *,
        scale: bool = True,
        memory: int | None = None,
        period: int = 100,
        replay: int = 2,
        seed: int = 0,
    ) -> None:
        self.dimensions = None if dimensions is None else check_integer("dimensions", dimensions, 1)
        super().__init__(model, scale, memory, period, replay, seed)

    def _method(self) -> Subspaces:
        return Subspaces(self.dimensions or 0)


@state
class Subspaces(NamedTuple):
    """Maps the source by Ps Pt and the target by Pt, the projections on their subspaces.

    That is Fernando and others (2013), turned back into the space of the features.
    """

    dimensions: int  # 0 to choose

    def fit(
        self, source: np.ndarray, target: np.ndarray, unspanned: float, maps: np.ndarray
    ) -> None:
        onto_source, onto_target = projections(source, target, self.dimensions, unspanned)
        copy_corner(product(onto_source, onto_target), maps[SOURCE])
        copy_corner(onto_target, maps[TARGET])
