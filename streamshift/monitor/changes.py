"""Which way a feature has moved, and how far."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, renew, state
from streamshift._parts.ring import Ring

_COPIES, _BLOCKS_A_COPY, _FEWEST_ROWS = 128, 4, 8
_COUNT, _SUM, _SQUARES = range(3)
_WORDS = {"level": "mean", "spread": "standard deviation", "missing": "missing share"}


class Change(NamedTuple):
    """How one feature differs since a shift began.

    The `aspect` is "level", "spread" or "missing", or the "share" of a `category`. `before` and
    `after` are then its mean, its standard deviation, or a share of the rows.

    Examples
    --------
    >>> from streamshift import monitor
    >>> change = monitor.Change("heat", "level", 20.0, 22.5)
    >>> change.direction, change.size, str(change)
    ('up', 2.5, 'heat: mean up from 20 to 22.5')

    """

    feature: Hashable
    aspect: str
    before: float
    after: float
    category: str | None = None

    @property
    def direction(self) -> str:
        """Whether it went "up" or "down"."""
        return "up" if self.after > self.before else "down"

    @property
    def size(self) -> float:
        """By how much."""
        return abs(self.after - self.before)

    def __str__(self) -> str:
        subject = _WORDS.get(self.aspect, f"share of {self.category}")
        ratio = max(abs(self.before), abs(self.after)) / (self.size or np.inf)
        form = f".{int(np.clip(np.log10(ratio + 1) + 3, 3, 12))}g"  # enough to show the difference
        form = form if self.aspect in ("level", "spread") else ".0%"
        span = f"from {self.before:{form}} to {self.after:{form}}"
        return f"{self.feature}: {subject} {self.direction} {span}"


@state
class History(NamedTuple):
    """Each feature's running sums, and copies of them wherever a shift may have begun."""

    ring: Ring
    rows: np.ndarray
    origins: np.ndarray  # the first values, which keep the squares small
    sums: np.ndarray  # by moment and slot
    rows_then: np.ndarray
    sums_then: np.ndarray

    @classmethod
    def build(cls, features: int) -> History:
        now = np.zeros(1, np.int64), np.zeros(features), np.zeros((3, features))
        return cls(Ring.build(_COPIES), *now, np.zeros(_COPIES), np.zeros((_COPIES, 3, features)))

    def add(self, row: Row, block: int) -> None:
        sums = self.sums
        for run in row.runs():
            for slot in row.slots(run):
                if not sums[_COUNT, slot]:
                    self.origins[slot] = row.values[slot]
                value = row.values[slot] - self.origins[slot]
                sums[_COUNT, slot] += 1
                sums[_SUM, slot] += value
                sums[_SQUARES, slot] += value * value
        self.rows[0] += 1
        if self.rows[0] % (_BLOCKS_A_COPY * block) == 0:
            copy = self.ring.add()
            self.rows_then[copy] = self.rows[0]
            for moment in range(3):
                for slot in range(sums.shape[1]):
                    self.sums_then[copy, moment, slot] = sums[moment, slot]

    def _forget(self, fresh: History, slots: np.ndarray) -> None:
        renew(self, fresh, slots, "sums", "sums_then")

    def _reset(self) -> None:
        self.ring.added[:] = self.rows[:] = self.sums[:] = 0

    def _change(self, slot: int, name: Hashable, category: str | None) -> Change | None:
        """Give the aspect, and the split into before and after, that differ the most clearly."""
        copies = self.ring._latest(_COPIES)
        rows = np.array([self.rows_then[copies], self.rows[0] - self.rows_then[copies]])
        before = self.sums_then[copies, :, slot].T
        count, total, squares = np.stack([before, self.sums[:, slot, None] - before], axis=1)
        with np.errstate(all="ignore"):
            mean, share = total / count, count / rows
            variance = np.maximum(squares / count - mean**2, 0)
            (count_0, total_0, squares_0), rows_0 = self.sums[:, slot], self.rows[0]
            pooled, present = squares_0 / count_0 - (total_0 / count_0) ** 2, count_0 / rows_0
            # Each is about twice a log-likelihood ratio.
            within = (count * variance).sum(axis=0) / count_0
            level = count_0 * np.log(pooled / (within + 1e-12 * pooled))
            spread = (count * np.log(within / (variance + within / count))).sum(axis=0)
            spread[count.min(axis=0) < _FEWEST_ROWS] = 0
            presence = np.diff(share, axis=0)[0] ** 2 / (present * (1 - present))
            clarity = np.nan_to_num([level, spread, presence / (1 / rows).sum(axis=0)], posinf=0)
        if not (clarity > 0).any():
            return None
        aspect, split = np.unravel_index(clarity.argmax(), clarity.shape)
        if category is not None:
            return Change(name, "share", *share[:, split].tolist(), category)  # type: ignore[call-arg]
        figures = self.origins[slot] + mean, np.sqrt(variance), 1 - share
        return Change(name, list(_WORDS)[aspect], *figures[aspect][:, split].tolist())
