"""The density ratio that makes the target likeliest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import SOURCE, Sizes, state
from streamshift._parts.sample import Domains
from streamshift.adapt._rows.coordinates import Coordinates
from streamshift.adapt._weighting.basis import CENTERS, Basis
from streamshift.adapt._weighting.ratio import DensityRatio

_LEAST_MASS = 1e-4  # a bump that no source row has touched must not get an endless ratio


class KLIEP(DensityRatio):
    """A density ratio of Gaussian bumps on 100 target rows, fitted by online EM.

    It suits few features and any shape of shift. It is used as `LogisticRatio` is, and has the
    same arguments.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import adapt
    >>> random = np.random.default_rng(0)
    >>> ratio = adapt.KLIEP()
    >>> ratio.learn_many(random.normal(0, 1, (500, 1)), domain="source")
    >>> ratio.learn_many(random.normal(1, 0.5, (500, 1)), domain="target")
    >>> ratio.predict_one({0: -1}) < 1 < ratio.predict_one({0: 1})
    True

    References
    ----------
    [^1]: Sugiyama, Nakajima, Kashima, von Bünau and Kawanabe, 2007. Direct importance estimation
        with model selection and its application to covariate shift adaptation.

    """

    def _method(self, sizes: Sizes) -> KernelMixture:
        return KernelMixture(
            Basis.build(sizes, self._horizon()), np.zeros(CENTERS), np.zeros(CENTERS)
        )


@state
class KernelMixture(NamedTuple):
    """A mix of kernels, each divided by its mean over the source, so the mix has mean 1 there.

    A target row moves each kernel's share towards its responsibility for that row. That is online
    EM on the objective of Sugiyama and others (2007).
    """

    basis: Basis
    masses: np.ndarray
    shares: np.ndarray

    def is_stale(self, age: float, growth: float) -> bool:
        return self.basis.is_stale(age, growth)

    def start(self, coordinates: Coordinates, samples: Domains) -> None:
        self.basis.place(coordinates, samples.target)
        for k in range(self.basis.used[0]):
            self.shares[k] = 1 / self.basis.used[0]

    def term(self, k: int) -> float:
        return self.shares[k] * self.basis.values[k] / max(self.masses[k], _LEAST_MASS)

    def evaluate(self, coordinates: Coordinates) -> float:
        self.basis.read(coordinates)
        ratio = 0.0
        for k in range(self.basis.used[0]):
            ratio += self.term(k)
        return ratio

    def teach(self, coordinates: Coordinates, domain: int, w: float, test_weight: float) -> None:
        ratio, rate = self.evaluate(coordinates), self.basis.rate(domain, w)
        if domain == SOURCE:
            for k in range(self.basis.used[0]):
                self.masses[k] += rate * (self.basis.values[k] - self.masses[k])
        elif ratio > 0:
            step = (rate / (1 + 10 * rate)) ** 0.6  # (t + 10) ** -0.6 at row t
            for k in range(self.basis.used[0]):
                self.shares[k] += step * (self.term(k) / ratio - self.shares[k])
