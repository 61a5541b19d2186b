"""The default classifier, and its twin that does not forget."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Classifier, Row, Sizes, layer
from streamshift.tracking import migrations
from streamshift.tracking.experts import Experts, Place, Recipe, family_of
from streamshift.tracking.forest import TreeRecipe
from streamshift.tracking.mixture import MixtureOfExperts
from streamshift.tracking.recent_labels import RecentLabels
from streamshift.tracking.stacker import Stacker

_RECIPE = Recipe(
    softmax=True,
    steps=(0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 32.0),
    process_noises=(1e-5,),
    filter_inputs=64,
    neighbor_window=300,
    neighbor_smoothing=0.05,
    forest=TreeRecipe(smallest_split=2, sample=48, tries=1, leaf_memory=4.0),
)
_LABEL_SPANS = (1.0, 5.0, 100.0)
_FIRST_WEIGHTS = {"linear": 0.8, "kalman": 0.4, "neighbors": 1.0, "forest": 1.8, "recent labels": 0}


class _MixtureClassifier(MixtureOfExperts, Classifier):
    def _build(self, sizes: Sizes) -> ClassMixture:
        experts = Experts.build(sizes, _RECIPE, self._forgets, self.seed)
        recent = RecentLabels.build(sizes.outputs, _LABEL_SPANS if self._forgets else (math.inf,))
        names = experts._names() + recent._names()
        families = list(map(family_of, names))
        prior = [_FIRST_WEIGHTS[family] / families.count(family) for family in families]
        mixer = Stacker.build(prior, sizes, self._forgets)
        return ClassMixture(experts, recent, Place.of("recent labels", names), mixer)


class TrackingClassifier(_MixtureClassifier):
    """The default classifier for data that drifts. It needs no scaler, rate or list of classes.

    Eight linear models, a Kalman filter, three nearest-neighbor rules, three rolling forests and
    the latest labels forget at different speeds, and a mixer learns how far to trust each now.

    Parameters
    ----------
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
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
    """Each expert gives the probabilities of the classes, and a stacker combines them."""

    experts: Experts
    recent: RecentLabels
    recent_place: Place
    mixer: Stacker

    def _names(self) -> list[str]:
        return self.experts._names() + self.recent._names()

    def predict(self, row: Row, out: np.ndarray) -> None:
        answers = self.mixer.answers[row.line()]
        self.experts.predict(row, answers)
        self.recent.predict(answers[self.recent_place.start :])
        self.mixer.predict(answers, out)

    def observe(self, row: Row) -> None:
        self.experts.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        label, answers = int(y), self.mixer.answers[row.line()]
        if answers[
            self.recent_place.start, label
        ]:  # a class that no expert knew judges none of them
            self.mixer.learn(answers, label, w)
        self.recent.learn(label, w)
        self.experts.learn(row, label, 1.0, 1.0, 1.0, w)
