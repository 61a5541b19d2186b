"""The default classifier, and its twin that does not forget."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import MAX_CLASSES, Classifier, Row, Scratch, Sizes, kernel, layer
from streamshift._parts.numerics import softmax
from streamshift._parts.typical_rows import RecentRows
from streamshift.tracking import migrations
from streamshift.tracking.boosting import booster
from streamshift.tracking.boosting.settings import Boosting
from streamshift.tracking.experts import Experts, Place, Recipe, family_of
from streamshift.tracking.forest import TreeRecipe
from streamshift.tracking.lateness import Lateness
from streamshift.tracking.mixture import MixtureOfExperts
from streamshift.tracking.recent_labels import RecentLabels
from streamshift.tracking.refiner import Refiner
from streamshift.tracking.stacker import Stacker

_BALANCED = Recipe(
    softmax=True,
    steps=(0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 32.0),
    process_noises=(1e-5,),
    filter_inputs=64,
    neighbor_window=300,
    neighbor_rows=1000,
    neighbor_smoothing=0.05,
    forest=TreeRecipe(smallest_split=2, sample=40, tries=1, leaf_memory=4.0, lifetime=2.0),
    boosting=Boosting(16_000, trees=100, doublings=1, depth=6, rate=0.1, sample=4096, budget=5e3),
)
_RECIPES = {
    "fast": _BALANCED._replace(
        filter_inputs=16,
        neighbor_window=64,
        neighbor_rows=64,
        forest=_BALANCED.forest._replace(is_on=False),
        boosting=_BALANCED.boosting._replace(rows=0),
    ),
    "balanced": _BALANCED,
    "best": _BALANCED._replace(
        boosting=Boosting(64_000, 100, 3, depth=6, rate=0.08, sample=8192, budget=3e4),
    ),
}
_LABEL_SPANS = (1.0, 5.0, 100.0)
_FIRST_WEIGHTS = {"linear": 0.8, "kalman": 0.4, "neighbors": 1.0, "forest": 1.8, "recent labels": 0}


class _MixtureClassifier(MixtureOfExperts, Classifier):
    _recipes = _RECIPES

    def _room(self, sizes: Sizes) -> Sizes:
        """Have spare classes once there are many, since the arrays then take long to copy."""
        outputs = min(sizes.outputs, booster.MAX_CLASSES)
        while outputs < sizes.outputs:
            outputs = min(outputs + outputs // (4 if outputs < 128 else 2), MAX_CLASSES)
        return super()._room(sizes)._replace(outputs=outputs)

    def _build(self, sizes: Sizes) -> ClassMixture:
        recipe, slots = _RECIPES[self.effort], self._space.features.slots
        experts = Experts.build(sizes, recipe, self._forgets, self.seed)
        recent = RecentLabels.build(sizes.outputs, _LABEL_SPANS if self._forgets else (math.inf,))
        names = experts._names() + recent._names()
        families = list(map(family_of, names))
        # Without some families, the others must be as sure between them as all would be.
        scale = sum(_FIRST_WEIGHTS.values()) / sum(
            w for f, w in _FIRST_WEIGHTS.items() if f in families
        )
        prior = [scale * _FIRST_WEIGHTS[family] / families.count(family) for family in families]
        mixer = Stacker.build(prior, sizes, self._forgets)
        refiner = Refiner.build(sizes, slots, recipe.boosting, True, self._forgets, self.seed)
        lateness = Lateness.build(sizes, len(names) + refiner.stages.shape[1])
        place = Place.of("recent labels", names)
        rows, scores = RecentRows.build(sizes), np.zeros(sizes.outputs)
        return ClassMixture(experts, recent, place, mixer, refiner, lateness, rows, scores)


class TrackingClassifier(_MixtureClassifier):
    """The default classifier for data that drifts. It needs no scaler, rate or list of classes.

    Eight linear models, a Kalman filter, three nearest-neighbor rules, three rolling forests and
    the latest labels forget at different speeds, and a mixer learns how far to trust each now.
    Boosted trees then take as much of the say as they earn, and a model of free text adds to it.

    Parameters
    ----------
    effort
        "fast" takes a few microseconds an event, and makes small models. "best" may cost five
        times as much as "balanced".
    max_features
        How many numeric features and categories to keep. Then the least recently used give way.
    max_pending
        How many events may wait for their labels. The oldest is then counted in `dropped`.
    seed
        Seeds the trees.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.TrackingClassifier()
    >>> for day in range(400):
    ...     town = "Aberly" if day % 2 else "Brook"
    ...     roadworks = "Aberly" if day < 300 else "Brook"
    ...     model.learn_one({"town": town}, "late" if town == roadworks else "on time")
    >>> model.predict_one({"town": "Brook"})
    'late'

    References
    ----------
    [^1]: Wolpert, 1992. Stacked generalization.
    [^2]: Geurts, Ernst and Wehenkel, 2006. Extremely randomized trees.

    """

    _forgets = True
    _upgrades = migrations.TRACKING_CLASSIFIER


class ConvergingClassifier(_MixtureClassifier):
    """`TrackingClassifier` with forgetting switched off, and with the same arguments.

    Its steps decay, its neighbors and trees use a uniform sample of the whole past, it pays
    no heed to the latest labels, and its mixer settles on what was best over all of it. Where the
    order of the rows means nothing, it is the better of the two.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.ConvergingClassifier()
    >>> for parcel in range(400):
    ...     model.learn_one({"km": parcel % 20}, "late" if parcel % 20 > 12 else "on time")
    >>> model.predict_one({"km": 5})
    'on time'

    """

    _forgets = False
    _upgrades = migrations.CONVERGING_CLASSIFIER


@layer
class ClassMixture(NamedTuple):
    """Each expert gives the probabilities of the classes, a stacker combines them, and the
    trees and the text refine that.
    """

    experts: Experts
    recent: RecentLabels
    recent_place: Place
    mixer: Stacker
    refiner: Refiner
    lateness: Lateness
    recent_rows: RecentRows
    scores: Scratch

    def _names(self) -> list[str]:
        return self.experts._names() + self.recent._names()

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.infer(row)
        self.lateness.note(row, self.mixer.answers[row.line()], self.refiner.stages[row.line()])
        for k in range(len(out)):
            out[k] = self.scores[k]
        softmax(out)

    @kernel
    def infer(self, row: Row) -> None:
        answers = self.mixer.answers[row.line()]
        self.experts.predict(row, answers)
        self.recent.predict(answers[self.recent_place.start :])
        self.mixer.predict(answers, self.scores)
        self.refiner.predict(row, 1.0, self.scores)

    def observe(self, row: Row) -> None:
        self.lateness.observe(row)
        self.experts.observe(row)
        self.refiner.trees.observe(row)
        self.recent_rows.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        label, answers = int(y), self.mixer.answers[row.line()]
        judgment = self.lateness.recall(row, answers, self.refiner.stages[row.line()])
        if not answers[self.recent_place.start, label]:  # no expert knew of this class
            judgment = 0.0
        if judgment:
            self.mixer.learn(answers, label, w * judgment)
        if self.lateness.is_outgrown():  # the trees gain little from being judged with hindsight
            self.infer(row)
            judgment = 1.0
        self.recent.learn(label, w)
        self.experts.learn(row, label, 1.0, 1.0, 1.0, w)
        self.refiner.learn(row, 1.0, y, w, judgment)
