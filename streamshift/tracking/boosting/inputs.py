"""A row as the trees see it: one number for each numeric feature, column and target mean."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Scratch, Sizes, Slots, kernel, renew, state, within
from streamshift._parts.numerics import clip
from streamshift.tracking.boosting.target_means import TargetMeans, means_of
from streamshift.tracking.boosting.window import BINS, MISSING, Window

MAX_INPUTS = 512
_NONE = -1
_LARGEST = 1e38
_MIN_VALUES, _MAX_GAP = 8, 100  # of a feature that not all rows have
_REST = 20_000  # rows for which a feature that gave way stays out


@state
class TreeInputs(NamedTuple):
    """Gives an input to each feature that is often there and has varied.

    A categorical feature is one input, whose value is the category's number. The first 62 have
    their own, and later ones share one.
    """

    slots: Slots
    means: TargetMeans
    rows: np.ndarray
    is_taken: np.ndarray  # by input
    origins: np.ndarray  # by input. Single precision holds the gap from that
    of_slots: np.ndarray  # the inputs of the numbers, the columns and the means; or -1
    of_columns: np.ndarray
    of_means: np.ndarray
    codes: np.ndarray  # by slot: a category's number, or 0 before it has one
    firsts: np.ndarray  # by slot without an input: its first value, that row, and its count
    is_crowded: np.ndarray  # a feature has found no free input
    point: Scratch

    @classmethod
    def build(cls, sizes: Sizes, slots: Slots, forgets: bool) -> TreeInputs:
        means = TargetMeans.build(sizes, slots, forgets)
        capacity = min(sizes.names + means.means.shape[1], MAX_INPUTS)
        counts = sizes.features, sizes.columns, means.means.shape[1]
        of_slots, of_columns, of_means = (np.full(count, _NONE, np.int16) for count in counts)
        return cls(
            slots,
            means,
            rows=np.zeros(1, np.int64),
            is_taken=np.zeros(capacity, np.int8),
            origins=np.zeros(capacity),
            of_slots=of_slots,
            of_columns=of_columns,
            of_means=of_means,
            codes=np.zeros(sizes.features, np.uint8),
            firsts=np.zeros((3, sizes.features)),
            is_crowded=np.zeros(1, np.int8),
            point=np.full(capacity, MISSING, np.float32),
        )

    @kernel
    def observe(self, row: Row, window: Window) -> None:
        self.rows[0] += 1
        for run in row.runs():
            for slot in row.slots(run):
                column = self.slots.columns[slot]
                if column < 0 and self.of_slots[slot] < 0:
                    self.consider(slot, row.values[slot], window)
                elif column >= 0 and not self.codes[slot]:
                    self.means.add_category(column)
                    self.codes[slot] = min(self.means.categories[column], BINS - 1)
                    if self.of_columns[column] < 0:
                        self.of_columns[column] = self.take(window, MISSING, True)
        for mean in range(means_of(self.means.used[0])):
            if self.of_means[mean] < 0:
                self.of_means[mean] = self.take(window, 0.0, False)

    def width(self) -> int:
        count = 0
        for is_taken in self.is_taken:
            count += int(is_taken)
        return count

    def consider(self, slot: int, value: float, window: Window) -> None:
        now, firsts = self.rows[0], self.firsts
        if not firsts[2, slot] and now >= firsts[1, slot]:
            firsts[0, slot], firsts[1, slot] = value, now
        if now < firsts[1, slot]:
            return
        firsts[2, slot] += 1
        first, count, span = firsts[0, slot], firsts[2, slot], now - firsts[1, slot] + 1
        is_often = count >= _MIN_VALUES and _MAX_GAP * count >= span
        if (value != first and count == now) or (is_often and count < now):
            origin = value if abs(value) < abs(first) else first  # one of them may be wild
            past = clip(first - origin, -_LARGEST, _LARGEST) if count == now else MISSING
            place = self.of_slots[slot] = self.take(window, past, False)
            if place >= 0:
                self.origins[place] = origin

    def take(self, window: Window, past: float, is_category: bool) -> int:
        """Give a free input, which has one value in all stored rows; or -1."""
        for place in range(0 if self.is_crowded[0] else len(self.is_taken)):
            if not self.is_taken[place]:
                self.is_taken[place], self.origins[place] = True, 0.0
                window.open(place, past, is_category)
                return place
        self.is_crowded[0] = len(self.is_taken) == MAX_INPUTS
        return _NONE

    @kernel
    def release(self, uses: np.ndarray) -> None:
        """If features wait for an input, free some of those that the trees have no use for."""
        left, self.is_crowded[0] = MAX_INPUTS // 4 * self.is_crowded[0], False
        for slot in range(len(self.of_slots) if left else 0):
            place = self.of_slots[slot]
            if left and place >= 0 and not uses[place]:
                left, self.is_taken[place], self.of_slots[slot] = left - 1, False, _NONE
                self.firsts[1, slot], self.firsts[2, slot] = self.rows[0] + _REST, 0

    @kernel
    def read(self, row: Row) -> None:
        """Make a row the point. Its target means have been noted."""
        point = self.point
        for place in range(len(point)):
            point[place] = MISSING
        for run in row.runs():
            for slot in row.slots(run):
                column, value = self.slots.columns[slot], row.values[slot]
                place = self.of_slots[slot] if column < 0 else self.of_columns[column]
                if place >= 0 and column < 0:
                    point[place] = clip(value - self.origins[place], -_LARGEST, _LARGEST)
                elif place >= 0 and value > 0.5:  # a wrapper may have blurred the categories
                    point[place] = self.codes[slot] if self.codes[slot] else BINS - 1
        for mean in range(len(self.of_means)):
            if self.of_means[mean] >= 0:
                point[self.of_means[mean]] = self.means.means[row.line(), mean]

    def _forget(self, fresh: TreeInputs, slots: np.ndarray) -> None:
        places = self.of_slots[slots]
        self.is_taken[places[places >= 0]] = self.is_crowded[0] = False
        renew(self, fresh, slots, "of_slots", "codes", "firsts")

    def _is_sound(self) -> bool:
        places = self.of_slots, self.of_columns, self.of_means
        return all(within(each, _NONE, len(self.point)) for each in places)
