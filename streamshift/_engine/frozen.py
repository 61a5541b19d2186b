"""A model of ours under a layer that only asks it, and so must leave no trace in it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from streamshift._engine.layout import Fixed, Scratch
from streamshift._engine.protocol import Base, layer
from streamshift._engine.row import Row
from streamshift._engine.workspace import Workspace


@layer
class FrozenModel(NamedTuple):
    """Translates rows into the model's own slots, and its outputs into the layer's classes.

    A class that the model does not know gets the probability 0.
    """

    model: Base
    slots: Fixed  # the model's, by the layer's; or -1
    outputs: Fixed  # the layer's, by the model's
    row: Row
    out: Scratch

    @classmethod
    def build(cls, model: Any, own: Workspace, outer: Workspace) -> FrozenModel:
        slots = np.full(outer.sizes.features, -1)
        slots[: len(outer.features.keys)] = [own.features.find(*k) for k in outer.features.keys]
        codes = [outer.targets.codes[label] for label in own.targets.labels]
        outputs = np.array(codes or [0] * own.targets.is_ready(), np.int64)
        row = Row.build(own.sizes.features)._with_texts_of(outer.row)
        return cls(model, slots, outputs, row, np.zeros(own.sizes.outputs))

    def predict(self, row: Row, out: np.ndarray) -> None:
        for run in row.runs():
            for slot in row.slots(run):
                if self.slots[slot] >= 0:
                    self.row.put(self.slots[slot], row.values[slot])
        self.row.seal()
        self.row.stamp(0, row.domain(), row.time(), False)
        self.model.predict(self.row, self.out)
        for output in range(len(out)):
            out[output] = 0.0 if len(self.outputs) else 1 / len(out)
        for output in range(len(self.outputs)):
            out[self.outputs[output]] = self.out[output]
