"""The small model that each key has under `--shared`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Classes, Row, Sizes, Unsaved, Wrapper, state
from streamshift.adapt.correction import Corrected, Corrector, OnlineCorrection

Baseline = tuple[list[Any], list[float]]
"""The classes of the shared model, if it has any, and its outputs for a row."""


class Correction(Wrapper):
    """An `OnlineCorrection` that is told each row's baseline, so that it runs compiled.

    It saves what that one does, and so can take its place.
    """

    _upgrades = OnlineCorrection._upgrades

    def __init__(self, model: Any) -> None:
        super().__init__(model)

    def tell(self, baseline: Baseline | None) -> None:
        """Set the baseline of the rows to come."""
        labels, outputs = baseline or ([], [])
        known = self._space.targets.labels
        if labels != known and outputs:
            if not self._space.targets.codes.keys() >= set(labels):
                self._space.expect([], labels)
            chances = dict(zip(labels, outputs, strict=True))
            outputs = [chances.get(label, 0.0) for label in known]
        self._state.baseline.outputs[:] = outputs or np.nan

    def _build(self, sizes: Sizes) -> Corrected:
        told, classifies = Told(np.zeros(sizes.outputs)), isinstance(self._space.targets, Classes)
        return Corrected(self._base(), told, Corrector.build(sizes, classifies))


@state
class Told(NamedTuple):
    """Holds the baseline that was told last."""

    outputs: Unsaved  # NaN for a row that has none

    def read(self, row: Row, out: np.ndarray) -> bool:
        is_known = not np.isnan(self.outputs[0])
        for k in range(len(out)):
            out[k] = self.outputs[k] if is_known else 0.0
        return is_known
