"""One key's model, and its events that wait for a label."""

from __future__ import annotations

import json
import warnings
from collections.abc import Hashable
from typing import Any

from streamshift._engine import (
    LabelSets,
    Numbers,
    PendingEvent,
    asks,
    clean_label_set,
    clean_weight,
    pairs_of,
    show,
)
from streamshift._spelling import warn_of_twins
from streamshift.live.events import ABSENT, Event
from streamshift.live.summary import Summary

MAX_PENDING_BYTES = 2**26


class KeyModel:
    """Answers and learns the events of one key. An event that is refused changes nothing.

    Events wait in the model's own table. The memo of each is the prediction that it got and the
    bytes of its line, or None for one that was the template's.
    """

    def __init__(self, model: Any, events: int = 0) -> None:
        self.model = model
        self.events = events
        self.space = model._space
        self.pending = self.space.pending
        self.pending_bytes = sum(each.memo[1] for each in self.pending.events.values() if each.memo)
        self._asks = asks(model)
        self._names: list[str] = []
        targets = self.space.targets
        self._regresses = isinstance(targets, Numbers)
        self._has_label_sets = isinstance(targets, LabelSets)

    def handle(self, event: Event, summary: Summary) -> dict[str, Any] | None:
        """Give the answer to a row, or None to a late label."""
        answer = None
        if event.x is None:
            self._join(event, summary)
        else:
            answer = self._answer(event, summary)
        if not self.events:
            summary.keys += 1
        self.events += 1
        return answer

    def _answer(self, event: Event, summary: Summary) -> dict[str, Any]:
        x, y, keywords = event.x, event.y, event.keywords
        is_labeled = y is not ABSENT and y is not None
        # A sampler spends as it predicts, so whatever learning might refuse is checked first.
        if is_labeled:
            self._check_label(y)
        if keywords:
            clean_weight(keywords.get("w", 1.0))
        if self._asks:
            self.model._check_row(x)
        answer = self._predict(event)
        if self._asks and not answer["ask"]:
            self.model.learn_one(x, None, **keywords)
        elif y is ABSENT:
            self._announce(event, answer["prediction"], summary)
        else:
            self.model.learn_one(x, y, **keywords)
        if is_labeled:
            summary._scores.append(self._score(answer["prediction"], y))
        summary.answers += 1
        return answer

    def _predict(self, event: Event) -> dict[str, Any]:
        model = self.model
        method = model.predict_one if self._regresses else model.predict_proba_one
        output = method(event.x, **event.keywords)
        output, ask = output if self._asks else (output, None)
        answer = {"id": event.id, "key": event.key, "prediction": output, "probabilities": None}
        if not self._regresses:
            if len(self._names) != len(output):
                self._names = [_name(label) for label in output]
            if self._has_label_sets:
                output = {label: chances[True] for label, chances in output.items()}
                answer["prediction"] = [label for label, p in output.items() if p > 0.5]
            else:
                answer["prediction"] = max(output, key=output.get) if output else None
            answer["probabilities"] = dict(zip(self._names, output.values(), strict=True))
        if self._asks:
            answer["ask"] = ask
        return answer

    def _announce(self, event: Event, prediction: Any, summary: Summary) -> None:
        pending, earlier = self.pending, self.pending.events.get(event.id)
        pending.expires = False  # an event that expires here is learnt as an unlabeled row
        try:
            self.model.learn_one(event.x, None, event_id=event.id, **event.keywords)
        finally:
            pending.expires = True
        if earlier:
            self._count_out(earlier, summary)
        pending.events[event.id].memo = [prediction, event.size]
        self.pending_bytes += event.size
        summary.pending += 1
        while len(pending.events) > pending.limit or self.pending_bytes > MAX_PENDING_BYTES:
            pending.expired += 1
            summary.expired += self._give_up(pending.oldest(), summary)

    def _join(self, event: Event, summary: Summary) -> None:
        waiting = self.pending.events.get(event.id)
        if not (waiting and waiting.memo):
            raise ValueError(
                f"No event with the id {show(event.id)} waits for a label under this key. It never "
                "came, has had its label, has expired, or was not asked for."
            )
        if event.y is None:
            self._give_up(event.id, summary)
            return
        self._check_label(event.y)
        self.model.learn_one(None, event.y, event_id=event.id, **event.keywords)
        self._count_out(waiting, summary)
        summary._scores.append(self._score(waiting.memo[0], event.y))
        summary.late_labels += 1

    def _give_up(self, event_id: Hashable, summary: Summary) -> bool:
        """Learn an event as a row whose label will not come. Tell whether it was the feed's."""
        waiting = self.pending.remove(event_id)
        if waiting.memo:
            self._count_out(waiting, summary)
            self.model.learn_one(waiting.x, None, waiting.w, domain=waiting.domain_name())
        return bool(waiting.memo)

    def _count_out(self, waiting: PendingEvent, summary: Summary) -> None:
        if waiting.memo:
            self.pending_bytes -= waiting.memo[1]
            summary.pending -= 1

    def _check_label(self, y: Any) -> None:
        targets = self.space.targets
        if self._regresses:
            targets.clean(y)
        elif type(y) in (list, dict) or y not in targets.codes:
            if isinstance(y, list) and not all(type(label) in (str, int) for label in y):
                raise TypeError(f"y holds something that is not a label: {show(y)}.")
            for label in self.model._check_label(y):
                _check_newcomer(label, targets.labels)

    def _score(self, prediction: Any, y: Any) -> float:
        if self._regresses:
            return abs(prediction - y)
        if self._has_label_sets:
            pairs = pairs_of(clean_label_set(y))
            return all((label in prediction) == holds for label, holds in pairs)
        return prediction == y


def _name(label: Any) -> str:
    """Spell a class as the key of a JSON object."""
    return label if isinstance(label, str) else json.dumps(label)


def _check_newcomer(label: Any, known: list[Any]) -> None:
    if isinstance(label, float):
        warnings.warn(
            "A label with a fraction is being learnt as a class. For quantities, use regression.",
            stacklevel=1,
        )
    if isinstance(label, str) and not label.strip():
        warnings.warn(
            "An empty label is being learnt as a class. Give null for one that is missing.",
            stacklevel=1,
        )
    name = _name(label)
    for other in known:
        if isinstance(other, str) != isinstance(label, str) and _name(other) == name:
            raise ValueError(
                f"The label {show(label)} would be another class than {show(other)}. "
                "Give all labels with quotes, or all without."
            )
    warn_of_twins([*known, label])
