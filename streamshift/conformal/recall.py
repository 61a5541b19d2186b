"""Finds what was said of a row whose label comes late, and with no id."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Note, Row, Sizes, Unsaved, inline, kernel, state

_MOST_ENTRIES, _MOST_CELLS = 4096, 2**18
_LATEST = 0
_WARY = 500  # labels


@state
class Recall(NamedTuple):
    """The notes of each event. Those of a prediction that is not learnt at once wait in a table,
    under a hash of the row.

    A fresh prediction has seen the labels in between, so its error would make intervals too narrow.
    While labels are found to be late, one whose notes are lost therefore judges nothing.
    """

    notes: Note
    keys: Unsaved
    kept: Unsaved
    wary: Unsaved

    @classmethod
    def build(cls, sizes: Sizes, width: int) -> Recall:
        entries = 1 + min(_MOST_ENTRIES, _MOST_CELLS // width)
        keys, wary = np.zeros(entries, np.int64), np.zeros(1, np.int64)
        return cls(np.zeros((sizes.lines, width)), keys, np.zeros((entries, width)), wary)

    def entry(self, key: int) -> int:
        return 1 + (key >> 8 & 0xFFFFFFFF) % (len(self.keys) - 1)

    @kernel
    def keep(self, row: Row) -> None:
        """Keep the notes of a prediction that the user has asked for."""
        keys, kept = self.keys, self.kept
        if keys[_LATEST]:
            entry = self.entry(keys[_LATEST])
            keys[entry] = keys[_LATEST]
            _copy(kept[_LATEST], kept[entry])
        keys[_LATEST] = row.digest(1)
        _copy(self.notes[row.line()], kept[_LATEST])

    @kernel
    def release(self, row: Row) -> None:
        """Forget the last prediction if it was of this row, which has an id or no label."""
        if self.keys[_LATEST] and self.keys[_LATEST] == row.digest(1):
            self.keys[_LATEST] = 0

    @kernel
    def restore(self, row: Row) -> bool:
        """Put a labeled row's own notes in place, and tell whether they can be trusted."""
        if row.line():
            return True
        key = row.digest(1)
        entry = _LATEST if self.keys[_LATEST] == key else self.entry(key)
        if self.keys[entry] != key:
            self.wary[0] = max(self.wary[0] - 1, 0)
            return self.wary[0] == 0
        self.keys[entry], self.wary[0] = 0, self.wary[0] if entry == _LATEST else _WARY
        _copy(self.kept[entry], self.notes[0])
        return True


@inline
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for i in range(len(source)):
        destination[i] = source[i]
