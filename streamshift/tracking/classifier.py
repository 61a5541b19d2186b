"""The default classifier, and its twin that does not forget."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Classifier, Row, Sizes, state
from streamshift.tracking.mixer import Mixer
from streamshift.tracking.mixture import Mixture
from streamshift.tracking.numerics import argmax, normalize
from streamshift.tracking.panel import Panel, Recipe

_RECIPE = Recipe(
    softmax=True,
    steps=(0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 32.0),
    neighbor_window=300,
    neighbor_smoothing=0.05,
    smallest_split=2,
    tree_lifetime=1.0,
)
_MIXING_RATE = 0.12


class _MixtureClassifier(Mixture, Classifier):
    def _build(self, sizes: Sizes) -> ClassMixture:
        panel = Panel.build(sizes, _RECIPE, self._forgets, self.seed)
        return ClassMixture(panel, Mixer.build(panel.size(), sizes, _MIXING_RATE, self._forgets))


class TrackingClassifier(_MixtureClassifier):
    """The default classifier for data that drifts. It needs no scaler, rate or list of classes.

    Eight linear models, three nearest-neighbor rules and three rolling forests forget at different
    speeds, and a mixer follows whichever are right at present.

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
    [^1]: Herbster and Warmuth, 1998. Tracking the best expert.
    [^2]: Geurts, Ernst and Wehenkel, 2006. Extremely randomized trees.

    """

    _forgets = True


class ConvergingClassifier(_MixtureClassifier):
    """`TrackingClassifier` with forgetting switched off, and with the same arguments.

    Its steps decay, its neighbors and trees use a uniform sample of the whole past, and its
    mixer settles on the experts that were best over all of it. Where the order of the rows means
    nothing, it is the better of the two.
    """

    _forgets = False


@state
class ClassMixture(NamedTuple):
    panel: Panel
    mixer: Mixer

    def _names(self) -> list[str]:
        return self.panel._names()

    def predict(self, row: Row, out: np.ndarray) -> None:
        answers = self.mixer.answers[row.ticket()]
        self.panel.predict(row, answers)
        self.mixer.blend(answers, out)
        normalize(out)

    def observe(self, row: Row) -> None:
        self.panel.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        label, answers = int(y), self.mixer.answers[row.ticket()]
        for expert in range(len(answers)):
            brier = 0.0
            for k in range(answers.shape[1]):
                brier += (answers[expert, k] - (k == label)) ** 2
            self.mixer.losses[expert] = brier / 2 + (argmax(answers[expert]) != label)
        self.mixer.learn(w)
        self.panel.learn(row, label, 1.0, 1.0, 1.0, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        pass
