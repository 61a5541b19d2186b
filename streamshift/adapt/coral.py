"""Correlation alignment."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import SOURCE, TARGET, check_number, kernel, state
from streamshift._parts.algebra import compose, copy_corner, eigen, product
from streamshift.adapt._alignment.linear_maps import Aligning


class CORAL(Aligning):
    """Gives the source rows the target's correlations. For both tasks.

    After `DomainScaler`'s z-scores, a source row is whitened by the source's covariance and
    colored by the target's. It is used as `SubspaceAlignment` is, and has its arguments, but for
    `ridge` in the place of `dimensions`.

    Parameters
    ----------
    ridge
        What is added to the diagonal of both covariances. The greater, the less rows move.

    Examples
    --------
    Two features are independent in the source, and move together in the target.

    >>> import numpy as np
    >>> from streamshift import adapt, tracking
    >>> random = np.random.default_rng(0)
    >>> source, target = random.normal(size=(2, 500, 2))
    >>> model = adapt.CORAL(tracking.LinearClassifier())
    >>> model.learn_many(source, source[:, 0] > 0)
    >>> model.learn_many(target @ [[1, 1], [0, 0.1]])
    >>> model.transform_one({0: 2, 1: 0}, domain="source")[1] > 0.3
    True

    References
    ----------
    [^1]: Sun, Feng and Saenko, 2016. Return of frustratingly easy domain adaptation.

    """

    def __init__(
        self,
        model: Any,
        ridge: float = 1.0,
        *,
        scale: bool = True,
        memory: int | None = None,
        period: int = 100,
        replay: int = 2,
        seed: int = 0,
    ) -> None:
        self.ridge = check_number("ridge", ridge, 1e-12)
        super().__init__(model, scale, memory, period, replay, seed)

    def _method(self) -> Recoloring:
        return Recoloring(self.ridge)


@state
class Recoloring(NamedTuple):
    """Maps the source by (Cs + ridge)^(-1/2) (Ct + ridge)^(1/2), as Sun and others (2016) do."""

    ridge: float

    def fit(
        self, source: np.ndarray, target: np.ndarray, unspanned: float, maps: np.ndarray
    ) -> None:
        """The ridge already makes up for too few rows."""
        whiten, color = _power(source, self.ridge, -0.5), _power(target, self.ridge, 0.5)
        copy_corner(product(whiten, color), maps[SOURCE])
        for slot in range(len(target)):
            maps[TARGET, slot, slot] = 1.0


@kernel
def _power(covariance: np.ndarray, ridge: float, exponent: float) -> np.ndarray:
    """Give (covariance + ridge I) to a power."""
    values, vectors = eigen(covariance)
    for k in range(len(values)):
        values[k] = (max(values[k], 0.0) + ridge) ** exponent
    return compose(values, vectors)
