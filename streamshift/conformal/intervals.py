"""Intervals and sets of labels that hold the truth as often as they say."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from river.conf import Interval

from streamshift._engine import (
    UNKNOWN,
    UNSET,
    Classes,
    Features,
    Sizes,
    Traits,
    Wrapper,
    check_number,
    frame_like,
)
from streamshift.conformal.bands import Banded
from streamshift.conformal.sets import Shortlisted
from streamshift.tracking import LinearClassifier, LinearRegressor


class Intervals(Wrapper):
    """Gives a regressor's answers an interval, and a classifier's a set of labels.

    Each label is held against what was said when its row came, so labels may be late. An interval
    is as wide as recent errors, and errors near the same prediction, call for. Both kinds are
    calibrated on the latest labels, and grow or shrink if they miss more or less than they should.
    Until there are enough labels, an interval is unbounded and a set holds every class.

    Parameters
    ----------
    model
        A regressor or classifier, ours or River's. Its answers stay as they are.
    level
        The share of the labels that are to be covered, in the long run.
    seed
        Seeds the repeats that stand for a weight, for a River model that takes none.

    Examples
    --------
    >>> import random
    >>> from streamshift import conformal, tracking
    >>> chance, model = random.Random(0), conformal.Intervals(tracking.LinearRegressor(), 0.9)
    >>> model.predict_one({"km": 5}, with_interval=True)
    Interval(lower=-inf, upper=inf)
    >>> for _ in range(3000):
    ...     km = chance.uniform(1, 9)
    ...     model.learn_one({"km": km}, 2 * km + chance.gauss(0, 1))
    >>> minutes = model.predict_one({"km": 5}, with_interval=True)
    >>> 10 in minutes, 13 in minutes, round(model.coverage, 1)
    (True, False, 0.9)

    References
    ----------
    [^1]: Gibbs and Candès, 2021. Adaptive conformal inference under distribution shift.
    [^2]: Romano, Patterson and Candès, 2019. Conformalized quantile regression.
    [^3]: Sadinle, Lei and Wasserman, 2019. Least ambiguous set-valued classifiers with bounded
        error levels.

    """

    _traits = Traits(outermost="answers with intervals and sets")

    def __init__(self, model: Any, level: float = 0.9, *, seed: int = 0) -> None:
        self.level = check_number("level", level, high=0.999)
        super().__init__(model, seed)
        self._classifies = isinstance(self._space.targets, Classes)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearRegressor()}
        yield {"model": LinearClassifier()}

    def predict_one(
        self,
        x: Features,
        with_interval: bool = False,
        *,
        w: float = UNSET,
        event_id: Hashable = None,
        domain: str | None = None,
        time: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Give the model's answer or, `with_interval`, River's `Interval` around it."""
        session = self._session
        with session.space.gate.lock:
            if domain is None and not kwargs:  # spared a call, which would cost as much as the rest
                answer = session.predict(x, UNKNOWN, time)
            else:
                answer = super().predict_one(x, domain=domain, time=time, **kwargs)
            if not with_interval:
                return answer
            self._check_task(classes=False)
            _, lower, upper = session.state.details.tolist()
        return Interval(lower, upper)

    def predict_many(
        self,
        X: Any,
        with_interval: bool = False,
        *,
        domain: Any = None,
        time: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Give the model's answers or, `with_interval`, the columns `lower` and `upper`."""
        if not with_interval:
            return super().predict_many(X, domain=domain, time=time, **kwargs)
        self._check_task(classes=False)

        def decode(X: Any, details: np.ndarray) -> Any:
            return frame_like(X, ["lower", "upper"], details[:, 1:])

        return self._answer_many(X, decode, domain, time, kwargs, detailed=True)

    def predict_set_one(self, x: Features, **kwargs: Any) -> set[Any]:
        """Give the labels that cannot be ruled out. The most probable one is always among them."""
        self._check_task(classes=True)
        with self._space.gate.lock:
            chances = self.predict_proba_one(x, **kwargs)
            return {label for label, p in chances.items() if p >= self._state.details[0]}

    @property
    def coverage(self) -> float | None:
        """The share of about the last 1,000 labels that were covered, or None before the first."""
        return self._state.calibration._coverage()

    def _build(self, sizes: Sizes) -> Banded | Shortlisted:
        kind = Shortlisted if isinstance(self._space.targets, Classes) else Banded
        return kind.build(self._base(), sizes, self.level)

    def _details(self, state: Banded | Shortlisted) -> np.ndarray:
        return state.details

    def _check_task(self, classes: bool) -> None:
        if classes != self._classifies:
            kind = "a regressor" if classes else "a classifier"
            remedy = "predict_one(x, with_interval=True)" if classes else "predict_set_one(x)"
            raise TypeError(f"The model is {kind}. Use {remedy}.")
