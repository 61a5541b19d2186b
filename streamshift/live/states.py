"""Makes each key's model, packs it into bytes, and brings it back.

A packed state is compressed as a model file is, and holds the snapshot of each layer. The
arguments are those of the stack that all keys start from. A key that has had only one event holds
that event instead.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from streamshift import _store
from streamshift._engine import (
    MAX_FEATURES,
    NewerVersionError,
    Snapshot,
    arguments_of,
    asks,
    from_archive,
    rebuild,
    refill,
    to_archive,
)
from streamshift.live import migrations
from streamshift.live.answers import Answerer
from streamshift.live.deadlines import DeadlineModel
from streamshift.live.events import Event, Key, parse
from streamshift.live.model import KeyCounts, KeyModel
from streamshift.live.overflow import Overflow, StateOverflow
from streamshift.live.summary import Summary, metric_of

FORMAT = 2
"""The version of packed states and of state folders."""

_SPARE_BYTES = 2**25


class States:
    """The models that start from one stack. A `frozen` rival answers their events too.

    Attributes
    ----------
    can_put_off
        Whether a key's first event can be learnt later, with nothing to show for the delay.

    """

    def __init__(self, model: Any, frozen: Answerer | None = None) -> None:
        self.model, self.frozen = model, frozen
        has_rules = asks(model) or model._traits.episodic or model._scheduler
        self.can_put_off = not has_rules and model._space.features.limit >= MAX_FEATURES
        self._stack = [type(layer).__name__ for layer in model._layers()]
        self._snapshots = _snapshots(model)
        self._spares: dict[Hashable, list[tuple[Any, int]]] = {}
        self._spare_bytes = 0

    def keyed(
        self, model: Any, counts: KeyCounts, key: Key, overflow: Overflow, summary: Summary
    ) -> KeyModel:
        """Ready an unpacked model for a key's events."""
        kind = DeadlineModel if model._scheduler else KeyModel
        return kind(model, counts, key, overflow, summary, self.frozen)

    def pack_first(self, event: Event) -> bytes:
        """Give the state of a key whose only event is yet to be learnt."""
        return self._packed({"first": [event.line, event.baseline]})

    def pack(self, model: Any, counts: KeyCounts, **more: Any) -> bytes:
        """Give a key's state. `more` is what an owner with no folder must keep in it too."""
        saved = {name: getattr(counts, name) for name in counts.__slots__}
        return self._packed({"layers": _snapshots(model), "more": more, "counts": saved})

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
            if "first" in state:
                return self._after_first(*state["first"])
            return self._model_of(state["layers"]), KeyCounts(**state["counts"]), state["more"]
        except Exception as error:  # anything may be wrong with bytes from outside
            raise ValueError(f"A key's state cannot be read. {error}") from error

    def like(self, model: Any) -> Any:
        """Give a model of this stack that has learnt what another, with the same arrays, has."""
        return self._model_of(_snapshots(model))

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

    def _packed(self, state: dict[str, Any]) -> bytes:
        head = {"format": FORMAT, "stack": self._stack}
        return _store.compress(to_archive(head | state, _store.refuse))

    def _after_first(self, line: bytes, baseline: Any) -> tuple[Any, KeyCounts, dict[str, Any]]:
        model, counts, more = self.unpack(None)
        event, summary = parse(line), Summary(metric=metric_of(model))
        event.baseline = baseline
        self.keyed(model, counts, None, StateOverflow([], []), summary).answer(event)
        return model, counts, more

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


def _kind(capacity: list[int], classes: list[Any]) -> Hashable:
    return *capacity, repr(list(classes))  # True equals 1, but is answered as true
