"""The weights that give the source the target's kernel mean."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    SOURCE,
    TARGET,
    Sizes,
    check_integer,
    kernel,
    state,
    within,
)
from streamshift._parts.algebra import dot, solve
from streamshift._parts.sample import Domains, input_samples, width_of
from streamshift.adapt._rows.coordinates import Coordinates
from streamshift.adapt._weighting.ratio import WARM_UP, DensityRatio

_MAX_ROUNDS = 50


class KernelMeanMatching(DensityRatio):
    """Weighs a sample of source rows so that their kernel mean is that of the latest target rows.

    A ridge keeps the weights smooth, and carries them over to rows outside the sample. It is
    used as `LogisticRatio` is, and has its arguments, but for `window` in the place of `memory`.

    Parameters
    ----------
    window
        The rows to keep of each domain, at most 2,000. The weights are solved again whenever a
        fifth as many have come, at a cost that is the cube of this.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import adapt
    >>> random = np.random.default_rng(0)
    >>> ratio = adapt.KernelMeanMatching()
    >>> ratio.learn_many(random.normal(0, 1, (500, 1)), domain="source")
    >>> ratio.learn_many(random.normal(1, 0.5, (500, 1)), domain="target")
    >>> ratio.predict_one({0: -1}) < 1 < ratio.predict_one({0: 1})
    True

    References
    ----------
    [^1]: Huang, Smola, Gretton, Borgwardt and Schölkopf, 2006. Correcting sample selection bias
        by unlabeled data.

    """

    def __init__(
        self, window: int = 300, *, max_features: int = MAX_FEATURES, seed: int = 0
    ) -> None:
        self.window = check_integer("window", window, WARM_UP, 2000)
        super().__init__(memory=self.window, max_features=max_features, seed=seed)

    def _samples(self, sizes: Sizes) -> Domains:
        return input_samples(sizes, self.window, self.window, self.seed, self._dense)

    def _method(self, sizes: Sizes) -> MatchedMeans:
        points, factors = np.zeros((2, self.window, width_of(sizes))), np.zeros((2, self.window))
        return MatchedMeans(np.zeros(2, np.int64), np.ones(1), points, factors)


@state
class MatchedMeans(NamedTuple):
    """At the optimum a weight is what the target's kernel sum has over the weighted source's."""

    counts: np.ndarray  # by domain
    width: np.ndarray
    points: np.ndarray
    factors: np.ndarray  # of each point's kernel in that difference

    def is_stale(self, age: float, growth: float) -> bool:
        return 5 * age >= max(self.counts[SOURCE], self.counts[TARGET]) or growth >= 2

    def start(self, coordinates: Coordinates, samples: Domains) -> None:
        self.width[0] = coordinates.typical_distance()
        for domain in range(2):
            sample = samples[domain]
            self.counts[domain], total = sample.size(), 0.0
            for k in range(sample.size()):
                coordinates.recall(sample, k, self.points[domain, k])
                total += sample.weights[k]
            for k in range(sample.size()):
                self.factors[domain, k] = samples.source.size() * (sample.weights[k] / total)
        _match(self, coordinates)

    def teach(self, coordinates: Coordinates, domain: int, w: float, test_weight: float) -> None:
        pass

    def kernel_sum(self, coordinates: Coordinates, point: np.ndarray, domain: int) -> float:
        total = 0.0
        for k in range(self.counts[domain]):
            similarity = coordinates.similarity(point, self.points[domain, k], self.width[0])
            total += self.factors[domain, k] * similarity
        return total

    def evaluate(self, coordinates: Coordinates) -> float:
        target = self.kernel_sum(coordinates, coordinates.point, TARGET)
        return max(target - self.kernel_sum(coordinates, coordinates.point, SOURCE), 0.0)

    def _is_sound(self) -> bool:
        return within(self.counts, 0, self.factors.shape[1] + 1)


@kernel
def _match(matching: MatchedMeans, coordinates: Coordinates) -> None:
    """Minimize v'(K + R)v / 2 - goal'v over v >= 0, by guessing which weights are positive.

    The ridge R is 1 over each row's own weight, so a row counts as so many copies of itself.
    """
    count, points, v = matching.counts[SOURCE], matching.points[SOURCE], matching.factors[SOURCE]
    gram, system = np.empty((count, count)), np.empty((count, count))
    goal, ridge, answer = np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        goal[i], ridge[i] = matching.kernel_sum(coordinates, points[i], TARGET), 1 / max(v[i], 1e-9)
        for j in range(i + 1):
            similarity = coordinates.similarity(points[i], points[j], matching.width[0])
            gram[i, j] = gram[j, i] = similarity
    positive, size = np.arange(count), count
    for _ in range(_MAX_ROUNDS):
        for i in range(size):
            for j in range(i, size):
                system[i, j] = gram[positive[i], positive[j]]
            system[i, i] += ridge[positive[i]]
            answer[i] = goal[positive[i]]
        solve(system, answer, size)
        for i in range(count):
            v[i] = 0.0
        for i in range(size):
            v[positive[i]] = answer[i]
        is_settled, size = True, 0
        for i in range(count):
            is_positive = goal[i] > dot(gram[i], v, count)
            is_settled &= is_positive == (v[i] != 0)
            positive[size] = i
            size += is_positive
        if is_settled:
            return
