"""The density ratio with the least squared error."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import MAX_FEATURES, TARGET, Scratch, Sizes, check_number, kernel, state
from streamshift._parts.algebra import add_scaled, dot, solve
from streamshift._parts.sample import Domains
from streamshift.adapt._rows.coordinates import Coordinates
from streamshift.adapt._weighting.basis import CENTERS, Basis
from streamshift.adapt._weighting.ratio import DensityRatio

_RIDGE = 0.01
_PERIOD = 20  # rows between two solutions


class RuLSIF(DensityRatio):
    """A density ratio of Gaussian bumps on 100 target rows, fitted by least squares.

    It suits few features and any shape of shift. It is used as `LogisticRatio` is, and has the
    same arguments, and one more.

    Parameters
    ----------
    alpha
        Estimates the relative ratio w / (alpha w + 1 - alpha), which stays below 1 / alpha.
        With 0 that is the plain ratio w, and the method is uLSIF.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import adapt
    >>> random = np.random.default_rng(0)
    >>> ratio = adapt.RuLSIF()
    >>> ratio.learn_many(random.normal(0, 1, (500, 1)), domain="source")
    >>> ratio.learn_many(random.normal(1, 0.5, (500, 1)), domain="target")
    >>> ratio.predict_one({0: -1}) < 1 < ratio.predict_one({0: 1})
    True

    References
    ----------
    [^1]: Yamada, Suzuki, Kanamori, Hachiya and Sugiyama, 2013. Relative density-ratio estimation
        for robust distribution comparison.

    """

    def __init__(
        self,
        alpha: float = 0.0,
        *,
        memory: int | None = None,
        max_features: int = MAX_FEATURES,
        seed: int = 0,
    ) -> None:
        self.alpha = check_number("alpha", alpha, high=1.0, closed=True)
        super().__init__(memory=memory, max_features=max_features, seed=seed)

    def _method(self, sizes: Sizes) -> LeastSquaresRatio:
        return LeastSquaresRatio(
            self.alpha,
            Basis.build(sizes, self._horizon()),
            taught=np.zeros(1),
            products=np.zeros((2, CENTERS, CENTERS)),
            target_means=np.zeros(CENTERS),
            coefficients=np.zeros(CENTERS),
            system=np.zeros((CENTERS, CENTERS)),
        )


@state
class LeastSquaresRatio(NamedTuple):
    """A sum of kernels whose coefficients solve (H + ridge) c = h (Yamada and others, 2013).

    h is the mean of the kernels over the target. H is the mean of their outer product, with the
    share alpha from the target and the rest from the source.
    """

    alpha: float
    basis: Basis
    taught: np.ndarray
    products: np.ndarray  # the mean product of each two bumps, by domain
    target_means: np.ndarray
    coefficients: np.ndarray
    system: Scratch

    def is_stale(self, age: float, growth: float) -> bool:
        return self.basis.is_stale(age, growth)

    def start(self, coordinates: Coordinates, samples: Domains) -> None:
        self.basis.place(coordinates, samples.target)
        self.taught[0] = 0

    def evaluate(self, coordinates: Coordinates) -> float:
        self.basis.read(coordinates)
        return max(dot(self.coefficients, self.basis.values, self.basis.used[0]), 0.0)

    @kernel
    def teach(self, coordinates: Coordinates, domain: int, w: float, test_weight: float) -> None:
        """Move the running means H and h towards the present point, and now and then solve."""
        self.basis.read(coordinates)
        count, values, rate = self.basis.used[0], self.basis.values, self.basis.rate(domain, w)
        for i in range(count):
            line, value = self.products[domain, i], values[i]
            for j in range(count):
                line[j] += rate * (value * values[j] - line[j])
            if domain == TARGET:
                self.target_means[i] += rate * (value - self.target_means[i])
        self.taught[0] += 1
        if self.taught[0] % _PERIOD == 0:
            self.refit(count)

    def refit(self, count: int) -> None:
        for i in range(count):
            for j in range(count):
                self.system[i, j] = _RIDGE * (i == j)
            for domain in range(2):
                share = self.alpha if domain == TARGET else 1 - self.alpha
                add_scaled(self.system[i], share, self.products[domain, i], count)
            self.coefficients[i] = self.target_means[i]
        solve(self.system, self.coefficients, count)
