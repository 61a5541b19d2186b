"""One model that learns from all keys, and a correction of it for each key."""

from __future__ import annotations

import contextlib
import copy
import math
from typing import Any

from msgspec.structs import replace

from streamshift import active, adapt, delayed, imbalance, positive, tracking
from streamshift._engine import Classes, arguments_of, rebuild
from streamshift.live.correction import Baseline, Correction
from streamshift.live.events import ABSENT, Event
from streamshift.live.model import KeyModel

SHARED = math.inf
"""The key under which the shared model is stored. No event can have it."""

_UNFIT: dict[type, str] = {
    active.BudgetSampler: "chooses the labels by the answers of one model",
    imbalance.Balanced: "reweights the classes, which a correction would undo",
    positive.PositiveUnlabeled: "has no negative labels for a correction to learn from",
    positive.SinglePositive: "has sets of labels",
    tracking.TD: "learns from the order of each key's rows",
}


def split(template: Any) -> tuple[Any, Any]:
    """Give the stack that all keys share, and the one that each key starts from.

    A layer that makes intervals or alerts of the answers must get the corrected ones.
    """
    for layer in template._layers():
        if reason := _UNFIT.get(type(layer)):
            raise ValueError(f"{type(layer).__name__} {reason}, so the keys cannot share it.")
    classifies = isinstance(template._space.targets, Classes)
    own: Any = Correction(tracking.LinearClassifier() if classifies else tracking.LinearRegressor())
    for layer in template._layers():
        if isinstance(layer, delayed.Deadline) or layer._traits.outermost:
            own = type(layer)(**arguments_of(layer) | {"model": own})
    return template.model if template._traits.outermost else template, own


def joined(own: Any, shared: Any) -> Any:
    """Give a key's stack as one that stands alone, with the shared model for its baseline."""
    model = None
    for layer in own._layers():
        kind, arguments = type(layer), arguments_of(layer) | ({"model": model} if model else {})
        if kind is Correction:
            kind, arguments = adapt.OnlineCorrection, arguments | {"baseline": shared}
        model = rebuild(kind, arguments, copy.deepcopy(layer._snapshot()))
    return model


class SharedKey:
    """Hands a key's events to the shared model, and then to its own with what that one said."""

    def __init__(self, own: KeyModel, shared: KeyModel) -> None:
        self._own, self._shared, self.key = own, shared, own.key

    def answer(self, event: Event) -> dict[str, Any] | None:
        if event.y is not ABSENT:
            event.y = self._shared.clean(event.y)
            if event.y is not None and self.join(event):
                return None
        event.baseline = self._baseline(self._shared.answer(self._for_shared(event)))
        return self._own.answer(event)

    def predict(self, event: Event, explain: bool) -> dict[str, Any]:
        answer = self._shared.predict(self._for_shared(event), explain)
        event.baseline = self._baseline(answer)
        return self._own.predict(event, False) | ({"reasons": answer["reasons"]} if explain else {})

    def join(self, event: Event) -> bool:
        event.y = self._shared.clean(event.y)  # so that all keys spell a class alike
        self._own.answerer.tell(None)  # an event that has lost its notes has lost its baseline
        if is_joined := self._own.join(event):
            with contextlib.suppress(ValueError):  # its clock may be ahead of the key's
                self._shared.join(self._for_shared(event))
        return is_joined

    def _for_shared(self, event: Event) -> Event:
        return replace(event, id=f"{self.key!a} {event.id}")

    def _baseline(self, answer: dict[str, Any] | None) -> Baseline | None:
        if answer is None:
            return None
        if (probabilities := answer["probabilities"]) is None:
            return [], [answer["prediction"]]
        return self._shared.space.targets.labels[: len(probabilities)], [*probabilities.values()]
