"""The keyed step, for any engine that can keep some bytes for each key."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterable, Mapping
from typing import Any

from streamshift._engine import Saved, as_number, dates, is_missing, show
from streamshift.live.dispatcher import Dispatcher
from streamshift.live.events import Event, Key, parse
from streamshift.live.model import KeyModel
from streamshift.live.overflow import StateOverflow
from streamshift.live.states import States
from streamshift.live.summary import Summary
from streamshift.live.template import Template

_EARLY_LABELS = 1000  # of one key, and each call reads them all


class KeyedStep(Saved):
    """A function from a key's state and its events to its new state and the answers.

    The result does not depend on how a key's events are split between calls. Threads need a step
    each. It can be pickled, to reach the workers of an engine.

    Parameters
    ----------
    template
        A stack of streamshift's estimators, trained or not. Each key starts from a copy.

    Examples
    --------
    >>> from streamshift import live, tracking
    >>> step = live.KeyedStep(tracking.LinearClassifier())
    >>> state, answers = step(None, [{"id": 1, "x": {"km": 40}}])
    >>> state, answers = step(state, [{"id": 1, "y": "late"}, {"id": 2, "x": {"km": 45}}])
    >>> answers
    [{'id': 2, 'key': None, 'prediction': 'late', 'probabilities': {'late': 1.0}}]

    """

    def __init__(self, template: Any) -> None:
        self._template = Template(template)
        self.template, self._states = self._template.model, States(self._template.model)

    def __call__(
        self, state: bytes | None, events: Iterable[Mapping[str, Any] | str | bytes]
    ) -> tuple[bytes, list[dict[str, Any]]]:
        """Answer and learn some events, in order.

        Parameters
        ----------
        state
            What the last call for this key gave, or None for a new key.
        events
            Dicts or JSON text, all of one key. One that is refused changes nothing, and has
            `{"id": ..., "key": ..., "error": reason}` in place of an answer. A label that has
            waited in vain for its event is refused by a later call.

        """
        model, counts, more = self._states.unpack(state)
        metric = self._template.metric
        summary, answers = Summary(answers=more.get("answers", 0), metric=metric), []
        overflow = StateOverflow(*more.get("overflow", ([], [])))
        keyed = self._states.keyed(model, counts, None, overflow, summary)

        def refuse(event: Event, error: Exception) -> None:
            answers.append({"id": event.given_id, "key": event.key, "error": str(error)})

        models = _OneModel(keyed, self._template.fields)
        dispatcher = Dispatcher(models, refuse, summary, _EARLY_LABELS, more.get("early", ()))
        for given in events:
            try:
                event = parse(_as_line(given), 0, models.fields)
            except (TypeError, ValueError) as error:
                answers.append({"id": None, "key": None, "error": str(error)})
                continue
            if answer := dispatcher.handle(event):
                answers.append(answer)
        more = {
            "answers": summary.answers,
            "overflow": overflow.saved(),
            "early": dispatcher.saved(),
        }
        state = self._states.pack(model, counts, **more)
        self._states.recycle(model, keyed.model_bytes() + keyed.pending_bytes())
        return state, answers

    def model(self, state: bytes | None) -> Any:
        """Give a copy of the model that a state holds."""
        return self._states.unpack(state)[0]


@dataclasses.dataclass
class _OneModel:
    model: KeyModel
    fields: tuple[str, ...]

    def get(self, key: Key) -> KeyModel:
        return self.model

    def find(self, key: Key) -> None:
        return None


def _as_line(event: Any) -> bytes:
    if isinstance(event, bytes):
        return event
    try:
        text = event if isinstance(event, str) else json.dumps(event, default=_as_plain)
    except RecursionError:
        raise ValueError("The event is nested too deeply.") from None
    return text.encode(errors="surrogatepass")


def _as_plain(value: Any) -> Any:
    """Let NumPy's and pandas' scalars, decimals, dates, sets and any mapping into JSON."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if is_missing(value):
        return None
    if dates.is_date(value):
        return str(value)
    if (number := as_number(value)) is None:
        raise TypeError(f"{show(value)} is not a number, a string, a date or a missing value.")
    return value.item() if hasattr(value, "item") else number
