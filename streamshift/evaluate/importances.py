"""Notes now and then which features a model leans on."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from streamshift._engine import Explainable, last_step

_MOMENTS, _FEWEST_ROWS, _PREDICTIONS = 40, 250, 750
_ROWS_A_FEATURE = 8  # a sample takes at least so many predictions for each


class ImportanceLog:
    """Samples a model's importances about 40 times, or less often where that would be dear."""

    def __init__(self, model: Explainable) -> None:
        self.shares: dict[int, dict[Hashable, float]] = {}
        self._model, self._last = model, 0

    @classmethod
    def of(cls, model: Any) -> ImportanceLog | None:
        """Give None for a model that cannot explain itself."""
        if not issubclass(type(learner := last_step(model)), Explainable):
            return None
        try:
            learner._typical_rows()
        except AttributeError:
            return None
        return cls(learner)

    def offer(self, rows: int, total: int | None) -> None:
        """Take a sample after so many rows, if one is due."""
        waited = rows - self._last
        if waited < max(_FEWEST_ROWS, (total or rows) // _MOMENTS):
            return
        if waited < _ROWS_A_FEATURE * len(next(self._model._typical_rows(), ())):
            return
        self._last, shares = rows, self._model._importances(_PREDICTIONS)
        if any(shares.values()):
            self.shares[rows] = shares
