"""The keys that are in memory."""

from __future__ import annotations

import dataclasses
import gc
import sys
from collections import OrderedDict

from streamshift.live.events import Name
from streamshift.live.learner import KeyModel
from streamshift.live.store import CheckpointStore
from streamshift.live.summary import Summary
from streamshift.live.template import Template, memory_of

Key = Name | None
_GARBAGE_BYTES = 2**27


@dataclasses.dataclass(slots=True)
class _Entry:
    learner: KeyModel
    saved_events: int
    saved_overflow: int
    size: int = 0
    measured: object = None  # what it was like then


class ModelCache:
    """Keeps the learners that were used last, up to a number of bytes. The rest are on disk."""

    def __init__(
        self, template: Template, store: CheckpointStore, summary: Summary, limit: int
    ) -> None:
        self._template, self._store, self._summary, self._limit = template, store, summary, limit
        self._entries: OrderedDict[Key, _Entry] = OrderedDict()
        self._used: dict[Key, KeyModel] = {}  # since they were last measured
        self._size = 0
        self._garbage = 0

    def get(self, key: Key) -> KeyModel:
        """Give a key's learner, which is good until the next call."""
        return self._used.get(key) or self._fetch(key)

    def trim(self) -> None:
        """Send away the keys that have been idle longest, until the rest fit."""
        for key in self._used:
            self._measure(key, self._entries[key])
        self._used.clear()
        while self._size > self._limit and len(self._entries) > 1:
            key, entry = self._entries.popitem(last=False)
            self._save(key, entry)
            self._size -= entry.size
            self._garbage += self._template.recycle(entry.learner)
        if self._garbage > _GARBAGE_BYTES:  # a model has cycles, and Python counts no bytes
            gc.collect()
            self._garbage = 0

    def save(self) -> None:
        """Write the keys that have changed."""
        for key, entry in self._entries.items():
            self._save(key, entry)

    def _fetch(self, key: Key) -> KeyModel:
        if key in self._entries:
            self._entries.move_to_end(key)
        else:
            self.trim()
            learner = self._template.unpack(self._store.get(key))
            overflow = learner.space.features.overflow
            self._entries[key] = _Entry(learner, learner.events, overflow)
        learner = self._used[key] = self._entries[key].learner
        return learner

    def _measure(self, key: Key, entry: _Entry) -> None:
        learner = entry.learner
        shape = (
            learner.space.sizes,
            len(learner.pending.events) // 16,
            learner.pending_bytes // 2**14,
        )
        if shape != entry.measured:
            size = memory_of(learner) + sys.getsizeof(key)
            self._size += size - entry.size
            entry.size, entry.measured = size, shape

    def _save(self, key: Key, entry: _Entry) -> None:
        learner = entry.learner
        if learner.events != entry.saved_events:
            self._store.put(key, self._template.pack(learner))
            overflow = learner.space.features.overflow
            self._summary.dropped_features += overflow - entry.saved_overflow
            entry.saved_events, entry.saved_overflow = learner.events, overflow
