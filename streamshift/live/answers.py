"""What a model says of a row, in the form of an answer."""

from __future__ import annotations

import math
from typing import Any

from streamshift._engine import Estimator, Numbers, asks
from streamshift.conformal import Intervals
from streamshift.live.correction import Baseline, Correction
from streamshift.live.events import Event
from streamshift.live.labels import LabelRules


class Answerer:
    """Asks one model. That changes nothing, unless the model is a sampler."""

    def __init__(self, model: Any) -> None:
        self.model, self.labels, self.asks = model, LabelRules(model), asks(model)
        self._regresses = isinstance(model._space.targets, Numbers)
        self._predict = model.predict_one if self._regresses else model.predict_proba_one
        self._has_intervals = isinstance(model, Intervals)
        # An `AlertBudget`, for one, does not predict the most probable class.
        has_own_rule = type(model).predict_one is not Estimator.predict_one
        self._decides = has_own_rule and not (self._regresses or self._has_intervals)
        corrections = (layer for layer in model._layers() if isinstance(layer, Correction))
        self._correction = next(corrections, None)

    def without_budget(self) -> Answerer:
        return Answerer(self.model.model) if self.asks else self

    def tell(self, baseline: Baseline | None) -> None:
        if self._correction:
            self._correction.tell(baseline)

    def answer(self, event: Event) -> dict[str, Any]:
        if self._correction:
            self._correction.tell(event.baseline)
        keywords = event.keywords  # an empty ** costs a third as much as a linear model's answer
        output = self._predict(event.x, **keywords) if keywords else self._predict(event.x)
        if self.asks:
            output, ask = output
        prediction, probabilities = (output, None) if self._regresses else self.labels.read(output)
        answer = {
            "id": event.given_id,
            "key": event.key,
            "prediction": prediction,
            "probabilities": probabilities,
        }
        if self.asks:
            answer["ask"] = ask
        elif self._has_intervals:
            answer |= self._interval(event)
        elif self._decides:
            answer["prediction"] = self.model.predict_one(event.x, **keywords)
        return answer

    def explain(self, x: Any, prediction: Any) -> dict[Any, float]:
        try:
            return {} if prediction is None else self.model.explain_one(x)
        except AttributeError as error:  # it has no reasons to give
            raise ValueError(str(error)) from None

    def _interval(self, event: Event) -> dict[str, Any]:
        model = self.model
        if self._regresses:
            interval = model.predict_one(event.x, with_interval=True, **event.keywords)
            ends = interval.lower, interval.upper
            return {"interval": [end if math.isfinite(end) else None for end in ends]}
        chosen = model.predict_set_one(event.x, **event.keywords)
        return {"prediction_set": [each for each in model._space.targets.labels if each in chosen]}
