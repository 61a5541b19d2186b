"""Learning from one's own guesses in the target domain."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    TARGET,
    Base,
    Row,
    Scratch,
    Sizes,
    Traits,
    argmax,
    check_number,
    kernel,
    layer,
    state,
)
from streamshift._parts.numerics import clip, normalize
from streamshift._parts.sample import MAX_WIDTH
from streamshift.adapt import migrations
from streamshift.adapt._rows.replay import Replay, Replaying

_LEAST_RATE = 0.05
_RAMP_START, _RAMP_LENGTH = 30.0, 300.0


class SelfLabeling(Replaying):
    """Teaches a classifier the target rows that it is sure of, between replays of the source.

    It helps when the classes form clusters that moved a little. Guesses are steered towards the
    labels' mix of classes, so that no class swallows the rest; it does harm if that mix moved.
    Rows with a label are source and the others target, unless `domain` says otherwise.

    Parameters
    ----------
    model
        A classifier, ours or River's. It may have up to 1,024 features.
    threshold
        The least probability at which a guess is learnt.
    replay
        How many stored labeled rows to learn again after each guess.
    seed
        Seeds the sample of rows.

    Examples
    --------
    Two clusters move from -2 and 2 to 0 and 4.

    >>> import numpy as np
    >>> from streamshift import adapt, tracking
    >>> random = np.random.default_rng(0)
    >>> centers = random.choice([-2, 2], (2000, 1))
    >>> model = adapt.SelfLabeling(tracking.LinearClassifier())
    >>> model.learn_many(random.normal(centers[:300], 0.4), centers[:300, 0] > 0)
    >>> model.predict_one({0: 0.5})
    True
    >>> model.learn_many(random.normal(centers + 2, 0.4))
    >>> model.predict_one({0: 0.5})
    False

    References
    ----------
    [^1]: Berthelot and others, 2020. ReMixMatch: semi-supervised learning with distribution
        alignment and augmentation anchoring.

    """

    _mutable = ("threshold", "replay")
    _traits = Traits(tasks=(base.Classifier,), replays=True, width=MAX_WIDTH)
    _upgrades = migrations.SELF_LABELING

    def __init__(
        self, model: Any, *, threshold: float = 0.7, replay: int = 1, seed: int = 0
    ) -> None:
        self.threshold = check_number("threshold", threshold, high=1.0, closed=True)
        super().__init__(model, replay, seed)

    def _build(self, sizes: Sizes) -> SelfLabeled:
        labels, log_factors, p = (np.zeros(sizes.outputs) for _ in range(3))
        labeler = PseudoLabeler(self.threshold, np.zeros(1), labels, log_factors, p)
        return SelfLabeled(self._base(), labeler, self._replay(sizes))


@state
class PseudoLabeler(NamedTuple):
    """Guesses labels, with the distribution alignment of Berthelot and others (2020)."""

    threshold: float
    rows: np.ndarray
    labels: np.ndarray  # the weight that each class has had
    log_factors: np.ndarray  # the log factor on each class's probability
    p: Scratch

    @kernel
    def guess(self) -> tuple[float, float]:
        """Turn the probabilities into a label and its weight, which is 0 if it is unsure.

        They are first multiplied by a factor for each class, whose logarithm moves by rate * (the
        labels' share - p).
        """
        p, total = self.p, self.labels.sum()
        if not total:
            return 0.0, 0.0
        self.rows[0] += 1
        for k in range(len(p)):
            p[k] *= np.exp(self.log_factors[k])
        normalize(p)
        rate = max(1 / np.sqrt(self.rows[0]), _LEAST_RATE)
        for k in range(len(p)):
            self.log_factors[k] = clip(
                self.log_factors[k] + rate * (self.labels[k] / total - p[k]), -20, 20
            )
        best = argmax(p)
        ramp = clip((self.rows[0] - _RAMP_START) / _RAMP_LENGTH, 0.0, 1.0)
        return float(best), ramp if p[best] >= self.threshold else 0.0


@layer
class SelfLabeled(NamedTuple):
    """Teaches its model each sure guess on a target row, and then stored labeled rows."""

    base: Base
    labeler: PseudoLabeler
    replay: Replay

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.labeler.labels[int(y)] += w
        self.replay.add(row, y, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.base.learn_unlabeled(row, w)
        if row.domain() != TARGET:
            return
        self.base.predict(row, self.labeler.p)
        y, ramp = self.labeler.guess()
        if not ramp:
            return
        self.base.learn(row, y, ramp * w)
        for _ in self.replay.turns():
            y, weight = self.replay.draw()
            self.base.predict(self.replay.row, self.replay.out)
            self.base.learn(self.replay.row, y, weight)
