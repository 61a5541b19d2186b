"""What the labels of each id, and of each pair of ids, have been so far."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Note, Row, Scratch, Sizes, Slots, inline, renew, state, within

_FEW = 16  # categories, which the trees can tell apart by themselves
_MAX_COLUMNS, _PAIRED = 32, 8
_PRIOR_ROWS = 4.0
_MEMORY = 1000.0
_PAIR_SLOTS = 2**18
_PAIRS_FROM = 1024  # labels. A younger model is spared the table
_SUM, _WEIGHT = 0, 1


@inline
def means_of(columns: int) -> int:
    """Count the means of so many columns. Each has its own, and then those of its pairs."""
    paired = min(columns, _PAIRED)
    return paired * (paired + 1) // 2 + columns - paired


@state
class TargetMeans(NamedTuple):
    """Gives s / (n + 4) for a category with n labels, whose gaps from the mean label sum to s.

    A row keeps the means that it had on arrival, so its own label is never in them, as in the
    ordered target statistics of CatBoost (Prokhorenkova and others, 2018).
    """

    memory: float
    slots: Slots
    categories: np.ndarray  # by column: how many it has had
    ranks: np.ndarray  # by column: its place among those with many, or -1
    used: np.ndarray  # such columns
    labels: np.ndarray
    overall: np.ndarray  # the mean label, and the weight of all
    singles: np.ndarray  # by slot
    pairs: np.ndarray  # by hash
    means: Note
    present: Scratch  # by rank: the row's slot, or -1

    @classmethod
    def build(cls, sizes: Sizes, slots: Slots, forgets: bool) -> TargetMeans:
        columns = min(sizes.columns, sizes.features // (_FEW + 1), _MAX_COLUMNS)
        has_pairs = columns > 1 and sizes.rows > _PAIRS_FROM
        return cls(
            _MEMORY if forgets else math.inf,
            slots,
            categories=np.zeros(sizes.columns, np.int64),
            ranks=np.full(sizes.columns, -1, np.int8),
            used=np.zeros(1, np.int64),
            labels=np.zeros(1, np.int64),
            overall=np.zeros(2),
            singles=np.zeros((2, sizes.features * bool(sizes.columns))),
            pairs=np.zeros((_PAIR_SLOTS * has_pairs, 2), np.float32),
            means=np.zeros((sizes.lines, means_of(columns)), np.float32),
            present=np.zeros(columns, np.int64),
        )

    def add_category(self, column: int) -> None:
        self.categories[column] += 1
        is_due = self.categories[column] > _FEW and self.ranks[column] < 0
        if is_due and self.used[0] < len(self.present):
            self.ranks[column] = self.used[0]
            self.used[0] += 1

    def locate(self, row: Row) -> None:
        for rank in range(self.used[0]):
            self.present[rank] = -1
        for run in range(len(row.runs()) if self.used[0] else 0):
            for slot in row.slots(run):
                column = self.slots.columns[slot]
                if column >= 0 and self.ranks[column] >= 0:
                    self.present[self.ranks[column]] = slot

    def pair(self, rank: int, other: int) -> int:
        """Give the entry of two of the row's categories, or -1."""
        first, second = int(self.present[rank]), int(self.present[other])
        if first < 0 or second < 0 or self.labels[0] < _PAIRS_FROM or not len(self.pairs):
            return -1
        mixed = (first * 0x2545F491 + second) & 0x7FFFFFFF
        return ((mixed ^ mixed >> 15) * 0x9E3779B1 >> 20) & (_PAIR_SLOTS - 1)

    def note(self, row: Row) -> None:
        self.locate(row)
        means = self.means[row.line()]
        for rank in range(self.used[0]):
            slot, start = self.present[rank], means_of(rank)
            means[start] = _shrunk(self.singles[:, slot]) if slot >= 0 else 0.0
            for other in range(rank if rank < _PAIRED else 0):
                entry = self.pair(rank, other)
                means[start + 1 + other] = _shrunk(self.pairs[entry]) if entry >= 0 else 0.0
        for later in range(means_of(self.used[0]), len(means)):
            means[later] = 0.0

    def learn(self, row: Row, y: float, w: float) -> None:
        self.locate(row)
        self.overall[1] += w
        self.overall[0] += w / self.overall[1] * (y - self.overall[0])
        gap = min(max(y - self.overall[0], -1e30), 1e30)
        for rank in range(self.used[0]):
            if self.present[rank] >= 0:
                _add(self.singles[:, self.present[rank]], gap, w, self.memory)
            for other in range(rank if rank < _PAIRED else 0):
                if self.pair(rank, other) >= 0:
                    _add(self.pairs[self.pair(rank, other)], gap, w, self.memory)
        self.labels[0] += 1

    def _forget(self, fresh: TargetMeans, slots: np.ndarray) -> None:
        if self.singles.size:
            renew(self, fresh, slots, "singles")

    def _is_sound(self) -> bool:
        return within(self.used, 0, len(self.present) + 1) and within(self.ranks, -1, self.used[0])


@inline
def _shrunk(entry: np.ndarray) -> float:
    return float(entry[_SUM]) / (float(entry[_WEIGHT]) + _PRIOR_ROWS)


@inline
def _add(entry: np.ndarray, gap: float, w: float, memory: float) -> None:
    kept = min(memory / (float(entry[_WEIGHT]) + w), 1.0)
    entry[_SUM] = kept * (float(entry[_SUM]) + w * gap)
    entry[_WEIGHT] = kept * (float(entry[_WEIGHT]) + w)
