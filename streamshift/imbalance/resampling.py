"""Teaching a model fewer rows of common classes, or more of rare ones."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Base, Random, Row, Scratch, Sizes, kernel, layer, state
from streamshift._parts.labeled_rows import LabeledRows
from streamshift.imbalance.shares import Shares

_MAX_DEBT = 1000.0
_MAX_COPIES = 10  # after one row


@layer
class UnderSampled(NamedTuple):
    base: Base
    shares: Shares
    random: Random

    def learn(self, row: Row, y: float, w: float) -> None:
        self.shares.add(int(y), w)
        if self.random.uniform() < self.shares.quota(int(y)):
            self.base.learn(row, y, w)
            self.shares.trained[int(y)] += 1


@state
class Debts(NamedTuple):
    """The copies that each class is owed, and some rows to make them from.

    They are paid at random among the rows that follow, so that no label tells of the next. A model
    that tracks would learn a burst, or a strict turn of rows and copies, in place of the features.
    """

    owed: np.ndarray
    stored: LabeledRows  # with about the same room for each class
    due: Scratch  # the stored rows to copy now

    @classmethod
    def build(cls, sizes: Sizes) -> Debts:
        due = np.zeros(_MAX_COPIES, np.int64)
        return cls(np.zeros(sizes.outputs), LabeledRows.build(sizes), due)

    @kernel
    def settle(self, row: Row, label: int, w: float, shares: Shares, random: Random) -> int:
        """Note a labeled row, fill `due` with the rows to copy before the next, and count these."""
        if random.uniform() < shares.quota(label):
            self.stored.add(row, label, w)
        self.owed[label] = min(self.owed[label] + shares.rarity(label) - 1, _MAX_DEBT)
        count = 0
        for _ in range(_MAX_COPIES):
            k = self.choose(shares, random)
            if k < 0:
                break
            if self.owed[k] >= 1:
                self.owed[k] -= 1
                self.due[count] = self.draw(k, random)
                count += self.due[count] >= 0
        return count

    def choose(self, shares: Shares, random: Random) -> int:
        """Draw from even classes. Give the class if only a copy can make up that row, or -1."""
        k = random.below(len(self.owed))
        return k if random.uniform() * shares.rarity(k) >= 1 else -1

    def draw(self, label: int, random: Random) -> int:
        """Choose a stored row of a class, or give -1."""
        count = 0
        for position in range(self.stored.size()):
            count += self.stored.labels[position] == label
        skips = random.below(count)
        for position in range(self.stored.size()):
            skips -= self.stored.labels[position] == label
            if skips < 0:
                return position
        return -1


@layer
class OverSampled(NamedTuple):
    """Its copier studies each labeled row, and puts one like a stored row in `copy`."""

    base: Base
    shares: Shares
    random: Random
    debts: Debts
    copier: Any
    copy: Row
    out: Scratch

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.shares.add(int(y), w)
        self.shares.trained[int(y)] += 1
        self.copier.study(row)
        stored = self.debts.stored
        for i in range(self.debts.settle(row, int(y), w, self.shares, self.random)):
            position = self.debts.due[i]
            stored.recall(position)
            self.copier.imitate(stored, position, self.copy, self.random)
            self.copy.stamp_replayed(row.domain())
            self.base.predict(self.copy, self.out)  # for its notes
            self.base.learn(self.copy, float(stored.labels[position]), stored.weights[position])
            self.shares.trained[stored.labels[position]] += 1
