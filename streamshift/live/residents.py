"""The keys that are in memory."""

from __future__ import annotations

import dataclasses
import gc
import sys
from collections import OrderedDict

from streamshift.live.events import Name
from streamshift.live.folder import Folder
from streamshift.live.learner import Learner
from streamshift.live.summary import Summary
from streamshift.live.template import Template, weigh

Key = Name | None
_GARBAGE_BYTES = 2**27


@dataclasses.dataclass(slots=True)
class _Resident:
    learner: Learner
    saved_events: int
    saved_overflow: int
    size: int = 0
    weighed: object = None  # what it was like then


class Residents:
    """Keeps the learners that were used last, up to a number of bytes. The rest are on disk."""

    def __init__(self, template: Template, folder: Folder, summary: Summary, limit: int) -> None:
        self._template, self._folder, self._summary, self._limit = template, folder, summary, limit
        self._residents: OrderedDict[Key, _Resident] = OrderedDict()
        self._used: dict[Key, Learner] = {}  # since they were last weighed
        self._size = 0
        self._garbage = 0

    def get(self, key: Key) -> Learner:
        """Give a key's learner, which is good until the next call."""
        return self._used.get(key) or self._fetch(key)

    def trim(self) -> None:
        """Send away the keys that have been idle longest, until the rest fit."""
        for key in self._used:
            self._weigh(key, self._residents[key])
        self._used.clear()
        while self._size > self._limit and len(self._residents) > 1:
            key, resident = self._residents.popitem(last=False)
            self._save(key, resident)
            self._size -= resident.size
            self._garbage += self._template.recycle(resident.learner)
        if self._garbage > _GARBAGE_BYTES:  # a model has cycles, and Python counts no bytes
            gc.collect()
            self._garbage = 0

    def save(self) -> None:
        """Write the keys that have changed."""
        for key, resident in self._residents.items():
            self._save(key, resident)

    def _fetch(self, key: Key) -> Learner:
        if key in self._residents:
            self._residents.move_to_end(key)
        else:
            self.trim()
            learner = self._template.unpack(self._folder.get(key))
            overflow = learner.space.features.overflow
            self._residents[key] = _Resident(learner, learner.events, overflow)
        learner = self._used[key] = self._residents[key].learner
        return learner

    def _weigh(self, key: Key, resident: _Resident) -> None:
        learner = resident.learner
        shape = (
            learner.space.sizes,
            len(learner.pending.events) // 16,
            learner.pending_bytes // 2**14,
        )
        if shape != resident.weighed:
            size = weigh(learner) + sys.getsizeof(key)
            self._size += size - resident.size
            resident.size, resident.weighed = size, shape

    def _save(self, key: Key, resident: _Resident) -> None:
        learner = resident.learner
        if learner.events != resident.saved_events:
            self._folder.put(key, self._template.pack(learner))
            overflow = learner.space.features.overflow
            self._summary.dropped_features += overflow - resident.saved_overflow
            resident.saved_events, resident.saved_overflow = learner.events, overflow
