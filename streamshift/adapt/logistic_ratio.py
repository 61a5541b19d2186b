"""The density ratio as the odds of a classifier that tells the domains apart."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import TARGET, Scratch, Sizes, kernel, state
from streamshift._parts.algebra import add_scaled, dot
from streamshift._parts.numerics import clear, clip, sigmoid
from streamshift._parts.sample import DENSE_SLOTS, Domains, width_of
from streamshift._parts.seeds import Draws
from streamshift.adapt import migrations
from streamshift.adapt._rows.coordinates import Coordinates
from streamshift.adapt._weighting.ratio import DensityRatio

_FOURIER_FEATURES = 50
_PRIOR_DEVIATION = 2.0  # of the intercept, and of the Fourier features together
_MAX_LOG_RATIO = 30.0


class LogisticRatio(DensityRatio):
    """The default density ratio: a Bayesian mixture of four online domain classifiers.

    One says that nothing moved, one that the means did, one that the spreads did too, and one
    adds random Fourier features for any other shape. Each counts by how well it foretold the
    domains, so without a shift the ratio stays at 1.

    Rows with a label are source and the others target, unless `domain` says otherwise. Either
    may come first. The four see the first 32 features and categories. A sparse linear term takes
    any number of others, so a row costs what it holds.

    Parameters
    ----------
    memory
        About how many rows the estimate covers, to follow a moving target. None means all.
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
    seed
        Seeds the Fourier features and the samples of rows.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import adapt
    >>> random = np.random.default_rng(0)
    >>> ratio = adapt.LogisticRatio()
    >>> ratio.learn_many(random.normal(0, 1, (1000, 1)), domain="source")
    >>> ratio.learn_many(random.normal(1, 1, (1000, 1)), domain="target")
    >>> round(ratio.predict_one({0: 1.5}))  # the truth is e
    3

    References
    ----------
    [^1]: Bickel, Brückner and Scheffer, 2009. Discriminative learning under covariate shift.

    """

    _dense = DENSE_SLOTS
    _upgrades = migrations.LOGISTIC_RATIO

    def _method(self, sizes: Sizes) -> ClassifierMixture:
        width, random = width_of(sizes), Draws.RATIO_FEATURES.generator(self.seed)
        experts = DomainClassifiers(
            constant=BayesianLogistic.build(1, 0, width),
            linear=BayesianLogistic.build(1, 1, width),
            quadratic=BayesianLogistic.build(1, 2, width),
            fourier=BayesianLogistic.build(1 + _FOURIER_FEATURES, 1, width),
        )
        return ClassifierMixture(
            self._horizon(),
            experts,
            losses=np.zeros(len(experts)),
            units=np.ones(2),
            phases=random.uniform(0, 2 * math.pi, _FOURIER_FEATURES),
            frequencies=random.normal(size=(width, _FOURIER_FEATURES)),
        )


@state
class BayesianLogistic(NamedTuple):
    """Bayesian logistic regression. Its inputs are scaled so that the prior is standard normal."""

    leading: int  # inputs that come before those of the features
    per_feature: int
    mean: np.ndarray
    covariance: np.ndarray
    inputs: Scratch
    gains: Scratch

    @classmethod
    def build(cls, leading: int, per_feature: int, features: int) -> BayesianLogistic:
        size = leading + per_feature * features
        inputs = np.zeros(size)
        inputs[0] = _PRIOR_DEVIATION
        return cls(leading, per_feature, np.zeros(size), np.eye(size), inputs, np.zeros(size))

    def logit(self, features: int) -> float:
        return dot(self.mean, self.inputs, self.leading + self.per_feature * features)

    @kernel
    def learn(self, features: int, is_target: bool, w: float, forgetting: float) -> float:
        """Take one step of assumed-density filtering, and give the log loss before it.

        For the covariance S, let g = S x, v = x'g, m = 1 / sqrt(1 + pi v / 8), p = sigmoid(m
        mean'x) and c = w m p (1 - p). Then mean += w (y - p) g / (1 + c v), and S -= c g g' / (1 +
        c v). Forgetting draws both back to the prior.
        """
        size, gains = self.leading + self.per_feature * features, self.gains
        clear(gains)
        for i in range(size):
            add_scaled(gains, self.inputs[i], self.covariance[i], size)
        variance = max(dot(gains, self.inputs, size), 0.0)
        moderation = 1 / math.sqrt(1 + math.pi * variance / 8)
        p = sigmoid(moderation * self.logit(features))
        curvature = w * moderation * p * (1 - p)
        damping = 1 / (1 + curvature * variance)
        add_scaled(self.mean, w * (is_target - p) * damping, gains, size)
        root, kept = math.sqrt(curvature * damping), 1 - forgetting
        for i in range(size):
            gains[i] *= root
        for i in range(size):
            gain, line = gains[i], self.covariance[i]
            for j in range(size):
                line[j] = kept * (line[j] - gain * gains[j])
            line[i] += forgetting
            self.mean[i] *= math.sqrt(kept)
        return -math.log(max(p if is_target else 1 - p, 1e-12))


class DomainClassifiers(NamedTuple):
    constant: BayesianLogistic
    linear: BayesianLogistic
    quadratic: BayesianLogistic
    fourier: BayesianLogistic


@state
class ClassifierMixture(NamedTuple):
    """Averages the log odds of the domain classifiers by their posterior probabilities.

    The odds of being target are the density ratio, as in Bickel, Brückner and Scheffer (2009).
    """

    memory: float
    experts: DomainClassifiers
    losses: np.ndarray
    units: np.ndarray  # of the features as inputs, and of the frequencies
    phases: np.ndarray
    frequencies: np.ndarray

    def is_stale(self, age: float, growth: float) -> bool:
        return False

    def start(self, coordinates: Coordinates, samples: Domains) -> None:
        self.units[0] = 1 / math.sqrt(coordinates.dimensions())
        self.units[1] = 1 / coordinates.typical_distance()

    @kernel
    def spread(self, coordinates: Coordinates) -> None:
        """Give each expert its inputs."""
        _, linear, quadratic, fourier = self.experts
        angles = fourier.inputs[1:]
        for k in range(_FOURIER_FEATURES):
            angles[k] = self.phases[k]
        for slot in range(coordinates.used[0]):
            z, unit = coordinates.point[slot], self.units[0]
            linear.inputs[1 + slot] = angles[_FOURIER_FEATURES + slot] = unit * z
            square = (z * z - 1) / math.sqrt(2) if coordinates.inverse[slot] else 0.0
            quadratic.inputs[1 + 2 * slot], quadratic.inputs[2 + 2 * slot] = unit * z, unit * square
            add_scaled(angles, self.units[1] * z, self.frequencies[slot], _FOURIER_FEATURES)
        for k in range(_FOURIER_FEATURES):
            angles[k] = _PRIOR_DEVIATION * math.sqrt(2 / _FOURIER_FEATURES) * math.cos(angles[k])

    @kernel
    def teach(self, coordinates: Coordinates, domain: int, w: float, test_weight: float) -> None:
        """Teach each classifier the domain of the present point, and add up its log loss."""
        self.spread(coordinates)
        forgetting = (5 / self.memory) ** 2  # a filter's memory goes as the root of its noise
        for e in range(len(self.losses)):
            loss = self.experts[e].learn(coordinates.used[0], domain == TARGET, w, forgetting)
            self.losses[e] = (1 - 1 / self.memory) * self.losses[e] + test_weight * loss

    def evaluate(self, coordinates: Coordinates) -> float:
        self.spread(coordinates)
        least, total, logit = math.inf, 0.0, 0.0
        for loss in self.losses:
            least = min(least, loss)
        for e in range(len(self.losses)):
            posterior = math.exp(least - self.losses[e])
            total += posterior
            logit += posterior * self.experts[e].logit(coordinates.used[0])
        # The constant expert has learnt the odds of the domains themselves.
        log_ratio = logit / total - self.experts.constant.logit(0)
        return math.exp(clip(log_ratio, -_MAX_LOG_RATIO, _MAX_LOG_RATIO))
