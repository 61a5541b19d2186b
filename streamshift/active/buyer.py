"""Buys the feature values that tell most for their price."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift import tracking
from streamshift._engine import (
    Base,
    Row,
    Sizes,
    Traits,
    Wrapper,
    check_number,
    clean,
    clean_row,
    layer,
    show,
)
from streamshift._parts.read_only import ReadOnlyDict
from streamshift._parts.seeds import Draws
from streamshift.active import migrations
from streamshift.active.naive_bayes import NaiveBayes

_WARM_UP = 100  # labels, during which it buys at random
_EXPLORATION = 0.02  # of later purchases, so that a feature that becomes useful is noticed


class FeatureBuyer(Wrapper):
    """Wraps a classifier whose features have prices, such as lab tests or paid look-ups.

    `buy` pays for one value after another, each chosen in the light of those before it. Predict
    and learn on the row that it gives, as with any other row.

    Parameters
    ----------
    model
        Any River classifier that can do with missing features, as all of ours can.
    costs
        The price of each feature that is for sale.
    budget
        What may be spent on one row.
    seed
        Seeds the random purchases.

    Examples
    --------
    >>> import random
    >>> from streamshift import active, tracking
    >>> costs = {"pulse": 1, "shoe size": 1, "star sign": 1}
    >>> buyer = active.FeatureBuyer(tracking.LinearClassifier(), costs, budget=1)
    >>> chance = random.Random(0)
    >>> for _ in range(300):
    ...     patient = {name: chance.gauss(0, 1) for name in costs}
    ...     x = buyer.buy(patient.get)
    ...     buyer.learn_one(x, patient["pulse"] > 0)
    >>> list(x)
    ['pulse']

    """

    _mutable = ("costs", "budget")
    _traits = Traits(tasks=(base.Classifier,))
    _upgrades = migrations.FEATURE_BUYER

    def __init__(
        self, model: Any, costs: Mapping[Any, float], budget: float, seed: int = 0
    ) -> None:
        if not isinstance(costs, Mapping) or not costs:
            raise TypeError(f"costs must be a dict from features to prices, not {show(costs)}.")
        self.costs = ReadOnlyDict(
            {name: check_number(f"costs[{show(name)}]", costs[name]) for name in costs}
        )
        self.budget = check_number("budget", budget, min(self.costs.values()), closed=True)
        super().__init__(model, seed)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": tracking.LinearClassifier(), "costs": {"a": 1, 2: 2}, "budget": 2}

    def _build(self, sizes: Sizes) -> Buyer:
        return Buyer(self._base(), NaiveBayes.build(sizes))

    def buy(
        self, fetch: Callable[[Any], Any], x: Mapping[Any, Any] | None = None
    ) -> dict[Any, Any]:
        """Give a row of the values that were bought. This changes nothing in the model.

        Parameters
        ----------
        fetch
            Gives the value of a feature by name, or None. Each call is paid for.
        x
            Values that are known already. They are free, and are part of the result.

        """
        row, left = dict(x or {}), self.budget * (1 + 1e-12)
        bayes, features = self._state.bayes, self._space.features
        labels = int(bayes.labels.sum())
        random = Draws.FEATURE_BUYER.generator(self.seed, labels)
        belief = bayes._prior()
        for name, value in clean_row(row).items():
            belief += bayes._evidence(features, name, value)
        offers = sorted(
            (name for name in self.costs if clean(name, row.get(name)) is None), key=str
        )
        while offers := [name for name in offers if self.costs[name] <= left]:
            if labels < _WARM_UP or random.random() < _EXPLORATION:
                name = offers[random.integers(len(offers))]
            else:
                name = self._best(offers, belief)
            row[name], left = fetch(name), left - self.costs[name]
            belief += bayes._evidence(features, name, clean(name, row[name]))
            offers.remove(name)
        return row

    def _best(self, offers: list[Hashable], belief: np.ndarray) -> Hashable:
        bayes, features = self._state.bayes, self._space.features
        p = np.exp(belief - belief.max())
        p /= p.sum()
        return max(
            offers, key=lambda name: math.log1p(bayes._spread(features, name, p)) / self.costs[name]
        )


@layer
class Buyer(NamedTuple):
    """Teaches each label to its model, and to the naive Bayes model that guides purchases."""

    base: Base
    bayes: NaiveBayes

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.bayes.learn(row, int(y), w)
