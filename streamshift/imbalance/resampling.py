"""Teaching a model fewer rows of common classes, or more of rare ones."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Base, Random, Row, Scratch, Sizes, kernel, layer, state
from streamshift._parts.labeled_rows import LabeledRows
from streamshift.imbalance.shares import ClassShares

_MAX_DEFICIT = 1000.0
_MAX_COPIES = 10  # after one row


@layer
class UnderSampled(NamedTuple):
    """Teaches a row with the chance that makes its class as common as the rarest."""

    base: Base
    shares: ClassShares
    random: Random

    def learn(self, row: Row, y: float, w: float) -> None:
        self.shares.add(int(y), w)
        if self.random.uniform() < self.shares.quota(int(y)):
            self.base.learn(row, y, w)
            self.shares.trained[int(y)] += 1


@state
class CopySchedule(NamedTuple):
    """The copies that each class lacks, and some rows to make them from.

    They are spread at random among the rows that follow, so that no label tells of the next. A
    model that tracks would learn a burst, or a strict turn of rows and copies, in place of the
    features.
    """

    deficits: np.ndarray
    stored: LabeledRows  # with about the same room for each class
    due: Scratch  # the stored rows to copy now

    @classmethod
    def build(cls, sizes: Sizes) -> CopySchedule:
        due = np.zeros(_MAX_COPIES, np.int64)
        return cls(np.zeros(sizes.outputs), LabeledRows.build(sizes), due)

    @kernel
    def plan(self, row: Row, label: int, w: float, shares: ClassShares, random: Random) -> int:
        """Note a labeled row, fill `due` with the rows to copy before the next, and count these."""
        if random.uniform() < shares.quota(label):
            self.stored.add(row, label, w)
        self.deficits[label] = min(self.deficits[label] + shares.rarity(label) - 1, _MAX_DEFICIT)
        count = 0
        for _ in range(_MAX_COPIES):
            k = self.choose(shares, random)
            if k < 0:
                break
            if self.deficits[k] >= 1:
                self.deficits[k] -= 1
                self.due[count] = self.draw(k, random)
                count += self.due[count] >= 0
        return count

    def choose(self, shares: ClassShares, random: Random) -> int:
        """Draw from even classes. Give the class if only a copy can make up that row, or -1."""
        k = random.below(len(self.deficits))
        return k if random.uniform() * shares.rarity(k) >= 1 else -1

    def draw(self, label: int, random: Random) -> int:
        """Choose a stored row of a class, or give -1."""
        count = 0
        for position in range(self.stored.ring.size()):
            count += self.stored.labels[position] == label
        skips = random.below(count)
        for position in range(self.stored.ring.size()):
            skips -= self.stored.labels[position] == label
            if skips < 0:
                return position
        return -1


@layer
class OverSampled(NamedTuple):
    """Teaches each labeled row, and then the copies that are due, which `copier` makes."""

    base: Base
    shares: ClassShares
    random: Random
    schedule: CopySchedule
    copier: Any
    copy: Row
    out: Scratch

    def learn(self, row: Row, y: float, w: float) -> None:
        self.base.learn(row, y, w)
        self.shares.add(int(y), w)
        self.shares.trained[int(y)] += 1
        self.copier.observe(row)
        stored = self.schedule.stored
        for i in range(self.schedule.plan(row, int(y), w, self.shares, self.random)):
            position = self.schedule.due[i]
            stored.recall(position)
            self.copier.synthesize(stored, position, self.copy, self.random)
            self.copy.stamp_replayed(row.domain())
            self.base.predict(self.copy, self.out)  # for its notes
            self.base.learn(self.copy, float(stored.labels[position]), stored.weights[position])
            self.shares.trained[stored.labels[position]] += 1
