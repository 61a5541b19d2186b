"""Rows like the recent ones, against which an answer is explained."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Cells, FeatureSlots, Row, Sizes, kernel, state, within
from streamshift._parts.moments import Moments
from streamshift._parts.ring import Ring
from streamshift._parts.scaler import Scaler

_ROWS, _MAX_VALUES, _MAX_TEXT = 48, 1024, 512
_KEPT_SHARE = 1 / 3
_GONE = 10  # usual gaps
_GOLDEN = 0.6180339887498949  # its multiples spread evenly, and fall in step with no cycle


@state
class RecentRows(NamedTuple):
    """A third of the last 150 rows or so. Long rows and texts are cut short."""

    offered: np.ndarray
    ring: Ring
    lengths: np.ndarray
    slots: np.ndarray
    values: np.ndarray
    texts: np.ndarray  # each ends at its first 0

    @classmethod
    def build(cls, sizes: Sizes) -> RecentRows:
        rows = min(sizes.rows, _ROWS)
        shape = rows, min(sizes.features, sizes.names, _MAX_VALUES)
        return cls(
            offered=np.zeros(1, np.int64),
            ring=Ring.build(_ROWS),
            lengths=np.zeros(rows, np.int64),
            slots=np.zeros(shape, np.int32),
            values=np.zeros(shape),
            texts=np.zeros((rows, sizes.texts, _MAX_TEXT), np.uint8),
        )

    @kernel
    def observe(self, row: Row) -> None:
        self.offered[0] += 1
        phase = self.offered[0] * _GOLDEN
        if self.offered[0] > _ROWS and phase - np.floor(phase) > _KEPT_SHARE:
            return
        position, length = self.ring.add() % len(self.lengths), 0
        for run in row.runs():
            for slot in row.slots(run):
                if length < self.slots.shape[1]:
                    self.slots[position, length] = slot
                    self.values[position, length] = row.values[slot]
                    length += 1
        self.lengths[position] = length
        for index in range(len(row.text_lengths)):
            for i in range(_MAX_TEXT):
                is_within = i < row.text_lengths[index]
                self.texts[position, index, i] = row.texts[index, i] if is_within else 0

    def _spell(self, features: FeatureSlots) -> Iterator[Cells]:
        for position in (np.arange(self.ring.size()) * _GOLDEN % 1).argsort().tolist():
            used = position, slice(self.lengths[position])
            cells = _cells(features, self.slots[used], self.values[used])
            for name, index in features.texts.items():
                if text := self.texts[position, index].tobytes().partition(b"\0")[0]:
                    cells[name] = text.decode(errors="ignore")
            yield cells

    def _is_sound(self) -> bool:
        has_room = self.ring.size() <= len(self.lengths)
        return has_room and within(self.lengths, 0, self.slots.shape[1] + 1)


def rows_like(features: FeatureSlots, moments: Moments, shares: np.ndarray) -> Iterator[Cells]:
    """Make rows up from each feature's mean, deviation and share of the rows.

    They are for a model that keeps no rows. Each lies opposite the one before it.
    """
    order = features.slots.columns[: len(features.keys)].argsort(kind="stable")
    ends, random = shares[order].cumsum(), np.random.default_rng(0)
    count, deviations = len(order), moments.variance * moments.inverse
    for number in range(_ROWS if count else 0):
        # Points one apart pick each feature as often as it comes, and one category of a column.
        slots = order[ends.searchsorted(np.arange((number + 1) * _GOLDEN % 1, ends[-1]))]
        if number % 2 == 0:
            gaps = deviations[:count] * random.standard_normal(count)
        yield _cells(features, slots, moments.mean[slots] + (-1) ** number * gaps[slots])


def rows_like_scaled(features: FeatureSlots, scaler: Scaler) -> Iterator[Cells]:
    """Make rows up from what a scaler has seen. A feature that has stopped coming is rare."""
    absence = scaler.rows[0] - scaler.seen_at
    gaps = np.where(absence > _GONE * scaler.gap, absence, scaler.gap)
    return rows_like(features, scaler.moments, (scaler.moments.counts > 0) / gaps)


def _cells(features: FeatureSlots, slots: np.ndarray, values: np.ndarray) -> dict[Hashable, Any]:
    keys = map(features.keys.__getitem__, slots.tolist())
    pairs = zip(keys, values.tolist(), strict=True)
    return {name: value if category is None else category for (name, category), value in pairs}
