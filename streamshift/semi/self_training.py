"""Learning from one's own guesses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    Base,
    Note,
    Row,
    Scratch,
    Sizes,
    Traits,
    Wrapper,
    argmax,
    check_number,
    layer,
)
from streamshift.semi import migrations
from streamshift.semi.outage import Outage
from streamshift.tracking import LinearClassifier

_LABELS_PER_CLASS = 2  # before the first guess above a threshold


class SelfTraining(Wrapper):
    """Leaves a classifier alone while labels flow, and follows the drift when they stop.

    Two fallbacks learn each label beside the model: moving class means, and nearest
    neighbors. Once ten times the usual number of rows have come with no label, one of them takes
    over, if it got nine in ten of the latest labels right, and nearly as many as the model. It
    answers and learns its own guesses until a label comes or is announced. While its mix of
    classes strays, the model answers instead. If the mix strays far, or a class's mean leaps
    away from the model's answers, it has lost touch, and hands back for the rest of the outage.
    The model itself never learns a guess.

    Parameters
    ----------
    model
        A classifier, ours or River's.
    threshold
        Switches to classic self-training: the model learns each guess to which it gives at least
        this probability, outage or not. With scattered labels that tends to lose accuracy.
    strength
        The weight of a guess, from 0 to 1. At 0 the wrapper does nothing.
    seed
        Seeds the repeats that stand for a weight, for a River model that takes none.

    Examples
    --------
    >>> from streamshift import semi, tracking
    >>> model = semi.SelfTraining(tracking.LinearClassifier())
    >>> for t in range(2000):
    ...     hot = t % 2 == 1
    ...     model.learn_one({"reading": 10 * hot + t / 100}, hot if t < 100 else None)
    >>> model.is_acting, model.guesses
    (True, 1880)
    >>> model.predict_one({"reading": 20}), model.model.predict_one({"reading": 20})
    (False, True)

    References
    ----------
    [^1]: Yarowsky, 1995. Unsupervised word sense disambiguation rivaling supervised methods.
    [^2]: Souza, Silva, Gama and Batista, 2015. Data stream classification guided by clustering on
        nonstationary environments and extreme verification latency.

    """

    _mutable = ("threshold", "strength")
    _traits = Traits(tasks=(base.Classifier,))
    _upgrades = migrations.SELF_TRAINING

    def __init__(
        self, model: Any, *, threshold: float | None = None, strength: float = 1.0, seed: int = 0
    ) -> None:
        if threshold is not None:
            threshold = check_number("threshold", threshold, high=1.0, closed=True)
        self.threshold = threshold
        self.strength = check_number("strength", strength, high=1.0, closed=True)
        super().__init__(model, seed)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier()}
        yield {"model": LinearClassifier(), "threshold": 0.9, "strength": 0.5}

    def _build(self, sizes: Sizes) -> SelfTrained:
        is_classic = self.threshold is not None
        return SelfTrained(
            base=self._base(),
            is_classic=is_classic,
            threshold=self.threshold or 0.0,
            strength=self.strength,
            outage=Outage.build(Sizes() if is_classic else sizes),
            labels=np.zeros(1, np.int64),
            guesses=np.zeros(1, np.int64),
            answers=np.zeros(sizes.lines, np.int64),
            probabilities=np.zeros(sizes.outputs),
        )

    @property
    def is_acting(self) -> bool:
        """Whether what it has guessed sways its answers at present."""
        return bool(self._state.is_acting())

    @property
    def guesses(self) -> int:
        """How many guesses it has learnt."""
        return int(self._state.guesses[0])


@layer
class SelfTrained(NamedTuple):
    """A model with fallbacks for an outage or, if classic, one that learns its sure guesses."""

    base: Base
    is_classic: bool
    threshold: float
    strength: float
    outage: Outage
    labels: np.ndarray
    guesses: np.ndarray
    answers: Note  # the model's own
    probabilities: Scratch

    def is_acting(self) -> bool:
        if not self.is_classic:
            return self.outage.is_covered()
        classes = len(self.probabilities)
        return self.strength > 0 and classes > 1 and self.labels[0] >= _LABELS_PER_CLASS * classes

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.base.predict(row, out)
        self.answers[row.line()] = argmax(out)
        if self.outage.is_covered():
            self.outage.predict(row, out)

    def observe(self, row: Row) -> None:
        self.base.observe(row)
        if not self.is_classic:
            self.outage.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.labels[0] += 1
        if not self.is_classic:
            self.outage.learn(row, int(y), self.answers[row.line()], w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        weight, p = w * self.strength, self.probabilities
        if weight and not self.is_classic:
            self.outage.wait()
        if weight and (self.is_acting() or self.outage.is_followed()):
            self.base.predict(row, p)
            if not self.is_classic:
                self.guesses[0] += self.outage.follow(row, p, weight)
            elif p[argmax(p)] >= self.threshold:
                self.base.observe(row)
                self.base.learn(row, float(argmax(p)), weight)
                self.guesses[0] += 1
                return
        self.base.learn_unlabeled(row, w)
