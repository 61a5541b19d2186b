"""The keys that are in memory."""

from __future__ import annotations

import dataclasses
import functools
import gc
import sys
import warnings
from collections import OrderedDict

from streamshift._engine import show
from streamshift.live.events import Event, Key
from streamshift.live.model import KeyCounts, KeyModel
from streamshift.live.newcomer import Newcomer
from streamshift.live.overflow import DiskOverflow
from streamshift.live.shared import SHARED, SharedKey
from streamshift.live.store import CheckpointStore
from streamshift.live.summary import Summary
from streamshift.live.template import Template

_GARBAGE_BYTES = 2**27
# Shares of the memory. Each checkpoint writes the pending rows anew, so once labels are seen to
# take long, few are kept.
_INDEX_SHARE, _LEAST_PENDING, _MOST_PENDING = 1 / 8, 1 / 8, 1 / 2


@dataclasses.dataclass(slots=True)
class _Entry:
    model: KeyModel
    model_bytes: int = 0
    pending_bytes: int = 0
    measured: object = None  # what the model was like then


class ModelCache:
    """Keeps the models that were used last, up to a number of bytes. The rest are on disk.

    Pending events are the first to go, since one costs far less to fetch than a model.
    """

    def __init__(
        self,
        template: Template,
        store: CheckpointStore,
        overflow: DiskOverflow,
        summary: Summary,
        limit: int,
    ) -> None:
        self._template, self._store, self._overflow = template, store, overflow
        self._summary, self._limit, self.fields = summary, limit, template.fields
        self._entries: OrderedDict[Key, _Entry] = OrderedDict()
        self._used: dict[Key, KeyModel] = {}  # since they were last measured
        self._broken: dict[Key, str] = {}
        self._model_bytes = self._pending_bytes = self._index_bytes = self._garbage = 0

    def get(self, key: Key) -> KeyModel:
        """Give a key's model, which is good until the next call."""
        return self._used.get(key) or self._fetch(key)

    def find(self, key: Key) -> KeyModel | None:
        """Give a key's model, unless it would be a new one."""
        return self.get(key) if key in self._entries or self._store.has(key) else None

    def peek(self, key: Key) -> KeyModel:
        """Give a model to predict with. A key that has had no event gets none of its own."""
        return self.find(key) or self._blank

    def compile(self) -> None:
        self._blank.compile()

    @functools.cached_property
    def _blank(self) -> KeyModel:
        """What every key starts with."""
        states = self._template.states
        return states.keyed(*states.unpack(None)[:2], None, self._overflow, Summary())

    def trim(self) -> None:
        """Send away pending events, and then the keys that are idle longest, until all fit."""
        for key, model in self._used.items():
            model.report()
            self._measure(key, self._entries[key])
        self._used.clear()
        if self._overflow.count and not self._index_bytes:
            self._index_bytes = int(_INDEX_SHARE * self._limit)
            self._store.set_cache(self._index_bytes)
        left = self._limit - self._model_bytes - self._index_bytes
        most = _LEAST_PENDING if self._overflow.count else _MOST_PENDING
        room = min(max(left, _LEAST_PENDING * self._limit), most * self._limit)
        if self._pending_bytes > room and not self._template.has_clock:  # a deadline needs its rows
            self._spill(1 - 0.9 * room / self._pending_bytes)
        if is_shared := SHARED in self._entries:  # it stays, since every event needs it
            self._entries.move_to_end(SHARED)
        while self._excess() > 0 and len(self._entries) > 1 + is_shared:
            key, entry = self._entries.popitem(last=False)
            self._save(key, entry.model)
            self._model_bytes -= entry.model_bytes
            self._pending_bytes -= entry.pending_bytes
            size = entry.model_bytes + entry.pending_bytes
            self._garbage += self._template.states.recycle(entry.model.model, size)
        if self._garbage > _GARBAGE_BYTES:  # a model has cycles, and Python counts no bytes
            gc.collect()
            self._garbage = 0

    def save(self) -> None:
        """Write the keys that have changed."""
        for key, entry in self._entries.items():
            self._save(key, entry.model)

    def _excess(self) -> int:
        return self._model_bytes + self._pending_bytes + self._index_bytes - self._limit

    def _fetch(self, key: Key) -> KeyModel:
        if key in self._broken:
            raise ValueError(self._broken[key])
        if key in self._entries:
            self._entries.move_to_end(key)
        else:
            states, packed = self._template.states_of(key), self._store.get(key)
            if packed is None and states.can_put_off and key != SHARED:
                return self._newcomer(key)
            self.trim()
            try:
                model, counts, _ = states.unpack(packed)
            except ValueError as error:
                self._set_aside(key, f"{error} Restore the folder from a copy.")
                raise ValueError(self._broken[key]) from error
            # The keys' own models count each event, so the shared one must not.
            summary = Summary(metric=self._summary.metric) if key == SHARED else self._summary
            self._entries[key] = _Entry(states.keyed(model, counts, key, self._overflow, summary))
        model = self._used[key] = self._entries[key].model
        return model

    def _newcomer(self, key: Key) -> Newcomer:
        states = self._template.states

        def put_off(event: Event) -> None:
            self._store.put(key, states.pack_first(event))

        owners = self._overflow, self._summary, states.frozen
        return Newcomer(put_off, self._blank.model, KeyCounts(), key, *owners)

    def _measure(self, key: Key, entry: _Entry) -> None:
        model = entry.model
        shape = model.space.sizes, model.counts.unmeasured // 2**22
        if shape != entry.measured:
            size = model.model_bytes() + sys.getsizeof(key)
            self._model_bytes += size - entry.model_bytes
            entry.model_bytes, entry.measured = size, shape
        size = model.pending_bytes()
        self._pending_bytes += size - entry.pending_bytes
        entry.pending_bytes = size

    def _spill(self, share: float) -> None:
        """Move the same share of every key's pending events to the disk."""
        for key, entry in self._entries.items():
            if count := len(entry.model.pending.events):
                entry.model.spill(min(int(share * count) + 1, count))
                self._measure(key, entry)

    def _save(self, key: Key, model: KeyModel) -> None:
        if model.has_changed and key not in self._broken:
            try:
                self._store.put(key, self._template.states_of(key).pack(model.model, model.counts))
            except ValueError as error:
                self._set_aside(key, f"{error} The key stays as it was last saved.")
            model.has_changed = False

    def _set_aside(self, key: Key, reason: str) -> None:
        """Refuse a key's events for the rest of the run, so that the other keys go on."""
        self._broken[key] = reason
        whose = "all keys" if key == SHARED else f"the key {show(key)}"
        warnings.warn(f"The events of {whose} are dead letters. {reason}", stacklevel=1)


class SharedModels:
    """Gives each key's correction together with the model that all share."""

    def __init__(self, cache: ModelCache) -> None:
        self._cache, self.fields = cache, cache.fields

    def get(self, key: Key) -> SharedKey:
        shared = self._cache.get(SHARED)
        return SharedKey(self._cache.get(key), shared)

    def find(self, key: Key) -> SharedKey | None:
        return self.get(key) if self._cache.find(key) else None

    def peek(self, key: Key) -> SharedKey:
        shared = self._cache.get(SHARED)
        return SharedKey(self._cache.peek(key), shared)

    def compile(self) -> None:
        self._cache.compile()
        self._cache.get(SHARED).compile()
