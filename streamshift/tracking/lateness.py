"""Says how far a label may judge the answers that its row got, however late it is."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Note, Row, Sizes, Unsaved, inline, kernel, state

_FEW, _MOST_KEPT, _MOST_CELLS = 64, 2048, 2**19
_MATURITY_MEMORY, _OUTGROWN = 20.0, 0.1
_LATEST = 0  # the entry of the last prediction
_WARY = 500  # labels


@state
class Lateness(NamedTuple):
    """A label judges what was said when its row arrived, and less if the model was far younger.

    An announced event has notes for that. For a late label with no id, each prediction leaves its
    notes in a small table, under a hash of the row. While labels are found there late, one that
    is not found judges nothing: it would favor the experts that are only good one step ahead.
    """

    labels: np.ndarray
    maturity: np.ndarray  # the recent mean of the weights that the labels' ages allow
    labels_then: Note
    keys: Unsaved  # by entry: the hash, and the labels by then
    kept: Unsaved  # by entry: the experts' answers, and then the later stages'
    predicted: Unsaved  # a part of each hash, in a table that is large from the start
    wary: Unsaved  # the labels for which one that is not found is taken to be late

    @classmethod
    def build(cls, sizes: Sizes, lines: int) -> Lateness:
        entries = _MOST_KEPT if sizes.rows > _FEW else sizes.rows
        entries = 1 + min(entries, max(_MOST_CELLS // (lines * sizes.outputs), 1))
        return cls(
            labels=np.zeros(1, np.int64),
            maturity=np.ones(1),
            labels_then=np.zeros(sizes.lines, np.int64),
            keys=np.zeros((entries, 2), np.int64),
            kept=np.zeros((entries, lines, sizes.outputs)),
            predicted=np.zeros(_MOST_KEPT, np.int32),
            wary=np.zeros(1, np.int64),
        )

    def entry(self, key: int) -> int:
        labels = self.labels[0]  # they assure some room, whatever `sizes.rows` is now
        entries = _MOST_KEPT if labels > _FEW else _FEW if labels > _FEW // 4 else _FEW // 4
        return 1 + ((key >> 8 & 0xFFFFFFFF) * min(entries, len(self.keys) - 1) >> 32)

    @kernel
    def note(self, row: Row, answers: np.ndarray, stages: np.ndarray) -> None:
        self.labels_then[row.line()] = self.labels[0]
        if not row.is_asked():
            return
        keys, kept = self.keys, self.kept
        if keys[_LATEST, 0]:  # most labels come at once, and then never touch the table
            entry = self.entry(keys[_LATEST, 0])
            self.predicted[keys[_LATEST, 0] % _MOST_KEPT] = keys[_LATEST, 0] >> 32
            keys[entry, 0], keys[entry, 1] = keys[_LATEST, 0], keys[_LATEST, 1]
            _copy(kept[_LATEST], kept[entry])
        keys[_LATEST, 0], keys[_LATEST, 1] = row.digest(1), self.labels[0]
        _copy(answers, kept[_LATEST])
        _copy(stages, kept[_LATEST, len(answers) :])

    @kernel
    def observe(self, row: Row) -> None:
        if row.line() and self.keys[_LATEST, 0] == row.digest(1):  # an id has notes of its own
            self.keys[_LATEST, 0] = 0

    def is_outgrown(self) -> bool:
        """Tell whether labels have lately been of rows that a far younger model answered."""
        return self.maturity[0] < _OUTGROWN

    @kernel
    def recall(self, row: Row, answers: np.ndarray, stages: np.ndarray) -> float:
        """Count a label, put its row's own notes in place, and give the weight of its judgment."""
        now, then, key = self.labels[0], self.labels_then[row.line()], row.digest(1)
        entry = _LATEST if self.keys[_LATEST, 0] == key else self.entry(key)
        is_found, self.labels[0] = self.keys[entry, 0] == key, now + 1
        if is_found:
            self.keys[entry, 0] = 0
        if entry != _LATEST and self.predicted[key % _MOST_KEPT] == key >> 32:
            self.predicted[key % _MOST_KEPT] = 0
            self.wary[0] = self.wary[0] if is_found or row.line() else _WARY
        if not row.line() and is_found and self.keys[entry, 1] < now:
            then, self.wary[0] = self.keys[entry, 1], _WARY
            _copy(self.kept[entry, : len(answers)], answers)
            _copy(self.kept[entry, len(answers) :], stages)
        elif not row.line() and not is_found and self.wary[0]:
            self.wary[0] -= 1
            return 0.0
        # The mean holds for all, or a class whose labels come sooner would judge alone.
        maturity = min(2 * (then + 1) / (now + 1), 1.0)
        maturity *= maturity  # a power would be slow to compile
        self.maturity[0] += (maturity - self.maturity[0]) / _MATURITY_MEMORY
        return min(maturity, self.maturity[0])


@inline
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for i in range(source.size):
        destination.flat[i] = source.flat[i]
