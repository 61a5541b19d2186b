"""Gives a rare class its due."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from river import base

from streamshift._engine import Row, Sizes, Traits, Wrapper, check_integer, show
from streamshift._parts.seeds import Draws
from streamshift.imbalance import migrations
from streamshift.imbalance.copiers import Clones, Invariance, Smote
from streamshift.imbalance.correction import Calibrator, PriorCorrected
from streamshift.imbalance.costs import check_costs, check_spelling, savings
from streamshift.imbalance.resampling import CopySchedule, OverSampled, UnderSampled
from streamshift.imbalance.shares import ClassShares
from streamshift.tracking import LinearClassifier

_COPIERS: dict[str, Any] = {"clones": Clones, "smote": Smote}


class Balanced(Wrapper):
    """Makes a classifier treat its classes as equally important, however rare some are.

    By default the model learns every row as usual. Its probabilities are calibrated, and divided
    by the share that each class has at present. They are then those of a world with even classes.

    Parameters
    ----------
    model
        A classifier of any number of classes, ours or River's.
    method
        "correct" is described above. "undersample" skips rows of common classes. The others add
        copies of rare rows: "clones" with noise, "smote" on the way to a neighbor, and a function
        from a row to a row by a change that you know to leave the class as it is.
    costs
        Makes it give the answer with the least expected cost, and not even out the classes.
        `{"fraud": 20}` prices a missed fraud, and `{("fraud", "fine"): 20}` one wrong answer for
        it. Other errors cost 1. A label that a key names in another type or case is refused.
    memory
        About how many labels the shares cover. By default that is 500, and for a class under 2 %
        as many as hold ten of its rows.
    seed
        Seeds the sampling.

    Examples
    --------
    >>> from river import datasets
    >>> from streamshift import imbalance, tracking
    >>> model = imbalance.Balanced(tracking.LinearClassifier(), "undersample")
    >>> for x, y in datasets.Shuttle().take(5000):
    ...     model.learn_one(x, y)
    >>> model.seen
    {0: 4601, 1: 399}
    >>> model.trained
    {0: 4..., 1: 399}

    References
    ----------
    [^1]: Menon, Jayasumana, Rawat, Jain, Veit and Kumar, 2021. Long-tail learning via logit
        adjustment.
    [^2]: Chawla, Bowyer, Hall and Kegelmeyer, 2002. SMOTE: synthetic minority over-sampling
        technique.
    [^3]: Elkan, 2001. The foundations of cost-sensitive learning.

    """

    _mutable = ("costs", "memory")
    _upgrades = migrations.BALANCED

    def __init__(
        self,
        model: Any,
        method: str | Callable[[dict[Any, Any]], Any] = "correct",
        *,
        costs: Mapping[Any, float] | None = None,
        memory: int | None = None,
        seed: int = 0,
    ) -> None:
        names = "correct", "undersample", *_COPIERS
        if not callable(method) and not (isinstance(method, str) and method in names):
            raise ValueError(
                'method must be "correct", "undersample", "clones", "smote" or a function from '
                f"a row to a row, not {show(method)}."
            )
        if costs is not None and method != "correct":
            raise ValueError("costs need probabilities that no sampling has bent. Omit method.")
        self.method = method
        self.costs = None if costs is None else check_costs(costs)
        self.memory = None if memory is None else check_integer("memory", memory, 10)
        self._traits = Traits((base.Classifier,), replays=callable(method) or method in _COPIERS)
        super().__init__(model, seed)
        if not self._is_being_restored:
            self._check_new_classes(self._classes().labels)

    def _check_new_classes(self, labels: Sequence[Hashable]) -> None:
        check_spelling(self.costs or {}, labels)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier()}
        yield {"model": LinearClassifier(), "method": "smote"}

    def _build(self, sizes: Sizes) -> Any:
        model, shares = self._base(), ClassShares.build(sizes.outputs, self.memory)
        if self.method == "correct":
            labels = self._classes().labels
            table = savings(self.costs, labels, sizes.outputs) if self.costs else np.zeros((0, 0))
            return PriorCorrected(model, shares, Calibrator.build(sizes), table)
        random = Draws.BALANCE.random(self.seed)
        if self.method == "undersample":
            return UnderSampled(model, shares, random)
        if callable(self.method):
            copier = Invariance(self.method, self._space)
        else:
            copier = _COPIERS[self.method].build(sizes)
        copy, out = Row.build(sizes.features), np.zeros(sizes.outputs)
        return OverSampled(model, shares, random, CopySchedule.build(sizes), copier, copy, out)

    @property
    def seen(self) -> dict[Any, int]:
        """How many labeled rows of each class have come."""
        return self._by_class(self._state.shares.seen)

    @property
    def trained(self) -> dict[Any, int]:
        """How many rows of each class the model has been taught, copies included."""
        return self._by_class(self._state.shares.trained)

    @property
    def class_shares(self) -> dict[Any, float]:
        """The share of each class among the recent labels."""
        shares = self._state.shares
        recent = shares.recent / shares.stretch
        return self._by_class(recent / (recent.sum() or 1.0))

    def _by_class(self, values: np.ndarray) -> dict[Any, Any]:
        by_label = dict(zip(self._classes().labels, values.tolist(), strict=False))
        return {label: by_label[label] for label in self.classes}
