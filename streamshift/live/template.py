"""Makes each key's model, packs it into bytes, and brings it back.

A packed state is compressed as a model file is, and holds the snapshot of each layer. The
arguments are the template's.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from river import base

from streamshift import _store
from streamshift._engine import (
    NewerVersionError,
    Snapshot,
    arguments_of,
    from_archive,
    is_ours,
    public_name,
    rebuild,
    refill,
    to_archive,
)
from streamshift.live import migrations
from streamshift.live.model import KeyCounts

FORMAT = 2
"""The version of packed states and of state folders."""

_SPARE_BYTES = 2**25


class Template:
    """A frozen copy of a stack, trained or not, from which every key starts.

    It is a guess if nobody has chosen its task, which the first labels may then show to be wrong.
    """

    def __init__(self, model: Any, *, is_guess: bool = False) -> None:
        tasks = base.Classifier, base.Regressor, base.MultiLabelClassifier
        if not (is_ours(model) and isinstance(model, tasks)):
            raise TypeError(
                "The template must be one of streamshift's classifiers or regressors, or a stack "
                f"of layers on one, not a {type(model).__name__}."
            )
        self.content = _store.to_bytes(model)
        self.model = _store.from_bytes(self.content)
        self.regresses = isinstance(model, base.Regressor)
        self.is_episodic = model._traits.episodic  # type: ignore[union-attr]
        self.metric = "" if self.is_episodic else "mae" if self.regresses else "accuracy"
        self.fields: tuple[str, ...] = ("done", "episode") * self.is_episodic  # beyond the usual
        self.is_trained = _is_trained(self.model)
        self.is_guess = is_guess and not self.regresses
        self._stack = [type(layer).__name__ for layer in self.model._layers()]
        self._snapshots = _snapshots(self.model)
        self._spares: dict[Hashable, list[tuple[Any, int]]] = {}
        self._spare_bytes = 0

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

    def check_fits(self, model: Any) -> None:
        """Refuse a model that a key cannot have, since a state takes its settings from here."""
        if _spelled(model) != str(self):
            raise ValueError(
                f"The model is a {_spelled(model)}, but each key of this folder has a {self}. Give "
                "one with the same settings, or start a new folder with it as --model."
            )

    def pack(self, model: Any, counts: KeyCounts, **more: Any) -> bytes:
        """Give a key's state. `more` is what an owner with no folder must keep in it too."""
        state = {"format": FORMAT, "stack": self._stack, "layers": _snapshots(model), "more": more}
        state["counts"] = {name: getattr(counts, name) for name in counts.__slots__}
        return _store.compress(to_archive(state, _store.refuse))

    def unpack(self, packed: bytes | None) -> tuple[Any, KeyCounts, dict[str, Any]]:
        """Give what was packed or, for None, what a new key starts with."""
        if packed is None:
            return self._model_of(self._snapshots), KeyCounts(), {}
        try:
            content = _store.decompress(packed)
            state = migrations.read_old_state(content) or from_archive(content, _store.refuse)
            if state["format"] > FORMAT:
                raise NewerVersionError(f"format {state['format']}")
            if state["stack"] != self._stack:
                raise ValueError(f"It is of another template, a {state['stack'][-1]!r}.")
            return self._model_of(state["layers"]), KeyCounts(**state["counts"]), state["more"]
        except Exception as error:  # anything may be wrong with bytes from outside
            raise ValueError(f"A key's state cannot be read. {error}") from error

    def recycle(self, model: Any, size: int) -> int:
        """Keep a model that is done with for another key, since building one is slow.

        It gives the bytes of the models that it let go of.
        """
        space, freed = model._layers()[0]._space, 0
        kind = _kind([space.sizes.features, space.sizes.rows], space.targets.labels)
        self._spares.setdefault(kind, []).append((model, size))
        self._spare_bytes += size
        while self._spare_bytes > _SPARE_BYTES:
            freed += self._take_spare(next(iter(self._spares)))[1]
        return freed

    def _take_spare(self, kind: Hashable) -> tuple[Any, int]:
        model, size = self._spares[kind].pop()
        self._spare_bytes -= size
        if not self._spares[kind]:
            del self._spares[kind]
        return model, size

    def _model_of(self, snapshots: list[Snapshot]) -> Any:
        workspace = snapshots[0]["workspace"]
        kind = _kind(workspace["capacity"], workspace["classes"])
        if kind in self._spares:
            model, _ = self._take_spare(kind)
            for layer, snapshot in zip(model._layers(), snapshots, strict=True):
                refill(layer, snapshot)
            return model
        model = None
        for layer, snapshot in zip(self.model._layers(), snapshots, strict=True):
            arguments = arguments_of(layer) | ({} if model is None else {"model": model})
            model = rebuild(type(layer), arguments, snapshot)
        return model


def _snapshots(model: Any) -> list[Snapshot]:
    with model._holding():
        return [layer._snapshot() for layer in model._layers()]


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


def _kind(capacity: list[int], classes: list[Any]) -> Hashable:
    return *capacity, repr(list(classes))  # True equals 1, but is answered as true
