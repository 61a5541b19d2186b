"""The stack that a folder's keys start from, and how it is known again."""

from __future__ import annotations

from typing import Any

from river import base

from streamshift import _store
from streamshift._engine import arguments_of, is_ours, public_name
from streamshift.live import shared
from streamshift.live.answers import Answerer
from streamshift.live.events import Key
from streamshift.live.states import States
from streamshift.live.summary import metric_of


class Template:
    """A frozen copy of a stack, trained or not, from which every key starts.

    It is a guess if nobody has chosen its task, which the first labels may then show to be wrong.
    If it is shared, all keys teach one copy, and each has a correction of its own.
    """

    def __init__(self, model: Any, *, is_guess: bool = False, is_shared: bool = False) -> None:
        tasks = base.Classifier, base.Regressor, base.MultiLabelClassifier
        if not (is_ours(model) and isinstance(model, tasks)):
            raise TypeError(
                "The template must be one of streamshift's classifiers or regressors, or a stack "
                f"of layers on one, not a {type(model).__name__}."
            )
        self.content = _store.to_bytes(model)
        self.model = _store.from_bytes(self.content)
        self.regresses = isinstance(model, base.Regressor)
        self.metric = metric_of(self.model)
        self.is_guess, self.is_shared = is_guess and not self.regresses, is_shared
        self.has_clock = self.model._scheduler is not None
        # What an event may have beyond the usual fields.
        self.fields = ("done", "episode") * self.model._traits.episodic + ("time",) * self.has_clock
        has_rival = self.metric and _is_trained(self.model)
        frozen = Answerer(self.model).without_budget() if has_rival else None
        common, own = shared.split(self.model) if is_shared else (None, self.model)
        self.states, self._common = States(own, frozen), States(common) if is_shared else None

    def __str__(self) -> str:
        return _spelled(self.model)

    def is_saved_in(self, content: bytes) -> bool:
        """Tell whether a model file holds this template.

        Another version may have learnt other numbers from the same rows. So the arrays count only
        if the template is trained, and the file is as this version would write it.
        """
        saved = _store.from_bytes(content, "The folder's template")
        if _outline(saved) != _outline(self.model):
            return False
        is_same = content == self.content
        return is_same or not _is_trained(saved) or _store.to_bytes(saved) != content

    def states_of(self, key: Key) -> States:
        return self._common if self._common and key == shared.SHARED else self.states

    def standalone(self, packed: bytes, packed_shared: bytes | None) -> Any:
        """Give a key's model as a user may have it."""
        model = self.states.unpack(packed)[0]
        if self._common:
            return shared.joined(model, self._common.unpack(packed_shared)[0])
        return model

    def adopt(self, model: Any) -> Any:
        """Make a key's model of one like those. A state takes its settings from here."""
        fitting = self.model
        if self._common:
            fitting = shared.joined(self.states.model, self._common.model)
        if _spelled(model) != _spelled(fitting):
            raise ValueError(
                f"The model is a {_spelled(model)}, but each key of this folder has a "
                f"{_spelled(fitting)}. Give one with the same settings, or start a new folder with "
                "it as --model."
            )
        return self.states.like(model)


def _is_trained(model: Any) -> bool:
    return any(layer._space.updates[0] for layer in model._layers())


def _outline(value: Any) -> Any:
    """Give a model's classes, its arguments, and what it was trained on."""
    if not (name := _store.stored_name(type(value))):
        return value
    outline = [name, {name: _outline(each) for name, each in arguments_of(value).items()}]
    if is_ours(value):
        space = value._space
        outline += space.features.keys, space.targets.labels, space.updates[0]
    return outline


def _spelled(value: Any) -> str:
    """Write a stack on one line."""
    if not public_name(type(value)):
        return repr(value)
    arguments = (f"{name}={_spelled(each)}" for name, each in arguments_of(value).items())
    return f"{type(value).__name__}({', '.join(arguments)})"
