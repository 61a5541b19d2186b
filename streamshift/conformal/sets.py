"""Sets of labels around a classifier."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Base, Row, Scratch, Sizes, argmax, layer
from streamshift.conformal.calibration import Calibration
from streamshift.conformal.recall import Recall

_LABELS, _THRESHOLD, _CHANCES = range(3)


@layer
class Shortlisted(NamedTuple):
    """Holds the most probable class, and each other whose probability reaches a threshold.

    A label's score is minus its probability, and -1 if it was the most probable.
    """

    base: Base
    calibration: Calibration
    recall: Recall
    details: Scratch  # the least probability in the set

    @classmethod
    def build(cls, base: Any, sizes: Sizes, level: float) -> Shortlisted:
        recall = Recall.build(sizes, _CHANCES + sizes.outputs)
        return cls(base, Calibration.build(level), recall, np.zeros(1))

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.base.predict(row, out)
        notes, threshold = self.recall.notes[row.line()], self.calibration.threshold[0]
        notes[_LABELS], notes[_THRESHOLD] = self.calibration.labels(), threshold
        for k in range(len(out)):
            notes[_CHANCES + k] = out[k]
        self.details[0] = min(max(-threshold, 0.0), out[argmax(out)])

    def decide(self, row: Row, out: np.ndarray) -> bool:
        self.recall.keep(row)
        return True

    def observe(self, row: Row) -> None:
        self.base.observe(row)
        if row.line():
            self.recall.release(row)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.base.learn_unlabeled(row, w)
        self.recall.release(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        if not self.recall.restore(row):
            return
        notes = self.recall.notes[row.line()]
        chances = notes[_CHANCES:]
        score = -1.0 if chances[int(y)] == chances[argmax(chances)] else -chances[int(y)]
        self.calibration.tally(notes[_LABELS], score > notes[_THRESHOLD])
        if notes[_THRESHOLD] < math.inf:
            self.calibration.judge(score > notes[_THRESHOLD])
        self.calibration.add(score)
