"""A model that has moved to its target for good."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import TARGET, Base, Row, Sizes, Wrapper, layer
from streamshift.adapt.scaler import DomainScaler
from streamshift.tracking import LinearClassifier


class AsTarget(Wrapper):
    """Makes every row a target row, whatever its label and its `domain`. For both tasks.

    Put it around a model that has learnt its source, and the model can go on at the new site
    under any loop that knows nothing of domains. A row counts from the moment it is announced,
    and the labels that come are the target's. `streamshift adapt --save` writes such a model.

    Parameters
    ----------
    model
        A stack with a layer of `streamshift.adapt` in it.

    Examples
    --------
    >>> from streamshift import adapt, tracking
    >>> model = adapt.DomainScaler(tracking.LinearClassifier())
    >>> for hour in range(500):
    ...     model.learn_one({"temperature": hour % 30}, "warm" if hour % 30 > 15 else "cold")
    >>> abroad = adapt.AsTarget(model)
    >>> for hour in range(500):
    ...     abroad.learn_one({"temperature": 32 + 1.8 * (hour % 30)}, event_id=hour)
    >>> abroad.predict_one({"temperature": 41})
    'cold'

    """

    def __init__(self, model: Any) -> None:
        super().__init__(model)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": DomainScaler(LinearClassifier())}

    def _build(self, sizes: Sizes) -> Retargeted:
        return Retargeted(self._base())


@layer
class Retargeted(NamedTuple):
    """Stamps each row as the target's before its model sees it."""

    base: Base

    def retarget(self, row: Row) -> None:
        row.stamp(row.line(), TARGET, row.time(), row.is_done())

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.retarget(row)
        self.base.predict(row, out)
        self.retarget(row)  # the caller's domain had no sway, so the notes can be reused

    def observe(self, row: Row) -> None:
        self.retarget(row)
        self.base.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.retarget(row)
        self.base.learn(row, y, w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.retarget(row)
        self.base.learn_unlabeled(row, w)
