"""The arguments and the readable state that the four default learners share."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from streamshift._engine import MAX_FEATURES, MAX_PENDING, Estimator, Snapshot, check_integer


class MixtureOfExperts(Estimator):
    """Its state has `_names()`, and a `mixer` whose arrays have a line for each of those."""

    _forgets: ClassVar[bool]

    def __init__(
        self, *, max_features: int = MAX_FEATURES, max_pending: int = MAX_PENDING, seed: int = 0
    ) -> None:
        self.seed = check_integer("seed", seed)
        super().__init__(max_features, max_pending)  # type: ignore[call-arg]

    def _snapshot(self) -> Snapshot:
        return super()._snapshot() | {"experts": self._state._names()}

    def _arrays_of(self, snapshot: Snapshot) -> dict[str, np.ndarray]:
        """Give each expert what the mixer had learnt of the one of its name."""
        names, saved, arrays = self._state._names(), snapshot["experts"], snapshot["arrays"]
        if names == saved:
            return arrays
        lines = np.array([saved.index(name) if name in saved else -1 for name in names])
        own = {path.removeprefix("mixer."): arrays[path] for path in arrays}
        moved = self._state.mixer._rearranged(own, lines)
        return arrays | {f"mixer.{field}": array for field, array in moved.items()}

    @property
    def expert_weights(self) -> dict[str, float]:
        """Each expert's present share of the say. A name starts with the expert's family.

        A classifier may count an expert against a class. The share is then that weight's size.
        """
        names = self._state._names()
        sizes = abs(self._state.mixer.weights[: len(names)])
        return dict(zip(names, (sizes / sizes.sum()).tolist(), strict=True))
