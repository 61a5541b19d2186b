"""Linear discriminant analysis that adapts only as far as is safe."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    MAX_PENDING,
    SOURCE,
    TARGET,
    Classifier,
    Features,
    Row,
    Scratch,
    Sizes,
    Traits,
    check_flag,
    check_integer,
    check_number,
    kernel,
    layer,
    within,
)
from streamshift._parts.algebra import dot
from streamshift._parts.moments import WILD
from streamshift._parts.numerics import softmax
from streamshift._parts.sample import Sample, width_of
from streamshift._parts.seeds import Draws
from streamshift.adapt._discriminant.contrast import UNLABELED, TargetRows, maximize, worst_gain
from streamshift.adapt._discriminant.gaussians import Gaussians, fit, scatter_of, score_all
from streamshift.adapt._rows.coordinates import Coordinates

MAX_WIDTH = 256
_SOURCE_ROWS = 5000
_ROWS_PER_FEATURE = 8  # with fewer, the window says too little of the next row
_STALE_SHARE = 0.05
_WARM_TOLERANCE, _WARM_ROUNDS, _MAX_ROUNDS = 1e-3, 10, 1000


class TargetContrastiveLDA(Classifier):
    """LDA whose likelihood on the latest target rows is never below the source model's.

    That holds whatever the labels of those rows turn out to be. It is no promise about new rows,
    and none of a lower error: the decision boundary seldom moves unless some target rows have
    labels. It starts to adapt once the window is full or has 8 rows for each feature. For the
    batch estimator, make the window as large as the target, learn both domains, and `solve`.

    Rows with a label are source and the others target, unless `domain` says otherwise. A fit
    costs the cube of the features, and more than 256 are refused. The source model is fitted to
    a uniform sample of up to 5,000 rows, again whenever a twentieth as many have come.

    Parameters
    ----------
    window
        How many of the latest target rows the guarantee covers.
    floor
        The least variance in any direction.
    scale
        Whether to standardize both domains by the source's statistics, and clip them at 30.
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
    max_pending
        How many events may wait for their labels. The oldest is then counted in `dropped`.
    seed
        Seeds the sample of source rows.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import adapt
    >>> random = np.random.default_rng(0)
    >>> y = random.integers(2, size=200)
    >>> model = adapt.TargetContrastiveLDA()
    >>> model.learn_many(random.normal(y[:, None], 1, (200, 3)), y)
    >>> model.learn_many(random.normal(y[:, None], 2, (200, 3)))
    >>> model.solve()
    >>> model.gain > 1, model.gap < 1e-6
    (True, True)

    References
    ----------
    [^1]: Kouw and Loog, 2021. Robust domain-adaptive discriminant analysis.

    """

    _traits = Traits(width=MAX_WIDTH)

    def __init__(
        self,
        window: int = 500,
        *,
        floor: float = 0.1,
        scale: bool = True,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
        seed: int = 0,
    ) -> None:
        self.window = check_integer("window", window, 2, 100_000)
        self.floor = check_number("floor", floor, 1e-12, closed=True)
        self.scale, self.seed = check_flag("scale", scale), check_integer("seed", seed)
        super().__init__(max_features, max_pending)

    def _build(self, sizes: Sizes) -> Contrastive:
        sizes = sizes._replace(features=min(sizes.features, MAX_WIDTH))
        width, classes = width_of(sizes), sizes.outputs
        return Contrastive(
            self.floor,
            Coordinates.build(sizes, WILD if self.scale else 1e30, self.scale),
            source_rows=Sample.build(
                sizes,
                _SOURCE_ROWS,
                False,
                Draws.DISCRIMINANT_SOURCE.random(self.seed),
                classifies=True,
            ),
            window=Sample.build(
                sizes, self.window, True, Draws.DISCRIMINANT_TARGET.random(self.seed)
            ),
            source=Gaussians.build(width, classes),
            adapted=Gaussians.build(width, classes),
            labels=np.full(self.window, UNLABELED),
            shares=np.zeros((self.window, classes)),
            worst_gains=np.zeros(self.window),
            upper_bound=np.full(1, math.inf),
            ages=np.zeros(2),
            white=np.zeros(width),
            gains=np.zeros(classes),
        )

    def solve(self, tolerance: float = 1e-6) -> None:
        """Refit the source model, and adapt to the window until `gap` is within the tolerance."""
        tolerance = check_number("tolerance", tolerance)
        with self._visit():
            contrastive = self._state
            if not contrastive.source_rows.size() or not contrastive.window.size():
                raise ValueError(
                    "solve needs labeled source rows and target rows. Learn both first."
                )
            _fit_source(contrastive)
            _adapt(contrastive, tolerance, _MAX_ROUNDS)

    @property
    def gain(self) -> float:
        """The log-likelihood per row of the window that is gained under the worst labeling.

        It is never negative. It is no test for a shift, since any sample has its quirks.
        """
        return max(float(self._state.gain()), 0.0)

    @property
    def gap(self) -> float:
        """How much more gain any model could guarantee. It is infinite once a new row has come."""
        return max(float(self._state.upper_bound[0]) - self.gain, 0.0)

    @property
    def priors(self) -> dict[Any, float]:
        """The adapted model's share of each class."""
        shares = np.exp(self._state.adapted.log_priors).tolist()
        return dict(zip(self._space.targets.labels, shares, strict=False))

    def log_likelihood_one(self, x: Features, *, domain: str | None = None) -> dict[Any, float]:
        """Give log p(x, y) for each class y, by the adapted model or else by the source's.

        With `scale`, it is the density of the standardized row.
        """
        with self._visit(x, domain) as row:
            scores = np.zeros(self._space.sizes.outputs)
            self._state.score(row, row.domain() == SOURCE, scores)
            return dict(zip(self._space.targets.labels, scores.tolist(), strict=False))


@layer
class Contrastive(NamedTuple):
    """A source model, and the one that gains most over it on a window under the worst labels.

    Kouw and Loog (2021) define that gain. `contrast.maximize` finds it.
    """

    floor: float
    coordinates: Coordinates
    source_rows: Sample
    window: Sample
    source: Gaussians
    adapted: Gaussians
    labels: np.ndarray  # this and the next two are by position in the window
    shares: np.ndarray  # the soft labels from which the next fit starts
    worst_gains: np.ndarray
    upper_bound: np.ndarray
    ages: np.ndarray  # each domain's rows since its model was fitted
    white: Scratch
    gains: Scratch

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.score(row, row.domain() == SOURCE, out)
        softmax(out)

    def learn(self, row: Row, y: float, w: float) -> None:
        _add(self, row, y, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        if row.domain() != SOURCE:
            _add(self, row, float(UNLABELED), w)

    @kernel
    def score(self, row: Row, by_source: bool, out: np.ndarray) -> None:
        """Write log p(x, y) for each class, by the source's model or the adapted one."""
        self.coordinates.read(row)
        model = self.source if by_source else self.adapted
        model.score(self.coordinates.point, self.coordinates.used[0], self.white, out)

    def gain(self) -> float:
        weights, rows = self.window.weights, self.window.size()
        return dot(weights, self.worst_gains, rows) / weights[:rows].sum() if rows else 0.0

    @kernel
    def add_target(self, row: Row, label: int, w: float) -> None:
        """Put a row in the window, with the source's probabilities as its first soft labels."""
        position = self.window.add(row, 0.0, w)
        before, gains, point = self.shares[position], self.gains, self.coordinates.point
        self.coordinates.read(row)
        self.source.score(point, self.coordinates.used[0], self.white, before)
        self.adapted.score(point, self.coordinates.used[0], self.white, gains)
        for k in range(len(gains)):
            gains[k] -= before[k]
        softmax(before)
        self.labels[position], self.worst_gains[position] = label, worst_gain(gains, label)
        self.upper_bound[0] = math.inf

    @kernel
    def fall_back(self) -> None:
        """Make the adapted model the source's, which gains 0 under any labels."""
        self.adapted.assign(self.source)
        self.upper_bound[0] = math.inf
        for position in range(self.window.size()):
            self.worst_gains[position] = 0.0

    def _is_sound(self) -> bool:
        return within(self.labels, UNLABELED, self.shares.shape[1])


@kernel
def _add(model: Contrastive, row: Row, y: float, w: float) -> None:
    """Store a row. Refit once a twentieth of its sample is new, or the gain is negative."""
    domain = row.domain()
    if domain == SOURCE:
        model.source_rows.add(row, y, w)
    else:
        model.add_target(row, int(y), w)
    model.ages[domain] += 1
    sample = model.source_rows if domain == SOURCE else model.window
    if model.ages[domain] < _STALE_SHARE * sample.size() and (
        domain == SOURCE or model.gain() >= 0
    ):
        return
    if domain == SOURCE:
        _fit_source(model)
    needed = min(_ROWS_PER_FEATURE * model.coordinates.used[0], len(model.labels))
    if model.window.size() >= needed > 0:
        _adapt(model, _WARM_TOLERANCE, _WARM_ROUNDS)
    elif model.gain() < 0:
        model.fall_back()


@kernel
def _points(coordinates: Coordinates, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Give a sample's rows, and their weights with a mean of 1."""
    points, weights = np.empty((sample.size(), coordinates.used[0])), np.empty(sample.size())
    mean = sample.weights[: len(points)].sum() / len(points)
    for position in range(len(points)):
        coordinates.recall(sample, position, points[position])
        weights[position] = sample.weights[position] / mean
    return points, weights


@kernel
def _fit_source(model: Contrastive) -> None:
    """Refit the source model. That voids the guarantee, so the adapted one starts again from it."""
    sample = model.source_rows
    model.ages[SOURCE] = 0
    model.coordinates.measure(sample, sample)
    points, weights = _points(model.coordinates, sample)
    shares = np.zeros((len(points), model.shares.shape[1]))
    for position in range(len(points)):
        shares[position, int(sample.labels[position])] = weights[position]
    if points.shape[1]:
        model.source.assign(fit(points, scatter_of(points, weights), shares, model.floor))
    model.fall_back()


@kernel
def _adapt(model: Contrastive, tolerance: float, rounds: int) -> None:
    """Solve for the adapted model, starting from the last soft labels."""
    model.ages[TARGET] = 0
    model.fall_back()
    points, weights = _points(model.coordinates, model.window)
    if points.shape[1]:
        scores = score_all(model.source, points)
        target = TargetRows(points, weights, model.labels, scores, model.floor)
        model.upper_bound[0] = maximize(
            target, model.shares, model.adapted, model.worst_gains, tolerance, rounds
        )
