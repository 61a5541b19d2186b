"""What a model says of a row, in the form of an answer."""

from __future__ import annotations

from typing import Any

from streamshift._engine import Numbers, asks
from streamshift.live.events import Event
from streamshift.live.labels import LabelRules


class Answerer:
    """Asks one model. That changes nothing, unless the model is a sampler."""

    def __init__(self, model: Any) -> None:
        self.model, self.labels, self.asks = model, LabelRules(model), asks(model)
        self._regresses = isinstance(model._space.targets, Numbers)
        self._predict = model.predict_one if self._regresses else model.predict_proba_one

    def without_budget(self) -> Answerer:
        return Answerer(self.model.model) if self.asks else self

    def answer(self, event: Event) -> dict[str, Any]:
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
        return answer

    def explain(self, x: Any, prediction: Any) -> dict[Any, float]:
        try:
            return {} if prediction is None else self.model.explain_one(x)
        except AttributeError as error:  # it has no reasons to give
            raise ValueError(str(error)) from None
