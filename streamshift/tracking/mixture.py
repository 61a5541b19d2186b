"""The arguments and the readable state that the four default learners share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    MAX_PENDING,
    Cells,
    Explainable,
    Sizes,
    Snapshot,
    Traits,
    check_choice,
    check_integer,
)
from streamshift._parts.typical_rows import rows_like_scaled
from streamshift.tracking.experts import Recipe

_LEAST_WINDOW = 1024  # that is enough for all parts but the trees


class MixtureOfExperts(Explainable):
    """Its state has `_names()`, and a `mixer` whose arrays have a line for each of those."""

    _forgets: ClassVar[bool]
    _recipes: ClassVar[dict[str, Recipe]]
    _traits = Traits(reads_text=True)

    def __init__(
        self,
        *,
        effort: str = "balanced",
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
        seed: int = 0,
    ) -> None:
        self.effort = check_choice("effort", effort, ("fast", "balanced", "best"))
        self.seed = check_integer("seed", seed)
        super().__init__(max_features, max_pending)  # type: ignore[call-arg]

    def _room(self, sizes: Sizes) -> Sizes:
        """Past its longest window, more rows would only have the same state built anew."""
        recipe = self._recipes[self.effort]
        return sizes._replace(rows=min(sizes.rows, max(recipe.boosting.rows, _LEAST_WINDOW)))

    def _idle_parts(self, state: Any) -> tuple[str, ...]:
        return () if state.refiner.trees.is_on() else ("refiner.trees.",)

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

    def _typical_rows(self) -> Iterator[Cells]:
        features, recent = self._space.features, self._state.recent_rows
        if recent.ring.size():
            return recent._spell(features)
        return rows_like_scaled(features, self._state.experts.scaler)

    def _rows_seen(self) -> int:
        return int(self._state.experts.scaler.rows[0])

    @property
    def expert_weights(self) -> dict[str, float]:
        """Each expert's present share of the say. A name starts with the expert's family.

        A classifier may count an expert against a class. The share is then that weight's size.
        """
        with self._visit():
            names, refiner = self._state._names(), self._state.refiner
            sizes = abs(self._state.mixer.weights[: len(names)])
            shares = dict(zip(names, (sizes / sizes.sum()).tolist(), strict=True))
            later = {"boosted trees": refiner.tree_blend.step()} if refiner.trees.is_on() else {}
            if len(refiner.text.weights):  # it adds to the others, and takes no say from them
                later["text"] = (step := refiner.text_blend.step()) / (1 + step)
        for name, share in later.items():
            shares = {other: (1 - share) * each for other, each in shares.items()}
            shares[name] = share
        return {name: float(share) for name, share in shares.items()}
