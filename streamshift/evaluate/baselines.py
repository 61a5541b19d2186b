"""The models that know nothing of the features, and that any other should beat."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from river import base

from streamshift._engine import Calls


class NoChange:
    """The baseline that repeats the last label to have arrived."""

    def __init__(self) -> None:
        self.last = math.nan

    def __repr__(self) -> str:
        return "NoChange()"

    def run(self, calls: Calls) -> tuple[list[Any], np.ndarray]:
        labels = np.r_[self.last, calls.y]
        repeated = labels[np.maximum.accumulate(np.arange(len(labels)) * ~np.isnan(labels))]
        self.last, repeated = repeated[-1], repeated[:-1, None]
        if calls.labels is None:
            return [], np.nan_to_num(repeated)
        return list(calls.labels), np.equal(
            repeated, np.arange(len(calls.labels)), order="F"
        ).astype(float, "C")


class LastLabelSet(base.MultiLabelClassifier):
    """No-change, for sets of labels."""

    def __init__(self) -> None:
        self._last: dict[Any, bool] = {}

    def learn_one(self, x: Any, y: dict[Any, bool]) -> None:
        self._last = y

    def predict_one(self, x: Any, **kwargs: Any) -> dict[Any, bool]:
        return self._last

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, dict[bool, float]]:
        return {label: {True: 1.0} for label, holds in self._last.items() if holds}
