"""Stops a run before its models take the machine's memory."""

from __future__ import annotations

import threading
from typing import Any

from streamshift._engine import Sizes, is_ours, last_step, show

MAX_MODEL_BYTES = 2**31
MAX_KEYED_BYTES = 2**32
_OBJECT_BYTES = 50_000  # the Python objects around a model's arrays


class MemoryGuard:
    """What one of our models takes, with its copies for keys."""

    def __init__(self) -> None:
        self._total = 0
        self._weighed: dict[int, tuple[Sizes, int]] = {}
        self._lock = threading.Lock()

    def check(self, model: Any) -> None:
        """Weigh a model if it has grown."""
        if not is_ours(learner := last_step(model)):
            return
        space = learner._space
        sizes, before = self._weighed.get(id(model), (None, 0))
        if sizes == space.sizes:
            return
        weight = _OBJECT_BYTES + learner._nbytes()
        with self._lock:
            self._weighed[id(model)] = space.sizes, weight
            self._total += weight - before
        if weight > MAX_MODEL_BYTES:
            categories = space.features.categories
            widest = max(categories, key=lambda name: len(categories[name]), default=None)
            column = "some columns" if widest is None else f"{show(widest)}, which has the most,"
            raise ValueError(
                f"A model is past the limit of 2 GiB, with {len(space.targets.labels):,} classes "
                f"and {len(space.features.keys):,} features and categories. Name {column} in "
                "ignore= / --ignore."
            )
        if self._total > MAX_KEYED_BYTES:
            raise ValueError(
                f"The models of {len(self._weighed):,} keys are past the limit of 4 GiB. Name a "
                "coarser column in key= / --key, or use streamshift run, which keeps idle models "
                "on disk."
            )
