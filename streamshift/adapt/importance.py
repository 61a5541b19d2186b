"""Learning from the source rows that look like the target."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    TARGET,
    Row,
    Scratch,
    Sizes,
    Traits,
    Wrapper,
    check_number,
    layer,
    show,
)
from streamshift._parts.sample import DENSE_SLOTS
from streamshift.adapt import migrations
from streamshift.adapt._rows.replay import Replay, Replaying
from streamshift.adapt._weighting.flattening import (
    EXPONENTS,
    Candidates,
    FixedFlattening,
    ImportanceWeightedCV,
)
from streamshift.adapt._weighting.ratio import DensityRatio, Ratio
from streamshift.adapt._weighting.weights import ImportanceWeights
from streamshift.adapt.logistic_ratio import LogisticRatio
from streamshift.tracking import LinearClassifier, LinearRegressor

LITTLE_OVERLAP = 0.1
_NO_SHIFT = 0.95  # the effective share above which replay has nothing to add
_ROUNDS_PER_ROW = 2  # with more, a flexible model learns the stored rows by heart


class ImportanceWeighted(Replaying):
    """Weighs each source row by how much likelier it is in the target. For both tasks.

    It helps when the inputs moved, the concept did not, and the model is too simple to be right
    everywhere. Rows with a label are source and the others target, unless `domain` says
    otherwise. Up to 2,000 source rows are kept and replayed as the ratio improves, so they may
    all come first. A labeled target row is learnt with its own weight, and replayed too.

    Parameters
    ----------
    model
        A classifier or regressor, ours or River's.
    ratio
        The estimator of the density ratio, by default `LogisticRatio`. Only its settings are
        used. Give it a `memory` to follow a moving target.
    flattening
        The exponent of the ratio, from 0 (no weighting) to 1 (no bias, but most variance).
        "auto" trains the model with 0.5 and two fresh clones with 0 and 1, and answers with
        whichever has the least importance-weighted loss on rows just before it learns them.
    max_weight
        Weights have a mean of 1, and are clipped at this.
    replay
        How many stored rows to learn again for each target row, while there is a shift. Unless the
        ratio forgets, that ends after twice as many target rows as there are stored ones.
    seed
        Seeds the samples of rows and the default ratio.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import adapt, tracking
    >>> random = np.random.default_rng(0)
    >>> source, target = random.normal(0, 1, (1000, 1)), random.normal(1.5, 0.3, (1000, 1))
    >>> model = adapt.ImportanceWeighted(tracking.LinearRegressor())
    >>> model.learn_many(source, source[:, 0] ** 2)
    >>> model.learn_many(target)
    >>> abs(model.predict_one({0: 1.5}) - 1.5**2) < 0.5  # a line through the source gives 1
    True

    References
    ----------
    [^1]: Shimodaira, 2000. Improving predictive inference under covariate shift by weighting the
        log-likelihood function.
    [^2]: Sugiyama, Krauledat and Müller, 2007. Covariate shift adaptation by importance weighted
        cross validation.

    """

    _mutable = ("max_weight", "replay")
    _traits = Traits(replays=True)
    _upgrades = migrations.IMPORTANCE_WEIGHTED
    __setstate__ = migrations.take_pickled_clones  # type: ignore[assignment]

    def __init__(
        self,
        model: Any,
        ratio: DensityRatio | None = None,
        *,
        flattening: float | str = 0.5,
        max_weight: float = 20.0,
        replay: int = 2,
        seed: int = 0,
    ) -> None:
        if not isinstance(ratio, DensityRatio | None):
            raise TypeError(
                "ratio must be LogisticRatio(), KLIEP(), RuLSIF() or KernelMeanMatching() from "
                f"streamshift.adapt, not {show(ratio)}."
            )
        if not isinstance(flattening, str):
            flattening = check_number("flattening", flattening, high=1.0, closed=True)
        elif flattening != "auto":
            raise ValueError(f'flattening must be from 0 to 1, or "auto", not {show(flattening)}.')
        elif issubclass(type(model), Wrapper):
            raise ValueError(
                f'flattening="auto" cannot clone the wrapper {type(model).__name__}. Put that '
                f"outside: {type(model).__name__}(ImportanceWeighted(model))."
            )
        self.ratio, self.flattening = ratio, flattening
        self.max_weight = check_number("max_weight", max_weight, 1.0, 1e6, closed=True)
        super().__init__(model, replay, seed, clones=len(self._exponents()) - 1)
        self._ratio: DensityRatio = ratio or LogisticRatio(seed=seed)
        self._has_warned = False

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier()}
        yield {"model": LinearRegressor(), "flattening": "auto"}

    def _exponents(self) -> tuple[float, ...]:
        return EXPONENTS if isinstance(self.flattening, str) else (self.flattening,)

    def _build(self, sizes: Sizes) -> Weighted:
        weights = ImportanceWeights.build(self._exponents(), self.max_weight)
        learner = (
            self._validation(sizes) if self.flattening == "auto" else FixedFlattening(self._base())
        )
        ratio, replay = self._ratio._build(sizes), self._replay(sizes, DENSE_SLOTS)
        return Weighted(learner, ratio, weights, replay, np.zeros(1), np.zeros(1, bool))

    def _validation(self, sizes: Sizes) -> ImportanceWeightedCV:
        classifies = isinstance(self.model, base.Classifier)
        return ImportanceWeightedCV.build(
            sizes, classifies, Candidates(self._base(), self._base(0), self._base(1))
        )

    @property
    def effective_share(self) -> float:
        """The share of the source rows that their unflattened ratios are worth, from 0 to 1."""
        return float(self._state.weights.effective_share[0])

    @property
    def overlap(self) -> float:
        """The probability mass that the domains have in common, from 0 to 1."""
        return float(self._state.weights.overlap[0])

    @property
    def chosen_flattening(self) -> float:
        """The exponent of the model that answers at present."""
        return self._exponents()[self._state.base.best()]

    def _check(self) -> None:
        if not self._has_warned and self._state.is_too_far():
            self._has_warned = True
            warnings.warn(
                f"The source and the target hardly overlap ({self.overlap:.0%}), so weighting "
                "cannot be trusted. Try DomainScaler, or label some target rows.",
                stacklevel=1,
            )


@layer
class Weighted(NamedTuple):
    """Teaches its model source rows by their importance, and replays them as the ratio moves."""

    base: Any  # a `FixedFlattening` or a `ImportanceWeightedCV`
    ratio: Ratio
    weights: ImportanceWeights
    replay: Replay
    rounds: np.ndarray  # of replay
    has_alerted: Scratch

    def is_too_far(self) -> bool:
        return self.weights.overlap[0] < LITTLE_OVERLAP and self.weights.is_settled()

    def alerts(self) -> bool:
        if self.has_alerted[0] or not self.is_too_far():
            return False
        self.has_alerted[0] = True
        return True

    def observe(self, row: Row) -> None:
        self.ratio.add(row, 1.0)
        if row.domain() == TARGET:
            self.weights.tick(self.ratio, self.replay)
            if self.rehearse():
                self.base.predict(row, self.replay.out)  # replay has overwritten the notes
        self.base.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        if row.domain() != TARGET:
            self.weights.tick(self.ratio, self.replay)
        self.weights.weigh(self.ratio, row, 1.0)
        self.base.learn(row, y, w, self.weights)
        self.replay.add(row, y, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.ratio.add(row, 1.0)
        self.weights.tick(self.ratio, self.replay)
        self.base.learn_unlabeled(row, w)
        if row.domain() == TARGET:
            self.rehearse()

    def rehearse(self) -> bool:
        """Replay some stored rows, if that is of any use. Tell whether it did."""
        is_spent = self.rounds[0] >= _ROUNDS_PER_ROW * self.replay.samples.source.size()
        if self.weights.effective_share[0] >= _NO_SHIFT or (
            is_spent and self.ratio.memory == math.inf
        ):
            return False
        self.rounds[0] += 1
        for _ in self.replay.turns():
            y, weight, priority = self.weights.draw(self.replay)
            self.weights.weigh(self.ratio, self.replay.row, priority)
            self.base.predict(self.replay.row, self.replay.out)
            self.base.learn(self.replay.row, y, weight, self.weights)
        return True
